package dict

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
)

// short is the length up to which a value is hashed and compared as four masked words.
// Real values vary in length, so a loop over their bytes would mispredict its end.
const short = encode.Padding

// tiny is the length up to which two words will do.
const tiny = short / 2

// groupSize is how many values are looked up in the same way together.
const groupSize = 128

type words = [short / 8]uint64

var (
	seeds    = words{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
	longSeed = maphash.MakeSeed()

	// masks[n] keeps the first n bytes.
	masks = func() (masks [short + 1]words) {
		for n := range masks {
			for i := range n {
				masks[n][i/8] |= 0xFF << (i % 8 * 8)
			}
		}
		return masks
	}()
)

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// golden is 2^64 divided by the golden ratio.
const golden = 0x9E3779B97F4A7C15

func spread(h uint64) uint32 { return uint32(h * golden >> 32) }

func hashNumber(n int64) uint32 { return spread(mix(uint64(n)^seeds[0], golden)) }

func word(b *[short]byte, i int) uint64 { return binary.LittleEndian.Uint64(b[8*i:]) }

// hashBytes hashes a value that is followed by padding.
func hashBytes(value []byte) uint32 {
	if len(value) > short {
		return uint32(maphash.Bytes(longSeed, value))
	}
	b, m := (*[short]byte)(value[:short]), &masks[len(value)]
	h := mix(word(b, 0)&m[0]^seeds[0], word(b, 1)&m[1]^seeds[1]) + mix(word(b, 2)&m[2]^seeds[2], word(b, 3)&m[3]^seeds[3])
	return spread(h + uint64(len(value)))
}

// indexBytes takes each group of values by the quickest way that suits it and the dictionary.
func (d *Dictionary) indexBytes(indexes, lengths []int32, data []byte) {
	for group := range slices.Chunk(lengths, groupSize) {
		switch n := int(group[0]); {
		case allSame(group, data):
			index := d.findOrAdd(hashBytes(data[:n]), data[:n])
			for i := range group {
				indexes[i] = index
			}
			data = data[n*len(group):]
		case d.sparse() && len(d.entries.Data) <= tiny*3/4*d.Len():
			data = d.indexTiny(indexes, group, data)
		default:
			data = d.indexInSteps(indexes, group, data)
		}
		indexes = indexes[len(group):]
	}
}

// allSame reports whether all the values are the same, as they mostly are in a leading sort column.
func allSame(lengths []int32, data []byte) bool {
	n := int(lengths[0])
	return slices.Equal(lengths[1:], lengths[:len(lengths)-1]) && bytes.Equal(data[n:n*len(lengths)], data[:n*(len(lengths)-1)])
}

// indexTiny is for a few values that mostly fit in two words. It returns the data after them.
func (d *Dictionary) indexTiny(indexes, lengths []int32, data []byte) []byte {
	upperHalf, at := mix(seeds[2], seeds[3]), 0
	indexes = indexes[:len(lengths)]
	for i, n := range lengths {
		start := at
		at += int(n)
		if uint32(n) <= tiny {
			b, m := (*[short]byte)(data[start:start+short]), &masks[n]
			first, second := word(b, 0)&m[0], word(b, 1)&m[1]
			hash := spread(mix(first^seeds[0], second^seeds[1]) + upperHalf + uint64(n))
			if index := int(d.slots[int(hash)&(len(d.slots)-1)]&indexMask) - 1; index >= 0 && d.entries.Lengths[index] == n {
				from := int(d.starts[index])
				if entry := (*[short]byte)(d.entries.Data[from : from+short]); word(entry, 0)&m[0] == first && word(entry, 1)&m[1] == second {
					indexes[i] = int32(index)
					continue
				}
			}
		}
		indexes[i] = d.findOrAdd(hashBytes(data[start:at]), data[start:at])
	}
	return data[at:]
}

// indexInSteps takes all the values through one step before the next, so that the cache misses of a large
// dictionary overlap instead of each waiting behind the branches of the value before. It returns the data after them.
func (d *Dictionary) indexInSteps(indexes, lengths []int32, data []byte) []byte {
	var hashes [groupSize]uint32
	at := 0
	for i, n := range lengths {
		hashes[i] = hashBytes(data[at : at+int(n)])
		at += int(n)
	}
	d.guess(indexes, hashes[:len(lengths)])
	d.confirm(indexes, hashes[:len(lengths)], lengths, data)
	return data[at:]
}

// guess takes the entry in each hash's own slot, or in the next if that one's hash differs; -1 if it is free.
func (d *Dictionary) guess(indexes []int32, hashes []uint32) {
	slots, mask := d.slots, uint32(len(d.slots)-1)
	for i, hash := range hashes {
		slot, next := slots[hash&mask], slots[(hash+1)&mask]
		if slot^hash > indexMask {
			slot = next
		}
		indexes[i] = int32(slot&indexMask) - 1
	}
}

// confirm compares each value with the entry guessed for it, and looks it up properly if they differ.
func (d *Dictionary) confirm(indexes []int32, hashes []uint32, lengths []int32, data []byte) {
	// Finding where the entries lie is a step of its own, for the same reason as the others.
	var places [groupSize]struct{ from, to uint32 }
	for i, index := range indexes[:len(lengths)] {
		places[i].from, places[i].to = d.starts[max(index, 0)], d.starts[index+1]
	}
	entries, at := d.entries.Data, 0
	for i, n := range lengths {
		start, from := at, int(places[i].from)
		at += int(n)
		if indexes[i] >= 0 && int(places[i].to)-from == int(n) {
			if uint32(n) <= short {
				a, b, m := (*[short]byte)(data[start:start+short]), (*[short]byte)(entries[from:from+short]), &masks[n]
				if (word(a, 0)^word(b, 0))&m[0]|(word(a, 1)^word(b, 1))&m[1]|(word(a, 2)^word(b, 2))&m[2]|(word(a, 3)^word(b, 3))&m[3] == 0 {
					continue
				}
			} else if bytes.Equal(data[start:at], entries[from:from+int(n)]) {
				continue
			}
		}
		indexes[i] = d.findOrAdd(hashes[i], data[start:at])
	}
}

func (d *Dictionary) findOrAdd(hash uint32, value []byte) int32 {
	mask := uint32(len(d.slots) - 1)
	for at := hash & mask; d.slots[at] != 0; at = (at + 1) & mask {
		slot := d.slots[at]
		if index := int32(slot&indexMask) - 1; slot^hash <= indexMask && bytes.Equal(d.Bytes(index), value) {
			return index
		}
	}
	e := &d.entries
	e.Data = append(slices.Grow(e.Data, len(value)+encode.Padding), value...)
	e.Lengths, d.starts = append(e.Lengths, int32(len(value))), append(d.starts, uint32(len(e.Data)))
	return d.placeLast(hash)
}
