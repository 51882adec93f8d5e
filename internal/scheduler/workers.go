package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
)

// maxNamedFaults keeps the error of a large fleet readable. The log names every worker.
const maxNamedFaults = 3

// workers is what a load has heard of the workers. It is only advice: any worker may take a task.
type workers struct {
	byName map[string]*worker
	// free is the sum of their free slots.
	free int
	// aside holds those that have a fault, in the order in which they were set aside.
	aside []*worker
	// missed says that the log has been told that none answers.
	missed bool
}

// worker is one of them. Its times are readings of the clock.
type worker struct {
	name  string
	heard time.Duration
	free  int
	// idle says that it asks for tasks and gets none.
	idle      bool
	idleSince time.Duration
	// progressed and succeeded say that it has done some of the load's work, and a whole task.
	progressed, succeeded bool
	// fault is why it was set aside.
	fault error
}

func (ws *workers) setFree(w *worker, free int) {
	if w.fault != nil {
		free = 0
	}
	ws.free += free - w.free
	w.free = free
}

func (s *Scheduler) hearFrom(name string) *worker {
	w := s.workers.byName[name]
	if w == nil {
		w = &worker{name: name}
		s.workers.byName[name] = w
	}
	w.heard = s.clock.now
	return w
}

func (s *Scheduler) noteStatus(status task.Status) {
	w := s.hearFrom(status.Worker)
	s.workers.setFree(w, status.Free)
	if !w.idle {
		w.idleSince = s.clock.now
	}
	w.idle = status.Idle
	switch {
	case status.Version != task.Version:
		s.setAside(w, task.VersionError(task.Version, status.Version))
	case status.Failure != nil && status.Failure.Class == failure.Environment:
		s.setAside(w, fmt.Errorf("cannot take tasks: %w", status.Failure.Err()))
	case w.idle && s.elapsed(w.idleSince) > timeouts.Outage && s.longestQueued() > timeouts.Outage:
		why := "see its log"
		if status.Failure != nil {
			why = status.Failure.Message
		}
		s.setAside(w, fmt.Errorf("it has a free slot, but has taken none of the queued tasks for %s; %s", timeouts.Outage, why))
	}
}

func (s *Scheduler) longestQueued() (longest time.Duration) {
	for _, a := range s.out {
		if a.state == queued {
			longest = max(longest, s.elapsed(a.since))
		}
	}
	return longest
}

// setAside lets a worker start no more of the load's tasks. Those that it runs may finish.
func (s *Scheduler) setAside(w *worker, fault error) {
	if w.fault != nil {
		return
	}
	w.fault = fault
	s.workers.setFree(w, 0)
	s.workers.aside = append(s.workers.aside, w)
	s.options.Log.Warn("a worker is set aside for this load", "worker", w.name, "error", fault)
	s.runLoadCheck()
}

// runLoadCheck spares a load that no worker could finish the wait for each to try.
func (s *Scheduler) runLoadCheck() {
	if s.checkLoad == nil || s.checking {
		return
	}
	s.checking = true
	checkedFor := len(s.workers.aside)
	s.inBackground(s.checkLoad, func(err error) error {
		if s.checking = false; failure.ClassOf(err) != failure.Transient {
			return err
		}
		if len(s.workers.aside) > checkedFor {
			s.runLoadCheck()
		}
		return nil
	})
}

// blameWorkers gives a task that has failed too often a second round, if only workers that have never finished
// a task have failed at it, and another is doing well. Those may be cut off from the storage, and are set aside.
func (s *Scheduler) blameWorkers(a *assignment, cause error) (blamed bool) {
	if a.pardoned || slices.ContainsFunc(a.failedOn, func(name string) bool { return s.workers.byName[name].succeeded }) {
		return false
	}
	for _, w := range s.workers.byName {
		a.pardoned = a.pardoned || s.isUsable(w) && w.progressed && !slices.Contains(a.failedOn, w.name)
	}
	if a.pardoned {
		for _, name := range a.failedOn {
			s.setAside(s.workers.byName[name], cause)
		}
		a.failedOn = nil
	}
	return a.pardoned
}

func (s *Scheduler) isUsable(w *worker) bool {
	return w.fault == nil && s.elapsed(w.heard) <= timeouts.Silence
}

func (s *Scheduler) someWorkerIsIdle() bool {
	for _, w := range s.workers.byName {
		if w.idle && s.isUsable(w) {
			return true
		}
	}
	return false
}

// checkWorkers returns an error once no worker is left that could go on with the load.
func (s *Scheduler) checkWorkers() error {
	ws := &s.workers
	var heard time.Duration
	timeout := timeouts.FirstWorker
	if len(ws.aside) > 0 {
		timeout = timeouts.PollReplies
	}
	for _, w := range ws.byName {
		if w.fault == nil {
			heard, timeout = max(heard, w.heard), timeouts.WorkerReturn
		}
		if !s.isUsable(w) {
			ws.setFree(w, 0)
		}
	}
	absence := s.elapsed(heard)
	switch {
	case absence <= timeouts.PollReplies:
		ws.missed = false
	case absence < timeout:
		if !ws.missed {
			s.options.Log.Warn("no worker answers; waiting for one")
		}
		ws.missed = true
	case len(ws.aside) > 0:
		return ws.faults()
	default:
		return failure.NoWorkers.Errorf("no worker has answered for %s; start one with `worker --nats URL`, or leave out --nats to run without a cluster", timeout)
	}
	return nil
}

// faults returns the workers' own errors. The last to be set aside comes first, since the load could have gone on without the others.
func (ws *workers) faults() error {
	var texts, seen []string
	for _, w := range slices.Backward(ws.aside) {
		if fault := w.fault.Error(); len(texts) < maxNamedFaults && !slices.Contains(seen, fault) {
			texts, seen = append(texts, fmt.Sprintf("worker %s: %s", w.name, fault)), append(seen, fault)
		}
	}
	if len(texts) < len(ws.aside) {
		texts = append(texts, "the log names the other workers that were set aside")
	}
	return failure.NoWorkers.Errorf("no worker is left for this load: %s", strings.Join(texts, "; "))
}
