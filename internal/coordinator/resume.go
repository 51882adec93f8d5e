package coordinator

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/task"
)

const (
	// worthKeeping is how long a load must have run for a failure to leave its work behind.
	worthKeeping = time.Minute
	// holdCheckInterval is how soon a coordinator that thaws finds that it has been superseded.
	holdCheckInterval = 2 * time.Second
)

// resumable reports whether a rerun could go on with a load. It could not tell that
// standard input is unchanged, and what an upsert makes depends on the table's rows.
func resumable(load Load) bool {
	return load.Options.Label != "" && !load.Options.DryRun && load.Stdin == nil && len(load.Options.MergeKeys) == 0
}

// beginResumable takes over the same load from a coordinator that has stopped, or else begins one that can be taken over.
func (j *job) beginResumable(ctx context.Context) (err error) {
	manifest := loaddir.Manifest{Label: j.options.Label, SplitSize: j.splitSize()}
	if query := j.plan.Input.Query; query != nil {
		manifest.Now = query.Now
	}
	if manifest.Fingerprint, err = j.fingerprint(); err != nil {
		return err
	}
	if j.held, err = j.table.Resume(ctx, manifest.Label, manifest.Fingerprint); err != nil {
		return err
	}
	if j.held != nil {
		j.takeOver()
	} else if err = j.beginFirstTerm(ctx, manifest); err != nil {
		return err
	}
	j.plan.Resumable = true
	if j.journal, err = openJournal(ctx, j.held.Term()); err == nil {
		err = j.planScratchRuns(ctx)
	}
	if err != nil && j.journal.resumed() {
		j.suspend(ctx)
	}
	return err
}

func (j *job) beginFirstTerm(ctx context.Context, manifest loaddir.Manifest) error {
	if err := j.begin(ctx); err != nil {
		return err
	}
	j.held = j.load.(*table.Load)
	return j.held.MakeResumable(ctx, manifest)
}

func (j *job) takeOver() {
	term := j.held.Term()
	j.env.Log.Info("resuming a load that was stopped", "label", term.Label, "load", term.LoadID)
	if j.spools = j.load; j.spools == nil {
		j.env.Metrics.AddRunningLoads(1)
	}
	j.load, j.plan.Load = j.held, term.LoadID
	j.plan.Input = withNow(j.plan.Input, term.Now)
}

// fingerprint sums up all that decides the load's blocks and bad records.
func (j *job) fingerprint() (string, error) {
	plan := j.plan
	plan.Input, plan.Files = withNow(plan.Input, time.Time{}), portable(plan.Files)
	sum := sha256.New()
	err := json.NewEncoder(sum).Encode([]any{task.Version, &plan, portable(j.listed), j.options})
	return hex.EncodeToString(sum.Sum(nil)), err
}

func withNow(input source.Spec, now time.Time) source.Spec {
	if input.Query != nil {
		query := *input.Query
		query.Now, input.Query = now, &query
	}
	return input
}

// portable drops what differs between two coordinators that see the same files: their time zones, times that
// an ETag overrules, and where they have put the members of archives. The archives themselves are among the listed files.
func portable(files []source.File) task.Files {
	files = slices.Clone(files)
	for i := range files {
		file := &files[i]
		if file.ModTime = file.ModTime.UTC(); file.ETag != "" {
			file.ModTime = time.Time{}
		}
		if file.Holder != nil {
			file.Holder, file.Offset = nil, 0
		}
	}
	return files
}

// channel names the tasks of one of the load's terms, so that no report reaches another term's coordinator.
func (j *job) channel(term int) string {
	if term == 0 {
		return j.load.ID()
	}
	return fmt.Sprintf("%s-%d", j.load.ID(), term)
}

// term counts the coordinators that have held the load before.
func (j *job) term() int {
	if j.journal == nil {
		return 0
	}
	return j.journal.term.Number
}

// journaled does the work that a rerun need not do again. Meanwhile it writes the journal, and watches for a successor.
func (j *job) journaled(ctx context.Context, work func(context.Context) error) error {
	if j.journal == nil {
		return work(ctx)
	}
	working, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stop, beside := make(chan struct{}), pipeline.Background{Width: 2}
	_ = beside.Go(func() error { return j.journal.writePages(working, stop) }) // Wait has their errors
	_ = beside.Go(func() error { j.watchHold(working, stop, cancel); return nil })
	err := failure.Catch(func() error { return work(working) })
	close(stop)
	if failed := beside.Wait(); failed != nil {
		j.env.Log.Warn("could not note all of the load's progress, so a rerun may have more to do", "error", failed)
	}
	if err == nil {
		return nil
	}
	// Whatever a superseded coordinator meets first is only a symptom.
	if lost := j.held.CheckHeld(context.WithoutCancel(ctx)); errors.Is(lost, table.ErrSuperseded) {
		return lost
	}
	if rerunMayHelp(err) && (j.journal.resumed() || time.Since(j.started) > worthKeeping) {
		_ = j.journal.flush(context.WithoutCancel(ctx)) // at worst, the last tasks are done again
		j.suspend(ctx)
	}
	return err
}

func (j *job) watchHold(ctx context.Context, stop <-chan struct{}, cancel context.CancelCauseFunc) {
	for {
		select {
		case <-stop:
			return
		case <-time.After(holdCheckInterval):
		}
		if err := j.held.CheckHeld(ctx); errors.Is(err, table.ErrSuperseded) {
			cancel(err)
			return
		}
	}
}

// rerunMayHelp reports whether the same load could succeed later, and its files are in nobody's way until then.
func rerunMayHelp(err error) bool {
	code := failure.CodeOf(err)
	return (code.Class == failure.Transient || code.Class == failure.Environment) && code != failure.InputChanged && code != failure.DiskFull
}

// suspend leaves the load's files for a rerun.
func (j *job) suspend(ctx context.Context) {
	if err := j.held.Suspend(ctx); err != nil {
		j.warn("%v", err)
	}
	j.warn("the finished work is kept for %.0f hours: run the statement again to go on, or delete it with CLEAN FILES and 'stale_inprogress'='true'",
		loaddir.ResumeGrace.Hours())
}

// seal must come before anything is written outside the load's folders, where a successor would write it again.
func (j *job) seal(ctx context.Context) error {
	if j.journal == nil {
		return nil
	}
	return j.held.Seal(ctx)
}
