package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
)

// maxVanished stops a task that kills every worker that it meets.
const maxVanished = 10

// attempts holds what is known of each attempt, by its id.
type attempts struct {
	// heard has the time of the last report of those that run.
	heard map[string]time.Time
	// reading has the last report of those whose result is being read from storage.
	reading map[string]transport.Incoming
	// answers has the last word on those that have ended. It never changes, since after a no the worker deletes its files.
	answers map[string]task.Answer
}

// end gives the last word on an attempt.
func (at *attempts) end(report transport.Incoming, answer task.Answer) {
	delete(at.heard, report.Attempt)
	at.answers[report.Attempt] = answer
	report.Answer(answer)
}

// dismiss answers a report that no longer matters. Its worker may not have heard an earlier answer.
func (at *attempts) dismiss(report transport.Incoming) {
	if report.Final() {
		delete(at.heard, report.Attempt)
	}
	report.Answer(cmp.Or(at.answers[report.Attempt], task.No))
}

func (s *Scheduler) receive(report transport.Incoming) error {
	w := s.hearFrom(report.Worker)
	// The first reports of attempts that start together may come in any order, so only an end can free a slot.
	if report.Final() || report.Free < w.free {
		s.workers.setFree(w, report.Free)
	}
	a := s.out[report.Task]
	_, started := s.attempts.heard[report.Attempt]
	_, reading := s.attempts.reading[report.Attempt]
	_, ended := s.attempts.answers[report.Attempt]
	switch {
	case reading:
		s.attempts.reading[report.Attempt] = report
	case a == nil || ended:
		s.attempts.dismiss(report)
	case report.Failure != nil:
		return s.fail(a, report, report.Failure.Err())
	case report.Result != nil:
		return s.readResult(a, report)
	case !started:
		return s.start(a, w, report)
	default:
		s.heartbeat(a, w, report)
	}
	return nil
}

// isRunning reports whether a task's latest attempt has been heard lately.
func (s *Scheduler) isRunning(a *assignment) bool {
	return a.state == running && s.elapsed(a.heard) <= timeouts.Silence
}

// start answers an attempt's first report.
func (s *Scheduler) start(a *assignment, w *worker, report transport.Incoming) error {
	switch {
	case w.fault != nil:
		report.Answer(task.SetAside)
		if !s.isRunning(a) {
			s.send(a)
		}
		return nil
	case a.sends > 1 && s.isRunning(a):
		report.Answer(task.No) // a copy too many
		return nil
	}
	if a.attempt != "" {
		if a.vanished++; a.vanished == maxVanished {
			report.Answer(task.No)
			return failure.Environment.Errorf(
				"%d workers died or froze while they ran a %s task; see their logs, and whether --memory is more than they have", maxVanished, a.task.Kind)
		}
	}
	if a.starts++; a.starts > 1 {
		s.options.Log.Info("a task is being run again", "kind", a.task.Kind, "task", a.task.ID, "worker", w.name)
		s.options.Metrics.Retry(string(a.task.Kind))
	}
	a.attempt, a.worker, w.idle = report.Attempt, w.name, false
	s.heartbeat(a, w, report)
	return nil
}

// heartbeat also lets an attempt go on that has been replaced, since it may yet be the first to end.
func (s *Scheduler) heartbeat(a *assignment, w *worker, report transport.Incoming) {
	s.attempts.heard[report.Attempt] = time.Now()
	if report.Attempt == a.attempt {
		s.setState(a, running)
		a.heard, a.progress = s.clock.now, report.Done
	}
	if a.offered != nil {
		a.offered(report.Finished)
	}
	w.progressed = w.progressed || report.Done > 0
	report.Answer(task.Yes)
}

func (s *Scheduler) readResult(a *assignment, report transport.Incoming) error {
	if report.Result.File == "" {
		return s.accept(a, report, report.Result.Inline)
	}
	s.attempts.reading[report.Attempt] = report
	var result []byte
	s.inBackground(func(ctx context.Context) (err error) {
		ctx, cancel := context.WithTimeout(ctx, timeouts.Stall)
		defer cancel()
		result, err = report.Result.JSON(ctx, s.options.Store)
		return err
	}, func(err error) error {
		latest := s.attempts.reading[report.Attempt]
		delete(s.attempts.reading, report.Attempt)
		switch {
		case s.out[report.Task] == nil:
			s.attempts.end(latest, task.No)
			return nil
		case err != nil:
			return s.fail(a, latest, err)
		}
		return s.accept(a, latest, result)
	})
	return nil
}

func (s *Scheduler) accept(a *assignment, report transport.Incoming, result []byte) error {
	s.setState(a, unsent)
	delete(s.out, report.Task)
	s.finished += report.Done
	s.meter.AddAll(report.Result.Traffic)
	w := s.workers.byName[report.Worker]
	w.progressed, w.succeeded = true, true
	s.attempts.end(report, task.Yes)
	return a.done(result)
}

// fail ends an attempt, and arranges another or returns the error that ends the load.
func (s *Scheduler) fail(a *assignment, report transport.Incoming, cause error) error {
	w, class := s.workers.byName[report.Worker], failure.ClassOf(cause)
	err := fmt.Errorf("worker %s: %w", w.name, cause)
	latest := report.Attempt == a.attempt
	if latest {
		a.attempt, a.progress = "", 0
	}
	if class == failure.Environment && !s.options.SoleWorker {
		s.refuse(w, report, cause)
		if latest || !s.isRunning(a) {
			s.send(a)
		}
		return nil
	}
	s.attempts.end(report, task.No)
	switch {
	case class != failure.Transient:
		return err
	case !latest && (a.state == backingOff || s.isRunning(a)):
		return nil
	}
	if a.failedOn = append(a.failedOn, w.name); len(a.failedOn) == timeouts.MaxFailures {
		if !s.blameWorkers(a, cause) {
			return fmt.Errorf("a %s task failed %d times: %w", a.task.Kind, timeouts.MaxFailures, err)
		}
		s.send(a)
		return nil
	}
	s.options.Log.Warn("a task failed and will be tried again", "kind", a.task.Kind, "task", a.task.ID, "error", err)
	s.setState(a, backingOff)
	return nil
}

// refuse sets aside a worker that has failed for a cause of its own.
func (s *Scheduler) refuse(w *worker, report transport.Incoming, cause error) {
	// A worker of the first release knows no backoff, but each of its slots waits for its answer.
	if answer := report.Answer; w.fault != nil {
		report.Answer = func(late task.Answer) { time.AfterFunc(timeouts.HoldRefusal, func() { answer(late) }) }
	}
	s.attempts.end(report, task.SetAside)
	s.setAside(w, cause)
}
