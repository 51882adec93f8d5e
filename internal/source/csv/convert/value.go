package convert

import (
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// valueType says how text becomes a value of one type. It belongs to one Packer.
type valueType struct {
	scalar value.Scalar
	// level counts the levels of delimiters around the value, so it is that of the one between its members.
	// The next lies between a MAP's key and value.
	level   int
	members []valueType
	// decoded holds the text of the value in hand, if it had escapes or quotes of its own.
	decoded []byte
}

// newValueType compiles a type at a level, and returns how many levels its text needs in all.
func newValueType(t schema.Type, level int) (v valueType, levels int) {
	v = valueType{scalar: value.NewScalar(t), level: level}
	inner := level + 1
	if t.Kind == schema.Map {
		inner++
	}
	levels = level
	for _, field := range t.Fields {
		member, needed := newValueType(field.Type, inner)
		v.members, levels = append(v.members, member), max(levels, needed)
	}
	return v, levels
}

// appendWritten appends the value of a field as the file has it, or records a fault and appends NULL.
func (p *Packer) appendWritten(dst []byte, s *step, field []byte) []byte {
	v, kind := &s.typ, s.typ.scalar.Type.Kind
	written, quoting := p.dialect.Unquote(field, &p.unquoted)
	if quoting == lex.Malformed {
		p.fail(textAfterQuote, v, written)
		return row.AppendNull(dst)
	}
	if quoting == lex.Quoted && s.shortcut == schema.String && !s.guarded && p.decodable && !p.rules.options.Trim && len(written) <= value.MaxStringLength {
		return row.AppendBytes(dst, written) // text with doubled quotes, which is too common to take the long way
	}
	p.inHand, p.escaped = s, quoting == lex.Bare && p.dialect.HasEscape(written)
	text := p.trim(v, written)
	if quoting == lex.Bare && p.rules.isNullMarker(text, written) || p.rules.isNullIf(kind, text, written, quoting) {
		return row.AppendNull(dst)
	}
	earlier := p.fault
	if dst = p.appendText(dst, v, text); p.fault == earlier && (kind == schema.Binary || kind == schema.Array) {
		p.noticeForeignText(s, text, field)
	}
	return dst
}

// isNullIf applies NULL_IF, from which quotes protect only a STRING.
func (r *Rules) isNullIf(kind schema.Kind, trimmed, written []byte, quoting lex.Quoting) bool {
	switch {
	case len(r.options.NullIf) == 0, kind == schema.String && quoting != lex.Bare:
		return false
	case kind != schema.String:
		trimmed = lex.TrimSpace(trimmed)
	}
	return r.nullIf.has(trimmed) || r.nullIf.has(written)
}

// trim drops the spaces that are no part of a value.
func (p *Packer) trim(v *valueType, text []byte) []byte {
	switch kind := v.scalar.Type.Kind; {
	case !p.rules.options.Trim && (kind.Complex() || p.rules.notation.Verbatim(kind)):
		return text
	case p.escaped:
		return p.dialect.TrimBare(text)
	}
	return lex.TrimSpace(text)
}

// appendText is appendValue for text that may still have the escapes of a bare field. A delimited
// value keeps them for its members, since they hide delimiters. PostgreSQL adds them last, so they go first.
func (p *Packer) appendText(dst []byte, v *valueType, text []byte) []byte {
	if p.escaped && (p.rules.postgresNesting || !v.scalar.Type.Kind.Complex()) {
		text = p.dialect.Unescape(text, &v.decoded)
	}
	return p.appendValue(dst, v, text)
}

// appendValue appends the value of text that is no marker of NULL, or records a fault and appends NULL.
func (p *Packer) appendValue(dst []byte, v *valueType, text []byte) []byte {
	switch kind := v.scalar.Type.Kind; {
	case len(text) == 0 && !p.rules.emptyIsValue(kind):
		if p.rules.options.EmptyIsBad {
			p.fail(empty, v, text)
		}
	case kind.Complex():
		return p.appendComplex(dst, v, text)
	case !p.isDecoded(kind, text):
		p.fail(undecodable, v, text)
	default:
		packed, problem := p.rules.notation.Append(dst, &v.scalar, text)
		if problem == value.Fine {
			return packed
		}
		if packed, ok := p.appendAsCarbonData(dst, v, text, problem); ok {
			p.notice(droppedAsCarbonData)
			return packed
		}
		p.failToParse(problem, v, text)
	}
	return row.AppendNull(dst)
}

// isDecoded reports whether text that would be stored as it is has no error of its encoding.
func (p *Packer) isDecoded(kind schema.Kind, text []byte) bool {
	switch {
	case p.decodable: // but an escape such as \xff makes any byte
		return !p.escaped || kind != schema.String || lex.ValidUTF8(text)
	case kind == schema.String, p.rules.options.Encoding != "" && p.rules.notation.Verbatim(kind):
		return p.rules.Decodable(text)
	}
	return true
}

// appendAsCarbonData serves that dialect with what CarbonData makes of text that has a problem:
// NULL of a DECIMAL or DOUBLE that overflows, and of a date with text after it, the date.
func (p *Packer) appendAsCarbonData(dst []byte, v *valueType, text []byte, problem value.Problem) ([]byte, bool) {
	const longestDate = 64
	switch kind := v.scalar.Type.Kind; {
	case p.rules.lenient == nil:
	case kind == schema.Decimal, kind == schema.Double:
		return row.AppendNull(dst), problem == value.OutOfRange
	case problem == value.Malformed && (kind == schema.Date || kind == schema.Timestamp):
		for end := min(len(text)-1, longestDate); end > 0; end-- {
			if text[end]-'0' <= 9 { // never within a number
				continue
			}
			if number, problem := p.rules.lenient.ParseAsInteger(kind, text[:end]); problem == value.Fine {
				return row.AppendInt(dst, number), true
			}
		}
	}
	return dst, false
}
