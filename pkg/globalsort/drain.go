package globalsort

import (
	"encoding/binary"
)

const (
	// cachedRecords is about how many stay in the second-level cache between being sorted and being written.
	cachedRecords = 2048
	// prefetchLead is how many records are asked for before their turn, enough to keep the memory system busy.
	prefetchLead = 32
)

// drainTo writes the records in order of partition and key, and empties the buffer. Ties keep their order.
func (b *buffer) drainTo(out *runWriter) error {
	defer b.reset()
	b.bundles.end()
	if !b.shuffled { // as in a compaction, whose blocks are sorted already
		return b.write(b.entries, nil, out)
	}
	b.reserveSpare()
	depth := b.gatherWords()
	ends := b.groupByPartition(len(out.index))
	return b.drainBuckets(b.entries, ends, depth, out)
}

// drainBuckets writes each small bucket as soon as it is sorted. Its records
// then come from memory once, for both the rest of their keys and their rows.
func (b *buffer) drainBuckets(entries []entry, ends []uint32, depth int, out *runWriter) (err error) {
	start, fetched := 0, 0
	for i := 0; i < len(ends) && err == nil; i++ {
		end := int(ends[i])
		bucket := entries[start:end]
		if len(bucket) > cachedRecords {
			err = b.drainLarge(bucket, depth, out)
		} else if len(bucket) > 0 {
			for fetched = max(fetched, start); fetched < min(len(entries), end+prefetchLead); fetched++ {
				prefetch(&b.at(entries[fetched].place)[0])
			}
			b.sortByKey(bucket, depth)
			err = b.write(bucket, entries[fetched:], out)
			fetched = min(len(entries), fetched+len(bucket))
		}
		start = end
	}
	return err
}

func (b *buffer) drainLarge(entries []entry, depth int, out *runWriter) error {
	varying, depth := b.findDifference(entries, depth)
	if varying == 0 {
		return b.write(entries, entries[prefetchLead:], out)
	}
	defer b.dropCounts(len(b.counts))
	return b.drainBuckets(entries, b.distribute(entries, varying), depth, out)
}

// write asks for one of the later records with each that it writes, so that waiting for memory overlaps with work.
func (b *buffer) write(entries, later []entry, out *runWriter) (err error) {
	for i, e := range entries {
		if i < len(later) {
			prefetch(&b.at(later[i].place)[0])
		}
		record := b.at(e.place)
		sizes := binary.LittleEndian.Uint64(record)
		keySize := int(uint32(sizes))
		record = record[recordHeader : recordHeader+keySize+int(sizes>>32&^bundleFlag)]
		if sizes>>32&bundleFlag == 0 {
			err = out.add(int(e.partition), record, keySize)
		} else {
			err = out.addBundle(record[keySize:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}
