package parquetread

import (
	"context"
	"fmt"

	"github.com/carbonload/carbonload/pkg/row"
)

const (
	batchSize     = 128 << 10
	maxBatchRows  = 16 << 10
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
	s := &scan{reader: r, emit: emit, cursors: make([]*cursor, len(r.leaves))}
	s.shared.strategy = r.tuning.first
	defer s.release()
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
	return s.shared.decoded, err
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
	reader *Reader
	shared workspace
	emit   func(*Batch) error
	// cursors has a place for each of the Reader's leaves. Those in started are in use.
	cursors, started []*cursor
	batch            Batch
	// cells is empty unless rows are made in stripes.
	cells []cell
	// rowMemory is how much of the budget the batch has taken, and indexMemory how much the offset indexes have.
	rowMemory   int
	indexMemory int64
	// fault is what was wrong with the value last appended.
	fault *Fault
	// emitted is the row after the last that emit has seen, and emitFailed says that it returned an error.
	emitted    int64
	emitFailed bool
}

// release drops every buffer and every page in scratch.
func (s *scan) release() {
	for _, c := range s.started {
		if c != nil && c.chunk != nil {
			c.chunk.close()
		}
	}
	clear(s.started)
	s.shared = workspace{
		memory: s.reader.newBudget(), scratchDir: s.reader.options.Scratch, tuning: &s.reader.tuning,
		strategy: s.shared.strategy, decoded: s.shared.decoded,
	}
	s.started, s.batch, s.rowMemory, s.indexMemory, s.fault, s.cells = nil, Batch{}, 0, 0, nil, nil
}

// blockletPart is what a scan reads of one blocklet.
type blockletPart struct {
	blocklet int
	rows     Range
	// chunks has one for each of the Reader's leaves.
	chunks []*chunk
	// ranges count from the blocklet's first row.
	ranges []Range
}

func (s *scan) readBlocklet(ctx context.Context, blocklet int, ranges []Range) error {
	all, err := s.reader.file.chunks(blocklet)
	if err != nil {
		return err
	}
	part := &blockletPart{blocklet, s.reader.file.blocklets[blocklet], make([]*chunk, len(s.reader.leaves)), ranges}
	for i, l := range s.reader.leaves {
		part.chunks[i] = &all[l.node.chunk]
		if values := part.chunks[i].Meta.Values; l.node.rep == 0 && values != part.rows.Len() {
			return damaged("column %q has %d values in row group %d, which has %d rows", l.path, values, blocklet, part.rows.Len())
		}
	}
	for s.emitted = 0; ; s.shared.strategy++ {
		if s.shared.strategy == sideBySide {
			err = s.readSideBySide(ctx, part)
		} else {
			err = s.readLeafByLeaf(ctx, part)
		}
		if s.emitFailed || !isMemoryError(err) || s.shared.strategy == leastMemory {
			return err
		}
		part.ranges = clip(ranges, Range{s.emitted, part.rows.Len()}, 0)
	}
}

func (s *scan) readSideBySide(ctx context.Context, part *blockletPart) error {
	if err := s.startLeaves(part, 0, len(s.cursors)); err != nil {
		return err
	}
	if err := s.prepareStripes(); err != nil {
		return err
	}
	var at int64
	for _, rows := range part.ranges {
		for _, c := range s.cursors {
			if err := c.seek(at, rows.Start); err != nil {
				return c.leaf.explain(err)
			}
		}
		if err := s.emitRows(ctx, part, rows); err != nil {
			return err
		}
		at = rows.End
	}
	return nil
}

// startLeaves points some cursors at the blocklet, and reads their pages at once if they are small.
func (s *scan) startLeaves(part *blockletPart, first, end int) error {
	file, shared := s.reader.file, &s.shared
	shared.memory.used -= s.indexMemory
	before := shared.memory.used
	indexes, err := file.offsetIndexes(part.blocklet, part.chunks[first:end], &shared.memory)
	if err != nil {
		return err
	}
	s.indexMemory, s.started = shared.memory.used-before, s.cursors[first:end]
	var wanted []extent
	for i, c := range s.started {
		if c == nil {
			if err := shared.memory.take(sizeOf[cursor]() + sizeOf[chunkReader]()); err != nil {
				return err
			}
			l := s.reader.leaves[first+i]
			c = &cursor{leaf: l, def: l.node.def, chunk: &chunkReader{pages: pageReader{file: file, shared: shared}}}
			c.chunk.decoder.node, s.started[i] = l.node, c
		}
		c.entry = c.held.count
		c.chunk.start(part.chunks[first+i], indexes[i], part.rows.Len(), part.ranges)
		wanted = append(wanted, c.chunk.pages.wanted...)
	}
	shared.windowSize = min(max(shared.readAhead()/int64(max(end-first, 1)), minWindowSize), maxWindowSize)
	shared.prefetched = nil
	merged, size := merge(wanted, maxGap)
	if size > min(shared.readAhead(), maxPrefetch) {
		return nil
	}
	if err = resize(&shared.memory, &shared.prefetch, int(size)); err == nil {
		shared.prefetched, err = file.readExtents(merged, shared.prefetch)
	}
	return err
}

// emitRows makes and emits consecutive rows from the cursors.
func (s *scan) emitRows(ctx context.Context, part *blockletPart, rows Range) error {
	batch := &s.batch
	for at := rows.Start; at < rows.End; {
		if err := ctx.Err(); err != nil {
			return err
		}
		batch.Reset()
		batch.First, batch.Faults = part.rows.Start+at, batch.Faults[:0]
		for count := int(min(rows.End-at, maxBatchRows)); batch.Len() < count && len(batch.Data) < batchSize; {
			if err := s.appendRows(count - batch.Len()); err != nil {
				return err
			}
		}
		at += int64(batch.Len())
		if err := s.emit(batch); err != nil {
			s.emitFailed = true
			return err
		}
		s.emitted = at
	}
	return nil
}

func (s *scan) appendRow() (err error) {
	data := s.batch.Data
	for i, column := range s.reader.columns {
		data, err = s.appendColumn(data, column)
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
	return s.shared.memory.take(int64(growth))
}
