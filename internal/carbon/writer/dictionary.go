package writer

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// The seeds decide no output: values are numbered in the order in which they come.
var (
	seed               = maphash.MakeSeed()
	headSeed, tailSeed = rand.Uint64(), rand.Uint64()
)

const (
	// shortValue is the length up to which a slot holds all of a value, so that a lookup touches nothing else.
	shortValue = 16
	// entryMemory is three slots and an end.
	entryMemory = 76
)

// dictionary numbers distinct values from 0.
type dictionary struct {
	// data has the values end to end, and value i is data[ends[i]:ends[i+1]].
	data []byte
	ends []uint32
	// slots is a hash table, of which at most half is in use.
	slots []slot
}

type slot struct {
	// head and tail are the two ends of a short value, which may overlap. A longer value has its hash in head.
	head, tail uint64
	size       uint32
	// next is the value's number plus one, or zero in a slot that is free.
	next uint32
}

func (s *slot) hash() uint64 {
	high, low := bits.Mul64(s.head^headSeed, s.tail^tailSeed)
	high, low = bits.Mul64(high^low^uint64(s.size), 0x9e3779b97f4a7c15)
	return high ^ low
}

// newDictionary makes room for about so many values, in the storage of a table that is no longer used if that is enough.
func newDictionary(expected int, spare []slot) *dictionary {
	slots := resized(spare, 64<<bits.Len(uint(expected/32)))
	clear(slots)
	return &dictionary{ends: make([]uint32, 1, expected+expected/8+1), slots: slots}
}

func (d *dictionary) len() int { return len(d.ends) - 1 }

// memory is about what the dictionary takes. It depends on the values alone, so a limit on it gives the same blocks everywhere.
func (d *dictionary) memory() int { return len(d.data) + entryMemory*d.len() }

func (d *dictionary) value(number int) []byte { return d.data[d.ends[number]:d.ends[number+1]] }

// add returns the number of a value, which is len if it is new.
func (d *dictionary) add(value []byte) int {
	size := len(value)
	wanted := slot{size: uint32(size)}
	switch {
	case size > shortValue:
		wanted.head = maphash.Bytes(seed, value)
	case size >= 8:
		wanted.head, wanted.tail = binary.LittleEndian.Uint64(value), binary.LittleEndian.Uint64(value[size-8:])
	case size >= 4:
		wanted.head = uint64(binary.LittleEndian.Uint32(value)) | uint64(binary.LittleEndian.Uint32(value[size-4:]))<<32
	case size > 0:
		wanted.head = uint64(value[0]) | uint64(value[size/2])<<8 | uint64(value[size-1])<<16
	}
	mask := uint64(len(d.slots) - 1)
	at := wanted.hash() & mask
	for ; d.slots[at].next != 0; at = (at + 1) & mask {
		s := &d.slots[at]
		if s.head == wanted.head && s.tail == wanted.tail && s.size == wanted.size && (size <= shortValue || string(d.value(int(s.next-1))) == string(value)) {
			return int(s.next - 1)
		}
	}
	d.data = append(d.data, value...)
	d.ends = append(d.ends, uint32(len(d.data)))
	wanted.next = uint32(d.len())
	if d.slots[at] = wanted; 2*d.len() > len(d.slots) {
		d.grow()
	}
	return d.len() - 1
}

func (d *dictionary) grow() {
	old := d.slots
	d.slots = make([]slot, 2*len(old))
	mask := uint64(len(d.slots) - 1)
	for _, s := range old {
		if s.next == 0 {
			continue
		}
		at := s.hash() & mask
		for d.slots[at].next != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = s
	}
}

// truncate keeps the first values. Nothing can be added afterwards.
func (d *dictionary) truncate(count int) {
	d.ends, d.slots = d.ends[:count+1], nil
	d.data = d.data[:d.ends[count]]
}

// appendValues appends every value, each after its length in so many bytes.
func (d *dictionary) appendValues(dst []byte, lengthSize int) []byte {
	dst = slices.Grow(dst, len(d.data)+lengthSize*d.len())
	for number := range d.len() {
		dst = appendWithLength(dst, d.value(number), lengthSize)
	}
	return dst
}

func appendWithLength(dst, value []byte, lengthSize int) []byte {
	if lengthSize == 2 {
		return append(binary.BigEndian.AppendUint16(dst, uint16(len(value))), value...)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
}
