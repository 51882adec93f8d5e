package blockwriter

import (
	"sync"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// keptRows are the last rows of a page, still in the batches that Take was given.
type keptRows struct {
	batches []keptBatch
	rows    int
	// size is that of the rows, and storage that of the batches.
	size, storage int64
}

// keptBatch is the rows of a batch from first on.
type keptBatch struct {
	row.Batch
	first int
}

// rowStart returns the offset of row i, which may be the one after the last.
func rowStart(batch *row.Batch, i int) uint32 {
	if i == 0 {
		return 0
	}
	return batch.Ends[i-1]
}

// keep takes rows from first on without transposing them, up to the end of the batch or of the page, and returns
// the row after them. It takes none if one of them might end the page early, or if they would take too much memory.
// If it takes the last row, it exchanges the batch's storage for a spare.
func (p *page) keep(batch *row.Batch, first int, spares *spareBatches) (next int) {
	end := min(batch.Len(), first+schema.PageRows-p.count())
	from, to := rowStart(batch, first), rowStart(batch, end)
	k := p.kept
	k.rows, k.size = k.rows+end-first, k.size+int64(to-from)
	k.storage += int64(cap(batch.Data) + 4*cap(batch.Ends))
	if p.widest+k.size+rowOverhead*int64(k.rows) >= p.rawLimit || k.storage+p.vectorsFor(k) > vectorSlack*int64(p.budget) {
		return first
	}
	kept := keptBatch{Batch: spares.take()}
	if end == batch.Len() {
		kept.Batch, *batch, kept.first = *batch, kept.Batch, first
	} else { // the next page gets the batch
		kept.Data = append(kept.Data, batch.Data[from:to]...)
		for _, rowEnd := range batch.Ends[first:end] {
			kept.Ends = append(kept.Ends, rowEnd-from)
		}
	}
	k.batches = append(k.batches, kept)
	p.kept = k
	return end
}

// vectorsFor returns about the most that the vectors allocate once they also hold these rows.
func (p *page) vectorsFor(k keptRows) int64 {
	// A number takes 9 bytes with its level, and at least 2 in a row. A list can hold any number of them.
	const perValue, listGrowth = 9, 5
	size := k.size
	if p.layout.nodes > len(p.layout.leaves) {
		size *= listGrowth
	}
	return vectorSlack * (int64(p.held) + size + perValue*int64(k.rows)*int64(len(p.leaves)))
}

// transposeKept moves the kept rows to the vectors, and makes spares of their batches.
func (p *page) transposeKept(spares *spareBatches) (err error) {
	all, wasEmpty, done := p.kept, p.rows == 0, int64(0)
	p.kept = keptRows{batches: all.batches[:0]}
	for i := range all.batches {
		b := &all.batches[i]
		for next := b.first; next < b.Len() && err == nil; {
			next, err = p.add(&b.Batch, next)
		}
		done += int64(rowStart(&b.Batch, b.Len()) - rowStart(&b.Batch, b.first))
		// The second batch is the first that is sure not to be a mere remnant.
		if i == 1 && wasEmpty && err == nil {
			p.expect(all, done)
		}
		spares.put(b.Batch)
		b.Batch = row.Batch{}
	}
	return err
}

// expect sizes the vectors for all the kept rows, if those that they hold, of done bytes, are typical.
func (p *page) expect(all keptRows, done int64) {
	factor := min(float64(all.rows)/float64(p.rows), float64(all.size)/float64(done))
	for v := range p.vectors {
		v.Expect(factor)
	}
}

// finishTransposing makes the page ready to encode, and says so.
func (p *page) finishTransposing(spares *spareBatches) error {
	if err := p.transposeKept(spares); err != nil {
		return err
	}
	if err := p.file.Flush(); err != nil {
		return err
	}
	p.roomForIndexes = p.file.Size() == 0 && p.held <= p.budget/2
	close(p.transposed)
	return nil
}

// spareBatches holds the storage of the batches that have been transposed.
type spareBatches struct {
	mu      sync.Mutex
	batches []row.Batch
}

func (s *spareBatches) put(batch row.Batch) {
	batch.Reset()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = append(s.batches, batch)
}

// take returns an empty batch, which may have no storage.
func (s *spareBatches) take() (batch row.Batch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.batches) - 1; last >= 0 {
		batch, s.batches[last], s.batches = s.batches[last], batch, s.batches[:last]
	}
	return batch
}

func (s *spareBatches) drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches = nil
}
