// Package convert turns the fields of CSV records into packed rows.
//
// It decides what is NULL and takes nested values apart; the parsers of package value define the rest.
// Packer first tries word-at-a-time shortcuts for the usual spellings, which must give the same bytes.
package convert

import (
	"bytes"
	"cmp"

	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Rules are a load's options, compiled. They are safe for concurrent use.
type Rules struct {
	options           schema.CSVOptions
	notation          *value.Notation
	nullIf            textSet
	complexDelimiters [4][]byte
	// postgresNesting reads nested values as PostgreSQL writes them, and not by complexDelimiters.
	postgresNesting bool
	// lenient is set under CarbonData's dialect. It has the patterns after which that drops any text.
	lenient *value.Notation
}

// NewRules compiles the options that concern values.
func NewRules(options schema.CSVOptions) (*Rules, error) {
	notation, err := value.NewNotation(options)
	if err != nil {
		return nil, err
	}
	return newRules(options, notation)
}

func newRules(options schema.CSVOptions, notation *value.Notation) (_ *Rules, err error) {
	r := &Rules{options: options, notation: notation, nullIf: newTextSet(options.NullIf), postgresNesting: value.IsPostgres(options.Dialect)}
	for level, delimiter := range options.ComplexDelimiters {
		usual := string(rune(level + 1))
		r.complexDelimiters[level] = []byte(cmp.Or(delimiter, usual))
		r.postgresNesting = r.postgresNesting && string(r.complexDelimiters[level]) == usual
	}
	if options.Dialect == schema.CarbonData {
		options.DateFormat = cmp.Or(options.DateFormat, "yyyy-MM-dd")
		options.TimestampFormat = cmp.Or(options.TimestampFormat, "yyyy-MM-dd HH:mm:ss")
		r.lenient, err = notation.With(options)
	}
	return r, err
}

// Decodable reports whether text came through its encoding without an error.
// A decoder leaves U+FFFD in place of what it could not read.
func (r *Rules) Decodable(text []byte) bool {
	return lex.ValidUTF8(text) && (r.options.Encoding == "" || !bytes.Contains(text, []byte("\uFFFD")))
}

// isNullMarker compares a text, trimmed and as written, with SERIALIZATION_NULL_FORMAT.
func (r *Rules) isNullMarker(trimmed, written []byte) bool {
	return string(trimmed) == r.options.NullFormat || string(written) == r.options.NullFormat
}

// emptyIsValue reports whether empty text is a value of the kind. A database has a marker
// for NULL, so its empty field is no bytes, an empty hstore or, from Hive, no elements.
func (r *Rules) emptyIsValue(kind schema.Kind) bool {
	switch dialect := r.options.Dialect; {
	case kind == schema.String:
		return true
	case r.options.EmptyIsBad:
		return false
	case kind == schema.Binary:
		return dialect != "" && dialect != schema.CarbonData
	default:
		return kind.Complex() && dialect == schema.Hive || kind == schema.Map && r.postgresNesting
	}
}

// textSet is a set that most texts miss without being hashed.
type textSet struct {
	texts map[string]bool
	// lengths holds, for each first byte, a bit for each length of such a text, modulo 64.
	lengths *[256]uint64
}

func newTextSet(texts []string) textSet {
	s := textSet{texts: map[string]bool{}, lengths: new([256]uint64)}
	for _, text := range texts {
		if s.texts[text] = true; text != "" {
			s.lengths[text[0]] |= 1 << (len(text) % 64)
		}
	}
	return s
}

func (s *textSet) has(text []byte) bool {
	return (len(text) == 0 || s.lengths[text[0]]>>(len(text)%64)&1 == 1) && s.texts[string(text)]
}
