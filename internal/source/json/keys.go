package json

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/json/token"
	"github.com/carbonload/carbonload/internal/value/digits"
)

const (
	// A packer remembers so many spellings of keys beyond one for each member, each at most so long.
	// The others are matched anew each time.
	spareKeys  = 4096
	longestKey = 512
	// namedExtras is how many extra keys the warning of Inspect names.
	namedExtras = 10
)

// key is one spelling of a key in one type of object.
type key struct {
	// lead is what stood between the { or the comma and the value when the key was last parsed, and
	// next is the key that then followed. Most records repeat both, so one comparison passes the key.
	lead        []byte
	words, mask [2]uint64 // the start of lead
	next        *key

	// member is nil for an extra key, whose path then names it, and which was in count records.
	member *member
	// exact says that the key is the member's name, case aside.
	exact      bool
	path       string
	count      int64
	remembered bool
}

// unknownKey follows a key that nothing has followed yet. It leads no text.
var unknownKey = key{words: [2]uint64{1}}

// leads reports whether the text at a position starts with the key's lead.
func (k *key) leads(text []byte, at int) bool {
	start := text[at : at+16]
	return (digits.WordAt(start, 0)&k.mask[0]^k.words[0])|(digits.WordAt(start, 8)&k.mask[1]^k.words[1]) == 0
}

// leadsFully completes leads for a long key.
func (k *key) leadsFully(text []byte, at int) bool {
	return at+len(k.lead) <= len(text) && string(text[at:at+len(k.lead)]) == string(k.lead)
}

func (k *key) setLead(text []byte, start, end int) {
	k.lead = append(k.lead[:0], text[start:end]...)
	for i := range k.mask {
		k.mask[i] = 1<<(8*min(max(len(k.lead)-8*i, 0), 8)) - 1
		k.words[i] = digits.WordAt(text, start+8*i) & k.mask[i]
	}
}

// parseKey reads the key after the { or comma before a position, where another was expected after previous.
// It returns the key, or nil after a syntax error, and the position of its value.
func (p *packer) parseKey(v *valueType, previous *key, at int) (*key, int) {
	t := p.tokens
	spelling, _, next := t.Key(t.Space(at))
	if t.Error != token.None {
		return nil, next
	}
	if t.Flaw != token.None {
		p.failFlaw(v, spelling)
		return &key{next: &unknownKey, path: v.path + strings.ToValidUTF8(string(spelling), "\uFFFD")}, next
	}
	k := v.object.keys[string(spelling)]
	if k == nil {
		k = p.newKey(v, spelling)
	}
	if k.remembered && next-at <= 2*longestKey {
		k.setLead(t.Text, at, next)
		previous.next = k
	}
	return k, next
}

// newKey matches a spelling with a member: by its name in any case, by source.PlainName, or by a name that inference gives.
func (p *packer) newKey(v *valueType, spelling []byte) *key {
	o, name := v.object, string(token.AppendUnescaped(nil, spelling))
	k := &key{next: &unknownKey, path: v.path + name, member: o.byName[strings.ToLower(name)]}
	distinct := source.DistinctName(name)
	isDistinct := o.byName[distinct] != nil || v == p.record && p.unused[distinct]
	if isDistinct {
		k.member = o.byName[distinct]
	}
	if k.exact = k.member != nil; !k.exact && !isDistinct {
		if m := cmp.Or(o.byPlainName()[source.PlainName(name)], o.byName[source.LegalName(name)]); m != nil && !p.layout.isExact(m.id) {
			k.member = m
		}
	}
	p.anyColumn = p.anyColumn || k.member != nil
	if k.remembered = len(p.keys) < p.members+spareKeys && len(spelling) <= longestKey; k.remembered {
		o.keys[string(spelling)], p.keys = k, append(p.keys, k)
	}
	return k
}

// countExtra adds the count of an extra key to the warnings, unless that of Inspect covers it.
func (p *packer) countExtra(k *key) {
	if warned := p.layout.Extra; len(warned) <= namedExtras && !slices.Contains(warned, shortPath(k)) && !p.isUnused(k.path) {
		p.warnings.Add(source.Warning{What: fmt.Sprintf("values not loaded from the key %q, which the table does not take", shortPath(k))}, k.count)
	}
}

func shortPath(k *key) string { return fmt.Sprintf("%.100s", k.path) }

// addWarnings adds those of all the records.
func (p *packer) addWarnings(warnings *source.Warnings) {
	for _, k := range p.keys {
		if k.count > 0 {
			p.countExtra(k)
		}
	}
	warnings.Merge(p.warnings)
	warnings.Add(source.EmptyPartitionValue, p.allEmptied)
}
