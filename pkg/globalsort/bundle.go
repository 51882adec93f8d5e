package globalsort

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// Where keys are few, as when they are only partition values, a buffer keeps the rows that repeat a key in bundles.
// A bundle is sorted like one record, and its rows go to the run in one copy, since it holds them in the run's format.
// In a slab it is a record whose row size has bundleFlag, and whose row is a uint32 count and then those records.
const (
	bundleFlag   = 1 << 31
	maxRowSize   = bundleFlag - 1
	bundleHeader = 4
	// A key's bundles double in size, so they leave about as much room unused as they use, at most.
	firstBundleSize, maxBundleSize = 256, frameSize / 2
	// maxBundledRecord bounds the room that is lost when a row does not fit in what is left of a bundle.
	maxBundledRecord = maxBundleSize / 8
	// maxBundledKeys keeps the ends of the open bundles in the CPU's cache. Past it, no more rows are bundled.
	maxBundledKeys = 1024
	// bundleLead is how far past its last row a bundle is fetched.
	bundleLead = 64
)

var keySeed = maphash.MakeSeed()

// bundles finds the open bundle of each key.
type bundles struct {
	// slots holds places in open, plus one.
	slots [4 * maxBundledKeys]uint16
	open  []bundle
	ended bool
}

// bundle takes the rows that follow the last entry with its key.
type bundle struct {
	partition int
	key       []byte
	// record is the bundle's in its slab, and rows is the part that takes rows. Both are nil if none is open.
	record, rows []byte
	count        int
	encoder      recordEncoder
}

// find returns the bundle of a key, or else the free slot for it.
func (s *bundles) find(partition int, key []byte) (found *bundle, slot *uint16) {
	const golden = 0x9E3779B97F4A7C15 // spreads the partitions of one key
	for at := maphash.Bytes(keySeed, key) + uint64(partition)*golden; ; at++ {
		if slot = &s.slots[at%uint64(len(s.slots))]; *slot == 0 {
			return nil, slot
		}
		if found = &s.open[*slot-1]; found.partition == partition && bytes.Equal(found.key, key) {
			return found, nil
		}
	}
}

// end closes the open bundles, and allows no more until a reset.
func (s *bundles) end() {
	for i := range s.open {
		s.open[i].close()
	}
	clear(s.open)
	clear(s.slots[:])
	s.open, s.ended = s.open[:0], true
}

func (s *bundles) reset() {
	s.end()
	s.ended = false
}

// close completes the record's header.
func (u *bundle) close() {
	if u.record != nil {
		binary.LittleEndian.PutUint32(u.record[4:], uint32(bundleHeader+len(u.rows))|bundleFlag)
		binary.LittleEndian.PutUint32(u.record[recordHeader+len(u.key):], uint32(u.count))
	}
	*u = bundle{partition: u.partition, key: u.key}
}

// addBundled is add while keys are few. A key's first row is an ordinary record, which gives the run that key.
func (b *buffer) addBundled(partition int, key, row []byte) {
	u, slot := b.bundles.find(partition, key)
	need := maxSizes + len(row)
	switch {
	case u == nil && len(b.bundles.open) == maxBundledKeys:
		b.bundles.end()
		b.add(partition, key, row, 0)
		return
	case u == nil:
		b.add(partition, key, row, 0)
		b.bundles.open = append(b.bundles.open, bundle{partition: partition, key: b.key(b.entries[len(b.entries)-1].place)})
		*slot = uint16(len(b.bundles.open))
		return
	case len(key)+need > maxBundledRecord:
		u.close() // so that no later row passes this one
		b.add(partition, key, row, 0)
		return
	case need > cap(u.rows)-len(u.rows):
		b.openBundle(u, min(max(2*cap(u.rows), firstBundleSize, need), maxBundleSize))
	}
	u.rows = u.encoder.append(u.rows, len(key), 0, row)
	u.count++
	// The CPU's prefetcher cannot follow this many bundles.
	prefetch(&u.rows[:cap(u.rows)][min(len(u.rows)+bundleLead, cap(u.rows)-1)])
}

func (b *buffer) openBundle(u *bundle, size int) {
	u.close()
	u.record = b.add(u.partition, u.key, nil, bundleHeader+size)
	u.rows = u.record[len(u.record)-size:][:0:size]
}
