package reader

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// field makes the values of a column, or of a part of one, out of the pages that are loaded.
type field interface {
	// append packs value i. It notes a failure in the assembly, and then returns anything.
	append(a *assembly, dst []byte, i int) []byte
	// check fails unless the pages have so many values, and all that those refer to.
	check(count int) error
}

// assembly is the state of the row that is being packed.
type assembly struct {
	// limit is the length of dst at which the row has become too long.
	limit int
	// broken is a column with a value that its type cannot have.
	broken *leaf
}

// constant is a packed value.
type constant []byte

func (c constant) append(_ *assembly, dst []byte, _ int) []byte { return append(dst, c...) }
func (constant) check(int) error                                { return nil }

func (l *leaf) check(count int) error {
	if count > l.count {
		return errors.New("a part has fewer values than are referred to")
	}
	return nil
}

// number reads a numeric page.
type number struct {
	*leaf
	as schema.Type
	// least and most bound what is stored of a type that is packed as an integer, and unit scales it.
	least, most, unit int64
}

func newNumber(l *leaf, as schema.Type) *number {
	n := &number{leaf: l, as: as, least: math.MinInt64, most: math.MaxInt64, unit: 1}
	switch kind := l.node.Type.Kind(); kind {
	case schema.Boolean:
		n.least, n.most = 0, 1
	case schema.Byte, schema.Short, schema.Int:
		unused := 64 - 8<<(kind-schema.Byte)
		n.least, n.most = n.least>>unused, n.most>>unused
	case schema.Timestamp:
		n.least, n.most, n.unit = n.least/1000, n.most/1000, 1000
	}
	return n
}

func (n *number) append(a *assembly, dst []byte, i int) []byte {
	stored, ok := n.at(i)
	switch {
	case !ok:
		return row.AppendNull(dst)
	case n.as.Kind == schema.Double:
		return row.AppendFloat(dst, n.float(stored, n.node.Type == format.TypeFloat))
	case n.storedType == format.ValueDecimal:
		high, low := bigEndian(stored)
		dst, ok = appendDecimal(dst, high, low, n.scale, &n.as)
	case n.as.Kind == schema.Decimal:
		x := n.integer(stored)
		dst, ok = appendDecimal(dst, x>>63, uint64(x), n.scale, &n.as)
	default:
		x := n.integer(stored)
		dst, ok = row.AppendInt(dst, x*n.unit), x >= n.least && x <= n.most
	}
	if !ok {
		a.broken = n.leaf
	}
	return dst
}

// text reads a STRING or a BINARY.
type text struct{ *leaf }

func (t text) append(a *assembly, dst []byte, i int) []byte {
	stored, _ := t.at(i)
	if t.keyed {
		var ok bool
		if stored, ok = t.dictionary.lookUp(stored); !ok {
			a.broken = t.leaf
		}
	}
	if string(stored) == format.NullText || len(stored) == 0 && t.node.Type == format.TypeBinary {
		return row.AppendNull(dst)
	}
	return row.AppendBytes(dst, stored)
}

// date reads a key. Within a complex column its sign is flipped, and NULL is empty.
type date struct{ *leaf }

func (d date) append(a *assembly, dst []byte, i int) []byte {
	stored, _ := d.at(i)
	if len(stored) != 4 {
		if len(stored) > 0 && string(stored) != format.NullText {
			a.broken = d.leaf
		}
		return row.AppendNull(dst)
	}
	key := binary.BigEndian.Uint32(stored)
	if d.nested {
		key ^= 1 << 31
	}
	if key > math.MaxInt32 {
		a.broken = d.leaf
	} else if key == format.NullKey {
		return row.AppendNull(dst)
	}
	return row.AppendInt(dst, int64(key)-format.DateKeyOffset)
}

// nestedDecimal reads a DECIMAL within a complex column, where each value has its scale.
type nestedDecimal struct {
	*leaf
	as schema.Type
}

func (d *nestedDecimal) append(a *assembly, dst []byte, i int) []byte {
	stored, _ := d.at(i)
	if len(stored) == 0 || string(stored) == format.NullText {
		return row.AppendNull(dst)
	}
	dst, ok := appendScaled(dst, stored, &d.as)
	if !ok {
		a.broken = d.leaf
	}
	return dst
}

// structure is a STRUCT, whose own page says nothing. One with nothing but NULLs is how NULL is stored.
type structure []field

func (s structure) append(a *assembly, dst []byte, i int) []byte {
	start := len(dst)
	dst = row.AppendNull(dst)
	for _, member := range s {
		dst = member.append(a, dst, i)
	}
	return sealUnlessNulls(dst, start, len(s))
}

func (s structure) check(count int) error {
	for _, member := range s {
		if err := member.check(count); err != nil {
			return err
		}
	}
	return nil
}

// sealUnlessNulls completes the value that follows a NULL at start, unless it is so many NULLs.
func sealUnlessNulls(dst []byte, start, nulls int) []byte {
	payload := dst[start+1:]
	if len(payload) != nulls {
		return value.Seal(dst, start)
	}
	for _, b := range payload {
		if b != 0 {
			return value.Seal(dst, start)
		}
	}
	return dst[:start+1]
}

// list is an ARRAY, or a MAP, whose entries have two parts. One with a single entry of NULLs is how NULL is stored.
type list struct {
	*leaf
	parts structure
}

// entries returns the range of value i among those of the parts.
func (l *list) entries(i int) (first, end int) {
	stored, _ := l.at(i)
	first = int(binary.BigEndian.Uint32(stored[4:]))
	return first, first + int(binary.BigEndian.Uint32(stored))
}

func (l *list) append(a *assembly, dst []byte, i int) []byte {
	start := len(dst)
	dst = row.AppendNull(dst)
	for entry, end := l.entries(i); entry < end && len(dst) <= a.limit; entry++ {
		for _, part := range l.parts {
			dst = part.append(a, dst, entry)
		}
	}
	return sealUnlessNulls(dst, start, len(l.parts))
}

// check also refuses entries that two values share, with which a few bytes could stand for any amount of work.
func (l *list) check(count int) error {
	if err := l.leaf.check(count); err != nil {
		return err
	}
	used := 0
	for i := range count {
		if first, end := l.entries(i); first == used {
			used = end
		} else if first != end {
			return errors.New("its elements are out of place")
		}
	}
	return l.parts.check(used)
}
