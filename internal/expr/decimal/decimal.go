// Package decimal does exact arithmetic on the unscaled values of DECIMAL, without allocating.
// Callers keep track of scales.
package decimal

import (
	"bytes"
	"math"
	"strconv"

	"github.com/carbonload/carbonload/internal/value/digits"
	"github.com/carbonload/carbonload/pkg/row"
)

// MaxPrecision is the most digits that a DECIMAL has.
const MaxPrecision = 38

// Number is an integer of up to 76 digits.
type Number struct {
	magnitude wide
	negative  bool
}

// powers holds the powers of ten. The last stands for every number that is too large.
var powers = func() (powers [2*MaxPrecision + 2]wide) {
	power := wide{1}
	for i := range powers {
		powers[i] = power
		power.mulWord(10)
	}
	return powers
}()

// Of decodes the payload of a DECIMAL or of an integer.
func Of(payload []byte) Number {
	high, low := row.Int128(payload)
	if high >= 0 {
		return Number{magnitude: wide{low, uint64(high)}}
	}
	high, low = negate(high, low)
	return Number{wide{low, uint64(high)}, true}
}

func negate(high int64, low uint64) (int64, uint64) {
	if low == 0 {
		return -high, 0
	}
	return ^high, -low
}

// Append packs a number that fits MaxPrecision.
func (n Number) Append(dst []byte) []byte {
	high, low := int64(n.magnitude[1]), n.magnitude[0]
	if n.negative {
		high, low = negate(high, low)
	}
	return row.AppendInt128(dst, high, low)
}

// Fits reports whether the number has no more digits than this.
func (n Number) Fits(precision int) bool { return n.magnitude.less(&powers[precision]) }

// Int64 returns the number, if it fits.
func (n Number) Int64() (int64, bool) {
	low := n.magnitude[0]
	if n.negative {
		return -int64(low), n.magnitude.small() && low <= 1<<63
	}
	return int64(low), n.magnitude.small() && low < 1<<63
}

// Neg returns -n.
func (n Number) Neg() Number { return Number{n.magnitude, !n.negative} }

// Abs returns n without its sign.
func (n Number) Abs() Number { return Number{magnitude: n.magnitude} }

// Add returns n + m.
func (n Number) Add(m Number) Number {
	switch {
	case n.negative == m.negative:
		n.magnitude.add(&m.magnitude)
	case n.magnitude.less(&m.magnitude):
		m.magnitude.sub(&n.magnitude)
		return m
	default:
		n.magnitude.sub(&m.magnitude)
	}
	return n
}

// Mul returns the product of two numbers that fit MaxPrecision.
func (n Number) Mul(m Number) Number {
	return Number{n.magnitude.times(&m.magnitude), n.negative != m.negative}
}

// Rounding says what becomes of a fraction.
type Rounding uint8

// The ways to round. HalfUp takes a half away from zero, and Down goes toward zero.
const (
	HalfUp Rounding = iota
	Down
	Floor
	Ceiling
)

// Div returns n / m, where m is not zero.
func (n Number) Div(m Number, rounding Rounding) Number {
	quotient, remainder := n.magnitude.divide(&m.magnitude)
	negative, away := n.negative != m.negative, false
	switch rounding {
	case HalfUp:
		m.magnitude.sub(&remainder)
		away = !remainder.less(&m.magnitude)
	case Floor, Ceiling:
		away = remainder != wide{} && negative == (rounding == Floor)
	}
	if away {
		quotient.add(&wide{1})
	}
	return Number{quotient, negative}
}

// Rem returns the remainder of n / m, with the sign of n.
func (n Number) Rem(m Number) Number {
	_, n.magnitude = n.magnitude.divide(&m.magnitude)
	return n
}

// Shift multiplies by a power of ten, which may be negative. A result of more than 77 digits is
// not exact, but stays so large that no division by a DECIMAL makes it fit one.
func (n Number) Shift(places int, rounding Rounding) Number {
	const last = len(powers) - 1
	if places < 0 {
		return n.Div(Number{magnitude: powers[min(-places, last)]}, rounding)
	}
	for ; places > 0 && n.magnitude != (wide{}); places -= digits.Most {
		if n.magnitude.mulWord(digits.PowersOfTen[min(places, digits.Most)]) != 0 {
			return Number{powers[last], n.negative}
		}
	}
	return n
}

// AppendText writes the number with so many decimals, and no exponent.
func (n Number) AppendText(dst []byte, scale int) []byte {
	if n.negative && n.magnitude != (wide{}) {
		dst = append(dst, '-')
	}
	var text [5 * digits.Most]byte
	start := len(text)
	for !n.magnitude.small() {
		group := n.magnitude.divWord(digits.PowersOfTen[digits.Most])
		for range digits.Most {
			start--
			text[start], group = '0'+byte(group%10), group/10
		}
	}
	point := len(text) - scale
	for rest := n.magnitude[0]; rest > 0 || start >= point; rest /= 10 {
		start--
		text[start] = '0' + byte(rest%10)
	}
	if dst = append(dst, text[start:point]...); scale > 0 {
		dst = append(append(dst, '.'), text[point:]...)
	}
	return dst
}

// exactPowers is the number of powers of ten, from the 0th on, that a float64 holds exactly.
const exactPowers = 23

// Float returns the nearest DOUBLE to a number of this scale, which may be negative.
func (n Number) Float(scale int) float64 {
	if v, ok := n.Int64(); ok && n.magnitude[0] <= 1<<53 && uint(scale) < exactPowers {
		return float64(v) / math.Pow10(scale)
	}
	var text [2 * MaxPrecision]byte
	v, _ := strconv.ParseFloat(string(strconv.AppendInt(append(n.AppendText(text[:0], 0), 'e'), int64(-scale), 10)), 64)
	return v
}

// FromFloat rounds the shortest text of v to so many decimals, half up. So 1.005 gives 1.01,
// although that DOUBLE is a little less. It reports false for NaN and the infinities.
func FromFloat(v float64, scale int) (Number, bool) {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return Number{}, false
	}
	n, decimals := Shortest(v)
	return n.Shift(scale-decimals, HalfUp), true
}

// QuickFromFloat is FromFloat without the text. It reports false unless the result is so short, and so
// far from a half, that the rounding errors of the text and of one product cannot matter.
func QuickFromFloat(v float64, scale int) (int64, bool) {
	if uint(scale) > digits.Most {
		return 0, false
	}
	scaled := v * float64(digits.PowersOfTen[scale])
	nearest, size := math.RoundToEven(scaled), math.Abs(scaled)
	return int64(nearest), 0.5-math.Abs(scaled-nearest) > size/(1<<50)
}

// Shortest returns the fewest digits that identify a finite v, and their scale, which may be negative.
func Shortest(v float64) (n Number, scale int) {
	var buffer [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], math.Abs(v), 'e', -1, 64), []byte("e"))
	power, _ := strconv.Atoi(string(exponent))
	for _, c := range mantissa {
		if c != '.' {
			n.magnitude[0] = n.magnitude[0]*10 + uint64(c-'0')
			scale++
		}
	}
	n.negative = v < 0
	return n, scale - 1 - power
}
