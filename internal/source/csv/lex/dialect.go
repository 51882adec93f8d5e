// Package lex cuts CSV text into records and fields.
//
// The grammar is the state machine in lexer.plainBlock. Most text never meets
// it: the special bytes of each 64-byte block are found as bitmasks, from which
// a few word operations give the same answer. Either way the result is a list
// of positions, so no field is copied or visited until its value is wanted.
package lex

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/pkg/schema"
)

// none stands for a character that is not in use. It equals no byte.
const none = -1

// Dialect is the punctuation of a file.
type Dialect struct {
	delimiter          string
	lineSeparator      string // empty for any of LF, CRLF and CR
	quote, comment     int
	escape, bareEscape int // inside quotes, and outside
	trim               bool
	// numericEscapes adds PostgreSQL's \101 and \x41 to what bareEscape starts.
	numericEscapes bool
	// unescapesQuoted makes bareEscape mean the same inside quotes, as in MySQL.
	unescapesQuoted bool
}

// NewDialect checks that the options' characters can be told apart.
func NewDialect(options schema.CSVOptions, delimiter string) (*Dialect, error) {
	if options.Dialect == schema.MySQL {
		options.Escape = cmp.Or(options.Escape, options.UnenclosedEscape)
	}
	if options.NoQuote {
		options.Quote, options.Escape = "", ""
	} else if options.Escape == options.Quote {
		options.Escape = "" // a doubled quote is always understood
	}
	if err := checkPunctuation(&options, delimiter); err != nil {
		return nil, err
	}
	return &Dialect{
		delimiter: delimiter, lineSeparator: options.LineSeparator, quote: optional(options.Quote), comment: optional(options.Comment),
		escape: optional(options.Escape), bareEscape: optional(options.UnenclosedEscape), trim: options.Trim,
		numericEscapes:  options.Dialect == schema.PostgresText,
		unescapesQuoted: options.Dialect == schema.MySQL && options.Escape == options.UnenclosedEscape,
	}, nil
}

func checkPunctuation(options *schema.CSVOptions, delimiter string) error {
	lineEnds := cmp.Or(options.LineSeparator, "\r\n")
	switch {
	case delimiter == "" || len(delimiter) > lookahead:
		return fmt.Errorf("DELIMITER must have from 1 to %d bytes, not %.80q", lookahead, delimiter)
	case utf8.RuneCountInString(lineEnds) > 2:
		return fmt.Errorf("LINE_SEPARATOR must be one or two characters, not %q", lineEnds)
	case len(options.Quote) != 1 && !options.NoQuote || max(len(options.Escape), len(options.UnenclosedEscape), len(options.Comment)) > 1:
		return errors.New("QUOTECHAR, ESCAPECHAR, ESCAPE_UNENCLOSED_FIELD and COMMENTCHAR must each be one ASCII character")
	}
	roles := []struct{ name, text string }{
		{"the line end", lineEnds}, {"DELIMITER", delimiter}, {"QUOTECHAR", options.Quote},
		{"ESCAPECHAR", options.Escape}, {"ESCAPE_UNENCLOSED_FIELD", options.UnenclosedEscape}, {"COMMENTCHAR", options.Comment},
	}
	for i, role := range roles {
		for _, earlier := range roles[:min(i, 3)] { // the last three stand in different places
			if strings.ContainsAny(earlier.text, role.text) {
				return fmt.Errorf("%s must differ from %s, but both use %q", role.name, earlier.name, role.text)
			}
		}
	}
	return nil
}

func optional(char string) int {
	if char == "" {
		return none
	}
	return int(char[0])
}

// Delimiter returns the text between fields.
func (d *Dialect) Delimiter() string { return d.delimiter }

// OpeningQuote returns the byte that starts a quoted field, or -1 if none does.
func (d *Dialect) OpeningQuote() int { return d.quote }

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

// Unquote returns the text of a field; that of a Bare or Malformed one is the field itself.
// Text that had to be rewritten lies in *scratch, which is grown as needed.
func (d *Dialect) Unquote(field []byte, scratch *[]byte) ([]byte, Quoting) {
	rest := field
	if d.trim {
		rest = TrimSpace(field)
	}
	if len(rest) == 0 || int(rest[0]) != d.quote {
		return field, Bare
	}
	quote, rest := rest[0], rest[1:]
	at := d.indexSpecial(rest)
	if at >= 0 && at == len(rest)-1 && rest[at] == quote {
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
		case len(rest) > 0 && (rest[0] == quote || rest[0] == special):
			text, rest = append(text, rest[0]), rest[1:]
		case special != quote && d.unescapesQuoted && len(rest) > 0:
			c, size := d.escaped(rest)
			text, rest = append(text, c), rest[size:]
		case special != quote:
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
		return bytes.IndexByte(text, byte(d.quote))
	}
	for i, c := range text {
		if int(c) == d.quote || int(c) == d.escape {
			return i
		}
	}
	return -1
}
