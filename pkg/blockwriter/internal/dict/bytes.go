package dict

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
)

const (
	keySize = encode.Padding
	// short is the length up to which a value is all in its key.
	short = keySize - 1
	// tiny is the length up to which two words will do.
	tiny = keySize / 2
	// lengthShift puts a length in the last byte of a key.
	lengthShift = 56
)

// key is the start of a value, then zeros, then a byte for its length, which is short+1 for all longer ones.
// Real values vary in length, so a loop over their bytes would mispredict its end, where words need no branch.
type key struct{ a, b, c, d uint64 }

// masks[n] keeps the first n bytes.
var masks = func() (masks [keySize][keySize / 8]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xFF << (i % 8 * 8)
		}
	}
	return masks
}()

func word(b *[keySize]byte, i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }

// keyOf returns the key and the hash of a value that is followed by padding.
func keyOf(value []byte) (key, uint32) {
	n := len(value)
	b, m := (*[keySize]byte)(value[:keySize]), &masks[min(n, short)]
	k := key{word(b, 0) & m[0], word(b, 1) & m[1], word(b, 2) & m[2], word(b, 3) & m[3]}
	if n > short {
		k.d |= (short + 1) << lengthShift
		return k, hashLong(value)
	}
	hash := hashShort(k.a, k.b, k.c, k.d, n)
	k.d |= uint64(n) << lengthShift
	return k, hash
}

// differs needs no branch and no call, unlike the comparison of two structs.
func (k *key) differs(other *key) bool {
	return (k.a^other.a)|(k.b^other.b)|(k.c^other.c)|(k.d^other.d) != 0
}

// Bytes returns entry i of byte arrays. Nothing after its end may be read.
func (s *Snapshot) Bytes(i int32) []byte { return s.entries.Data[s.starts[i]:s.starts[i+1]] }

// Prefix returns the first 8 bytes of entry i as a big-endian number, with zeros after its end. It needs the table.
func (s *Snapshot) Prefix(i int32) uint64 { return bits.ReverseBytes64(s.keys[i].a) }

func (d *Dictionary) buildBytesTable() {
	s := &d.now
	d.clearHashSlots()
	s.keys = grown(s.keys, d.Len()-len(s.keys))
	for i := range d.Len() {
		k, hash := keyOf(s.Bytes(int32(i)))
		if i == len(s.keys) {
			s.keys = append(s.keys, k)
		}
		d.place(hash, i)
	}
}

// findBytes takes each group of values by the quickest way that suits it and the dictionary.
func (s *Snapshot) findBytes(indexes, lengths []int32, data []byte) (all bool) {
	all = true
	mostlyTiny := s.sparse() && len(s.entries.Data) <= tiny*7/8*s.Len()
	for len(lengths) > 0 {
		group := lengths[:min(groupSize, len(lengths))]
		var size int
		var found bool
		switch n := int(group[0]); {
		case allSame(group, data):
			index := s.findOne(data[:n])
			fill(indexes[:len(group)], index)
			size, found = n*len(group), index != missing
		case mostlyTiny:
			size, found = s.findTiny(indexes, group, data)
		default:
			size, found = s.findInSteps(indexes, group, data)
		}
		indexes, lengths, data, all = indexes[len(group):], lengths[len(group):], data[size:], all && found
	}
	return all
}

// allSame reports whether all the values are the same, as they mostly are in a leading sort column.
func allSame(lengths []int32, data []byte) bool {
	n := int(lengths[0])
	size := n * len(lengths)
	return size <= len(data) && bytes.Equal(data[n:size], data[:size-n]) && slices.Equal(lengths[1:], lengths[:len(lengths)-1])
}

// findTiny is for a few values that mostly fit in two words. It returns their size, and whether it found them all.
func (s *Snapshot) findTiny(indexes, lengths []int32, data []byte) (size int, all bool) {
	var union int32
	for len(lengths) > 0 {
		done, passed := s.findTinyAtOnce(indexes, lengths, data[size:cap(data)])
		if size += passed; done == len(lengths) {
			break
		}
		end := size + int(lengths[done])
		indexes[done] = s.findOne(data[size:end])
		union |= indexes[done]
		indexes, lengths, size = indexes[done+1:], lengths[done+1:], end
	}
	return size, union != missing
}

// findTinyAtOnce stops at the first value that is not tiny or not in its own slot. A loop with no call keeps its state in registers.
func (s *Snapshot) findTinyAtOnce(indexes, lengths []int32, data []byte) (done, size int) {
	slots, keys := s.slots, s.keys
	indexes = indexes[:len(lengths)]
	for i, length := range lengths {
		n := int(length)
		if uint(n) > tiny {
			return i, size
		}
		value, m := (*[tiny]byte)(data[size:size+tiny]), &masks[n]
		a, b := binary.LittleEndian.Uint64(value[:])&m[0], binary.LittleEndian.Uint64(value[8:])&m[1]
		index := uint(atomic.LoadUint32(&slots[int(hashTiny(a, b, n))&(len(slots)-1)])&indexMask) - 1
		if index >= uint(len(keys)) {
			return i, size
		}
		if k := &keys[index]; (k.a^a)|(k.b^b)|(k.d>>lengthShift^uint64(n)) != 0 {
			return i, size
		}
		indexes[i] = int32(index)
		size += n
	}
	return len(lengths), size
}

// findInSteps takes all the values through one step before the next, so that their cache misses overlap.
// It returns their size, and whether it found them all.
func (s *Snapshot) findInSteps(indexes, lengths []int32, data []byte) (size int, all bool) {
	var g keyGroup
	g.read(lengths, data[:cap(data)])
	for _, i := range g.long[:g.longCount] {
		g.keys[i], g.hashes[i] = keyOf(g.value(data, i))
	}
	indexes = indexes[:len(lengths)]
	s.guess(indexes, g.hashes[:len(lengths)])

	var doubtful [groupSize]uint8
	count, keys := 0, s.keys
	for i, index := range indexes {
		doubtful[count%groupSize] = uint8(i)
		count += oneIf(keys[index].differs(&g.keys[i%groupSize])) | oneIf(lengths[i] > short)
	}
	var union int32
	for _, i := range doubtful[:count] {
		indexes[i] = s.probeBytes(g.hashes[i], &g.keys[i], g.value(data, i))
		union |= indexes[i]
	}
	return g.starts[len(lengths)], union != missing
}

// keyGroup holds the keys and hashes of a group of values.
type keyGroup struct {
	keys   [groupSize]key
	hashes [groupSize]uint32
	starts [groupSize + 1]int
	// long lists the values that read has left out.
	long      [groupSize]uint8
	longCount int
}

func (g *keyGroup) value(data []byte, i uint8) []byte { return data[g.starts[i]:g.starts[i+1]] }

// read is keyOf for many short values.
func (g *keyGroup) read(lengths []int32, data []byte) {
	at := 0
	for i, length := range lengths[:min(len(lengths), groupSize)] {
		n := int(length)
		if g.starts[i] = at; uint(n) > short {
			g.long[g.longCount] = uint8(i)
			g.longCount++
		} else {
			value, m := (*[keySize]byte)(data[at:at+keySize]), &masks[n]
			a, b, c, d := word(value, 0)&m[0], word(value, 1)&m[1], word(value, 2)&m[2], word(value, 3)&m[3]
			g.keys[i], g.hashes[i] = key{a, b, c, d | uint64(n)<<lengthShift}, hashShort(a, b, c, d, n)
		}
		at += n
	}
	g.starts[len(lengths)] = at
}

func (s *Snapshot) findOne(value []byte) int32 {
	k, hash := keyOf(value)
	return s.probeBytes(hash, &k, value)
}

func (s *Snapshot) probeBytes(hash uint32, k *key, value []byte) int32 {
	mask := uint32(len(s.slots) - 1)
	for at := hash; ; at++ {
		slot := atomic.LoadUint32(&s.slots[at&mask])
		if slot == 0 {
			return missing
		}
		index := int32(slot&indexMask) - 1
		if slot^hash > indexMask || int(index) >= len(s.keys) || s.keys[index].differs(k) {
			continue
		}
		if len(value) <= short || bytes.Equal(s.Bytes(index), value) {
			return index
		}
	}
}

func (d *Dictionary) findOrAddBytes(value []byte) int32 {
	s, e := &d.now, &d.now.entries
	k, hash := keyOf(value)
	if index := s.probeBytes(hash, &k, value); index != missing {
		return index
	}
	e.Data = append(grown(e.Data, len(value)+encode.Padding), value...)
	e.Lengths = append(grown(e.Lengths, 1), int32(len(value)))
	s.starts, s.keys = append(grown(s.starts, 1), uint32(len(e.Data))), append(grown(s.keys, 1), k)
	return d.placeLast(hash)
}
