package coordinator

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/upsert"
	"github.com/carbonload/carbonload/pkg/schema"
)

// A bucket of keys is one task's to resolve.
const inputPerBucket, maxBuckets = 256 << 20, 256

// ErrRunLost ends an upsert that has lost one of its lists of keys or of rows. Made afresh, it may well succeed.
var ErrRunLost = failure.Environment.Mark(errors.New("a file in the load's work folder was lost; check the storage that holds the table"))

// upsertJob finds the rows of the input and of the table that lose to another of the same key.
// Then it rewrites the table's blocks without them, and loads the input without them.
type upsertJob struct {
	*job
	places  upsert.Places
	buckets int
	// entries holds the runs of the input, and then those of the table.
	entries []shuffle.Run
	extent  *upsert.Extent
	omit    task.Omissions
	// losers counts the table's by the number of their block, which follows those of the input's files.
	losers map[int]int64
}

func (u *upsertJob) run(ctx context.Context) error {
	u.buckets = int(min(u.plan.Files.TextSize(u.plan.Files.Whole())/inputPerBucket+1, maxBuckets))
	keys := u.columnsAt(u.places.Keys)
	u.extent = upsert.NewExtent(keys)
	unread := u.result
	if err := u.readKeys(ctx, u.job, task.Keys{Places: u.places}); err != nil {
		return err
	}
	u.splits, u.result = nil, unread // The input's rows and bad records are counted when it is loaded.

	u.revision.reads = func(block table.Block) bool {
		for i, bounds := range block.Bounds(keys) {
			if block.Rows >= 0 && bounds.Nulls == block.Rows || !u.extent.Meets(i, bounds.Min, bounds.Max) {
				return false
			}
		}
		return true
	}
	candidates := slices.DeleteFunc(slices.Clone(u.table.Blocks), func(block table.Block) bool { return !u.revision.reads(block) })
	if err := u.readStoredKeys(ctx, candidates); err != nil {
		return err
	}
	if err := u.resolve(ctx); err != nil {
		return err
	}
	var changes []blockChange
	for i, block := range candidates {
		if number := len(u.plan.Files) + i; u.losers[number] > 0 {
			changes = append(changes, blockChange{Block: block, loses: u.losers[number], number: number})
		}
	}
	if err := u.rewrite(ctx, changes, nil, &u.omit); err != nil {
		return err
	}
	return u.loadWinners(ctx)
}

func (u *upsertJob) columnsAt(places []int) (columns []schema.Column) {
	for _, place := range places {
		columns = append(columns, u.plan.Input.Columns[place])
	}
	return columns
}

// readKeys has workers make the entries of a job's files. Each split is a zone.
func (u *upsertJob) readKeys(ctx context.Context, of *job, work task.Keys) error {
	work.Buckets = u.buckets
	spans := map[task.Position][]upsert.Span{} // of the last try at each split, which is the one that counts
	how := pass{task.KeysKind, func(a assignment, done func(outcome) error) scheduler.Order {
		end := task.Position{File: work.FirstFile + a.input.Split.To.File, Offset: a.input.Split.To.Offset}
		zone, known := slices.BinarySearchFunc(u.omit.ZoneEnds, end, task.Position.Compare)
		if work.Input, work.Zone = a.input, zone; !known { // Splits first come in order.
			u.omit.ZoneEnds = append(u.omit.ZoneEnds, end)
		}
		return scheduler.NewOrder(work, func(r task.Keyed) error {
			spans[a.input.Split.To] = r.Spans
			return done(outcome{tally: r.Tally, runs: r.Runs})
		})
	}}
	if err := of.read(ctx, layout{stretches: []task.Split{of.plan.Files.Whole()}}, how); err != nil {
		return err
	}
	for _, split := range of.splits {
		u.entries = append(u.entries, split.runs...)
		u.extent.Merge(spans[split.assignment.input.Split.To])
	}
	return nil
}

// readStoredKeys reads only the deciding columns of some blocks.
func (u *upsertJob) readStoredKeys(ctx context.Context, blocks []table.Block) (err error) {
	if len(blocks) == 0 {
		return nil
	}
	work := task.Keys{Stored: true, FirstFile: len(u.plan.Files)}
	if work.Filter, err = u.makeFilter(ctx); err != nil {
		return err
	}
	step, err := u.newStep(nil)
	if err != nil {
		return err
	}
	input := &step.plan.Input
	input.Columns, input.PartitionColumns, input.LongStrings = u.columnsAt(slices.Concat(u.places.Keys, u.places.Sequence)), 0, nil
	for place := range input.Columns {
		if place < len(u.places.Keys) {
			work.Places.Keys = append(work.Places.Keys, place)
		} else {
			work.Places.Sequence = []int{place}
		}
	}
	if err := step.takeBlocks(ctx, blocks); err != nil {
		return err
	}
	return step.explainBadRow(u.readKeys(ctx, step, work))
}

// makeFilter returns the location of a filter of the input's keys, unless they are too many for one.
func (u *upsertJob) makeFilter(ctx context.Context) (location string, err error) {
	if u.countEntries() > upsert.MaxFilterKeys {
		return "", nil
	}
	defer u.timePhase(string(task.FilterKind))()
	runs, err := u.saveEntries(ctx)
	if err != nil {
		return "", err
	}
	u.scheduler.Add(scheduler.NewOrder(task.Filter{Runs: runs, Buckets: u.buckets}, func(r task.Filtered) error {
		location = r.Location
		return runLost(r.Lost)
	}))
	err = u.scheduler.Run(ctx, func(int64) {})
	return location, err
}

func (u *upsertJob) resolve(ctx context.Context) error {
	if len(u.entries) == 0 {
		return nil
	}
	runs, err := u.saveEntries(ctx)
	if err != nil {
		return err
	}
	u.losers = map[int]int64{}
	for bucket := range u.buckets {
		u.scheduler.Add(scheduler.NewOrder(task.Resolve{Runs: runs, Bucket: bucket, Zones: len(u.omit.ZoneEnds)}, func(r task.Resolved) error {
			if r.Losers.Name != "" {
				u.omit.Runs = append(u.omit.Runs, r.Losers)
			}
			for number, rows := range r.ByFile {
				u.losers[number] += rows
			}
			u.result.Changes.Add(r.Counts)
			return runLost(r.Lost)
		}))
	}
	return u.phase(ctx, string(task.ResolveKind), u.countEntries(), "rows")
}

func (u *upsertJob) countEntries() (count int64) {
	for _, run := range u.entries {
		count += run.Info.Rows
	}
	return count
}

func (u *upsertJob) saveEntries(ctx context.Context) (task.Runs, error) {
	u.revision.saves++
	runs := task.Runs{List: u.workFile(fmt.Sprintf("entries-%d.json", u.revision.saves)), End: len(u.entries)}
	return runs, task.Save(ctx, u.env.Store, runs.List, u.entries)
}

// loadWinners is an ordinary load of the input, but for the rows that it omits.
func (u *upsertJob) loadWinners(ctx context.Context) error {
	if len(u.omit.Runs) > 0 {
		u.plan.Omit = &u.omit
	}
	if err := u.switchPlan(ctx); err != nil {
		return err
	}
	if err := u.loadRows(ctx); err != nil {
		return err
	}
	if written, counts := u.rowsKept()-u.rowsOmitted(), u.result.Changes; written != counts.Inserted+counts.Updated {
		if err := u.checkInput(ctx); err != nil {
			return err
		}
		return fmt.Errorf("internal error: %d rows were to be inserted or updated, but %d were loaded; nothing was committed", counts.Inserted+counts.Updated, written)
	}
	return nil
}

// rowsOmitted counts those of the rows kept that lost to another of the same key, or that only deleted one.
func (j *job) rowsOmitted() (rows int64) {
	for _, split := range j.splits {
		rows += split.tally.Omitted
	}
	return rows
}

// runLost returns nil for nil.
func runLost(run *task.LostRun) error {
	if run == nil {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrRunLost, run.Reason)
}
