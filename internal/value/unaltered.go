package value

import (
	"bytes"
	"cmp"
	"math"
	"strconv"

	"github.com/carbonload/carbonload/pkg/schema"
)

// SafeDigits is how many digits a DOUBLE always gives back.
const SafeDigits = 15

func (n *Notation) appendUnaltered(dst []byte, s Scalar, text []byte) ([]byte, Problem) {
	s.Unaltered = false
	dst, p := n.Append(dst, &s, text)
	return dst, unless(p == Fine && !n.Alters(&s, text), cmp.Or(p, Inexact))
}

// MayAlter is a quick test that spares most values Alters. It does not see plus signs or exponents, which no shortcut takes.
func MayAlter(kind schema.Kind, text []byte) bool {
	switch kind {
	case schema.Long, schema.Double:
		if len(text) > 0 && text[0] == '-' {
			text = text[1:]
		}
		return len(text) > 1 && text[0] == '0' && text[1] != '.' || kind == schema.Double && len(text) > SafeDigits
	case schema.Timestamp:
		return isFinerThanMicros(text)
	}
	return kind == schema.Decimal
}

// Alters reports whether a type that accepts some text would drop a part of it: a plus sign or
// leading zeros, which mark a code and not a number, or digits that it has no room for.
func (n *Notation) Alters(s *Scalar, text []byte) bool {
	kind := s.Type.Kind
	if kind == schema.Timestamp {
		return isFinerThanMicros(text)
	}
	if s.Largest == 0 && kind != schema.Decimal && kind != schema.Double {
		return false
	}
	var room [64]byte
	text = n.plainNumber(room[:0], text)
	unsigned, negative := cutSign(text)
	switch whole, _ := cutDigits(unsigned); {
	case len(whole) > 0 && len(unsigned) < len(text) && !negative, len(whole) > 1 && whole[0] == '0':
		return true
	case kind == schema.Decimal:
		number, _ := s.parseFixed(text)
		return number.rounded
	}
	return kind == schema.Double && !survivesAsDouble(unsigned)
}

// Digits returns how many a DECIMAL needs before and after its point for a number that it accepts.
func (n *Notation) Digits(text []byte) (before, after int) {
	var room [64]byte
	text, _ = cutSign(n.plainNumber(room[:0], text))
	whole, text := cutDigits(text)
	var decimals []byte
	if len(text) > 0 && text[0] == '.' {
		decimals, text = cutDigits(text[1:])
	}
	var exponent int64
	if len(text) > 0 {
		exponent, _ = parseInteger(text[1:], math.MaxInt32)
	}
	return max(0, len(bytes.TrimLeft(whole, "0"))+int(exponent)), max(0, len(decimals)-int(exponent))
}

// plainNumber returns a number as the plain parsers take it, using room if LOCALE or CAST applies.
func (n *Notation) plainNumber(room, text []byte) []byte {
	if n.options.Cast {
		text = appendWithPlainMinus(nil, text)
	}
	if n.options.DecimalMark != "" {
		text, _ = n.appendWithoutLocale(room, text)
	}
	return text
}

// survivesAsDouble reports whether the shortest spelling of a number's DOUBLE has the number's own digits.
func survivesAsDouble(text []byte) bool {
	if len(text) <= SafeDigits && !bytes.ContainsAny(text, "eE") {
		return true
	}
	double, _ := parseDouble(text)
	var spelled, given, kept [32]byte
	shortest := strconv.AppendFloat(spelled[:0], double, 'e', -1, 64)
	return bytes.Equal(significantDigits(given[:0], text), significantDigits(kept[:0], shortest))
}

func significantDigits(dst, number []byte) []byte {
	for _, c := range number {
		if c|0x20 == 'e' {
			break
		}
		if c-'0' <= 9 {
			dst = append(dst, c)
		}
	}
	return bytes.Trim(dst, "0")
}

func isFinerThanMicros(timestamp []byte) bool {
	for at := len(timestamp) - 2 - secondDigits; at >= len("1/1/24 0:00"); at-- {
		if timestamp[at] == '.' || timestamp[at] == ',' {
			decimals, _ := cutDigits(timestamp[at+1:])
			return len(bytes.TrimRight(decimals, "0")) > secondDigits
		}
	}
	return false
}
