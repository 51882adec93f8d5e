package lex

import "bytes"

// controls holds the characters that a letter or a zero stands for after an escape.
var controls = [256]string{'t': "\t", 'n': "\n", 'r': "\r", 'b': "\b", 'f': "\f", 'v': "\v", '0': "\x00"}

// Escapes reports whether there is an escape outside quotes.
func (d *Dialect) Escapes() bool { return d.bareEscape != none }

// HasEscape reports whether a Bare field needs Unescape.
func (d *Dialect) HasEscape(text []byte) bool {
	return d.Escapes() && bytes.IndexByte(text, byte(d.bareEscape)) >= 0
}

// Unescape decodes a Bare field, or a part of one. Text that had to be rewritten lies
// in *scratch, which is grown as needed. It may hold any bytes.
func (d *Dialect) Unescape(text []byte, scratch *[]byte) []byte {
	if !d.HasEscape(text) {
		return text
	}
	decoded := (*scratch)[:0]
	for {
		at := bytes.IndexByte(text, byte(d.bareEscape))
		if at < 0 || at == len(text)-1 { // an escape at the end of the file is text
			decoded = append(decoded, text...)
			*scratch = decoded
			return decoded
		}
		c, size := d.escaped(text[at+1:])
		decoded, text = append(append(decoded, text[:at]...), c), text[at+1+size:]
	}
}

// escaped returns the byte that the start of text stands for after an escape, and the length of that start.
func (d *Dialect) escaped(text []byte) (c byte, size int) {
	if d.numericEscapes {
		if c, size = number(text, 8, 3); size > 0 {
			return c, size
		}
		if c, size = number(text[1:], 16, 2); text[0] == 'x' && size > 0 {
			return c, 1 + size
		}
	}
	if control := controls[text[0]]; control != "" && int(text[0]) != d.bareEscape {
		return control[0], 1
	}
	return text[0], 1
}

// number reads up to so many digits, and keeps the lowest byte of their value, as PostgreSQL does.
func number(text []byte, base byte, most int) (value byte, size int) {
	for ; size < min(most, len(text)); size++ {
		digit := base
		switch c := text[size]; {
		case '0' <= c && c <= '9':
			digit = c - '0'
		case 'a' <= c|0x20 && c|0x20 <= 'f':
			digit = c | 0x20 - 'a' + 10
		}
		if digit >= base {
			break
		}
		value = value*base + digit
	}
	return value, size
}

// IsEscaped reports whether text[at] follows an escape that is not itself escaped.
func (d *Dialect) IsEscaped(text []byte, at int) bool {
	first := at
	for first > 0 && int(text[first-1]) == d.bareEscape {
		first--
	}
	return (at-first)%2 == 1
}

// IndexUnescaped finds the first separator in a Bare field that does not follow an escape, or returns -1.
func (d *Dialect) IndexUnescaped(text, separator []byte) int {
	for from := 0; ; {
		at := bytes.Index(text[from:], separator)
		if at < 0 {
			return -1
		}
		if at += from; !d.IsEscaped(text, at) {
			return at
		}
		from = at + 1
	}
}

// TrimBare is TrimSpace for a Bare field: it keeps a space or tab that follows an escape.
func (d *Dialect) TrimBare(text []byte) []byte {
	for len(text) > 0 && IsSpace(text[0]) {
		text = text[1:]
	}
	end := len(TrimSpace(text))
	if end < len(text) && d.IsEscaped(text, end) {
		end++
	}
	return text[:end]
}
