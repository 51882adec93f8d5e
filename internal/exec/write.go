package exec

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// write merges a slice of each run into blocks.
func (x *execution) write(ctx context.Context, work task.Write) (result task.Written, err error) {
	result.Lost, err = x.withRuns(ctx, work.Runs, func(runs []shuffle.Run) error {
		cores := x.cores(work.Peers)
		reserved, err := x.reserve(ctx, x.writeMemory(work.Peers)+largeRowMemory(runs))
		if err != nil {
			return err
		}
		defer reserved.Release()
		budget := divideMerge(reserved, runs)
		options := x.sortOptions(budget.merger)
		if options.Concurrency = producers(cores); work.Kept.Rows > 0 {
			options.Concurrency = cores // The rows of kept blocks are merged but not encoded.
		}
		merger, err := globalsort.NewMerger(ctx, x.sources(ctx, runs), work.Slice, options)
		if err != nil {
			return err
		}
		defer merger.Close()
		out, err := x.newBlocks(ctx, work.Range, budget.writer)
		if err != nil {
			return err
		}
		defer out.close()
		if x.plan.Resumable {
			out.resume(work.Kept)
		}
		result.Blocks, err = x.copyMerged(ctx, merger, out)
		return err
	})
	return result, err
}

func (x *execution) copyMerged(ctx context.Context, merger *globalsort.Merger, out *blocks) ([]table.Block, error) {
	var batch row.Batch
	for skip := out.kept.Rows; ; {
		if err := cmp.Or(ctx.Err(), merger.Read(&batch)); err != nil {
			return nil, err
		}
		if batch.Len() == 0 {
			return out.finish()
		}
		skip = skipRows(&batch, skip)
		x.attempt.advance(int64(batch.Len()))
		if err := out.take(&batch); err != nil {
			return nil, err
		}
	}
}

// combine merges adjacent slices of some runs into one run.
func (x *execution) combine(ctx context.Context, work task.Combine) (result task.Combined, err error) {
	result.Lost, err = x.withRuns(ctx, work.Runs, func(runs []shuffle.Run) error {
		reserved, err := x.reserve(ctx, min(x.env.Share(), smallTaskMemory)+largeRowMemory(runs))
		if err != nil {
			return err
		}
		defer reserved.Release()
		// A load that needs combining is far larger than memory, so the run goes straight to a file.
		result.Run, err = x.saveRun(ctx, x.runs(x.env.Memory.Size()), "run", 1, func(w io.Writer, compress bool) (globalsort.Run, error) {
			options := x.sortOptions(reserved.Rest())
			options.Compress = compress
			return globalsort.Combine(ctx, w, x.sources(ctx, runs), work.FirstSlice, work.EndSlice, options)
		})
		x.attempt.advance(result.Run.Info.Rows)
		return err
	})
	return result, err
}

// withRuns calls merge with some runs. If one of them has to be made again, it says which, and that is no error.
func (x *execution) withRuns(ctx context.Context, which task.Runs, merge func([]shuffle.Run) error) (*task.LostRun, error) {
	all, err := x.cache.runs.get(ctx, x.env.Store, which.List, task.Read)
	if err != nil {
		return nil, err
	}
	err = merge((*all)[which.First:which.End])
	if bad, ok := errors.AsType[*globalsort.SourceError](err); ok && bad.MissingOrDamaged() {
		return &task.LostRun{Index: which.First + bad.Source, Reason: bad.Err.Error()}, x.attempt.Discard(ctx)
	}
	return nil, err
}

// stream turns a split into blocks, in input order.
func (x *execution) stream(ctx context.Context, work task.Stream) (result task.Streamed, err error) {
	if work.Unsorted {
		x.plan = new(*x.plan)
		x.plan.Settings.SortScope = schema.NoSort
	}
	cores, parserMemory := x.cores(work.Peers), x.parserMemory(work.Input.Split)
	need := max(x.writeMemory(work.Peers), writerMemoryFor(cores)+parserMemory*int64(cores-1))
	err = x.withReadBudget(ctx, work.Input.Split, need, func(budget readBudget) error {
		budget.cores = cores
		budget.takeParsers(producers(cores), parserMemory)
		out, err := x.newBlocks(ctx, work.Range, budget.sink)
		if err != nil {
			return err
		}
		defer func() {
			out.close()
			result.Blocks = out.finished // even of a split that was not read to its end
		}()
		result.Tally, err = x.read(ctx, work.Input, budget, func(_ int, batch *row.Batch, _ []int64) error { return out.take(batch) })
		if err == nil && x.complete(result.Tally) {
			_, err = out.finish()
		}
		return err
	})
	return result, err
}
