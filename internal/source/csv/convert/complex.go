package convert

import (
	"bytes"

	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// appendComplex appends an ARRAY, STRUCT or MAP. After a fault it keeps the members
// that are good, which is what FORCE stores.
func (p *Packer) appendComplex(dst []byte, v *valueType, text []byte) []byte {
	if p.rules.postgresNesting {
		return p.appendPostgres(dst, v, text)
	}
	start := len(dst)
	dst = append(dst, 0)
	switch kind := v.scalar.Type.Kind; {
	case kind == schema.Struct:
		dst = p.appendMembers(dst, v, text)
	case len(text) == 0:
	case kind == schema.Array:
		for rest, more := text, true; more; {
			var element []byte
			element, rest, more = p.cut(rest, v.level)
			dst = p.appendMember(dst, &v.members[0], element)
		}
	default:
		dst = p.appendEntries(dst, v, text)
	}
	return value.Seal(dst, start)
}

// cut is bytes.Cut at the delimiter of a level, unless it is escaped.
func (p *Packer) cut(text []byte, level int) (before, after []byte, found bool) {
	delimiter := p.rules.complexDelimiters[level]
	if !p.escaped {
		return bytes.Cut(text, delimiter)
	}
	if at := p.dialect.IndexUnescaped(text, delimiter); at >= 0 {
		return text[:at], text[at+len(delimiter):], true
	}
	return text, nil, false
}

// appendMember appends a part of a delimited value. The marker means NULL there even in a quoted field.
func (p *Packer) appendMember(dst []byte, v *valueType, written []byte) []byte {
	text := p.trim(v, written)
	if p.rules.isNullMarker(text, written) {
		return row.AppendNull(dst)
	}
	return p.appendText(dst, v, text)
}

func (p *Packer) appendMembers(dst []byte, v *valueType, text []byte) []byte {
	delimiters := 0
	for _, rest, more := p.cut(text, v.level); more; _, rest, more = p.cut(rest, v.level) {
		delimiters++
	}
	switch surplus := delimiters + 1 - len(v.members); {
	case surplus > 0 && p.rules.lenient != nil:
		p.notice(droppedAsCarbonData)
	case surplus != 0:
		p.fail(wrongMemberCount, v, text)
	}
	rest, more := text, true
	for i := range v.members {
		if !more {
			dst = row.AppendNull(dst)
			continue
		}
		var member []byte
		member, rest, more = p.cut(rest, v.level)
		dst = p.appendMember(dst, &v.members[i], member)
	}
	return dst
}

func (p *Packer) appendEntries(dst []byte, v *valueType, text []byte) []byte {
	start, count := len(dst), 0
	for rest, more := text, true; more; {
		var entry []byte
		entry, rest, more = p.cut(rest, v.level)
		key, item, hasItem := p.cut(entry, v.level+1)
		if !hasItem {
			p.fail(keyWithoutValue, v, lex.TrimSpace(entry))
		}
		at := len(dst)
		switch dst = p.appendMember(dst, &v.members[0], key); {
		case dst[at] == 0:
			p.fail(nullKey, v, entry)
			dst = dst[:at]
			continue
		case hasItem:
			dst = p.appendMember(dst, &v.members[1], item)
		default:
			dst = row.AppendNull(dst)
		}
		count++
	}
	return dst[:start+len(p.withoutRepeats(dst[start:], count, v, text))]
}

// withoutRepeats keeps, in place, the last of the packed entries with each key. text is what they were read from.
func (p *Packer) withoutRepeats(entries []byte, count int, v *valueType, text []byte) []byte {
	kept := value.LastOfEachKey(entries, count)
	switch {
	case len(kept) == len(entries):
	case p.rules.lenient != nil:
		p.notice(droppedAsCarbonData)
	default:
		p.fail(repeatedKey, v, text)
	}
	return kept
}
