package coordinator

import (
	"context"
	"fmt"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
)

// maxRescans is how often one run is made again before the storage is given up on.
const maxRescans = 4

// write has workers merge each range of the runs into blocks. It works in
// rounds: those that met a lost run go again once that has been made anew.
func (j *job) write(ctx context.Context, l layout) error {
	var splits []*provenSplit
	for i := range j.splits {
		if j.splits[i].tally.Rows > 0 {
			splits = append(splits, &j.splits[i])
		}
	}
	writes, rescans := planWrites(splits, l.bounds), make([]int, len(splits))
	for round := 0; len(writes) > 0; round++ {
		runs := make([]shuffle.Run, len(splits))
		for i, split := range splits {
			runs[i] = split.run
		}
		location := j.workFile(fmt.Sprintf("runs-%d.json", round))
		if err := task.Save(ctx, j.env.Store, location, runs); err != nil {
			return err
		}
		var again []task.Write
		lost := make([]string, len(splits))
		for _, write := range writes {
			write.Runs = location
			j.scheduler.Add(scheduler.NewOrder(write, func(result task.Written) error {
				if result.Lost != nil {
					again, lost[result.Lost.Index] = append(again, write), result.Lost.Reason
				}
				j.addBlocks(result.Blocks)
				return nil
			}))
		}
		if err := j.phase(ctx, string(task.WriteKind), j.rowsKept()-j.rowsInBlocks(), "rows"); err != nil {
			return err
		}
		if writes = again; len(again) > 0 {
			if err := j.rescan(ctx, scanning(l.bounds), splits, lost, rescans); err != nil {
				return err
			}
		}
	}
	return nil
}

// planWrites makes a task for each range of each stretch that has rows.
func planWrites(splits []*provenSplit, bounds task.Bounds) (writes []task.Write) {
	for first := 0; first < len(splits); {
		stretch, end := splits[first].assignment.stretch, first
		for end < len(splits) && splits[end].assignment.stretch == stretch {
			end++
		}
		for slice := range bounds.Ranges {
			writes = append(writes, task.Write{Range: stretch + slice, First: first, End: end, Slice: slice})
		}
		first = end
	}
	return writes
}

// rescan makes runs again. lost has the reason for each split whose run is known to be lost.
func (j *job) rescan(ctx context.Context, scan pass, splits []*provenSplit, lost []string, rescans []int) error {
	// A merge stops at the first run that it misses. Finding the others now saves a round for each.
	runs := shuffle.Shared{Files: j.env.Store, Folder: j.plan.WorkDir}
	err := pipeline.ForEach(len(splits), pipeline.StorageCalls, func(i int) error {
		if lost[i] == "" && shuffle.IsGone(ctx, runs, splits[i].run) {
			lost[i] = "it is missing or cut short"
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	var total int64
	for i, split := range splits {
		if lost[i] == "" {
			continue
		}
		if rescans[i]++; rescans[i] > maxRescans {
			return fmt.Errorf("the run %q was lost %d times; check the storage that holds the table: %s", j.workFile(split.run.Name), rescans[i], lost[i])
		}
		j.env.Log.Warn("a run cannot be read, so its input is scanned again", "run", j.workFile(split.run.Name), "reason", lost[i])
		j.env.Metrics.Retry(string(scan.kind))
		total += j.plan.Files.Size(split.assignment.input.Split)
		j.scheduler.Add(scan.order(split.assignment, func(made outcome) error {
			if made.run.Info.Rows != split.tally.Rows || made.tally.End != split.tally.End {
				return inputChanged(j.plan.Files[split.tally.Start.File].Location)
			}
			split.run = made.run
			return nil
		}))
	}
	return j.phase(ctx, "rescan", total, "bytes")
}

func (j *job) addBlocks(blocks []table.Block) {
	j.blocks = append(j.blocks, blocks...)
	for _, block := range blocks {
		j.result.PartitionRows[block.Range] += block.Rows
	}
}

func (j *job) rowsInBlocks() (rows int64) {
	for _, block := range j.blocks {
		rows += block.Rows
	}
	return rows
}
