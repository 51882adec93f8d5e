package exec

import (
	"context"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
)

// scan sorts a split into a run.
func (x *execution) scan(ctx context.Context, work task.Scan) (result task.Scanned, err error) {
	router, err := x.newRouter(ctx, work.Bounds)
	if err != nil {
		return result, err
	}
	err = x.withReadBudget(ctx, work.Input.Split, x.env.Share(), func(budget readBudget) (err error) {
		sorter := globalsort.NewSorter(work.Bounds.Ranges, x.sortOptions(budget.sink))
		defer sorter.Close()
		result.Tally, err = x.read(ctx, work.Input, budget, func(file int, batch *row.Batch, offsets []int64) error {
			for i, offset := range offsets {
				values := batch.Row(i)
				slice := router.rangeOf(values, task.Position{File: file, Offset: offset})
				if err := sorter.Add(slice, router.key, values); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil && x.complete(result.Tally) && result.Tally.Rows > 0 {
			result.Run, err = x.saveRun(ctx, sorter, "run")
		}
		return err
	})
	return result, err
}

// check counts the rows of a split by range.
func (x *execution) check(ctx context.Context, work task.Check) (result task.Checked, err error) {
	router, err := x.newRouter(ctx, work.Bounds)
	if err != nil {
		return result, err
	}
	err = x.withReadBudget(ctx, work.Input.Split, x.env.Share(), func(budget readBudget) (err error) {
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
