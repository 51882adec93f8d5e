package globalsort

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"sync"

	"github.com/carbonload/carbonload/pkg/internal/hugepage"
)

const (
	slabBits = 20
	slabSize = 1 << slabBits
	// maxBufferSize keeps slab numbers within an entry's place, even when slabs are half empty.
	maxBufferSize = 1 << 30
	// A record in a slab is its key's size and its row's size, as uint32, then the key and the row.
	recordHeader = 8
	// keySlack lets a whole head be loaded from any byte of a key.
	keySlack  = headSize
	entrySize = 16
)

// The page faults of new memory cost more than the sort itself, so each Sorter reuses an earlier one's.
var (
	slabPool   = sync.Pool{New: func() any { return (*[slabSize]byte)(newSlabs.Make(slabSize)) }}
	newSlabs   hugepage.Slabs
	bufferPool = sync.Pool{New: func() any { return new(buffer) }}
)

// entry stands for a record while sorting.
type entry struct {
	// word is the eight bytes of the key that the sort has come to.
	word uint64
	// place is the record's slab and offset.
	place     uint32
	partition uint32
}

// buffer holds unsorted records in memory.
type buffer struct {
	slabs   [][]byte
	last    []byte // the last slab
	used    int    // of it
	entries []entry
	spare   []entry // the other half of each radix pass
	counts  []uint32
	head    head
	bundles bundles
	// shuffled says that some record came before one that it should follow.
	shuffled bool
	size     int64
}

func newBuffer() *buffer { return bufferPool.Get().(*buffer) }

func (b *buffer) release() {
	b.reset()
	bufferPool.Put(b)
}

func (b *buffer) reset() {
	b.bundles.reset()
	for _, slab := range b.slabs {
		if len(slab) == slabSize {
			slabPool.Put((*[slabSize]byte)(slab))
		}
	}
	clear(b.slabs)
	b.slabs, b.last, b.entries, b.size, b.shuffled = b.slabs[:0], nil, b.entries[:0], 0, false
}

// add makes an entry and returns its record, which ends with so much room.
func (b *buffer) add(partition int, key, row []byte, room int) []byte {
	size := recordHeader + len(key) + len(row) + room
	if b.used+size+keySlack > min(len(b.last), slabSize) {
		b.addSlab(size + keySlack)
	}
	if len(b.entries) == cap(b.entries) {
		b.entries = append(hugepage.Make[entry](max(2*len(b.entries), 1024))[:0], b.entries...)
	}
	if !b.shuffled && len(b.entries) > 0 {
		previous := b.entries[len(b.entries)-1]
		b.shuffled = cmp.Or(cmp.Compare(partition, int(previous.partition)), bytes.Compare(key, b.key(previous.place))) < 0
	}
	b.entries = b.entries[:len(b.entries)+1]
	b.entries[len(b.entries)-1] = entry{place: uint32((len(b.slabs)-1)<<slabBits | b.used), partition: uint32(partition)}
	record := b.last[b.used:]
	b.used += size
	b.size += int64(size) + 2*entrySize

	start := (*[recordHeader + headSize]byte)(record)
	binary.LittleEndian.PutUint64(start[:], uint64(len(key))|uint64(len(row))<<32)
	copy(record[recordHeader:], key)
	copy(record[recordHeader+len(key):], row)
	if len(b.entries) == 1 {
		b.head.start((*[headSize]byte)(start[recordHeader:]), len(key))
	}
	b.head.note((*[headSize]byte)(start[recordHeader:]), len(key))
	return record[:size]
}

func (b *buffer) addSlab(need int) {
	if len(b.slabs) > 0 {
		b.size += int64(max(slabSize-b.used, 0))
	}
	if need > slabSize {
		b.last = make([]byte, need)
	} else {
		b.last = slabPool.Get().(*[slabSize]byte)[:]
	}
	b.slabs, b.used = append(b.slabs, b.last), 0
}

func (b *buffer) at(place uint32) []byte {
	return b.slabs[place>>slabBits][place&(slabSize-1):]
}

func (b *buffer) key(place uint32) []byte {
	record := b.at(place)
	return record[recordHeader : recordHeader+binary.LittleEndian.Uint32(record)]
}

// keyWord returns eight bytes of a key as a number, with zeros past the key's end.
func keyWord(key []byte, depth int) uint64 {
	left := len(key) - depth
	switch {
	case left <= 0:
		return 0
	case cap(key)-depth >= 8:
		return binary.BigEndian.Uint64(key[depth:depth+8]) &^ (^uint64(0) >> (8 * uint(left)))
	}
	var padded [8]byte
	copy(padded[:], key[depth:])
	return binary.BigEndian.Uint64(padded[:])
}
