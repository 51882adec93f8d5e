package coordinator

import (
	"context"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
)

// maxRemakes is how often a run is made again before the storage is given up on.
const maxRemakes = 4

func (j *job) runStore() shuffle.Shared {
	return shuffle.Shared{Files: j.env.Store, Folder: j.plan.RunFolder()}
}

func (j *job) runLocation(run shuffle.Run) string { return storage.Join(j.runStore().Folder, run.Name) }

// scannedRuns are the runs of the job's splits.
type scannedRuns struct {
	job    *job
	layout layout
	// list is the location of the last list that was saved, in which the runs of split i start at firsts[i].
	list   string
	firsts []int
	saves  int
	// lost has the reason for each split that must be scanned again, and remakes how often each has been.
	lost    map[int]string
	remakes []int
}

func (s *scannedRuns) count() (runs int) {
	for _, split := range s.job.splits {
		runs += len(split.runs)
	}
	return runs
}

func (s *scannedRuns) prepare(ctx context.Context, writes []task.Write) error {
	if err := s.refresh(ctx, func(int) bool { return true }); err != nil {
		return err
	}
	byStretch := func(split provenSplit, stretch int) int { return split.assignment.stretch - stretch }
	for i := range writes {
		// There are either bounds or stretches, so one of these two is zero.
		slice := writes[i].Range % s.layout.bounds.Ranges
		stretch := writes[i].Range - slice
		first, _ := slices.BinarySearchFunc(s.job.splits, stretch, byStretch)
		end, _ := slices.BinarySearchFunc(s.job.splits, stretch+1, byStretch)
		writes[i].Runs, writes[i].Slice = s.of(first, end), slice
	}
	return nil
}

// of names the runs of the splits from first up to end.
func (s *scannedRuns) of(first, end int) task.Runs {
	return task.Runs{List: s.list, First: s.firsts[first], End: s.firsts[end]}
}

func (s *scannedRuns) lose(run task.LostRun) {
	next, _ := slices.BinarySearch(s.firsts, run.Index+1)
	s.lost[next-1] = run.Reason
}

// refresh scans again the needed splits whose runs are lost, and saves the list of runs.
func (s *scannedRuns) refresh(ctx context.Context, needed func(split int) bool) error {
	if len(s.lost) > 0 || s.saves == 0 && s.job.journal.resumed() {
		if err := s.rescan(ctx, needed); err != nil {
			return err
		}
	}
	var runs []shuffle.Run
	s.firsts = []int{0}
	for _, split := range s.job.splits {
		runs = append(runs, split.runs...)
		s.firsts = append(s.firsts, len(runs))
	}
	s.list, s.saves = s.job.workFile(fmt.Sprintf("runs-%d.json", s.saves)), s.saves+1
	return task.Save(ctx, s.job.env.Store, s.list, runs)
}

func (s *scannedRuns) rescan(ctx context.Context, needed func(split int) bool) error {
	j := s.job
	// A merge stops at the first run that it misses. Finding the others now saves a round for each.
	gone := make([]bool, len(j.splits))
	err := pipeline.ForEach(len(j.splits), pipeline.StorageCalls, func(i int) error {
		gone[i] = needed(i) && slices.ContainsFunc(j.splits[i].runs, func(run shuffle.Run) bool { return !run.Held && j.runStore().IsGone(ctx, run) })
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	var total int64
	for i := range j.splits {
		split, reason := &j.splits[i], s.lost[i]
		if reason == "" && gone[i] {
			reason = "it is missing or cut short"
		}
		if reason == "" {
			continue
		}
		location := j.runLocation(split.runs[0])
		if s.remakes[i]++; s.remakes[i] > maxRemakes {
			return lostTooOften(location, s.remakes[i], reason)
		}
		j.env.Log.Warn("a run cannot be read, so its input is scanned again", "run", location, "reason", reason)
		j.env.Metrics.Retry(string(task.ScanKind))
		total += j.plan.Files.Size(split.assignment.input.Split)
		j.scheduler.Add(scanning(s.layout.bounds).order(split.assignment, func(made outcome) error {
			if made.tally.Rows != split.tally.Rows || made.tally.End != split.tally.End {
				return inputChanged(j.plan.Files[split.tally.Start.File].Location)
			}
			if split.runs = made.runs; split.reused {
				split.reused = false
				j.result.TasksReused--
			}
			j.noteSplit(split.assignment, made)
			return nil
		}))
	}
	if clear(s.lost); total == 0 {
		return nil
	}
	return j.phase(ctx, "rescan", total, "bytes")
}

func lostTooOften(location string, times int, reason string) error {
	return fmt.Errorf("the run %q was lost %d times; check the storage that holds the table: %s", location, times, reason)
}
