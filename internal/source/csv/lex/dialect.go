// Package lex cuts CSV text into records and fields.
//
// The grammar is the state machine in lexer.plainBlock. Most text never meets
// it: the special bytes of each 64-byte block are found as bitmasks, from which
// a few word operations give the same answer. Either way the result is a list
// of positions, so no field is copied or visited until its value is wanted.
package lex

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/pkg/schema"
)

// none stands for an escape or comment character that is not in use. It equals no byte.
const none = -1

// Dialect is the punctuation of a file.
type Dialect struct {
	delimiter       string
	lineSeparator   string // empty for any of LF, CRLF and CR
	quote           byte
	escape, comment int
	trim            bool
}

// NewDialect checks that the options' characters can be told apart.
func NewDialect(options schema.CSVOptions, delimiter string) (*Dialect, error) {
	if options.Escape == options.Quote {
		options.Escape = "" // a doubled quote is always understood
	}
	lineEnds := options.LineSeparator
	if lineEnds == "" {
		lineEnds = "\r\n"
	}
	switch {
	case utf8.RuneCountInString(delimiter) != 1:
		return nil, fmt.Errorf("DELIMITER must be one character, not %q", delimiter)
	case utf8.RuneCountInString(lineEnds) > 2:
		return nil, fmt.Errorf("LINE_SEPARATOR must be one or two characters, not %q", lineEnds)
	case len(options.Quote) != 1 || len(options.Escape) > 1 || len(options.Comment) > 1:
		return nil, fmt.Errorf("QUOTECHAR, ESCAPECHAR and COMMENTCHAR must each be one ASCII character")
	}
	roles := []struct{ name, text string }{
		{"the line end", lineEnds}, {"DELIMITER", delimiter}, {"QUOTECHAR", options.Quote},
		{"ESCAPECHAR", options.Escape}, {"COMMENTCHAR", options.Comment},
	}
	for i, role := range roles {
		for _, earlier := range roles[:min(i, 3)] { // an escape and a comment never stand in the same place
			if role.text != "" && strings.Contains(earlier.text, role.text) {
				return nil, fmt.Errorf("%s must differ from %s, but both use %q", role.name, earlier.name, role.text)
			}
		}
	}
	return &Dialect{
		delimiter: delimiter, lineSeparator: options.LineSeparator, quote: options.Quote[0],
		escape: optional(options.Escape), comment: optional(options.Comment), trim: options.Trim,
	}, nil
}

func optional(char string) int {
	if char == "" {
		return none
	}
	return int(char[0])
}

// Delimiter returns the character between fields.
func (d *Dialect) Delimiter() string { return d.delimiter }

// Quote returns the character around quoted fields.
func (d *Dialect) Quote() byte { return d.quote }

// LineEnd returns the length of the line end that text starts with, or 0.
func (d *Dialect) LineEnd(text []byte) int {
	switch {
	case len(text) == 0:
		return 0
	case d.lineSeparator != "":
		if startsWith(text, d.lineSeparator) {
			return len(d.lineSeparator)
		}
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return 2
	case text[0] == '\n' || text[0] == '\r':
		return 1
	}
	return 0
}

// NextLine returns the offset just past the first line end in text, quoted or not, or -1.
func (d *Dialect) NextLine(text []byte) int {
	var at int
	if d.lineSeparator == "" {
		at = bytes.IndexAny(text, "\r\n")
	} else {
		at = bytes.Index(text, []byte(d.lineSeparator))
	}
	if at < 0 {
		return -1
	}
	return at + d.LineEnd(text[at:])
}

func startsWith(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && text[0] == prefix[0] && string(text[:len(prefix)]) == prefix
}

// IsSpace reports whether c is a space or a tab.
func IsSpace(c byte) bool { return c == ' ' || c == '\t' }

// TrimSpace drops the spaces and tabs around text.
func TrimSpace(text []byte) []byte {
	for len(text) > 0 && IsSpace(text[0]) {
		text = text[1:]
	}
	for len(text) > 0 && IsSpace(text[len(text)-1]) {
		text = text[:len(text)-1]
	}
	return text
}

// Quoting says how a field was written.
type Quoting uint8

// The ways to write a field.
const (
	Bare Quoting = iota
	Quoted
	// Malformed is a quoted field with text after its closing quote.
	Malformed
)

// Unquote returns the text of a field; that of a Malformed one is the field itself.
// Text that had to be rewritten lies in *scratch, which is grown as needed.
func (d *Dialect) Unquote(field []byte, scratch *[]byte) ([]byte, Quoting) {
	rest := field
	if d.trim {
		rest = TrimSpace(field)
	}
	if len(rest) == 0 || rest[0] != d.quote {
		return field, Bare
	}
	rest = rest[1:]
	at := d.indexSpecial(rest)
	if at >= 0 && at == len(rest)-1 && rest[at] == d.quote {
		return rest[:at], Quoted
	}
	if cap(*scratch) < len(rest) {
		*scratch = make([]byte, len(rest))
	}
	text := (*scratch)[:0]
	for ; at >= 0; at = d.indexSpecial(rest) {
		special := rest[at]
		text, rest = append(text, rest[:at]...), rest[at+1:]
		switch {
		case len(rest) > 0 && (rest[0] == d.quote || rest[0] == special):
			text, rest = append(text, rest[0]), rest[1:]
		case special != d.quote:
			text = append(text, special) // it escapes nothing, as in "C:\bin"
		case len(rest) == 0:
			return text, Quoted
		default:
			return field, Malformed
		}
	}
	return field, Malformed
}

// IsSimplyQuoted reports whether a field that starts with a quote is just its text between two quotes.
func (d *Dialect) IsSimplyQuoted(field []byte) bool { return d.indexSpecial(field[1:]) == len(field)-2 }

// indexSpecial finds the first quote or escape.
func (d *Dialect) indexSpecial(text []byte) int {
	if d.escape == none {
		return bytes.IndexByte(text, d.quote)
	}
	for i, c := range text {
		if c == d.quote || int(c) == d.escape {
			return i
		}
	}
	return -1
}
