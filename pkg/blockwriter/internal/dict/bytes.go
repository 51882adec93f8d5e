package dict

import (
	"bytes"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/internal/unchecked"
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

// keyOf returns the key and the hash of a value that is followed by padding.
func keyOf(value []byte) (key, uint32) {
	n := len(value)
	b, m := value[:keySize], &masks[min(n, short)]
	k := key{unchecked.Word(b, 0) & m[0], unchecked.Word(b, 8) & m[1], unchecked.Word(b, 16) & m[2], unchecked.Word(b, 24) & m[3]}
	if n > short {
		k.d |= (short + 1) << lengthShift
		return k, hashLong(value)
	}
	hash := hashWords(fold(k.a, k.c, seeds[2]), fold(k.b, k.d, seeds[3]), n)
	k.d |= uint64(n) << lengthShift
	return k, hash
}

// difference is 0 if the keys are equal. It needs no branch and no call, unlike the comparison of two structs.
func (k *key) difference(other *key) uint64 {
	return (k.a ^ other.a) | (k.b ^ other.b) | (k.c ^ other.c) | (k.d ^ other.d)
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
// It returns their size, and whether it found them all.
func (s *Snapshot) findBytes(indexes, lengths []int32, data []byte) (total int, all bool) {
	all = true
	mostlyTiny := s.sparse() && len(s.entries.Data) <= tiny*7/8*s.Len()
	for len(lengths) > 0 {
		group, rest := lengths[:min(groupSize, len(lengths))], data[total:]
		var size int
		var found bool
		switch n := int(group[0]); {
		case allSame(group, rest):
			index := s.findOne(rest[:n])
			fill(indexes[:len(group)], index)
			size, found = n*len(group), index != missing
		case mostlyTiny:
			size, found = s.findTiny(indexes, group, rest)
		default:
			size, found = s.findInSteps(indexes, group, rest)
		}
		indexes, lengths, total, all = indexes[len(group):], lengths[len(group):], total+size, all && found
	}
	return total, all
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
		done, passed := s.findTinyAtOnce(indexes, lengths, data[size:len(data)+encode.Padding])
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
	slots, keys, last := s.slots, s.keys, len(data)-tiny
	indexes = indexes[:len(lengths)]
	for i, length := range lengths {
		n := int(length)
		if uint(n) > tiny || size > last {
			return i, size
		}
		a, b := unchecked.Word(data, size)&masks[n][0], unchecked.Word(data, size+8)&masks[n][1]
		index := uint(atomic.LoadUint32(&slots[int(hashWords(a, b, n))&(len(slots)-1)])&indexMask) - 1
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
	var keys [groupSize]key
	var hashes [groupSize]uint32
	var starts [groupSize]uint32
	size, anyLong := readShortKeys(&keys, &hashes, &starts, lengths, data[:len(data)+encode.Padding])
	value := func(i int) []byte { return data[starts[i]:][:lengths[i]] }
	for i := 0; anyLong && i < len(lengths); i++ {
		if lengths[i] > short {
			keys[i], hashes[i] = keyOf(value(i))
		}
	}
	indexes = indexes[:len(lengths)]
	s.guess(indexes, hashes[:len(lengths)])

	var differences [groupSize]uint64
	entries := s.keys
	for i, index := range indexes[:min(len(indexes), groupSize)] {
		differences[i] = entries[index].difference(&keys[i])
	}
	var union int32
	for i, n := range lengths[:min(len(lengths), groupSize)] {
		if differences[i] != 0 || n > short && !bytes.Equal(s.Bytes(indexes[i]), value(i)) {
			indexes[i] = s.probeBytes(hashes[i], &keys[i], value(i))
			union |= indexes[i]
		}
	}
	return size, union != missing
}

// readShortKeys is keyOf for a group of values, but leaves out the long ones. It also finds where each starts.
func readShortKeys(keys *[groupSize]key, hashes, starts *[groupSize]uint32, lengths []int32, data []byte) (size int, anyLong bool) {
	last := len(data) - keySize
	for i, length := range lengths[:min(len(lengths), groupSize)] {
		n := int(length)
		if starts[i] = uint32(size); uint(n) > short || size > last {
			size, anyLong = size+n, true
			continue
		}
		m, k := &masks[n], &keys[i]
		a, b, c, d := unchecked.Word(data, size)&m[0], unchecked.Word(data, size+8)&m[1], unchecked.Word(data, size+16)&m[2], unchecked.Word(data, size+24)&m[3]
		k.a, k.b, k.c, k.d = a, b, c, d|uint64(n)<<lengthShift
		hashes[i] = hashWords(fold(a, c, seeds[2]), fold(b, d, seeds[3]), n)
		size += n
	}
	return size, anyLong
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
		if slot^hash > indexMask || int(index) >= len(s.keys) || s.keys[index].difference(k) != 0 {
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
