package exec

import (
	"cmp"
	"context"
	"fmt"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
)

// scan sorts a split into runs.
func (x *execution) scan(ctx context.Context, work task.Scan) (result task.Scanned, err error) {
	router, err := x.newRouter(ctx, work.Bounds)
	if err != nil {
		return result, err
	}
	need, sorters := x.scanMemory(work)
	err = x.withReadBudget(ctx, work.Input.Split, need, func(budget readBudget) (err error) {
		x.upload /= int64(max(1, sorters-1)) // So many runs may be saved at once.
		store := x.runs(x.spareForTasks(need * int64(x.tasksAtOnce(work.Peers))))
		out := &runMaker{x: x, ctx: ctx, store: store, work: work, router: router, memory: budget.sink}
		if !budget.final {
			out.memory, out.saving.Width = budget.sink/int64(sorters), sorters-1
		}
		defer out.close()
		budget.cores = x.cores(work.Peers)
		result.Tally, err = x.read(ctx, work.Input, budget, out.add)
		if err == nil && x.complete(result.Tally) {
			result.Runs, err = out.finish()
		}
		return err
	})
	return result, err
}

// runMaker sorts rows into runs. It saves each full one in the background while it fills the next.
type runMaker struct {
	x      *execution
	ctx    context.Context
	store  shuffle.Store
	work   task.Scan
	router *router
	// memory is that of each sorter.
	memory int64

	sorter *globalsort.Sorter // nil until a row comes
	saving pipeline.Background
	runs   []*shuffle.Run
}

func (m *runMaker) add(file int, batch *row.Batch, offsets []int64) error {
	if m.sorter != nil && len(m.runs)+1 < m.work.MaxRuns && m.sorter.Size()+sortedBatchGrowth*int64(len(batch.Data)) > m.memory {
		if err := m.save(); err != nil {
			return err
		}
	}
	if m.sorter == nil {
		m.sorter = globalsort.NewSorter(m.work.Bounds.Ranges, m.x.sortOptions(m.memory))
	}
	for i, offset := range offsets {
		values := batch.Row(i)
		slice := m.router.rangeOf(values, task.Position{File: file, Offset: offset})
		if err := m.sorter.Add(slice, m.router.key, values); err != nil {
			return err
		}
	}
	return nil
}

func (m *runMaker) save() error {
	sorter, run, extension := m.sorter, new(shuffle.Run), fmt.Sprint(len(m.runs), ".run")
	m.sorter, m.runs = nil, append(m.runs, run)
	return m.saving.Go(func() (err error) {
		*run, err = m.x.saveSorted(m.ctx, m.store, extension, sorter)
		return err
	})
}

func (m *runMaker) finish() (runs []shuffle.Run, err error) {
	if m.sorter != nil {
		err = m.save()
	}
	if err = cmp.Or(err, m.saving.Wait()); err != nil {
		return nil, err
	}
	for _, run := range m.runs {
		runs = append(runs, *run)
	}
	return runs, nil
}

func (m *runMaker) close() {
	_ = m.saving.Wait() // finish has returned any error that matters
	if m.sorter != nil {
		m.sorter.Close()
	}
}

// check counts the rows of a split by range.
func (x *execution) check(ctx context.Context, work task.Check) (result task.Checked, err error) {
	router, err := x.newRouter(ctx, work.Bounds)
	if err != nil {
		return result, err
	}
	err = x.withReadBudget(ctx, work.Input.Split, min(x.env.Share(), smallTaskMemory), func(budget readBudget) (err error) {
		result.RangeRows = make([]int64, work.Bounds.Ranges)
		result.Tally, err = x.read(ctx, work.Input, budget, func(file int, batch *row.Batch, offsets []int64) error {
			for i, offset := range offsets {
				result.RangeRows[router.rangeOf(batch.Row(i), task.Position{File: file, Offset: offset})]++
			}
			return nil
		})
		return err
	})
	return result, err
}
