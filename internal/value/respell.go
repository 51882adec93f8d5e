package value

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// minusSign is what typography and some locales have in place of a hyphen.
const minusSign = "\u2212"

// appendRespelled packs a number under LOCALE or CAST, by writing it as the plain parsers take it.
func (n *Notation) appendRespelled(dst []byte, s *Scalar, text []byte) ([]byte, Problem) {
	var signed, plain [64]byte
	if n.options.Cast {
		text = appendWithPlainMinus(signed[:0], text)
	}
	if n.options.DecimalMark != "" {
		var ok bool
		if text, ok = n.appendWithoutLocale(plain[:0], text); !ok {
			return dst, Malformed
		}
	}
	if s.Largest == 0 || !n.options.Cast {
		return s.appendNumber(dst, text)
	}
	dst, p := s.AppendExact(dst, text)
	if p == Inexact || n.options.DecimalMark == "" && mayBeThousands(text) {
		p = Malformed
	}
	return dst, p
}

// appendWithPlainMinus copies a number, with a hyphen for U+2212, and a last minus moved to the front.
func appendWithPlainMinus(dst, text []byte) []byte {
	for more := true; more; {
		var before []byte
		before, text, more = bytes.Cut(text, []byte(minusSign))
		if dst = append(dst, before...); more {
			dst = append(dst, '-')
		}
	}
	if last := len(dst) - 1; last > 0 && dst[last] == '-' {
		copy(dst[1:], dst[:last])
		dst[0] = '-'
	}
	return dst
}

// appendWithoutLocale copies a number without its group marks, and with a decimal point.
// It reports false for groups that are not threes, and for a point that is not the locale's.
func (n *Notation) appendWithoutLocale(dst, text []byte) ([]byte, bool) {
	unsigned, _ := cutSign(text)
	first, rest := cutDigits(unsigned)
	dst = append(dst, text[:len(text)-len(rest)]...)
	for len(rest) > 0 {
		mark, size := utf8.DecodeRune(rest)
		if !strings.ContainsRune(n.options.GroupMarks, mark) {
			break
		}
		var group []byte
		if group, rest = cutDigits(rest[size:]); len(group) != 3 || !canLeadGroups(first) {
			return dst, false
		}
		dst = append(dst, group...)
	}
	if len(rest) > 0 && rest[0] == n.options.DecimalMark[0] {
		dst, rest = append(dst, '.'), rest[1:]
	}
	return append(dst, rest...), bytes.IndexByte(rest, '.') < 0
}

// canLeadGroups is false for the 0 of 0.125, which nobody writes for 125.
func canLeadGroups(digits []byte) bool {
	return 1 <= len(digits) && len(digits) <= 3 && digits[0] != '0'
}

// mayBeThousands reports whether the point of a number such as 12.000 could be a group mark.
func mayBeThousands(text []byte) bool {
	text, _ = cutSign(text)
	first, rest := cutDigits(text)
	return canLeadGroups(first) && string(rest) == ".000"
}
