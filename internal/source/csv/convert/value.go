// Package convert turns the fields of CSV records into packed rows.
//
// It decides what is NULL and takes nested values apart; the parsers of package value define the rest.
// Packer first tries word-at-a-time shortcuts for the usual spellings, which must give the same bytes.
package convert

import (
	"bytes"

	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Rules are a load's options, compiled. They are safe for concurrent use.
type Rules struct {
	options           schema.CSVOptions
	notation          *value.Notation
	complexDelimiters [4][]byte
}

// NewRules compiles the options that concern values.
func NewRules(options schema.CSVOptions) (*Rules, error) {
	notation, err := value.NewNotation(value.Options{
		DateFormat: options.DateFormat, TimestampFormat: options.TimestampFormat,
		TimeZone: options.TimeZone, BinaryDecoder: options.BinaryDecoder,
	})
	if err != nil {
		return nil, err
	}
	r := &Rules{options: options, notation: notation}
	for level, delimiter := range options.ComplexDelimiters {
		r.complexDelimiters[level] = []byte(delimiter)
		if delimiter == "" {
			r.complexDelimiters[level] = []byte{byte(level + 1)}
		}
	}
	return r, nil
}

// Decodable reports whether text came through its encoding without an error.
// A decoder leaves U+FFFD in place of what it could not read.
func (r *Rules) Decodable(text []byte) bool {
	return lex.ValidUTF8(text) && (r.options.Encoding == "" || !bytes.Contains(text, []byte("\uFFFD")))
}

// valueType says how text becomes a value of one type.
type valueType struct {
	scalar    value.Scalar
	delimiter [2][]byte // between a complex value's members, and between a key and its value
	separator []byte    // between this value and the next, if it is a member
	members   []valueType
}

// newValueType compiles a type whose text may use the given complex delimiters, if they suffice.
func newValueType(t schema.Type, delimiters [][]byte) (v valueType, ok bool) {
	v.scalar = value.NewScalar(t)
	if !t.Kind.Complex() {
		return v, true
	}
	levels := 1
	if t.Kind == schema.Map {
		levels = 2
	}
	if len(delimiters) < levels {
		return v, false
	}
	copy(v.delimiter[:], delimiters[:levels])
	for _, field := range t.Fields {
		member, ok := newValueType(field.Type, delimiters[levels:])
		if !ok {
			return v, false
		}
		member.separator = v.delimiter[0]
		v.members = append(v.members, member)
	}
	return v, true
}

// appendValue appends the value of text, or records a fault and appends NULL.
func (p *Packer) appendValue(dst []byte, v *valueType, text []byte, quoted bool) []byte {
	options, kind, written := &p.rules.options, v.scalar.Type.Kind, text
	verbatim := p.rules.notation.Verbatim(kind)
	if options.Trim || !verbatim && !kind.Complex() {
		text = lex.TrimSpace(text)
	}
	switch null := options.NullFormat; {
	case !quoted && (string(text) == null || string(written) == null):
	case len(text) == 0 && kind != schema.String:
		if options.EmptyIsBad {
			p.fail(empty, v, text)
		}
	case kind.Complex():
		return p.appendComplex(dst, v, text)
	case !p.decodable && (kind == schema.String || verbatim && options.Encoding != "") && !p.rules.Decodable(text):
		p.fail(undecodable, v, text)
	default:
		packed, problem := p.rules.notation.Append(dst, &v.scalar, text)
		if problem == value.Fine {
			return packed
		}
		p.failToParse(problem, v, text)
	}
	return row.AppendNull(dst)
}
