// Package dict numbers the distinct values of a column chunk in order of first appearance.
//
// One goroutine adds values to a Dictionary, while any number look values up in its Snapshots.
// They share memory: entries are only appended, slots are only filled and are read atomically,
// and a snapshot passes over the slots of entries that came after it.
package dict

import (
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/internal/hugepage"
)

const (
	// A slot holds an entry's index plus one in its low bits, and bits of its hash above
	// them, so that most collisions are dismissed without touching the entry.
	indexBits = 22
	indexMask = 1<<indexBits - 1

	// MaxEntries is the most that a Dictionary can hold.
	MaxEntries = indexMask

	minSlots = 64
	// entryOverhead is what an entry counts for in Memory beside its bytes.
	entryOverhead = 20

	// groupSize is how many values are looked up in the same way together.
	groupSize = 128
	// missing is the index of a value that was not found.
	missing = -1
)

// Snapshot is a Dictionary as it once was.
type Snapshot struct {
	entries encode.Values
	// starts holds the offset of each byte array, and then the end of the last.
	starts []uint32

	// The rest is the table, which can be built again from the entries. Its slots are found by open
	// addressing or, if it is dense, by a number's distance from base. Byte arrays each have a key.
	slots []uint32
	dense bool
	base  int64
	keys  []key
}

// Dictionary is a vector of distinct values, and a table in which to find them.
// Its hash is seeded at random, and has no effect on the numbering.
type Dictionary struct {
	now Snapshot
	// shared says that a snapshot may be reading the slots.
	shared bool
}

// Reset empties the dictionary for values of a type, and keeps its memory. Its snapshots become invalid.
func (d *Dictionary) Reset(t format.Type) {
	s, e := &d.now, d.now.entries
	*d = Dictionary{now: Snapshot{
		entries: encode.Values{Type: t, Numbers: e.Numbers[:0], Lengths: e.Lengths[:0], Data: e.Data[:0]},
		starts:  append(s.starts[:0], 0), slots: s.slots[:0], keys: s.keys[:0],
	}}
}

// Snapshot returns the dictionary as it is now, for any goroutine to read.
func (d *Dictionary) Snapshot() Snapshot {
	d.shared = true
	return d.now
}

// Len returns the number of entries.
func (d *Dictionary) Len() int { return d.now.entries.Len() }

// Memory returns about the least that the entries and a table need. It depends on the entries alone.
func (d *Dictionary) Memory() int { return len(d.now.entries.Data) + entryOverhead*d.Len() }

// Allocated returns the bytes of memory that the dictionary has.
func (d *Dictionary) Allocated() int {
	s, e := &d.now, &d.now.entries
	return cap(e.Data) + 8*cap(e.Numbers) + 4*(cap(e.Lengths)+cap(s.starts)+cap(s.slots)) + keySize*cap(s.keys)
}

// Entries returns the entries from i up to j. They never change, but their padding may.
func (d *Dictionary) Entries(i, j int) encode.Values {
	s := &d.now
	if !encode.IsBytes(s.entries.Type) {
		return s.entries.Slice(i, j)
	}
	return encode.Values{Type: s.entries.Type, Lengths: s.entries.Lengths[i:j], Data: s.entries.Data[s.starts[i]:s.starts[j]]}
}

// Head returns a copy of the first n entries that has no table and no memory to spare.
func (d *Dictionary) Head(n int) *Dictionary {
	e := d.Entries(0, n)
	head := Snapshot{entries: encode.Values{Type: e.Type, Numbers: slices.Clone(e.Numbers)}}
	if encode.IsBytes(e.Type) {
		head.entries.Lengths, head.starts = slices.Clone(e.Lengths), slices.Clone(d.now.starts[:n+1])
		head.entries.Data = append(make([]byte, 0, len(e.Data)+encode.Padding), e.Data...)
	}
	return &Dictionary{now: head}
}

// DropTable frees all but the entries. The next Index or Complete builds the table again.
func (d *Dictionary) DropTable() { d.now.slots, d.now.keys = nil, nil }

// Index stores the number of each value in indexes, and adds the values that are new.
// v.Data may run on past the values, and so it returns their size.
func (d *Dictionary) Index(indexes []int32, v encode.Values) (size int) {
	d.needTable()
	d.now.warm(v.Len())
	mostlyNew := false
	for first, n := 0, v.Len(); first < n; first += groupSize {
		end, before := min(first+groupSize, n), d.Len()
		group, passed, all := v.Window(first, end, size), 0, false
		if mostlyNew { // to look for them first would be wasted
			fill(indexes[first:end], missing)
			d.reserve(n-first, len(group.Data))
		} else {
			passed, all = d.now.find(indexes[first:], group)
		}
		if !all {
			passed = d.Complete(indexes[first:], group)
		}
		size, mostlyNew = size+passed, d.Len() > 8*groupSize && d.Len()-before > groupSize*3/4
	}
	return size
}

// reserve makes room for so many more entries, of that size in all.
func (d *Dictionary) reserve(entries, size int) {
	s, e := &d.now, &d.now.entries
	if !encode.IsBytes(e.Type) {
		e.Numbers = grown(e.Numbers, entries)
		return
	}
	e.Data, e.Lengths = grown(e.Data, size+encode.Padding), grown(e.Lengths, entries)
	s.starts, s.keys = grown(s.starts, entries), grown(s.keys, entries)
}

// Complete is Index after the Find of a snapshot, and looks only at the values that were missing.
func (d *Dictionary) Complete(indexes []int32, v encode.Values) (size int) {
	d.needTable()
	for i, n := range v.Numbers {
		if indexes[i] == missing {
			indexes[i] = d.findOrAddNumber(n)
		}
	}
	for i, n := range v.Lengths {
		if indexes[i] == missing {
			indexes[i] = d.findOrAddBytes(v.Data[size : size+int(n)])
		}
		size += int(n)
	}
	return size
}

// Len returns the number of entries.
func (s *Snapshot) Len() int { return s.entries.Len() }

// CanFind reports whether the snapshot has a table and entries.
func (s *Snapshot) CanFind() bool { return len(s.slots) > 0 && s.Len() > 0 }

// Find stores the number of each value in indexes, and reports whether it found them all.
func (s *Snapshot) Find(indexes []int32, v encode.Values) (all bool) {
	s.warm(v.Len())
	_, all = s.find(indexes, v)
	return all
}

// find also returns the size of the values' Data, if it found them all.
func (s *Snapshot) find(indexes []int32, v encode.Values) (size int, all bool) {
	indexes = indexes[:v.Len()]
	switch {
	case !s.CanFind():
		fill(indexes, missing)
		return 0, len(indexes) == 0
	case encode.IsBytes(v.Type):
		return s.findBytes(indexes, v.Lengths, v.Data)
	default:
		return 0, s.findNumbers(indexes, v.Numbers)
	}
}

// warm reads the table from end to end if so many look-ups would touch most of it. Other work has usually pushed
// it out of the CPU's cache since the last page, and memory streams many times faster than it answers at random.
func (s *Snapshot) warm(lookUps int) {
	const cacheLine = 64
	if (4*len(s.slots)+keySize*len(s.keys)+8*len(s.entries.Numbers))/cacheLine > 3*lookUps {
		return
	}
	var sum uint64
	for i := 0; i < len(s.slots); i += cacheLine / 4 {
		sum += uint64(atomic.LoadUint32(&s.slots[i]))
	}
	for i := 0; i < len(s.keys); i += cacheLine / keySize {
		sum += s.keys[i].a
	}
	for i := 0; i < len(s.entries.Numbers) && !s.dense; i += cacheLine / 8 {
		sum += uint64(s.entries.Numbers[i])
	}
	runtime.KeepAlive(sum) // or the reads would be optimized away
}

func fill(indexes []int32, index int32) {
	for i := range indexes {
		indexes[i] = index
	}
}

// sparse reports whether nearly every entry is in the first slot that is tried for it.
func (s *Snapshot) sparse() bool { return 8*s.Len() <= len(s.slots) }

// slotsFor keeps a table sparse while it is small enough for the CPU's cache,
// because each collision is a mispredicted branch.
func slotsFor(entries int) int { return max(minSlots, 2*entries, min(32*entries, 1<<13)) }

func (d *Dictionary) needTable() {
	if len(d.now.slots) == 0 {
		d.buildTable()
	}
}

func (d *Dictionary) buildTable() {
	if encode.IsBytes(d.now.entries.Type) {
		d.buildBytesTable()
	} else {
		d.buildNumberTable()
	}
}

// clearSlots makes the table so many free slots, and leaves the old ones to any snapshots.
func (d *Dictionary) clearSlots(size int) {
	if d.shared || cap(d.now.slots) < size {
		d.now.slots, d.shared = hugepage.Make[uint32](size), false
		return
	}
	d.now.slots = d.now.slots[:size]
	clear(d.now.slots)
}

// clearHashSlots is clearSlots with room to hash the entries.
func (d *Dictionary) clearHashSlots() {
	size := minSlots
	// Memory that is there already spares a small dictionary the first few doublings.
	for size < slotsFor(d.Len()) || !d.shared && 2*size <= min(cap(d.now.slots), slotsFor(groupSize)) {
		size *= 2
	}
	d.clearSlots(size)
}

func (d *Dictionary) setSlot(at, slot uint32) {
	if d.shared {
		atomic.StoreUint32(&d.now.slots[at], slot)
	} else {
		d.now.slots[at] = slot
	}
}

// place records an entry in the first free slot from its own.
func (d *Dictionary) place(hash uint32, index int) {
	slots, mask := d.now.slots, uint32(len(d.now.slots)-1)
	at := hash & mask
	for slots[at] != 0 {
		at = (at + 1) & mask
	}
	d.setSlot(at, hash&^indexMask|uint32(index+1))
}

// placeLast records the entry that was just appended, and returns its index.
func (d *Dictionary) placeLast(hash uint32) int32 {
	n := d.Len()
	if len(d.now.slots) < slotsFor(n) {
		d.buildTable()
	} else {
		d.place(hash, n-1)
	}
	return int32(n - 1)
}

// guess takes the entry in each hash's own slot, or in the next if that one's hash differs. It is a step
// of its own so that the cache misses of a large table overlap, instead of each waiting behind
// the branches of the value before. A guess is always an entry of the snapshot, but may be wrong.
func (s *Snapshot) guess(indexes []int32, hashes []uint32) {
	slots, mask, last := s.slots, uint32(len(s.slots)-1), uint32(s.Len()-1)
	indexes = indexes[:len(hashes)]
	for i, hash := range hashes {
		slot, next := atomic.LoadUint32(&slots[hash&mask]), atomic.LoadUint32(&slots[(hash+1)&mask])
		if slot^hash > indexMask {
			slot = next
		}
		indexes[i] = int32(min(slot&indexMask-1, last))
	}
}

// grown returns s with room for n more elements. It doubles, which leaves less garbage than append does.
func grown[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(hugepage.Make[T](max(len(s)+n, 2*len(s), 16))[:0], s...)
}
