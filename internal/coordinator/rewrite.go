package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/upsert"
	"github.com/carbonload/carbonload/pkg/schema"
)

// An upsert, a DELETE and an UPDATE all change a table in the same steps. They find the blocks that hold
// a row to change. They drop those that lose every row, and stream the others into new blocks, which keeps
// their order without a sort. Rows that are new, or that must move, are then loaded like any others.

// Changes say what a statement did to the rows and blocks that a table had.
type Changes struct {
	upsert.Counts
	// BlocksRewritten and BlocksDropped count old blocks.
	BlocksRewritten, BlocksDropped int
}

// revision is the part of a job that concerns the table's present rows.
type revision struct {
	// work is all that workers do for the job.
	work func(context.Context) error
	// reads passes each block, of any version, that may hold a row which matters.
	reads    func(table.Block) bool
	dropped  []table.Block
	replaced []table.Replacement
	// saves numbers the files that it saves in the work folder.
	saves int
}

// revise does a revision's work. A failure may only be the symptom of another change, which has taken a block away.
func (j *job) revise(ctx context.Context) error {
	err := j.revision.work(ctx)
	if err != nil && ctx.Err() == nil && j.revision.reads != nil && failure.ClassOf(err) != failure.Usage {
		if outdated := j.table.CheckCurrent(ctx, table.Scope{Blocks: j.revision.reads}); errors.Is(outdated, table.ErrOutdated) {
			return outdated
		}
	}
	return err
}

// amend completes an edit.
func (r *revision) amend(edit table.Edit, operation string) table.Edit {
	edit.Operation, edit.Replaces, edit.Reads.Blocks = operation, r.replaced, r.reads
	if len(r.dropped) > 0 {
		edit.Removes.Blocks = table.Among(r.dropped)
	}
	return edit
}

// newStep returns a job that reads some of the table's blocks for this one, with a query or as they are.
func (j *job) newStep(query *expr.Spec) (*job, error) {
	step := &job{
		env: j.env, name: j.name, table: j.table, options: blockOptions(), started: j.started,
		load: j.load, scheduler: j.scheduler, revision: j.revision,
		plan: task.Plan{Table: j.plan.Table, WorkDir: j.plan.WorkDir, RunDir: j.plan.RunDir},
	}
	return step, step.planRows(nil, query)
}

// blockOptions are those of a job whose input is the table's own blocks.
func blockOptions() schema.LoadOptions {
	options := schema.DefaultLoadOptions()
	options.ScaleFactor, options.MaxBadRecords = 1, 0 // Blocks are compressed already.
	return options
}

// takeBlocks makes some of the table's blocks the input of the tasks that follow.
func (j *job) takeBlocks(ctx context.Context, blocks []table.Block) error {
	chosen := j.table.Contents()
	chosen.Blocks = blocks
	if err := j.planBlocks(ctx, chosen); err != nil {
		return err
	}
	return j.switchPlan(ctx)
}

// switchPlan saves the job's plan as it is now, for the tasks that follow.
func (j *job) switchPlan(ctx context.Context) error {
	j.revision.saves++
	location := j.workFile(fmt.Sprintf("plan-%d.json", j.revision.saves))
	j.scheduler.SetPlan(location)
	return task.Save(ctx, j.env.Store, location, &j.plan)
}

// readStretches has workers read the job's files, in stretches that start at these.
func (j *job) readStretches(ctx context.Context, firsts []int, how pass) error {
	l := layout{ranges: len(firsts), bounds: task.Bounds{Ranges: 1}}
	for i, end := range append(slices.Clone(firsts[1:]), len(j.plan.Files)) {
		l.stretches = append(l.stretches, task.Split{From: task.Position{File: firsts[i]}, To: task.Position{File: end}})
	}
	j.result.PartitionRows = make([]int64, l.ranges)
	return j.explainBadRow(j.read(ctx, l, how))
}

// explainBadRow replaces the advice on bad records, which no option can excuse when a table's rows are at stake.
func (j *job) explainBadRow(err error) error {
	if first := j.result.BadRecords.First; err != nil && len(first) > 0 {
		return failure.BadInput.Errorf("%s", first[0].describe("row"))
	}
	return err
}

// blockChange is a block with rows to change. loses counts those that will no longer be in it.
type blockChange struct {
	table.Block
	loses int64
	// number is the one that the block goes by in task.Omissions.
	number int
}

// rewrite drops or replaces blocks, which are in the table's order. Either the query or the omissions say how.
func (j *job) rewrite(ctx context.Context, changes []blockChange, query *expr.Spec, omit *task.Omissions) error {
	var rewritten []blockChange
	for _, change := range changes {
		if change.loses == change.Rows {
			j.revision.dropped = append(j.revision.dropped, change.Block)
		} else {
			rewritten = append(rewritten, change)
		}
	}
	j.result.Changes.BlocksDropped, j.result.Changes.BlocksRewritten = len(j.revision.dropped), len(rewritten)
	if len(rewritten) == 0 || j.options.DryRun {
		return nil
	}
	step, err := j.newStep(query)
	if err != nil {
		return err
	}
	var blocks []table.Block
	var numbers []int
	for _, change := range rewritten {
		blocks, numbers = append(blocks, change.Block), append(numbers, change.number)
	}
	if omit != nil {
		step.plan.Omit = &task.Omissions{Runs: omit.Runs, ZoneEnds: omit.ZoneEnds, Numbers: numbers}
	}
	if err := step.takeBlocks(ctx, blocks); err != nil {
		return err
	}
	firsts := stretchesOf(blocks, j.table.Blocks)
	if err := step.readStretches(ctx, firsts, step.rewriting()); err != nil {
		return err
	}
	if err := step.verify(ctx); err != nil {
		return err
	}
	return j.noteReplacements(rewritten, firsts, step)
}

// stretchesOf returns where each stretch of neighbors starts among some of a table's blocks.
// Neighbors are rewritten together, so that only the last has a short page or is part-filled.
func stretchesOf(some, all []table.Block) (firsts []int) {
	next, follows := 0, false
	for _, block := range all {
		chosen := next < len(some) && some[next].Path == block.Path
		if chosen && (!follows || !table.Adjacent(some[next-1], block)) {
			firsts = append(firsts, next)
		}
		if follows = chosen; chosen {
			next++
		}
	}
	return firsts
}

// rewriting streams each stretch into blocks. They declare the table's order only if the old ones do,
// which may have been loaded under another SORT_SCOPE or other SORT_COLUMNS.
func (j *job) rewriting() pass {
	order := j.storedOrder()
	return pass{task.StreamKind, func(a assignment, done func(outcome) error) scheduler.Order {
		files := j.plan.Files[a.input.Split.From.File:a.input.Split.To.File]
		unsorted := slices.ContainsFunc(files, func(file source.File) bool { return !slices.Equal(file.SortedBy, order) })
		return scheduler.NewOrder(task.Stream{Input: a.input, Range: a.stretch, Peers: a.peers, Unsorted: unsorted}, func(r task.Streamed) error {
			return done(outcome{tally: r.Tally, blocks: r.Blocks})
		})
	}}
}

// noteReplacements pairs old blocks with those that a step has made of them, which must have just the rows that are due.
func (j *job) noteReplacements(old []blockChange, firsts []int, step *job) error {
	replaced := make([]table.Replacement, len(firsts))
	for _, block := range step.blocks {
		replaced[block.Range].New = append(replaced[block.Range].New, block)
	}
	for i, end := range append(slices.Clone(firsts[1:]), len(old)) {
		var due int64
		for _, change := range old[firsts[i]:end] {
			replaced[i].Old, due = append(replaced[i].Old, change.Block), due+change.Rows-change.loses
		}
		// Only another engine's block can lack a count, and each of those is a stretch of its own.
		if first := old[firsts[i]]; first.Rows >= 0 && due != step.result.PartitionRows[i] {
			return failure.TableDamaged.Errorf("by the log, %d rows should be left in place of %q, but there are %d",
				due, j.table.Locate(first.Block), step.result.PartitionRows[i])
		}
	}
	j.revision.replaced = replaced
	return nil
}
