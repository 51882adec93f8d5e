package parquetread

import (
	"bufio"
	"context"
	"fmt"

	"github.com/carbonload/carbonload/pkg/row"
)

const (
	batchSize    = 128 << 10
	maxBatchRows = 16 << 10
	// readShare is the part of the budget, as a divisor, that goes to reading ahead.
	readShare     = 8
	maxPrefetch   = 16 << 20
	minWindowSize = 4 << 10
	maxWindowSize = 4 << 20
)

// Batch is about 128 KiB of consecutive rows.
type Batch struct {
	row.Batch
	// First is the place in the file of the first row.
	First int64
	// Faults are in the order of their rows.
	Faults []Fault
}

// Scan passes the rows of the ranges, which must be in order and must not overlap, to emit.
// A batch is valid only during the call, and an error from emit ends the scan.
// Scan returns how many data pages it decoded, over all columns.
func (r *Reader) Scan(ctx context.Context, ranges []Range, emit func(*Batch) error) (pages int64, err error) {
	var end int64
	for _, rows := range ranges {
		if rows.Start < end || rows.End < rows.Start || rows.End > r.Rows() {
			return 0, fmt.Errorf("cannot read rows %d to %d after row %d of %d", rows.Start, rows.End, end, r.Rows())
		}
		end = rows.End
	}
	s := &scan{Reader: r, emit: emit}
	s.release()
	for blocklet, rows := range r.file.blocklets {
		for len(ranges) > 0 && ranges[0].End <= rows.Start {
			ranges = ranges[1:]
		}
		if local := clip(ranges, rows, rows.Start); len(local) > 0 {
			if err = s.readBlocklet(ctx, blocklet, local); err != nil {
				break
			}
		}
	}
	s.release()
	return s.decoded, err
}

// clip returns the parts of ranges that lie within bounds, counted from origin.
func clip(ranges []Range, bounds Range, origin int64) []Range {
	var clipped []Range
	for _, r := range ranges {
		if r.Start >= bounds.End {
			break
		}
		if part := (Range{max(r.Start, bounds.Start) - origin, min(r.End, bounds.End) - origin}); part.Len() > 0 {
			clipped = append(clipped, part)
		}
	}
	return clipped
}

// scan is the state of one call to Scan. Its rows are counted from the start of the blocklet in hand.
type scan struct {
	*Reader
	buffers
	emit func(*Batch) error
	// cursors has one for each of the Reader's leaves.
	cursors []*cursor
	batch   Batch
	// rowMemory is how much of the budget the batch has taken.
	rowMemory int
	// fault is what was wrong with the value last appended.
	fault *Fault
	// emitted is the row after the last that emit has seen, and emitFailed says that it returned an error.
	emitted    int64
	emitFailed bool
	// spills is set once the columns have failed to fit the budget together.
	spills  bool
	decoded int64
}

// release drops every buffer.
func (s *scan) release() {
	for _, c := range s.cursors {
		if c != nil {
			s.decoded += c.decoded
		}
	}
	s.cursors = make([]*cursor, len(s.leaves))
	s.buffers = buffers{budget: *s.newBudget()}
	s.batch, s.rowMemory, s.fault = Batch{}, 0, nil
}

func (s *scan) readBlocklet(ctx context.Context, blocklet int, ranges []Range) error {
	chunks := make([]*chunk, len(s.leaves))
	for i, l := range s.leaves {
		chunks[i] = &s.file.Groups[blocklet].Chunks[l.chunk]
		if rows := s.file.blocklets[blocklet].Len(); l.rep == 0 && chunks[i].Meta.Values != rows {
			return damaged("column %q has %d values in row group %d, which has %d rows", l.path, chunks[i].Meta.Values, blocklet, rows)
		}
	}
	indexes, err := s.file.offsetIndexes(blocklet, chunks, s.newBudget())
	if err != nil {
		return err
	}
	part := &blockletPart{s.file.blocklets[blocklet], chunks, indexes, ranges}
	if s.emitted = 0; !s.spills {
		err := s.readTogether(ctx, part)
		if s.emitFailed || !isMemoryError(err) || len(s.columns) == 1 {
			return err
		}
		s.spills = true
		part.ranges = clip(ranges, Range{s.emitted, part.rows.Len()}, 0)
	}
	return s.readThroughScratch(ctx, part)
}

// blockletPart is what a scan reads of one blocklet.
type blockletPart struct {
	rows Range
	// chunks and indexes have one for each leaf.
	chunks  []*chunk
	indexes []offsetIndex
	// ranges count from the blocklet's first row.
	ranges []Range
}

// readTogether reads all columns side by side.
func (s *scan) readTogether(ctx context.Context, part *blockletPart) error {
	if err := s.startLeaves(part, 0, len(s.leaves)); err != nil {
		return err
	}
	var at int64
	for _, rows := range part.ranges {
		if err := seekAll(s.cursors, at, rows.Start); err != nil {
			return err
		}
		if err := s.emitRows(ctx, part, rows, nil); err != nil {
			return err
		}
		at = rows.End
	}
	return nil
}

func seekAll(cursors []*cursor, from, to int64) error {
	for _, c := range cursors {
		if err := c.seek(from, to); err != nil {
			return c.explain(err)
		}
	}
	return nil
}

// startLeaves points some cursors at the blocklet, and reads their pages at once if they are small.
func (s *scan) startLeaves(part *blockletPart, first, end int) error {
	var wanted []span
	for i := first; i < end; i++ {
		if s.cursors[i] == nil {
			s.cursors[i] = &cursor{leaf: s.leaves[i], pages: pageReader{file: s.file, shared: &s.buffers}}
		}
		s.cursors[i].start(part.chunks[i], part.indexes[i], part.rows.Len(), part.ranges)
		wanted = append(wanted, s.cursors[i].pages.wanted...)
	}
	allowance := s.limit / readShare
	s.windowSize = min(max(allowance/int64(max(end-first, 1)), minWindowSize), maxWindowSize)
	s.prefetched = nil
	merged, size := merge(wanted, maxGap)
	if size > min(allowance, maxPrefetch) {
		return nil
	}
	err := resize(&s.budget, &s.prefetch, int(size))
	if err == nil {
		s.prefetched, err = s.file.readSpans(merged, s.prefetch)
	}
	return err
}

// emitRows makes and emits consecutive rows: from the cursors, or from spilled if it is not nil.
func (s *scan) emitRows(ctx context.Context, part *blockletPart, rows Range, spilled []*bufio.Reader) error {
	batch := &s.batch
	for at := rows.Start; at < rows.End; {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch.Reset()
		batch.First, batch.Faults = part.rows.Start+at, batch.Faults[:0]
		for ; at < rows.End && len(batch.Data) < batchSize && batch.Len() < maxBatchRows; at++ {
			if err := s.appendRow(spilled); err != nil {
				return err
			}
		}
		if err := s.emit(batch); err != nil {
			s.emitFailed = true
			return err
		}
		s.emitted = at
	}
	return nil
}

func (s *scan) appendRow(spilled []*bufio.Reader) (err error) {
	data := s.batch.Data
	for i, column := range s.columns {
		if spilled != nil && spilled[i] != nil {
			data, err = s.appendSpilled(data, spilled[i])
		} else {
			data, err = s.appendColumn(data, column)
		}
		if err == nil && cap(data) > s.rowMemory {
			err = s.chargeRows(data)
		}
		if err != nil {
			return err
		}
		if s.fault != nil {
			s.fault.Row, s.fault.Column = s.batch.Len(), i
			s.batch.Faults, s.fault = append(s.batch.Faults, *s.fault), nil
		}
	}
	s.batch.Data, s.batch.Ends = data, append(s.batch.Ends, uint32(len(data)))
	return nil
}

// chargeRows takes from the budget what the buffer of rows has grown by.
func (s *scan) chargeRows(data []byte) error {
	growth := max(cap(data)-s.rowMemory, 0)
	s.rowMemory += growth
	return s.take(int64(growth))
}
