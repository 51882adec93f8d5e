// Package coordinator drives a load or a compaction: it plans the work, hands
// it to workers, checks what they made and commits it.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Coordinator runs jobs on workers.
type Coordinator struct {
	// Schedule returns a scheduler for a load's id and the location of its plan.
	Schedule func(ctx context.Context, load, plan string) (*scheduler.Scheduler, error)
	Store    storage.Store
	// SplitSize is the input for each task, which splitSize adjusts to the load.
	SplitSize int64
	// CombineAbove is the number of slices (runs times ranges) past which runs are combined before they are merged. Zero is the default.
	CombineAbove int
	// Alone says that this process does all the tasks, with Scratch as its local folder.
	Alone    bool
	Scratch  string
	Progress Progress
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// destination is the right to write blocks into a folder, and to commit them once. *table.Load and *export.Folder are such.
type destination interface {
	// ID is unique, and safe in paths and NATS subjects.
	ID() string
	// WorkDir is the location of a folder for plans and runs.
	WorkDir() string
	// Discard tells Close of blocks that were written and will not be committed.
	Discard(blocks ...table.Block)
	// Commit makes the blocks visible, and returns their segment's id.
	Commit(ctx context.Context, edit table.Edit) (segment string, err error)
	// Close deletes whatever was written and not committed.
	Close(ctx context.Context) error
}

// job is one load or compaction on its way.
type job struct {
	env     *Coordinator
	name    string
	table   *table.Snapshot
	options schema.LoadOptions
	plan    task.Plan
	reader  *source.Reader
	started time.Time
	// listed holds the input as the store knows it: with each archive in place of its members, and without standard input.
	listed []source.File

	// export is Load.Export.
	export string
	// load is nil until begin is called.
	load      destination
	scheduler *scheduler.Scheduler
	// held is load, if that is resumable, and journal is then its journal.
	held    *table.Load
	journal *journal
	// spools is set if the input was copied to a work folder before another load was taken over.
	spools destination
	// revision is set if the job changes rows that the table has.
	revision *revision
	// chains is set for a compaction whose blocks are sorted already.
	chains []task.Split
	// splits holds those that have been read, in order.
	splits []provenSplit
	blocks []table.Block
	result Result
}

// Load loads files into a table. It fails with table.ErrAlreadyLoaded if the label has been used.
func (c *Coordinator) Load(ctx context.Context, load Load) (result Result, err error) {
	j := &job{env: c, name: load.Name, table: load.Table, export: load.Export, options: load.Options, started: time.Now()}
	defer j.finish(ctx, &result)
	if err = j.planLoad(ctx, load); err == nil && resumable(load) {
		err = j.beginResumable(ctx)
	}
	if err == nil {
		err = j.run(ctx, func() (table.Edit, error) {
			edit := table.Edit{Adds: j.blocks, Label: j.options.Label, Partial: j.result.BadRecords.Count > 0, Started: j.started}
			if load.Overwrite {
				edit.Removes = j.table.OverwriteScope(j.blocks, j.scope(load.Static))
			}
			if j.revision != nil {
				edit = j.revision.amend(edit, "MERGE")
			}
			j.recordInput(&edit)
			return edit, nil
		})
	}
	if err == nil && load.Overwrite && !j.options.DryRun { // The commit has made sure that these rows were still the same.
		j.result.RowsRemoved = new(j.table.RowsIn(j.table.OverwriteScope(j.blocks, j.scope(load.Static))))
	}
	return j.result, err
}

// Compact merges the chosen segments into one.
func (c *Coordinator) Compact(ctx context.Context, name string, snapshot *table.Snapshot, choice *compact.Choice) (result Result, err error) {
	j := &job{env: c, name: name, table: snapshot, options: blockOptions(), started: time.Now()}
	defer j.finish(ctx, &result)
	if err = j.planCompaction(ctx, choice); err == nil {
		j.planChains(choice.Blocks)
		err = j.run(ctx, func() (table.Edit, error) {
			return choice.Edit(j.blocks, j.started), j.checkSameRows(choice.Blocks)
		})
	}
	return j.result, err
}

// location returns the folder that the blocks go to.
func (j *job) location() string { return cmp.Or(j.export, j.table.Location) }

// begin claims the job's work folder, unless it has one.
func (j *job) begin(ctx context.Context) error {
	if j.load != nil {
		return nil
	}
	if location := j.location(); !utf8.ValidString(location) {
		return failure.Usage.Errorf("the table's location %q is not UTF-8; rename the folder", location)
	}
	load, err := j.claim(ctx)
	if err == nil {
		j.load = load
		j.env.Metrics.AddRunningLoads(1)
	}
	return err
}

// finish deletes whatever the job wrote and did not commit, and sets the result.
func (j *job) finish(ctx context.Context, result *Result) {
	if j.load != nil {
		err := j.load.Close(ctx)
		if j.spools != nil {
			err = errors.Join(err, j.spools.Close(ctx))
		}
		if err != nil {
			j.warn("some of the load's files could not be deleted; CLEAN FILES will remove them: %v", err)
		}
		if j.plan.RunDir != "" {
			j.sweepScratchRuns(context.WithoutCancel(ctx))
		}
		j.env.Metrics.AddRunningLoads(-1)
	}
	*result = j.result
}

// run makes the blocks and commits them.
func (j *job) run(ctx context.Context, edit func() (table.Edit, error)) (err error) {
	if err = j.begin(ctx); err != nil {
		return err
	}
	err = j.journaled(ctx, func(ctx context.Context) error {
		if err := cmp.Or(j.makeBlocks(ctx), context.Cause(ctx)); err != nil {
			return err
		}
		return j.verify(ctx)
	})
	if err == nil && j.options.DryRun {
		j.result.RowsLoaded = j.rowsKept()
	}
	if err != nil || j.options.DryRun {
		if ctx.Err() == nil && (err == nil || failure.ClassOf(err) == failure.BadInput) && j.seal(ctx) == nil {
			j.logBadRecords(ctx)
		}
		return err
	}
	made, err := edit()
	if err != nil || made.IsEmpty() {
		return err
	}
	return j.commit(ctx, made)
}

// commit stages the bad records first, so that a crash can neither lose them nor leave them to be loaded twice.
func (j *job) commit(ctx context.Context, edit table.Edit) (err error) {
	defer j.timePhase("commit")()
	if err = j.seal(ctx); err != nil {
		return err
	}
	if err = j.stageBadRecords(ctx); err == nil {
		j.result.Segment, err = j.load.Commit(ctx, edit)
	}
	if j.settleBadRecords(context.WithoutCancel(ctx), err); err != nil {
		return err
	}
	j.result.RowsLoaded = j.rowsKept()
	j.result.Blocks = len(j.blocks)
	for _, block := range j.blocks {
		j.result.BytesOut += block.Size
	}
	return nil
}

// makeBlocks is all that workers do for a job.
func (j *job) makeBlocks(ctx context.Context) (err error) {
	j.plan.Table, j.plan.WorkDir = j.location(), j.load.WorkDir()
	location := j.workFile("plan.json")
	if err := task.Save(ctx, j.env.Store, location, &j.plan); err != nil {
		return err
	}
	if j.scheduler, err = j.env.Schedule(ctx, j.channel(j.term()), location); err != nil {
		return err
	}
	defer j.scheduler.Close(context.WithoutCancel(ctx))
	j.scheduler.SetLoadCheck(j.checkInput)
	if j.journal.resumed() {
		j.scheduler.Supersede(ctx, j.channel(j.term()-1))
	}
	if j.revision != nil {
		return j.revise(ctx)
	}
	return j.loadRows(ctx)
}

// loadRows has workers turn the input into the blocks of a new segment.
func (j *job) loadRows(ctx context.Context) error {
	layout, err := j.chooseLayout(ctx)
	if err != nil {
		return err
	}
	j.result.PartitionRows = make([]int64, layout.ranges)
	if done, err := j.mergeChains(ctx, layout); done || err != nil {
		return err
	}
	switch {
	case j.options.DryRun:
		err = j.read(ctx, layout, checking(layout.bounds))
	case layout.streams:
		err = j.read(ctx, layout, streaming())
	default:
		if err = j.read(ctx, layout, scanning(layout.bounds)); err == nil {
			err = j.write(ctx, layout)
		}
	}
	if err == nil {
		j.warnOfSkew(layout)
	}
	return err
}

// workFile returns a location for a file of the coordinator's, which no earlier one of the load has used.
func (j *job) workFile(name string) string {
	if j.journal.resumed() {
		name = fmt.Sprintf("term-%d-%s", j.term(), name)
	}
	return storage.Join(j.plan.WorkDir, name)
}

// phase runs the tasks that have been added, under one progress bar.
func (j *job) phase(ctx context.Context, name string, total int64, unit string) error {
	defer j.timePhase(name)()
	j.env.Progress.Begin(name, total, unit)
	err := j.scheduler.Run(ctx, func(done int64) { j.env.Progress.Advance(min(done, total)) })
	j.env.Progress.End(err == nil)
	return err
}

func (j *job) timePhase(name string) (done func()) {
	start := time.Now()
	return func() { j.env.Metrics.PhaseDone(name, time.Since(start)) }
}

func (j *job) warn(format string, args ...any) {
	j.result.Warnings = append(j.result.Warnings, fmt.Sprintf(format, args...))
}
