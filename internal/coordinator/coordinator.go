// Package coordinator drives a load or a compaction: it plans the work, hands
// it to workers, checks what they made and commits it.
package coordinator

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/plan"
	"github.com/carbonload/carbonload/internal/queue"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Coordinator runs jobs on the workers behind a queue.
type Coordinator struct {
	Queue *queue.Conn
	Store storage.Store
	// SplitSize is the input for each task, which spanSize adjusts to the load.
	SplitSize int64
	Progress  Progress
	Metrics   *metrics.Metrics
	Log       *slog.Logger
}

// job is one load or compaction on its way.
type job struct {
	*Coordinator
	name    string
	table   *table.Snapshot
	options schema.LoadOptions
	plan    plan.Plan
	reader  *source.Reader
	started time.Time

	load       *table.Load
	dispatcher *dispatcher
	// readings holds each span's proven reading, in order.
	readings []provenReading
	blocks   []table.Block
	result   Result
}

// Load loads files into a table. It fails with table.ErrAlreadyLoaded if the label has been used.
func (c *Coordinator) Load(ctx context.Context, load Load) (Result, error) {
	j := &job{Coordinator: c, name: load.Name, table: load.Table, options: load.Options, started: time.Now()}
	if j.options.Label != "" && j.table.HasLabel(j.options.Label) {
		return Result{}, table.ErrAlreadyLoaded
	}
	err := j.planLoad(ctx, load)
	if err == nil {
		err = j.run(ctx, func() (table.Change, error) {
			return table.Change{
				Blocks: j.blocks, Label: j.options.Label, Partial: j.result.BadRecords.Count > 0, Started: j.started,
				Overwrite: load.Overwrite, Scope: j.scope(load.Static),
			}, nil
		})
	}
	return j.result, err
}

// Compact merges the chosen segments into one.
func (c *Coordinator) Compact(ctx context.Context, name string, snapshot *table.Snapshot, choice *table.Compaction) (Result, error) {
	j := &job{Coordinator: c, name: name, table: snapshot, options: schema.DefaultLoadOptions(), started: time.Now()}
	err := j.planCompaction(ctx, choice)
	if err == nil {
		err = j.run(ctx, func() (table.Change, error) {
			return choice.Change(j.blocks, j.started), j.checkSameRows(choice.Blocks)
		})
	}
	return j.result, err
}

// run makes the blocks and commits them. Whatever it does not commit, it deletes.
func (j *job) run(ctx context.Context, change func() (table.Change, error)) (err error) {
	if !utf8.ValidString(j.table.Location) {
		return failure.Usage.Errorf("the table's location %q is not UTF-8; rename the folder", j.table.Location)
	}
	j.Metrics.AddRunningLoads(1)
	defer j.Metrics.AddRunningLoads(-1)
	if j.load, err = j.table.Begin(ctx); err != nil {
		return err
	}
	defer func() {
		if err := j.load.Close(ctx); err != nil {
			j.warn("some of the load's files could not be deleted; CLEAN FILES will remove them: %v", err)
		}
	}()

	err = cmp.Or(j.makeBlocks(ctx), context.Cause(ctx))
	if err == nil {
		err = j.verify(ctx)
	}
	if err == nil && j.options.DryRun {
		j.result.RowsLoaded = j.rowsKept()
	}
	if err != nil || j.options.DryRun {
		if ctx.Err() == nil && (err == nil || failure.ClassOf(err) == failure.BadInput) {
			// The log may explain a failure. Redirected records would be loaded twice after a rerun.
			if logErr := j.publishBadRecords(ctx, false); logErr != nil {
				j.warn("the bad record log could not be written: %v", logErr)
			}
		}
		return err
	}
	made, err := change()
	if err != nil {
		return err
	}
	return j.commit(ctx, made)
}

// commit saves the bad records first, so that a crash cannot lose them.
func (j *job) commit(ctx context.Context, change table.Change) (err error) {
	defer j.timePhase("commit")()
	if err = j.publishBadRecords(ctx, j.options.BadRecordsAction == schema.Redirect); err == nil {
		j.result.Segment, err = j.load.Commit(ctx, change)
	}
	if err != nil && failure.ClassOf(err) != failure.UnknownOutcome {
		j.withdrawBadRecords(ctx)
	}
	if err != nil {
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
func (j *job) makeBlocks(ctx context.Context) error {
	j.plan.Table, j.plan.WorkDir = j.table.Location, j.load.WorkDir()
	location := j.workFile("plan.json")
	if err := plan.Save(ctx, j.Store, location, &j.plan); err != nil {
		return err
	}
	channel, err := j.Queue.OpenChannel(j.load.ID())
	if err != nil {
		return err
	}
	j.dispatcher = newDispatcher(j.Coordinator, channel, j.load.ID(), location)
	defer j.dispatcher.close(context.WithoutCancel(ctx))

	layout, err := j.chooseLayout(ctx)
	if err != nil {
		return err
	}
	j.result.PartitionRows = make([]int64, layout.partitions)
	kind := plan.Scan
	switch {
	case j.options.DryRun:
		kind = plan.Check
	case layout.streams:
		kind = plan.Stream
	}
	if err := j.read(ctx, kind, layout); err != nil || kind != plan.Scan {
		return err
	}
	return j.write(ctx, layout)
}

func (j *job) workFile(name string) string { return storage.Join(j.plan.WorkDir, name) }

// phase runs the tasks that have been added, under one progress bar.
func (j *job) phase(ctx context.Context, name string, total int64, unit string) error {
	defer j.timePhase(name)()
	j.Progress.Begin(name, total, unit)
	err := j.dispatcher.run(ctx, func(done int64) { j.Progress.Advance(min(done, total)) })
	j.Progress.End(err == nil)
	return err
}

func (j *job) timePhase(name string) (done func()) {
	start := time.Now()
	return func() { j.Metrics.PhaseDone(name, time.Since(start)) }
}

func (j *job) warn(format string, args ...any) {
	j.result.Warnings = append(j.result.Warnings, fmt.Sprintf(format, args...))
}
