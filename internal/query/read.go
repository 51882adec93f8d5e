package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/pkg/row"
)

// matches holds the rows that pass WHERE among some consecutive rows of a split.
type matches struct {
	// rows is empty for COUNT(*).
	rows  row.Batch
	count int64
	// next is the row of the block after the last that was tested.
	next int64
	// taken is set if rows lies in the reader's own memory. The reader waits until it is closed.
	taken chan struct{}
}

// readInOrder reads splits side by side, and passes their matches to take in order.
// If a reader's share of the memory proves too small, it goes on from there with fewer readers.
func (q *Query) readInOrder(ctx context.Context, splits []split, take func(*matches) error) error {
	readers := min(q.options.Cores, len(splits))
	for {
		shares := shareMemory(q.options.Memory, readers)
		unread, err := q.readWith(ctx, shares, splits, take)
		short, ok := errors.AsType[*parquetread.MemoryError](err)
		if !ok {
			return err
		}
		if shares.readers == 1 {
			return fmt.Errorf("%w to %d MiB or more", err, (short.Need+shares.copies())>>20+1)
		}
		splits, readers = unread, int(int64(shares.readers)*short.Have/short.Need)
	}
}

// readWith returns what is still to be read, which is something only after an error.
func (q *Query) readWith(ctx context.Context, shares memoryShares, splits []split, take func(*matches) error) (unread []split, err error) {
	limits := pipeline.Limits{Width: shares.readers, Depth: shares.queueLength}
	found := pipeline.Ordered(ctx, len(splits), limits, func(ctx context.Context, i int, emit func(*matches) error) error {
		return q.readSplit(ctx, splits[i], shares.decoding(), emit)
	})
	defer found.Close()
	err = found.Each(func(m *matches) error {
		if err := take(m); err != nil {
			return err
		}
		splits[found.Job()].firstRow = m.next
		if m.taken != nil {
			close(m.taken)
		}
		return nil
	})
	return splits[found.Job():], cmp.Or(err, ctx.Err())
}

func (q *Query) readSplit(ctx context.Context, s split, memory int64, emit func(*matches) error) error {
	return q.withBlock(ctx, s.block, memory, func(block openBlock) error {
		if s.pages == nil {
			blocklets, err := q.keptPages(block)
			if err != nil {
				return err
			}
			s.pages = slices.Concat(blocklets...)
		}
		if q.program != nil {
			return q.evaluateSplit(ctx, block, s, emit)
		}
		if q.statement.Count {
			count, err := q.countMatches(ctx, block, s.pages)
			if err != nil {
				return err
			}
			return emit(&matches{count: count})
		}
		_, err := block.file.Scan(ctx, s.pages.from(s.firstRow), func(batch *parquetread.Batch) error {
			next := batch.First + int64(batch.Len())
			if err := q.filter(batch); err != nil || batch.Len() == 0 {
				return err
			}
			return copyOrLend(ctx, &matches{rows: batch.Batch, count: int64(batch.Len()), next: next}, emit)
		})
		return err
	})
}

func (q *Query) countMatches(ctx context.Context, block openBlock, kept pages) (count int64, err error) {
	if len(q.conditions) == 0 {
		return kept.rows(), nil
	}
	_, err = block.file.Scan(ctx, kept, func(batch *parquetread.Batch) error {
		err := q.filter(batch)
		count += int64(batch.Len())
		return err
	})
	return count, err
}

// checkStored refuses a batch with a value that did not survive the change to its column's type.
func (q *Query) checkStored(batch *parquetread.Batch) error {
	if len(batch.Faults) == 0 {
		return nil
	}
	fault := batch.Faults[0]
	return failure.BadInput.Errorf("row %d, column %q: the stored value %s is %s",
		batch.First+int64(fault.Row)+1, q.read[fault.Column].Name, fault.Value, fault.Reason)
}

// filter leaves in a batch only the selected columns of its matches.
func (q *Query) filter(batch *parquetread.Batch) error {
	if err := q.checkStored(batch); err != nil || len(q.conditions) == 0 {
		return err
	}
	all, start := batch.Batch, uint32(0)
	batch.Reset() // Filtering in place is safe, since rows only move towards the start.
	for _, end := range all.Ends {
		values := all.Data[start:end]
		if start = end; q.passes(values) {
			batch.Append(values[:len(values)-len(row.Skip(values, q.selected))])
		}
	}
	return nil
}

// copyOrLend emits matches whose rows lie in the reader's memory, and returns once that may be used again.
func copyOrLend(ctx context.Context, m *matches, emit func(*matches) error) error {
	if len(m.rows.Data)+4*len(m.rows.Ends) <= maxCopy {
		m.rows = row.Batch{Data: slices.Clone(m.rows.Data), Ends: slices.Clone(m.rows.Ends)}
		return emit(m)
	}
	m.taken = make(chan struct{})
	if err := emit(m); err != nil {
		return err
	}
	select {
	case <-m.taken:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
