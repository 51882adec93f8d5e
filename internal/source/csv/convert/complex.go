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
	start := len(dst)
	dst = append(dst, 0)
	switch v.scalar.Type.Kind {
	case schema.Array:
		for rest, more := text, true; more; {
			var element []byte
			element, rest, more = bytes.Cut(rest, v.delimiter[0])
			dst = p.appendValue(dst, &v.members[0], element, false)
		}
	case schema.Struct:
		dst = p.appendMembers(dst, v, text)
	default:
		dst = p.appendEntries(dst, v, text)
	}
	return value.Seal(dst, start)
}

func (p *Packer) appendMembers(dst []byte, v *valueType, text []byte) []byte {
	if bytes.Count(text, v.delimiter[0])+1 != len(v.members) {
		p.fail(wrongMemberCount, v, text)
	}
	rest, more := text, true
	for i := range v.members {
		if !more {
			dst = row.AppendNull(dst)
			continue
		}
		var member []byte
		member, rest, more = bytes.Cut(rest, v.delimiter[0])
		dst = p.appendValue(dst, &v.members[i], member, false)
	}
	return dst
}

func (p *Packer) appendEntries(dst []byte, v *valueType, text []byte) []byte {
	start, count := len(dst), 0
	for rest, more := text, true; more; {
		var entry []byte
		entry, rest, more = bytes.Cut(rest, v.delimiter[0])
		key, item, hasItem := bytes.Cut(entry, v.delimiter[1])
		if !hasItem {
			p.fail(keyWithoutValue, v, lex.TrimSpace(entry))
		}
		at := len(dst)
		switch dst = p.appendValue(dst, &v.members[0], key, false); {
		case dst[at] == 0:
			p.fail(nullKey, v, entry)
			dst = dst[:at]
			continue
		case hasItem:
			dst = p.appendValue(dst, &v.members[1], item, false)
		default:
			dst = row.AppendNull(dst)
		}
		count++
	}
	if count <= fewEntries && !repeatsKey(dst[start:]) {
		return dst
	}
	entries := lastOfEachKey(dst[start:], count)
	if len(entries) < len(dst)-start {
		p.fail(repeatedKey, v, text)
	}
	return dst[:start+len(entries)]
}

// fewEntries is the most entries for which comparing all pairs of keys beats hashing them.
const fewEntries = 16

func nextEntry(entries []byte) (key, rest []byte) {
	key, rest = row.Next(entries)
	return key, row.Skip(rest, 1)
}

func repeatsKey(entries []byte) bool {
	for len(entries) > 0 {
		var key, other []byte
		key, entries = nextEntry(entries)
		for later := entries; len(later) > 0; {
			if other, later = nextEntry(later); bytes.Equal(key, other) {
				return true
			}
		}
	}
	return false
}

// lastOfEachKey drops, in place, each packed entry whose key comes again.
func lastOfEachKey(entries []byte, count int) []byte {
	tailAfterLast := make(map[string]int, min(count, 1024))
	for rest := entries; len(rest) > 0; {
		var key []byte
		key, rest = nextEntry(rest)
		tailAfterLast[string(key)] = len(rest)
	}
	kept := entries[:0]
	for len(entries) > 0 {
		key, rest := nextEntry(entries)
		if tailAfterLast[string(key)] == len(rest) {
			kept = append(kept, entries[:len(entries)-len(rest)]...)
		}
		entries = rest
	}
	return kept
}
