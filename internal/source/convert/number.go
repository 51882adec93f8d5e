package convert

import (
	"bytes"
	"math/bits"
	"strconv"

	"github.com/carbonload/carbonload/pkg/row"
)

// cutSign splits off a leading + or -.
func cutSign(text []byte) (rest []byte, negative bool) {
	if len(text) > 0 && (text[0] == '-' || text[0] == '+') {
		return text[1:], text[0] == '-'
	}
	return text, false
}

// parseInteger reads a sign and digits, for a type whose largest value is largest.
func parseInteger(text []byte, largest uint64) (int64, problem) {
	text, negative := cutSign(text)
	if len(text) == 0 {
		return 0, malformed
	}
	value := uint64(0)
	for _, c := range text {
		if c-'0' > 9 {
			return 0, malformed
		}
		value = min(value, 1e18)*10 + uint64(c-'0') // once past every type's range, it stays there
	}
	switch {
	case negative && value <= largest+1:
		return -int64(value), fine
	case value <= largest:
		return int64(value), fine
	}
	return 0, outOfRange
}

// parseDouble reads a decimal number, NaN or Infinity.
func parseDouble(text []byte) (float64, problem) {
	if bytes.IndexByte(text, '_') >= 0 || len(text) > 2 && (text[1]|0x20 == 'x' || text[2]|0x20 == 'x') {
		return 0, malformed // Go's own syntax
	}
	value, err := strconv.ParseFloat(string(text), 64)
	switch {
	case err == nil:
		return value, fine
	case value != 0: // an overflow gives an infinity
		return 0, outOfRange
	}
	return 0, malformed
}

func parseBoolean(text []byte) (int64, problem) {
	switch {
	case len(text) == 4 && bytes.EqualFold(text, []byte("true")):
		return 1, fine
	case len(text) == 5 && bytes.EqualFold(text, []byte("false")):
		return 0, fine
	}
	return 0, malformed
}

// uint128 is the magnitude of a DECIMAL.
type uint128 struct{ high, low uint64 }

const maxPrecision = 38

// mulAdd returns u*factor + term, which must fit.
func (u uint128) mulAdd(factor, term uint64) uint128 {
	high, low := bits.Mul64(u.low, factor)
	low, carry := bits.Add64(low, term, 0)
	return uint128{u.high*factor + high + carry, low}
}

// shifted returns u with zeros appended.
func (u uint128) shifted(zeros int) uint128 {
	for ; zeros > 0; zeros -= maxWordDigits {
		u = u.mulAdd(powersOfTen[min(zeros, maxWordDigits)], 0)
	}
	return u
}

func (u uint128) less(v uint128) bool { return u.high < v.high || u.high == v.high && u.low < v.low }

func (u uint128) appendTo(dst []byte, negative bool) []byte {
	if negative {
		u = uint128{^u.high, ^u.low}.mulAdd(1, 1)
	}
	return row.AppendInt128(dst, int64(u.high), u.low)
}

// appendDecimal reads a number, with perhaps an exponent, and rounds it half away from zero.
func (v *value) appendDecimal(dst, text []byte) ([]byte, problem) {
	text, negative := cutSign(text)
	whole, text := cutDigits(text)
	var decimals []byte
	if len(text) > 0 && text[0] == '.' {
		decimals, text = cutDigits(text[1:])
	}
	exponent, p := int64(0), fine
	if len(text) > 0 {
		if exponent, p = parseInteger(text[1:], 1<<29); text[0]|0x20 != 'e' {
			p = malformed
		}
	}
	if len(whole)+len(decimals) == 0 {
		p = malformed
	}
	if p != fine {
		return dst, p
	}

	var unscaled uint128
	kept := len(whole) + int(exponent) + v.scale // digits still to come before the rounding one
	significant, roundUp := 0, uint64(0)
	for _, run := range [...][]byte{whole, decimals} {
		for _, c := range run {
			if kept > 0 {
				unscaled = unscaled.mulAdd(10, uint64(c-'0'))
				if significant > 0 || c != '0' {
					significant++
				}
			} else if kept == 0 && c >= '5' {
				roundUp = 1
			}
			kept--
		}
	}
	if significant > 0 {
		if significant+max(kept, 0) > maxPrecision {
			return dst, outOfRange
		}
		unscaled = unscaled.shifted(kept)
	}
	if unscaled = unscaled.mulAdd(1, roundUp); !unscaled.less(v.bound) {
		return dst, outOfRange
	}
	return unscaled.appendTo(dst, negative), fine
}

func cutDigits(text []byte) (digits, rest []byte) {
	at := 0
	for at < len(text) && text[at]-'0' <= 9 {
		at++
	}
	return text[:at], text[at:]
}

// rescale turns the result of fixedPoint into a DECIMAL's magnitude, if that is easy and it fits.
func (v *value) rescale(number uint64, decimals int) (unscaled uint128, ok bool) {
	switch zeros := v.scale - decimals; {
	case zeros > maxWordDigits:
		return unscaled, false
	case zeros >= 0:
		unscaled.high, unscaled.low = bits.Mul64(number, powersOfTen[zeros])
	default:
		unit := powersOfTen[-zeros]
		unscaled.low = (number + unit/2) / unit
	}
	return unscaled, unscaled.less(v.bound)
}
