package worker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/carbonload/carbonload/internal/exec"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/queue"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/metrics"
)

const (
	// Reports start often, for the progress bars of short loads, and slow down.
	firstReportGap = 100 * time.Millisecond
	lastReportGap  = time.Second
	// stallTime is how long an attempt may go without progress.
	stallTime = 2 * time.Minute
	// maxDeliveries stops a task that kills every worker that it meets.
	maxDeliveries = 10
)

var (
	errUnwanted = errors.New("the coordinator no longer wants this attempt")
	errStalled  = fmt.Errorf("no progress for %s", stallTime)
)

// attendant speaks for one attempt: to the queue, and to its coordinator.
type attendant struct {
	w       *Worker
	load    *load
	task    task.Task
	attempt *exec.Attempt
	lease   *queue.Lease
}

// attend sees a task through, from the first report to the end of the lease.
func (w *Worker) attend(ctx context.Context, lease *queue.Lease) {
	work, err := lease.Task()
	load, leave := w.loads.enter(work.Load)
	defer leave()
	a := attendant{w, load, work, exec.NewAttempt(work), lease}
	if err == nil && lease.Deliveries() > maxDeliveries {
		err = fmt.Errorf("%d workers died or froze while they ran this task; see their logs, and whether --memory is more than they have", maxDeliveries)
	}
	if err != nil {
		w.options.Log.Error("refused a task", "load", work.Load, "error", err)
		a.reportFailure(ctx, failure.Environment.Mark(err))
	} else if wanted, _ := a.send(ctx, task.Report{}); wanted {
		a.conduct(ctx)
	}
	if ctx.Err() != nil {
		lease.Release()
	} else {
		lease.Finish()
	}
}

// conduct runs the task and hands in what comes of it.
func (a attendant) conduct(ctx context.Context) {
	a.w.options.Metrics.AddBusySlots(1)
	defer a.w.options.Metrics.AddBusySlots(-1)
	started := time.Now()
	log := a.w.options.Log.With("kind", a.task.Kind, "load", a.task.Load, "task", a.task.ID)
	log.Debug("a task started")

	work, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(a.load.ended, func() { stop(errLoadEnded) })()
	watch, stopWatching := context.WithCancel(work)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		if err := a.watch(watch); watch.Err() == nil {
			stop(err)
		}
	}()
	result, err := exec.Run(work, a.w.env, &a.load.cache, a.attempt)
	stopWatching()
	<-watched

	outcome := metrics.Canceled
	switch {
	case err == nil:
		if a.handIn(ctx, task.Report{Result: result}) {
			outcome = metrics.Succeeded
		}
	case work.Err() == nil:
		outcome = metrics.Failed
		log.Warn("a task failed", "error", err)
		a.discard(ctx)
		a.reportFailure(ctx, err)
	default:
		a.discard(ctx)
		a.attempt.RemoveEmptyFolders(ctx, a.w.env.Store)
		a.reportFailure(ctx, context.Cause(work))
	}
	a.w.options.Metrics.TaskDone(string(a.task.Kind), outcome, time.Since(started))
	log.Debug("a task ended", "outcome", outcome, "took", time.Since(started))
}

// watch renews the lease and reports progress. It returns why the attempt should stop.
func (a attendant) watch(ctx context.Context) error {
	waiting, moved := vigil{heard: time.Now()}, time.Now()
	for gap := firstReportGap; sleep(ctx, gap); gap = min(2*gap, lastReportGap) {
		if a.attempt.Alive() {
			moved = time.Now()
		} else if time.Since(moved) > stallTime {
			return errStalled // if the attempt cannot even stop, its lease lapses
		}
		a.lease.Renew()
		switch wanted, err := a.send(ctx, task.Report{}); {
		case wanted:
			waiting = vigil{heard: time.Now()}
		case err == nil:
			return errUnwanted
		case waiting.givesUp(err, time.Now()):
			return queue.ErrNoCoordinator
		}
	}
	return nil
}

// handIn offers a result, and reports whether it was taken. The attempt's files
// are deleted only when it is certain that it was not.
func (a attendant) handIn(ctx context.Context, report task.Report) bool {
	mayHaveArrived := false
	for waiting := (vigil{heard: time.Now()}); ; {
		taken, err := a.send(ctx, report)
		if err == nil {
			if !taken {
				a.discard(ctx)
			}
			return taken
		}
		mayHaveArrived = mayHaveArrived || !errors.Is(err, queue.ErrNoCoordinator)
		a.lease.Renew()
		if a.load.ended.Err() != nil || waiting.givesUp(err, time.Now()) || !sleep(ctx, firstReportGap) {
			break
		}
	}
	if !mayHaveArrived {
		a.discard(ctx)
		a.attempt.RemoveEmptyFolders(ctx, a.w.env.Store)
	}
	return false
}

func (a attendant) discard(ctx context.Context) {
	if err := a.attempt.Discard(ctx); err != nil {
		a.w.options.Log.Warn("could not delete a file of an abandoned task", "error", err)
	}
}

// reportFailure tries once: a coordinator that hears nothing sends the task again.
func (a attendant) reportFailure(ctx context.Context, err error) {
	_, _ = a.send(ctx, task.Report{Failure: &task.Failure{Class: failure.ClassOf(err), Message: err.Error()}})
}

func (a attendant) send(ctx context.Context, report task.Report) (wanted bool, err error) {
	report.Task, report.Attempt, report.Worker, report.Done = a.task.ID, a.attempt.ID(), a.w.name, a.attempt.Done()
	return a.lease.Report(ctx, a.task.Load, report)
}
