package exec

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/row"
)

// mergedBatchSize is that of the batches that readers make.
const mergedBatchSize = 128 << 10

// A merge leaves whatever is unusual to the sort, which can take more memory and can place a fault.
var (
	errNoRoomForChains = errors.New("there is too little memory to read all the blocks side by side")
	errChainUnsorted   = errors.New("some blocks are not in order")
	errChainFlawed     = errors.New("some blocks have a fault")
)

// merge reads chains of sorted blocks side by side. Ties go to the earlier chain, as they would in a sort.
func (x *execution) merge(ctx context.Context, work task.Merge) (task.Merged, error) {
	result, err := x.mergeChains(ctx, work.Chains)
	_, tooLarge := errors.AsType[*source.TooLargeError](err)
	_, short := errors.AsType[*source.MemoryError](err)
	if tooLarge || short || errors.Is(err, errNoRoomForChains) || errors.Is(err, errChainUnsorted) || errors.Is(err, errChainFlawed) {
		return task.Merged{Declined: err.Error()}, x.attempt.Discard(ctx)
	}
	return result, err
}

func (x *execution) mergeChains(ctx context.Context, splits []task.Split) (result task.Merged, err error) {
	reserved, err := x.reserve(ctx, x.writeMemory(1)+int64(len(splits))*chainMemory)
	if err != nil {
		return result, err
	}
	defer reserved.Release()
	each, fits := divideChains(reserved, len(splits))
	if !fits {
		return result, errNoRoomForChains
	}
	out, err := x.newBlocks(ctx, 0, reserved.Rest())
	if err != nil {
		return result, err
	}
	defer out.close()
	// waiting holds the chains that have rows left, in the order of their next.
	var waiting []*chain
	for number, split := range splits {
		c := &chain{number: number, batches: x.readChain(ctx, split, each)}
		defer c.batches.Close()
		waiting = append(waiting, c)
	}
	for _, c := range waiting {
		if err := c.refill(); err != nil {
			return result, err
		}
	}
	waiting = slices.DeleteFunc(waiting, (*chain).ended)
	slices.SortFunc(waiting, compareChains)
	for batch := new(row.Batch); len(waiting) > 0; batch.Reset() {
		if waiting, err = takeLeast(waiting, batch); err != nil {
			return result, err
		}
		result.Rows += int64(batch.Len())
		if err := out.take(batch); err != nil {
			return result, err
		}
	}
	result.Blocks, err = out.finish()
	return result, err
}

// takeLeast fills a batch, and returns the chains that are left.
func takeLeast(waiting []*chain, batch *row.Batch) ([]*chain, error) {
	for len(waiting) > 0 && len(batch.Data) < mergedBatchSize {
		first := waiting[0]
		batch.Append(first.held.rows.Row(first.next))
		if first.next++; first.next < first.held.rows.Len() {
			first.key = first.held.keys.Row(first.next)
		} else if err := first.refill(); err != nil {
			return nil, err
		}
		if first.ended() {
			waiting = waiting[1:]
			continue
		}
		at := 0
		for ; at+1 < len(waiting) && compareChains(waiting[at+1], first) < 0; at++ {
			waiting[at] = waiting[at+1]
		}
		waiting[at] = first
	}
	return waiting, nil
}

// keyedBatch holds rows, at least one, with the sort key of each.
type keyedBatch struct{ rows, keys row.Batch }

var spareKeyedBatches = sync.Pool{New: func() any { return new(keyedBatch) }}

// chain is some blocks that are being merged.
type chain struct {
	number  int
	batches *pipeline.Stream[*keyedBatch]
	// held is nil at the end. next is the place in it of the next row, whose key is key.
	held *keyedBatch
	next int
	key  []byte
}

func (c *chain) ended() bool { return c.held == nil }

func compareChains(a, b *chain) int {
	if order := bytes.Compare(a.key, b.key); order != 0 {
		return order
	}
	return cmp.Compare(a.number, b.number)
}

func (c *chain) refill() (err error) {
	if c.held != nil {
		spareKeyedBatches.Put(c.held)
	}
	if c.held, err = c.batches.Next(); err == nil {
		c.next, c.key = 0, c.held.keys.Row(0)
	} else if err == io.EOF { //nolint:errorlint // One that only wraps it is a broken connection.
		return nil
	}
	return err
}

// readChain reads ahead on another goroutine, which also makes the keys and checks their order.
func (x *execution) readChain(ctx context.Context, split task.Split, budget readBudget) *pipeline.Stream[*keyedBatch] {
	return pipeline.Ordered(ctx, 1, pipeline.Limits{Depth: chainDepth}, func(ctx context.Context, _ int, emit func(*keyedBatch) error) error {
		encoder := row.NewKeyEncoder(x.plan.Input.Columns, x.plan.SortKey)
		var lastOfBatch []byte
		tally, err := x.read(ctx, task.Input{Split: split, Proven: true}, budget, func(_ int, batch *row.Batch, _ []int64) error {
			keyed, previous := spareKeyedBatches.Get().(*keyedBatch), lastOfBatch
			keyed.rows.Reset()
			keyed.rows, *batch = *batch, keyed.rows
			keys := &keyed.keys
			keys.Reset()
			for i := range keyed.rows.Len() {
				start := len(keys.Data)
				keys.Data = encoder.Append(keys.Data, keyed.rows.Row(i))
				if keys.Ends = append(keys.Ends, uint32(len(keys.Data))); bytes.Compare(previous, keys.Data[start:]) > 0 {
					return errChainUnsorted
				}
				previous = keys.Data[start:]
			}
			lastOfBatch = append(lastOfBatch[:0], previous...)
			return emit(keyed)
		})
		if err == nil && (!x.complete(tally) || tally.BadRecords > 0) {
			return errChainFlawed
		}
		return err
	})
}
