package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"runtime"

	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
)

const (
	// Reads of runs grow with tasks times ranges, so past this many tasks, each takes more input.
	tasksPerPhase = 512
	maxSplitSize  = 2 << 30
	// runsPerLoad is how many the tasks may make together, if they are fewer. One merge can read them all.
	runsPerLoad = 256
	// A modest load is cut finer than --split-size: every core then has work, and touches less fresh memory.
	leastTasks, tasksPerCore = 32, 4
	leastSplitSize           = 4 << 20
	// blockExpansion is about how much more room rows take in a sorter than in a block.
	blockExpansion = 4
)

// splitSize is how much of the input one task reads.
func splitSize(input, asked int64, cores int) int64 {
	size := min(asked, max(input/int64(max(leastTasks, tasksPerCore*cores))+1, leastSplitSize))
	return max(size, min(input/tasksPerPhase, maxSplitSize))
}

// assignment is a split, and the stretch of the layout that it is part of.
type assignment struct {
	input   task.Input
	stretch int
	// share is its part of all the input.
	share float64
	peers task.Peers
}

// outcome is what any kind of task made of its split.
type outcome struct {
	tally     task.Tally
	runs      []shuffle.Run
	blocks    []table.Block
	rangeRows []int64
	// reused says that an earlier coordinator had it made.
	reused bool
}

// pass is a way to go through the input.
type pass struct {
	kind  task.Kind
	order func(assignment, func(outcome) error) scheduler.Order
}

func scanning(bounds task.Bounds) pass {
	return pass{task.ScanKind, func(a assignment, done func(outcome) error) scheduler.Order {
		work := task.Scan{Input: a.input, Bounds: bounds, MaxRuns: max(1, int(a.share*runsPerLoad)), Peers: a.peers}
		return scheduler.NewOrder(work, func(r task.Scanned) error {
			return done(outcome{tally: r.Tally, runs: r.Runs})
		})
	}}
}

func streaming() pass {
	return pass{task.StreamKind, func(a assignment, done func(outcome) error) scheduler.Order {
		return scheduler.NewOrder(task.Stream{Input: a.input, Range: a.stretch, Peers: a.peers}, func(r task.Streamed) error {
			return done(outcome{tally: r.Tally, blocks: r.Blocks})
		})
	}}
}

func checking(bounds task.Bounds) pass {
	return pass{task.CheckKind, func(a assignment, done func(outcome) error) scheduler.Order {
		return scheduler.NewOrder(task.Check{Input: a.input, Bounds: bounds}, func(r task.Checked) error {
			return done(outcome{tally: r.Tally, rangeRows: r.RangeRows})
		})
	}}
}

// splitSize of a resumed load is the first coordinator's, whatever this one's flags and cores.
func (j *job) splitSize() int64 {
	if j.journal.resumed() {
		return j.journal.term.SplitSize
	}
	size := splitSize(j.result.BytesIn, j.env.SplitSize, runtime.GOMAXPROCS(0))
	if j.plan.Input.OwnBlocks {
		size = max(1, size/blockExpansion)
	}
	return size
}

// read has workers read all the input.
func (j *job) read(ctx context.Context, l layout, how pass) error {
	size := j.splitSize()
	var assignments []assignment
	for i, stretch := range l.stretches {
		splits := []task.Split{stretch}
		if how.kind != task.StreamKind || stretch.Empty() {
			splits = j.plan.Files.DivideBySize(stretch, size)
		}
		for _, split := range splits {
			share := float64(j.plan.Files.Size(split)) / float64(j.result.BytesIn)
			assignments = append(assignments, assignment{input: task.Input{Split: split, Proven: split.From.Offset == 0}, stretch: i, share: share})
		}
	}
	recalled, err := j.recallSplits(ctx, assignments)
	if err != nil {
		return err
	}
	s, unread := &seams{job: j, pass: how, assignments: assignments, early: recalled}, j.result.BytesIn
	for i := range assignments {
		if assignments[i].peers = task.Peers(len(assignments)); recalled[i] == nil {
			j.scheduler.Add(s.order(i))
		} else {
			unread -= j.plan.Files.Size(assignments[i].input.Split)
		}
	}
	if err := s.advance(); err != nil {
		return err
	}
	if err := j.phase(ctx, string(how.kind), unread, "bytes"); err != nil {
		return err
	}
	if s.frontier != j.plan.Files.Whole().To {
		return fmt.Errorf("internal error: the input was read up to %+v, which is not its end", s.frontier)
	}
	return j.judgeInput()
}

// judgeInput weighs what only the whole input can show.
func (j *job) judgeInput() error {
	var warnings source.Warnings
	for _, split := range j.splits {
		warnings.Merge(split.tally.Warnings)
	}
	j.result.Warnings = append(j.result.Warnings, warnings.Texts()...)
	return cmp.Or(j.judgeBadRecords(), j.checkMinRows())
}

// rowsKept counts the rows that were read and not dropped.
func (j *job) rowsKept() (rows int64) {
	for _, split := range j.splits {
		rows += split.tally.Rows
	}
	return rows
}
