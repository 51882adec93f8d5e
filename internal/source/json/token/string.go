package token

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"
)

// unescaped holds the byte that each letter after a backslash stands for.
var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// escapeSize is that of \uXXXX.
const escapeSize = 6

// String passes the string whose opening quote is at a position, and reports whether it has an escape.
func (s *Scanner) String(at int) (next int, escaped bool) {
	start, anyWide := at+1, false
	for at = start; ; escaped = true {
		var wide bool
		at, wide = literalEnd(s.Text, at)
		anyWide = anyWide || wide
		if s.Text[at] != '\\' {
			break
		}
		at = s.escape(at)
	}
	if s.Text[at] != '"' {
		return s.Fail(ControlInString, at), false
	}
	if text := s.Text[start:at]; anyWide && (!utf8.Valid(text) || s.Transcoded && bytes.ContainsRune(text, utf8.RuneError)) {
		s.Flaw = InvalidUTF8
	}
	return at + 1, escaped
}

// escape passes one escape, or the two of a surrogate pair.
func (s *Scanner) escape(at int) int {
	if unescaped[s.Text[at+1]] != 0 {
		return at + 2
	}
	unit, size := codeUnit(s.Text[at:])
	switch {
	case size < escapeSize:
		return s.Fail(BadEscape, at+size)
	case !utf16.IsSurrogate(unit):
	case pair(unit, s.Text[at+size:]) != utf8.RuneError:
		size += escapeSize
	default:
		s.Flaw = UnpairedSurrogate
	}
	return at + size
}

// codeUnit reads \uXXXX. It returns how many of those bytes are right.
func codeUnit(text []byte) (unit rune, size int) {
	for ; size < min(escapeSize, len(text)); size++ {
		switch c := text[size]; {
		case size < 2:
			if c != `\u`[size] {
				return 0, size
			}
		case c-'0' <= 9:
			unit = unit<<4 | rune(c-'0')
		case c|0x20-'a' < 6:
			unit = unit<<4 | rune(c|0x20-'a'+10)
		default:
			return 0, size
		}
	}
	return unit, size
}

// pair joins a surrogate with the escape that text starts with, or returns U+FFFD.
func pair(first rune, text []byte) rune {
	if second, size := codeUnit(text); size == escapeSize {
		return utf16.DecodeRune(first, second)
	}
	return utf8.RuneError
}

// AppendUnescaped appends the content of a string that a Scanner has passed without a syntax error.
// An unpaired surrogate becomes U+FFFD.
func AppendUnescaped(dst, content []byte) []byte {
	for {
		at := bytes.IndexByte(content, '\\')
		if at < 0 {
			return append(dst, content...)
		}
		dst, content = append(dst, content[:at]...), content[at:]
		if c := unescaped[content[1]]; c != 0 {
			dst, content = append(dst, c), content[2:]
			continue
		}
		r, size := codeUnit(content)
		if utf16.IsSurrogate(r) {
			if r = pair(r, content[size:]); r != utf8.RuneError {
				size += escapeSize
			}
		}
		dst, content = utf8.AppendRune(dst, r), content[size:]
	}
}
