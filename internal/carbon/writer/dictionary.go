package writer

import (
	"encoding/binary"
	"hash/maphash"
	"slices"
)

// The seed decides no output: values are numbered in the order in which they come.
var seed = maphash.MakeSeed()

// dictionary numbers distinct values from 0.
type dictionary struct {
	// data has the values end to end, and value i is data[ends[i]:ends[i+1]].
	data []byte
	ends []uint32
	// slots is a hash table. Each that is in use has a value's hash in its high half, and its number plus one in the low.
	slots []uint64
}

func newDictionary() *dictionary { return &dictionary{ends: []uint32{0}, slots: make([]uint64, 64)} }

func (d *dictionary) len() int { return len(d.ends) - 1 }

func (d *dictionary) value(number int) []byte { return d.data[d.ends[number]:d.ends[number+1]] }

// add returns the number of a value, which is len if it is new.
func (d *dictionary) add(value []byte) int {
	hash, mask := maphash.Bytes(seed, value)>>32, uint64(len(d.slots)-1)
	at := hash & mask
	for ; d.slots[at] != 0; at = (at + 1) & mask {
		if number := int(uint32(d.slots[at])) - 1; d.slots[at]>>32 == hash && string(d.value(number)) == string(value) {
			return number
		}
	}
	d.data = append(d.data, value...)
	d.ends = append(d.ends, uint32(len(d.data)))
	if d.slots[at] = hash<<32 | uint64(d.len()); 2*d.len() > len(d.slots) {
		d.grow()
	}
	return d.len() - 1
}

func (d *dictionary) grow() {
	old := d.slots
	d.slots = make([]uint64, 4*len(old))
	mask := uint64(len(d.slots) - 1)
	for _, slot := range old {
		if slot == 0 {
			continue
		}
		at := slot >> 32 & mask
		for d.slots[at] != 0 {
			at = (at + 1) & mask
		}
		d.slots[at] = slot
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
