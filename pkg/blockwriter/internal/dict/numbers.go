package dict

import (
	"slices"
	"sync/atomic"
)

// denseSpan is how far apart so many numbers may lie for a dense table, which needs no hash and no comparison.
func denseSpan(entries int) uint64 { return uint64(max(8*entries, min(256*entries, 1<<14))) }

func (d *Dictionary) buildNumberTable() {
	s, numbers := &d.now, d.now.entries.Numbers
	var low, span uint64
	if len(numbers) > 0 {
		low = uint64(slices.Min(numbers))
		span = uint64(slices.Max(numbers)) - low
	}
	if s.dense = span <= denseSpan(len(numbers)); !s.dense {
		d.clearHashSlots()
		for i, n := range numbers {
			d.place(hashNumber(n), i)
		}
		return
	}
	// With this margin on each side, numbers that creep outwards rebuild the table ever more rarely.
	margin := span/2 + minSlots
	s.base = int64(low - margin)
	d.clearSlots(int(span + 2*margin))
	for i, n := range numbers {
		s.slots[n-s.base] = uint32(i + 1)
	}
}

func (s *Snapshot) findNumbers(indexes []int32, values []int64) (all bool) {
	if s.dense {
		return s.findDense(indexes, values)
	}
	var hashes [groupSize]uint32
	var guessed [groupSize]int64
	var union int32
	for len(values) > 0 {
		group, entries := values[:min(groupSize, len(values))], s.entries.Numbers
		for i, n := range group {
			hashes[i] = hashNumber(n)
		}
		guesses := indexes[:len(group)]
		s.guess(guesses, hashes[:len(group)])
		for i, index := range guesses {
			guessed[i] = entries[index]
		}
		for i, n := range group {
			if guessed[i] != n {
				guesses[i] = s.probeNumber(hashes[i], n)
				union |= guesses[i]
			}
		}
		indexes, values = indexes[len(group):], values[len(group):]
	}
	return union != missing
}

func (s *Snapshot) findDense(indexes []int32, values []int64) (all bool) {
	slots, base, entries := s.slots, s.base, uint32(s.Len())
	indexes, all = indexes[:len(values)], true
	for i, n := range values {
		if at := uint64(n - base); at < uint64(len(slots)) {
			if index := atomic.LoadUint32(&slots[at]) - 1; index < entries {
				indexes[i] = int32(index)
				continue
			}
		}
		indexes[i], all = missing, false
	}
	return all
}

func (s *Snapshot) probeNumber(hash uint32, n int64) int32 {
	entries, mask := s.entries.Numbers, uint32(len(s.slots)-1)
	for at := hash; ; at++ {
		slot := atomic.LoadUint32(&s.slots[at&mask])
		if slot == 0 {
			return missing
		}
		if index := int(slot&indexMask) - 1; slot^hash <= indexMask && index < len(entries) && entries[index] == n {
			return int32(index)
		}
	}
}

func (d *Dictionary) findOrAddNumber(n int64) int32 {
	s := &d.now
	if !s.dense {
		hash := hashNumber(n)
		if index := s.probeNumber(hash, n); index != missing {
			return index
		}
		s.entries.Numbers = append(grown(s.entries.Numbers, 1), n)
		return d.placeLast(hash)
	}
	at := uint64(n - s.base)
	inside := at < uint64(len(s.slots))
	if inside && s.slots[at] != 0 {
		return int32(s.slots[at] - 1)
	}
	s.entries.Numbers = append(grown(s.entries.Numbers, 1), n)
	if inside {
		d.setSlot(uint32(at), uint32(d.Len()))
	} else {
		d.buildTable()
	}
	return int32(d.Len() - 1)
}
