package coordinator

import (
	"fmt"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/task"
)

// provenSplit is a split that was read from where its first record is known to start.
type provenSplit struct {
	// assignment would read the same records again.
	assignment assignment
	tally      task.Tally
	runs       []shuffle.Run
	// linesBefore counts the lines of the first file that come before the split.
	linesBefore int64
	// reused says that only an earlier coordinator has had it read.
	reused bool
}

// line turns a line number of the tally into one of its file.
func (s *provenSplit) line(file int, line int64) int64 {
	if file == s.tally.Start.File {
		return s.linesBefore + line
	}
	return line
}

// seams accepts the outcomes of consecutive splits in order, each once its start meets the end of the one before.
type seams struct {
	job         *job
	pass        pass
	assignments []assignment
	// early holds the outcomes that wait for their turn.
	early []*outcome
	next  int
	// frontier is where the next record starts, after this many lines of its file.
	frontier task.Position
	lines    int64
}

func (s *seams) order(i int) scheduler.Order {
	return s.pass.order(s.assignments[i], func(made outcome) error {
		s.job.noteSplit(s.assignments[i], made)
		s.early[i] = &made
		return s.advance()
	})
}

func (s *seams) advance() error {
	for ; s.next < len(s.assignments) && s.early[s.next] != nil; s.next++ {
		input, made := &s.assignments[s.next].input, s.early[s.next]
		s.early[s.next] = nil
		wasProven := input.Proven && input.Split.From == s.frontier
		input.Split.From, input.Proven = s.frontier, true
		switch {
		case input.Split.Empty(): // a record of an earlier split reaches past it
			s.job.load.Discard(made.blocks...)
		case !made.tally.StartUnknown && made.tally.Start == s.frontier:
			if err := s.accept(made); err != nil {
				return err
			}
		case wasProven:
			return fmt.Errorf("internal error: a task that was to start at %+v started at %+v", s.frontier, made.tally.Start)
		default:
			s.job.env.Log.Debug("reading a split again, from the proven end of the one before", "file", s.frontier.File, "offset", s.frontier.Offset)
			s.job.load.Discard(made.blocks...)
			s.job.scheduler.AddFirst(s.order(s.next))
			return nil
		}
	}
	return nil
}

func (s *seams) accept(made *outcome) error {
	j, tally := s.job, made.tally
	if tally.Lost != nil {
		return runLost(tally.Lost)
	}
	split := provenSplit{assignment: s.assignments[s.next], tally: tally, runs: made.runs, linesBefore: s.lines, reused: made.reused}
	j.splits = append(j.splits, split)
	if made.reused {
		j.result.TasksReused++
	}
	j.result.RowsRead += tally.Records
	j.result.RowsFiltered += tally.Filtered
	if err := j.countBadRecords(&split); err != nil {
		return err
	}
	if flaw := tally.Flaw; flaw != nil {
		place := fmt.Sprintf("%q", j.plan.Files[flaw.File].Location)
		if flaw.Line > 0 {
			place += fmt.Sprintf(", line %d", split.line(flaw.File, flaw.Line))
		}
		return failure.BadInput.Errorf("%s: %s", place, flaw.Message)
	}
	s.frontier, s.lines = tally.End, split.line(tally.End.File, tally.Lines)
	if tally.End.Offset == 0 {
		s.lines = 0
	}
	for i, rows := range made.rangeRows {
		j.result.PartitionRows[split.assignment.stretch+i] += rows
	}
	j.addBlocks(made.blocks)
	return nil
}
