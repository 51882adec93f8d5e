package exec

import (
	"context"
	"errors"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
)

// write merges a slice of each run into blocks.
func (x *execution) write(ctx context.Context, work task.Write) (task.Written, error) {
	all, err := x.cache.runs.get(ctx, x.env.Store, work.Runs, task.Read)
	if err != nil {
		return task.Written{}, err
	}
	blocks, err := x.merge(ctx, (*all)[work.First:work.End], work)
	if bad, ok := errors.AsType[*globalsort.SourceError](err); ok && bad.MissingOrDamaged() {
		return task.Written{Lost: &task.LostRun{Index: work.First + bad.Source, Reason: bad.Err.Error()}}, x.attempt.Discard(ctx)
	}
	return task.Written{Blocks: blocks}, err
}

func (x *execution) merge(ctx context.Context, runs []shuffle.Run, work task.Write) ([]table.Block, error) {
	largestFrame := 0
	for _, run := range runs {
		largestFrame = max(largestFrame, run.Info.LargestFrame)
	}
	reserved, err := x.reserve(ctx, x.mergeMemory(largestFrame))
	if err != nil {
		return nil, err
	}
	defer reserved.Release()
	budget := divideMerge(reserved, largestFrame)

	merger, err := globalsort.NewMerger(ctx, shuffle.Sources(ctx, x.runs, runs), work.Slice, x.sortOptions(budget.merger))
	if err != nil {
		return nil, err
	}
	defer merger.Close()
	out, err := x.newBlocks(ctx, work.Range, budget.writer)
	if err != nil {
		return nil, err
	}
	defer out.close()

	// Merging rows and taking them apart into columns would together be more than one core's work.
	const usualBatch = 64 << 10
	free := make(chan *row.Batch, max(1, budget.batches/int64(2*(usualBatch+largestFrame))))
	for range cap(free) {
		free <- new(row.Batch)
	}
	merged := pipeline.Ordered(ctx, 1, pipeline.Limits{Depth: cap(free)}, func(ctx context.Context, _ int, emit func(*row.Batch) error) error {
		for {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case batch := <-free:
				if err := merger.Read(batch); err != nil || batch.Len() == 0 {
					return err
				}
				if err := emit(batch); err != nil {
					return err
				}
			}
		}
	})
	defer merged.Close()
	err = merged.Each(func(batch *row.Batch) error {
		defer func() { free <- batch }()
		x.attempt.advance(int64(batch.Len()))
		return out.add(batch)
	})
	if err != nil {
		return nil, err
	}
	return out.finish()
}

// stream turns a split into blocks, in input order.
func (x *execution) stream(ctx context.Context, work task.Stream) (result task.Streamed, err error) {
	err = x.withReadBudget(ctx, work.Input.Split, max(x.env.Share(), writerMemory), func(budget readBudget) error {
		out, err := x.newBlocks(ctx, work.Range, budget.sink)
		if err != nil {
			return err
		}
		defer out.close()
		result.Tally, err = x.read(ctx, work.Input, budget, func(_ int, batch *row.Batch, _ []int64) error { return out.add(batch) })
		result.Blocks = out.finished
		if err == nil && x.complete(result.Tally) {
			result.Blocks, err = out.finish()
		}
		return err
	})
	return result, err
}
