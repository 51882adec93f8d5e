package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/pkg/row"
)

// Each reader has an equal share of the memory. Three quarters of it are for decoding. The rest
// is for matches that wait their turn: an eighth for each of the two splits that it may be ahead by.
const (
	minShare = 4 << 20
	// maxCopied is the largest part that is queued as a copy. A larger one is lent.
	maxCopied = 256 << 10
	maxQueued = 32
)

// part is some consecutive matches of a split.
type part struct {
	// rows is empty for COUNT(*).
	rows    row.Batch
	matches int64
	// next is the row of the block after the last that was tested.
	next int64
	// returned, if not nil, is closed when the reader may use the rows' memory again.
	returned chan struct{}
}

// stream carries the parts of one split. err is set before parts is closed.
type stream struct {
	parts chan *part
	err   error
}

// readInOrder reads splits side by side, and passes their parts to take in order.
// If a reader's share of the memory proves too small, it goes on from there with fewer readers.
func (q *Query) readInOrder(ctx context.Context, splits []split, take func(*part) error) error {
	readers := max(min(int64(q.options.Cores), int64(len(splits)), q.options.Memory/minShare), 1)
	for {
		var err error
		splits, err = q.readWith(ctx, int(readers), splits, take)
		short, ok := errors.AsType[*parquetread.MemoryError](err)
		if !ok || len(splits) == 0 {
			return err
		}
		if readers == 1 {
			return fmt.Errorf("%w to %d MiB or more, since a query reads with three quarters of it", err, short.Need*4/3>>20+1)
		}
		readers = max(readers*short.Have/short.Need, 1)
	}
}

// readWith returns, with an error, the splits that are left to read.
func (q *Query) readWith(ctx context.Context, readers int, splits []split, take func(*part) error) ([]split, error) {
	ctx, cancel := context.WithCancel(ctx)
	var group errgroup.Group
	defer func() {
		cancel()
		_ = group.Wait() // errors travel in the streams
	}()
	share := q.options.Memory / int64(readers)
	streams := make(chan *stream, 2*readers-1)
	group.SetLimit(readers + 1)
	group.Go(func() error {
		defer close(streams)
		for _, s := range splits {
			out := &stream{parts: make(chan *part, min(share/8/maxCopied, maxQueued))}
			if err := send(ctx, streams, out); err != nil {
				return err
			}
			group.Go(func() error {
				defer close(out.parts)
				out.err = q.readSplit(ctx, s, share-share/4, out.parts)
				return nil
			})
		}
		return nil
	})
	done := 0
	for in := range streams {
		for p := range in.parts {
			if err := take(p); err != nil {
				return nil, err
			}
			if splits[done].firstRow = p.next; p.returned != nil {
				close(p.returned)
			}
		}
		if in.err != nil {
			return splits[done:], in.err
		}
		done++
	}
	return nil, ctx.Err()
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (q *Query) readSplit(ctx context.Context, s split, memory int64, out chan<- *part) error {
	return q.withBlock(ctx, s.block, memory, func(block openBlock) error {
		if s.pages == nil {
			blocklets, err := q.keptPages(block)
			if err != nil {
				return err
			}
			s.pages = slices.Concat(blocklets...)
		}
		if q.count {
			return q.countMatches(ctx, block, s.pages, out)
		}
		_, err := block.Scan(ctx, s.pages.from(s.firstRow), func(batch *parquetread.Batch) error {
			next := batch.First + int64(batch.Len())
			if err := q.filter(batch); err != nil || batch.Len() == 0 {
				return err
			}
			return deliver(ctx, &part{rows: batch.Batch, matches: int64(batch.Len()), next: next}, out)
		})
		return err
	})
}

// countMatches sends one part, once the whole split is read.
func (q *Query) countMatches(ctx context.Context, block openBlock, kept pages, out chan<- *part) error {
	if len(q.conditions) == 0 {
		return send(ctx, out, &part{matches: kept.rows()})
	}
	var total part
	_, err := block.Scan(ctx, kept, func(batch *parquetread.Batch) error {
		err := q.filter(batch)
		total.matches += int64(batch.Len())
		return err
	})
	if err != nil {
		return err
	}
	return send(ctx, out, &total)
}

// filter leaves in a batch only the selected columns of its matches.
func (q *Query) filter(batch *parquetread.Batch) error {
	if len(batch.Faults) > 0 {
		fault := batch.Faults[0]
		return failure.BadInput.Errorf("row %d, column %q: the stored value %s is %s",
			batch.First+int64(fault.Row)+1, q.read[fault.Column].Name, fault.Value, fault.Reason)
	}
	if len(q.conditions) == 0 {
		return nil
	}
	all, start := batch.Batch, uint32(0)
	batch.Reset() // no row moves to a later place, so the batch's memory serves twice
	for _, end := range all.Ends {
		values := all.Data[start:end]
		if start = end; q.matches(values) {
			batch.Append(values[:len(values)-len(row.Skip(values, q.selected))])
		}
	}
	return nil
}

// deliver passes on a part whose rows lie in the reader's memory.
func deliver(ctx context.Context, p *part, out chan<- *part) error {
	if len(p.rows.Data)+4*len(p.rows.Ends) <= maxCopied {
		p.rows = row.Batch{Data: slices.Clone(p.rows.Data), Ends: slices.Clone(p.rows.Ends)}
		return send(ctx, out, p)
	}
	p.returned = make(chan struct{})
	if err := send(ctx, out, p); err != nil {
		return err
	}
	select {
	case <-p.returned:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
