package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/task"
)

// Merging straight from the scans' runs takes a read for each run and each range, which outgrows the input.
// So a very large load first combines them: consecutive splits form groups, which keeps ties in order,
// adjacent ranges form bands, and one task merges one band of one group. With about as many bands
// as ranges in a band, the reads fall from runs*ranges to 1.5*runs*sqrt(ranges).

const (
	// defaultCombineAbove is the number of slices past which saving reads is worth writing every row once more.
	defaultCombineAbove = 500_000
	// maxGroupSize keeps a combine task's fan-in, and so its buffers and connections, modest.
	maxGroupSize = 128
)

func (c *Coordinator) combineAbove() int { return cmp.Or(c.CombineAbove, defaultCombineAbove) }

// combinedRuns is a runSource with a run for each band of each group.
type combinedRuns struct {
	job   *job
	scans *scannedRuns
	// A band has bandSize ranges and a group groupSize splits, but for the last of each.
	bandSize, groupSize, groups int

	// runs holds each band's runs in turn. One with no name is still to be made.
	runs    []shuffle.Run
	remakes []int
	// lostTooOften is the error of a run that is not made again.
	lostTooOften error
	saves        int
	removing     pipeline.Background
}

func newCombinedRuns(scans *scannedRuns) *combinedRuns {
	ranges, splits := scans.layout.bounds.Ranges, len(scans.job.splits)
	c := &combinedRuns{job: scans.job, scans: scans, bandSize: int(math.Ceil(math.Sqrt(float64(ranges))))}
	bands := divideUp(ranges, c.bandSize)
	c.groupSize = max(1, min(2*bands, maxGroupSize)*splits/max(1, scans.count()))
	c.groups = divideUp(splits, c.groupSize)
	c.runs, c.remakes = make([]shuffle.Run, bands*c.groups), make([]int, bands*c.groups)
	c.removing.Width = math.MaxInt // the scheduler's loop must not wait for it
	return c
}

func divideUp(a, b int) int { return (a + b - 1) / b }

func (c *combinedRuns) prepare(ctx context.Context, writes []task.Write) error {
	if c.lostTooOften != nil {
		return c.lostTooOften
	}
	if c.saves > 0 {
		if err := c.findMissing(ctx); err != nil {
			return err
		}
	}
	bands := map[int]bool{}
	for _, write := range writes {
		bands[write.Range/c.bandSize] = true
	}
	if c.saves == 0 && c.job.journal.resumed() {
		if err := c.recall(ctx, bands); err != nil {
			return err
		}
	}
	for missing := c.missing(bands); len(missing) > 0; missing = c.missing(bands) {
		if err := c.combine(ctx, missing); err != nil {
			return err
		}
	}
	list := c.job.workFile(fmt.Sprintf("combined-%d.json", c.saves))
	c.saves++
	for i := range writes {
		band := writes[i].Range / c.bandSize
		writes[i].Runs = task.Runs{List: list, First: band * c.groups, End: (band + 1) * c.groups}
		writes[i].Slice = writes[i].Range % c.bandSize
	}
	return task.Save(ctx, c.job.env.Store, list, c.runs)
}

// missing returns, for each group that has any, those of the bands whose run is still to be made.
func (c *combinedRuns) missing(bands map[int]bool) map[int][]int {
	missing := map[int][]int{}
	for i, run := range c.runs {
		if band, group := i/c.groups, i%c.groups; run.Name == "" && bands[band] {
			missing[group] = append(missing[group], band)
		}
	}
	return missing
}

// combine makes the missing runs, but for those that meet a lost one.
func (c *combinedRuns) combine(ctx context.Context, missing map[int][]int) error {
	j := c.job
	defer func() { _ = c.removing.Wait() }() // it has no errors
	if err := c.scans.refresh(ctx, func(split int) bool { return missing[split/c.groupSize] != nil }); err != nil {
		return err
	}
	for group := range c.groups {
		first, end, left := group*c.groupSize, min((group+1)*c.groupSize, len(j.splits)), len(missing[group])
		for _, band := range missing[group] {
			work := task.Combine{Runs: c.scans.of(first, end), FirstSlice: band * c.bandSize, EndSlice: min((band+1)*c.bandSize, c.scans.layout.bounds.Ranges)}
			j.scheduler.Add(scheduler.NewOrder(work, func(result task.Combined) error {
				if result.Lost != nil {
					c.scans.lose(*result.Lost)
					return nil
				}
				c.runs[band*c.groups+group] = result.Run
				j.journal.note(combineKey(first, end, band), result.Run)
				if left--; left == 0 {
					c.removeInputs(ctx, j.splits[first:end])
				}
				return nil
			}))
		}
	}
	return j.phase(ctx, string(task.CombineKind), j.rowsKept(), "rows")
}

// removeInputs frees the space of a group that has been combined, so that the load does not need it twice.
func (c *combinedRuns) removeInputs(ctx context.Context, splits []provenSplit) {
	_ = c.removing.Go(func() error {
		for _, split := range splits {
			for _, run := range split.runs {
				_ = c.job.runStore().Remove(ctx, run.Name) // one that stays goes when the load ends
			}
		}
		return nil
	})
}

func (c *combinedRuns) lose(lost task.LostRun) {
	run := c.runs[lost.Index]
	if run.Name == "" {
		return
	}
	location := c.job.runLocation(run)
	c.job.env.Log.Warn("a combined run cannot be read, so it is made again", "run", location, "reason", lost.Reason)
	c.job.env.Metrics.Retry(string(task.CombineKind))
	c.runs[lost.Index] = shuffle.Run{}
	if c.remakes[lost.Index]++; c.remakes[lost.Index] > maxRemakes {
		c.lostTooOften = lostTooOften(location, c.remakes[lost.Index], lost.Reason)
	}
}

// findMissing looks at all the runs, since a merge stops at the first that it misses.
func (c *combinedRuns) findMissing(ctx context.Context) error {
	return pipeline.ForEach(len(c.runs), pipeline.StorageCalls, func(i int) error {
		if c.runs[i].Name != "" && c.job.runStore().IsGone(ctx, c.runs[i]) {
			c.runs[i] = shuffle.Run{}
		}
		return ctx.Err()
	})
}
