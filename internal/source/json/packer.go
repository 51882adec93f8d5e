package json

import (
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/json/token"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
)

// packer makes rows of the records of one scan. It is not safe for concurrent use.
//
// Its methods append what lies at a position of the text, and return the position after it.
// They append NULL for a bad value, which is what FORCE stores.
type packer struct {
	// isUnused tells the key of a column that nothing reads from an extra one.
	isUnused func(key string) bool
	// unused holds the names of such columns.
	unused map[string]bool
	format *format
	layout *layout
	tokens *token.Scanner
	record *valueType
	// members counts those of all objects, and keys lists the remembered keys of all.
	members int
	keys    []*key
	// anyColumn says that a key has matched a column.
	anyColumn bool

	// These concern the last record. They count only once it is known to be whole.
	fault       *source.BadRecord
	emptied     int64 // the empty strings that became NULL
	unusual     bool  // one of the next two is set
	extras      []*key
	folderError error

	allEmptied           int64
	warnings             source.Warnings
	unescaped, reordered []byte
}

func newPacker(f *format, tokens *token.Scanner, columns []source.Column, l *layout) *packer {
	p := &packer{unused: map[string]bool{}, format: f, layout: l, tokens: tokens}
	p.record = p.recordType(columns)
	return p
}

func (p *packer) reset() {
	p.tokens.Error, p.tokens.Flaw, p.emptied = token.None, token.None, 0
	if p.fault != nil || p.unusual {
		p.fault, p.unusual, p.extras, p.folderError = nil, false, p.extras[:0], nil
	}
}

// pack appends the row of a record. The row means nothing if the tokens have a syntax error.
func (p *packer) pack(dst []byte, at int) ([]byte, int) {
	p.reset()
	if p.tokens.Text[at] == '{' {
		return p.appendMembers(dst, p.record, at)
	}
	end := p.tokens.Value(at, maxLevels)
	if p.tokens.Error == token.None {
		p.failShape(p.record, p.tokens.Text[at:end])
	}
	return p.appendAbsent(dst, p.record.object.members), end
}

// packBroken appends the row of a record with a syntax error. None of its values can be trusted.
func (p *packer) packBroken(dst []byte, fault *source.BadRecord) []byte {
	p.reset()
	p.fault = fault
	return p.appendAbsent(dst, p.record.object.members)
}

// appendMembers appends those of an object. While its keys come in the order of the members,
// each value lands in its place; otherwise they are sorted at the end.
func (p *packer) appendMembers(dst []byte, v *valueType, at int) ([]byte, int) {
	t, o := p.tokens, v.object
	text, start, k := t.Text, len(dst), &o.start
	// While inOrder, the members before done are in dst, and no other is.
	done, inOrder := 0, true
	if next := t.Space(at + 1); text[next] == '}' {
		return p.appendAbsent(dst, o.members), next + 1
	}
	for {
		at++
		if next := k.next; next.leads(text, at) && (len(next.lead) <= 16 || next.leadsFully(text, at)) {
			k, at = next, at+len(next.lead)
		} else if k, at = p.parseKey(v, k, at); k == nil {
			return dst, at
		}
		switch m := k.member; {
		case m == nil:
			at = p.skipExtra(v, k, at)
		case inOrder && m.place >= done:
			if m.place > done {
				dst = p.appendAbsent(dst, o.members[done:m.place])
			}
			m.start, done = len(dst), m.place+1
			dst, at = p.appendValue(dst, &m.typ, at)
			m.end = len(dst)
		default:
			if inOrder {
				inOrder = false
				for i := range o.members[done:] {
					o.members[done+i].end = 0
				}
			}
			dst, at = p.appendOutOfOrder(dst, m, k, at)
		}
		if text[at] != ',' {
			if at = t.Space(at); text[at] != ',' {
				break
			}
		}
	}
	switch {
	case text[at] != '}':
		return dst, t.Fail(token.WantCommaOrBrace, at)
	case !inOrder:
		dst = p.sortMembers(dst, o, start)
	case done < len(o.members):
		dst = p.appendAbsent(dst, o.members[done:])
	}
	return dst, at + 1
}

func (p *packer) skipExtra(v *valueType, k *key, at int) int {
	t := p.tokens
	p.extras, p.unusual = append(p.extras, k), true
	end := t.Value(t.Space(at), v.levels-1)
	if t.Flaw != token.None {
		p.failFlaw(v, t.Text[at:end])
	}
	return end
}

// appendAbsent appends the values of members whose keys are missing.
func (p *packer) appendAbsent(dst []byte, members []member) []byte {
	for i := range members {
		m := &members[i]
		if m.end = 0; m.absentError != nil {
			p.folderError, p.unusual = m.absentError, true
		}
		dst = append(dst, m.absent...)
	}
	return dst
}

// appendOutOfOrder appends a member that sortMembers will move.
func (p *packer) appendOutOfOrder(dst []byte, m *member, k *key, at int) ([]byte, int) {
	repeated := m.end != 0
	if repeated {
		p.fail(&m.typ, []byte(k.path), "a repeated key", "keys match in any case; remove or rename one of the two")
	}
	m.start = len(dst)
	if dst, at = p.appendValue(dst, &m.typ, at); repeated {
		dst = row.AppendNull(dst[:m.start])
	}
	m.end = len(dst)
	return dst, at
}

// sortMembers puts the values that dst holds from start on into the order of the members.
func (p *packer) sortMembers(dst []byte, o *object, start int) []byte {
	if o == p.record.object {
		p.folderError = nil // a key that was passed over may have come since
	}
	p.reordered = append(p.reordered[:0], dst[start:]...)
	dst = dst[:start]
	for i := range o.members {
		if m := &o.members[i]; m.end != 0 {
			dst = append(dst, p.reordered[m.start-start:m.end-start]...)
		} else {
			dst = p.appendAbsent(dst, o.members[i:i+1])
		}
	}
	return dst
}

func (p *packer) appendElements(dst []byte, v *valueType, at int) ([]byte, int) {
	t := p.tokens
	var more bool
	for at, more = t.Open(at, v.levels); more; at, more = t.Next(at, ']') {
		dst, at = p.appendValue(dst, &v.parts[0], at)
	}
	return dst, at
}

func (p *packer) appendEntries(dst []byte, v *valueType, at int) ([]byte, int) {
	t, start, first, count := p.tokens, len(dst), at, 0
	var more bool
	for at, more = t.Open(at, v.levels); more; at, more = t.Next(at, '}') {
		name, escaped, next := t.Key(at)
		if t.Error != token.None {
			return dst, next
		}
		entry := len(dst)
		dst = p.appendString(dst, &v.parts[0], name, escaped)
		if dst[entry] == 0 {
			p.fail(v, name, "a NULL MAP key", "BAD_RECORDS_ACTION='FORCE' drops such entries")
		}
		if dst, at = p.appendValue(dst, &v.parts[1], next); dst[entry] == 0 {
			dst = dst[:entry]
		} else {
			count++
		}
	}
	if entries := value.LastOfEachKey(dst[start:], count); len(entries) < len(dst)-start {
		p.fail(v, t.Text[first:at], "a repeated MAP key", "BAD_RECORDS_ACTION='FORCE' keeps the last value of each key")
		dst = dst[:start+len(entries)]
	}
	return dst, at
}
