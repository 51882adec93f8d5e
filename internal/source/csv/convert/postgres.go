package convert

import (
	"bytes"

	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// appendPostgres appends an ARRAY written as {a,"b c",NULL}, a STRUCT as a row (1,"b c",),
// or a MAP as an hstore "k"=>"v", "l"=>NULL. Text of another shape is NULL as a whole.
func (p *Packer) appendPostgres(dst []byte, v *valueType, text []byte) []byte {
	start, in := len(dst), literal{rest: lex.TrimSpace(text)}
	earlier := p.fault
	switch v.scalar.Type.Kind {
	case schema.Array:
		in.skipBounds()
		dst = p.appendPostgresArray(dst, v, &in)
	case schema.Struct:
		dst = p.appendPostgresRow(dst, v, &in)
	default:
		dst = p.appendHstore(dst, v, &in)
	}
	if in.failed || len(in.rest) > 0 {
		p.fault = earlier // a fault of a member would only be a consequence
		p.fail(notPostgres, v, text)
		return row.AppendNull(dst[:start])
	}
	return dst
}

func (p *Packer) appendPostgresArray(dst []byte, v *valueType, in *literal) []byte {
	start, element := len(dst), &v.members[0]
	dst = append(dst, 0)
	if in.expect("{"); in.accept("}") {
		return value.Seal(dst, start)
	}
	for more := true; more && !in.failed; more = in.accept(",") {
		if in.skipSpaces(); element.scalar.Type.Kind == schema.Array && bytes.HasPrefix(in.rest, []byte("{")) {
			dst = p.appendPostgresArray(dst, element, in)
		} else {
			dst = p.appendPostgresElement(dst, element, in, "{},")
		}
	}
	in.expect("}")
	return value.Seal(dst, start)
}

// appendPostgresElement appends an element of an array, or a key or a value of an hstore.
func (p *Packer) appendPostgresElement(dst []byte, v *valueType, in *literal, ends string) []byte {
	in.skipSpaces()
	text, plain := in.item(ends, &v.decoded)
	if plain {
		text = lex.TrimSpace(text)
		if in.failed = in.failed || len(text) == 0; bytes.EqualFold(text, []byte("null")) {
			return row.AppendNull(dst)
		}
	}
	return p.appendValue(dst, v, text)
}

func (p *Packer) appendPostgresRow(dst []byte, v *valueType, in *literal) []byte {
	start := len(dst)
	dst = append(dst, 0)
	in.expect("(")
	for i := range v.members {
		if i > 0 {
			in.expect(",")
		}
		if text, plain := in.item("(),", &v.members[i].decoded); plain && len(text) == 0 {
			dst = row.AppendNull(dst)
		} else {
			dst = p.appendValue(dst, &v.members[i], text)
		}
	}
	in.expect(")")
	return value.Seal(dst, start)
}

func (p *Packer) appendHstore(dst []byte, v *valueType, in *literal) []byte {
	start, count, text := len(dst), 0, in.rest
	dst = append(dst, 0)
	for more := len(in.rest) > 0; more && !in.failed; more = in.accept(",") {
		at := len(dst)
		dst = p.appendPostgresElement(dst, &v.members[0], in, "=,")
		in.expect("=>")
		if dst = p.appendPostgresElement(dst, &v.members[1], in, "=,"); dst[at] == 0 {
			p.fail(nullKey, v, text)
			dst = dst[:at]
		}
		count++
	}
	return value.Seal(dst[:start+1+len(p.withoutRepeats(dst[start+1:], count, v, text))], start)
}

// literal walks the text of a nested value. Its first failure sticks, so a parser checks only at the end.
type literal struct {
	rest   []byte
	failed bool
}

func (l *literal) skipSpaces() { l.rest = bytes.TrimLeft(l.rest, " \t") }

// accept steps over punctuation, and the spaces before it, if it comes next.
func (l *literal) accept(punctuation string) (found bool) {
	l.skipSpaces()
	l.rest, found = bytes.CutPrefix(l.rest, []byte(punctuation))
	return found
}

func (l *literal) expect(punctuation string) { l.failed = !l.accept(punctuation) || l.failed }

// skipBounds steps over the [0:2]= of an array whose subscripts do not start at 1.
func (l *literal) skipBounds() {
	if l.accept("[") {
		l.rest = bytes.TrimLeft(l.rest, "[]:-0123456789")
		l.expect("=")
	}
}

// item reads up to one of the ends, or a quoted text. It is plain if it has neither quotes nor backslashes;
// otherwise it lies in *scratch.
func (l *literal) item(ends string, scratch *[]byte) (text []byte, plain bool) {
	quoted := len(l.rest) > 0 && l.rest[0] == '"'
	rest := l.rest
	if quoted {
		rest, ends = rest[1:], `"`
	}
	text = (*scratch)[:0]
	for {
		at := bytes.IndexAny(rest, ends)
		if at < 0 {
			at = len(rest)
		}
		part := rest[:at]
		if !quoted && bytes.IndexByte(part, '"') >= 0 {
			l.failed = true
		}
		if !quoted && len(text) == 0 && bytes.IndexByte(part, '\\') < 0 {
			l.rest = rest[at:]
			return part, true
		}
		var endIsEscaped bool
		text, endIsEscaped = appendWithoutBackslashes(text, part)
		switch rest = rest[at:]; {
		case len(rest) == 0:
			l.failed = l.failed || quoted || endIsEscaped
		case endIsEscaped:
			text, rest = append(text, rest[0]), rest[1:]
			continue
		case quoted && len(rest) > 1 && rest[1] == '"': // a row doubles its quotes
			text, rest = append(text, '"'), rest[2:]
			continue
		case quoted:
			rest = rest[1:]
		}
		l.rest, *scratch = rest, text
		return text, false
	}
}

// appendWithoutBackslashes drops each backslash that escapes a byte, and reports whether the last escapes what follows text.
func appendWithoutBackslashes(dst, text []byte) (_ []byte, escapesNext bool) {
	for _, c := range text {
		if escapesNext = c == '\\' && !escapesNext; !escapesNext {
			dst = append(dst, c)
		}
	}
	return dst, escapesNext
}
