package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/carbonload/carbonload/internal/exec"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
	"github.com/carbonload/carbonload/pkg/metrics"
)

var (
	errUnwanted = errors.New("the coordinator no longer wants this attempt")
	errStalled  = fmt.Errorf("no progress for %s", timeouts.Stall)
)

// attempt is an exec.Attempt with its lease.
type attempt struct {
	w     *Worker
	load  *load
	task  task.Task
	work  *exec.Attempt
	lease transport.Lease
	log   *slog.Logger
}

// hold sees a task through, from the first report to the end of the lease.
func (w *Worker) hold(ctx context.Context, lease transport.Lease) {
	t, err := lease.Task()
	load, leave := w.loads.enter(t.Load)
	defer leave()
	a := attempt{w, load, t, exec.NewAttempt(t), lease, w.options.Log.With("kind", t.Kind, "load", t.Load, "task", t.ID)}
	if err != nil {
		a.log.Error("refused a task", "error", err)
		a.reportFailure(ctx, err)
	} else if answer, _ := a.report(ctx, task.Report{}); answer == task.Yes {
		w.slots.started()
		a.run(ctx)
	}
	if ctx.Err() != nil {
		lease.Release()
	} else {
		lease.Finish()
	}
}

// run does the task and hands in what comes of it.
func (a attempt) run(ctx context.Context) {
	a.w.options.Metrics.AddBusySlots(1)
	defer a.w.options.Metrics.AddBusySlots(-1)
	started := time.Now()
	a.log.Debug("a task started")

	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(a.load.ended, func() { stop(errLoadEnded) })()
	beating, stopBeating := context.WithCancel(running)
	stoppedBeating := make(chan struct{})
	go func() {
		defer close(stoppedBeating)
		if err := a.sendHeartbeats(beating); beating.Err() == nil {
			stop(err)
		}
	}()
	result, err := exec.Run(running, a.w.env, &a.load.cache, a.work)
	stopBeating()
	<-stoppedBeating

	outcome := metrics.Canceled
	switch {
	case err == nil:
		if a.handIn(ctx, task.Report{Result: result}) {
			outcome = metrics.Succeeded
		}
	case running.Err() == nil || failure.ClassOf(err) == failure.Internal:
		outcome = metrics.Failed
		a.logFailure("a task failed", err)
		a.discard(ctx)
		a.reportFailure(ctx, err)
	default:
		a.abandon(ctx)
		a.reportFailure(ctx, context.Cause(running))
	}
	a.w.options.Metrics.TaskDone(string(a.task.Kind), outcome, time.Since(started))
	a.log.Debug("a task ended", "outcome", outcome, "took", time.Since(started))
}

// sendHeartbeats renews the lease and reports progress. It returns why the attempt should stop.
func (a attempt) sendHeartbeats(ctx context.Context) error {
	contact, moved := newContact(), time.Now()
	for gap := timeouts.FirstHeartbeat; a.awaitHeartbeat(ctx, gap); gap = min(2*gap, timeouts.Heartbeat) {
		if a.work.Alive() {
			moved = time.Now()
		} else if time.Since(moved) > timeouts.Stall {
			return errStalled // if the attempt cannot even stop, its lease lapses
		}
		a.lease.Renew()
		switch answer, err := a.heartbeat(ctx); {
		case answer == task.Yes:
			contact = newContact()
		case err == nil:
			return errUnwanted
		case contact.lost(err):
			return transport.ErrNoCoordinator
		}
	}
	return nil
}

// awaitHeartbeat is sleep, cut short by a block to offer.
func (a attempt) awaitHeartbeat(ctx context.Context, gap time.Duration) bool {
	if sleep(ctx, timeouts.FirstHeartbeat) {
		select {
		case <-time.After(gap - timeouts.FirstHeartbeat):
		case <-a.work.Offers.Ready():
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// heartbeat reports, and offers the blocks that are finished. As with a result, they are deleted only if they were surely not taken.
func (a attempt) heartbeat(ctx context.Context) (task.Answer, error) {
	blocks, takeBack := a.work.Offers.Give()
	if len(blocks) > 0 {
		ctx = context.WithoutCancel(ctx) // or the end of the attempt would leave that in doubt
	}
	answer, err := a.report(ctx, task.Report{Finished: blocks})
	if err == nil && answer != task.Yes || neverArrived(err) {
		takeBack()
	}
	return answer, err
}

func neverArrived(err error) bool {
	return errors.Is(err, transport.ErrNoCoordinator) || errors.Is(err, transport.ErrDisconnected)
}

// handIn offers a result, and reports whether it was taken. The attempt's files
// are deleted only when it is certain that it was not.
func (a attempt) handIn(ctx context.Context, report task.Report) bool {
	mayHaveArrived := false
	for contact := newContact(); ; {
		answer, err := a.report(ctx, report)
		if err == nil {
			if answer != task.Yes {
				a.discard(ctx)
			}
			return answer == task.Yes
		}
		mayHaveArrived = mayHaveArrived || !neverArrived(err)
		a.lease.Renew()
		if a.load.ended.Err() != nil || contact.lost(err) || !sleep(ctx, timeouts.FirstHeartbeat) {
			break
		}
	}
	if !mayHaveArrived {
		a.abandon(ctx)
	}
	return false
}

func (a attempt) discard(ctx context.Context) {
	a.cleanUp(func() error { return a.work.Discard(ctx) })
}

// abandon is discard for an attempt that may have outlived its load.
func (a attempt) abandon(ctx context.Context) {
	a.discard(ctx)
	a.cleanUp(func() error {
		a.work.RemoveEmptyFolders(ctx, a.w.env.Store)
		return nil
	})
}

// cleanUp expects panics, since it calls the store that may have just caused one.
func (a attempt) cleanUp(remove func() error) {
	if err := failure.Catch(remove); err != nil {
		a.logFailure("could not delete a file of an abandoned task", err)
	}
}

func (a attempt) logFailure(message string, err error) {
	if panicked, ok := errors.AsType[*failure.Panic](err); ok {
		a.log.Error(message, "error", err, "stack", panicked.Stack)
	} else {
		a.log.Warn(message, "error", err)
	}
}

// reportFailure tries once: a scheduler that hears nothing sends the task again.
func (a attempt) reportFailure(ctx context.Context, err error) {
	_, _ = a.report(ctx, task.Report{Failure: task.NewFailure(err)})
}

func (a attempt) report(ctx context.Context, report task.Report) (task.Answer, error) {
	report.Task, report.Attempt, report.Done = a.task.ID, a.work.ID(), a.work.Done()
	report.Worker, report.Free = a.w.name, a.w.slots.status().Free
	answer, err := a.lease.Report(ctx, a.task.Load, report)
	if answer == task.SetAside {
		a.w.slots.skipped()
	}
	return answer, err
}
