package value

import (
	"bytes"
	"cmp"
	"math"
	"math/bits"
	"strconv"

	"github.com/carbonload/carbonload/internal/value/digits"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// cutSign splits off a leading + or -.
func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// parseInteger reads a sign and digits, for a type whose largest value is largest.
func parseInteger(text []byte, largest uint64) (int64, Problem) {
	text, negative := cutSign(text)
	if len(text) == 0 {
		return 0, Malformed
	}
	value := uint64(0)
	for _, c := range text {
		if c-'0' > 9 {
			return 0, Malformed
		}
		value = min(value, 1e18)*10 + uint64(c-'0') // once past every type's range, it stays there
	}
	switch {
	case negative && value <= largest+1:
		return -int64(value), Fine
	case value <= largest:
		return int64(value), Fine
	}
	return 0, OutOfRange
}

// parseDouble reads a decimal number, NaN or Infinity.
func parseDouble(text []byte) (float64, Problem) {
	if bytes.IndexByte(text, '_') >= 0 || len(text) > 2 && (text[1]|0x20 == 'x' || text[2]|0x20 == 'x') {
		return 0, Malformed // Go's own syntax
	}
	value, err := strconv.ParseFloat(string(text), 64)
	switch {
	case err == nil:
		return value, Fine
	case value != 0: // an overflow gives an infinity
		return 0, OutOfRange
	}
	return 0, Malformed
}

// appendNumber packs an integer, DECIMAL or DOUBLE that is written plainly.
func (s *Scalar) appendNumber(dst, text []byte) ([]byte, Problem) {
	switch s.Type.Kind {
	case schema.Decimal:
		number, p := s.parseFixed(text)
		return number.Append(dst, number.negative), p
	case schema.Double:
		double, p := parseDouble(text)
		return row.AppendFloat(dst, double), p
	}
	number, p := parseInteger(text, s.Largest)
	return row.AppendInt(dst, number), p
}

// AppendExact packs a plainly written number as an integer, DECIMAL or DOUBLE, unless that would round it.
// A DOUBLE counts as exact if AppendShortest gives the same number back.
func (s *Scalar) AppendExact(dst, text []byte) ([]byte, Problem) {
	if s.Type.Kind == schema.Double {
		double, p := parseDouble(text)
		var room [48]byte
		if bytes.IndexByte(text, '.') >= 0 {
			text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
		}
		return row.AppendFloat(dst, double), cmp.Or(p, unless(bytes.Equal(text, AppendShortest(room[:0], double, 64)), Inexact))
	}
	number, p := s.parseFixed(text)
	p = cmp.Or(p, unless(!number.rounded, Inexact))
	if s.Type.Kind == schema.Decimal {
		return number.Append(dst, number.negative), p
	}
	fits := number.High == 0 && (number.Low <= s.Largest || number.negative && number.Low == s.Largest+1)
	return number.Append(dst, number.negative), cmp.Or(p, unless(fits, OutOfRange))
}

// AppendShortest spells a float of so many bits without an exponent: a whole one with all its digits,
// and any other with the fewest that tell it from its neighbours.
func AppendShortest(dst []byte, v float64, bits int) []byte {
	switch {
	case v != math.Trunc(v):
		return strconv.AppendFloat(dst, v, 'f', -1, bits)
	case math.Abs(v) < 1<<63:
		return strconv.AppendInt(dst, int64(v), 10)
	}
	return strconv.AppendFloat(dst, v, 'f', 0, bits)
}

// Magnitude is the unscaled value of a DECIMAL, without its sign.
type Magnitude struct{ High, Low uint64 }

const maxPrecision = 38

// mulAdd returns u*factor + term, which must fit.
func (u Magnitude) mulAdd(factor, term uint64) Magnitude {
	high, low := bits.Mul64(u.Low, factor)
	low, carry := bits.Add64(low, term, 0)
	return Magnitude{u.High*factor + high + carry, low}
}

// shifted returns u with zeros appended.
func (u Magnitude) shifted(zeros int) Magnitude {
	for ; zeros > 0; zeros -= digits.Most {
		u = u.mulAdd(digits.PowersOfTen[min(zeros, digits.Most)], 0)
	}
	return u
}

func (u Magnitude) less(v Magnitude) bool {
	return u.High < v.High || u.High == v.High && u.Low < v.Low
}

// Append packs the DECIMAL.
func (u Magnitude) Append(dst []byte, negative bool) []byte {
	if negative {
		u = Magnitude{^u.High, ^u.Low}.mulAdd(1, 1)
	}
	return row.AppendInt128(dst, int64(u.High), u.Low)
}

// fixed is a number at the scale of a type.
type fixed struct {
	Magnitude
	negative, rounded bool
}

// parseFixed reads a number, with perhaps an exponent, and rounds it half away from zero.
func (s *Scalar) parseFixed(text []byte) (fixed, Problem) {
	text, negative := cutSign(text)
	whole, text := cutDigits(text)
	var decimals []byte
	if len(text) > 0 && text[0] == '.' {
		decimals, text = cutDigits(text[1:])
	}
	exponent, p := int64(0), Fine
	if len(text) > 0 {
		if exponent, p = parseInteger(text[1:], 1<<29); text[0]|0x20 != 'e' {
			p = Malformed
		}
	}
	if len(whole)+len(decimals) == 0 {
		p = Malformed
	}
	if p != Fine {
		return fixed{}, p
	}

	var unscaled Magnitude
	kept := len(whole) + int(exponent) + s.scale // digits still to come before the rounding one
	significant, roundUp, rounded := 0, uint64(0), false
	for _, part := range [...][]byte{whole, decimals} {
		for _, c := range part {
			if kept > 0 {
				unscaled = unscaled.mulAdd(10, uint64(c-'0'))
				if significant > 0 || c != '0' {
					significant++
				}
			} else if c != '0' {
				if rounded = true; kept == 0 && c >= '5' {
					roundUp = 1
				}
			}
			kept--
		}
	}
	if significant > 0 {
		if significant+max(kept, 0) > maxPrecision {
			return fixed{}, OutOfRange
		}
		unscaled = unscaled.shifted(kept)
	}
	unscaled = unscaled.mulAdd(1, roundUp)
	return fixed{unscaled, negative, rounded}, unless(unscaled.less(s.bound), OutOfRange)
}

func cutDigits(text []byte) (number, rest []byte) {
	at := 0
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return text[:at], text[at:]
}

// Rescale turns the result of digits.FixedPoint into a DECIMAL's magnitude, if that is easy and it fits.
func (s *Scalar) Rescale(number uint64, decimals int) (unscaled Magnitude, ok bool) {
	switch zeros := s.scale - decimals; {
	case zeros > digits.Most:
		return unscaled, false
	case zeros >= 0:
		unscaled.High, unscaled.Low = bits.Mul64(number, digits.PowersOfTen[zeros])
	default:
		unit := digits.PowersOfTen[-zeros]
		unscaled.Low = (number + unit/2) / unit
	}
	return unscaled, unscaled.less(s.bound)
}
