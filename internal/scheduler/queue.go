package scheduler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
)

const (
	// spareTasks is how many of a load's tasks are queued beyond those that free slots will take at once.
	// The queue is first come, first served, so this is all that another load waits behind.
	spareTasks = 2
	// maxQueued bounds one publication. A larger fleet is filled in several.
	maxQueued = 1024
)

// link is the state of the calls to the transport. There is at most one of each kind under way.
type link struct {
	// outbox holds the tasks for the next publication.
	outbox              []*assignment
	publishing, polling bool
	publishErr, pollErr error
	// These are when a call last began, and when the transport was last seen to work and to fail.
	published, polled, up, down time.Duration
}

func (l *link) err() error { return cmp.Or(l.pollErr, l.publishErr) }

// fillQueue sends as many new tasks as the workers have room for, along with those that are to be sent again.
func (s *Scheduler) fillQueue() {
	for window := min(spareTasks+s.workers.free, maxQueued); s.queued < window && len(s.waiting) > 0; s.waiting = s.waiting[1:] {
		s.send(s.waiting[0])
	}
	l := &s.link
	if l.publishing || l.publishErr != nil && s.clock.now-l.published < timeouts.Reconnect {
		return
	}
	batch := slices.DeleteFunc(l.outbox, func(a *assignment) bool { return a.state != queued })
	if l.outbox = nil; len(batch) == 0 {
		l.publishErr = nil
		return
	}
	tasks := make([]task.Task, len(batch))
	for i, a := range batch {
		tasks[i] = a.task
		a.sends++
	}
	l.publishing, l.published = true, s.clock.now
	s.publishing.Add(1)
	s.inBackground(func(ctx context.Context) error {
		defer s.publishing.Done()
		return s.channel.Publish(ctx, tasks...)
	}, func(err error) error {
		if l.publishing, l.publishErr = false, err; err != nil {
			l.outbox = append(batch, l.outbox...)
		}
		for _, a := range batch {
			a.heard = s.clock.now
		}
		return nil
	})
}

// send puts a task in the outbox.
func (s *Scheduler) send(a *assignment) {
	s.out[a.task.ID], a.heard = a, s.clock.now
	s.setState(a, queued)
	if !slices.Contains(s.link.outbox, a) {
		s.link.outbox = append(s.link.outbox, a)
	}
}

func (s *Scheduler) poll() {
	l := &s.link
	if l.polling {
		return
	}
	l.polling, l.polled = true, s.clock.now
	s.inBackground(func(context.Context) error { return s.channel.Poll() }, func(err error) error {
		l.polling, l.pollErr = false, err
		return nil
	})
}

// checkOutage is called while the transport fails.
func (s *Scheduler) checkOutage() error {
	if s.link.down = s.clock.now; s.link.down-s.link.up > timeouts.Outage {
		return fmt.Errorf("NATS has not taken tasks for %s: %w", timeouts.Outage, s.link.err())
	}
	return nil
}

// elapsed is the time since a reading of the clock, or since the last outage if that is less.
func (s *Scheduler) elapsed(since time.Duration) time.Duration {
	return s.clock.now - max(since, s.link.down)
}

// resendOverdue sends the tasks whose backoff is over, and those that seem lost. It does not ask the
// queue what it holds, since a server may hold a task and never deliver it. A copy too many is refused.
func (s *Scheduler) resendOverdue() {
	idle := s.someWorkerIsIdle()
	for _, a := range s.out {
		if s.isOverdue(a, idle) {
			s.send(a)
		}
	}
}

func (s *Scheduler) isOverdue(a *assignment, someWorkerIsIdle bool) bool {
	if a.state == backingOff {
		return s.clock.now-a.since >= timeouts.Retry(len(a.failedOn))
	}
	if _, reading := s.attempts.reading[a.attempt]; reading || a.state == queued && s.link.publishing {
		return false
	}
	silence := s.elapsed(a.heard)
	switch {
	case a.state == running && s.workers.byName[a.worker].heard-a.heard > timeouts.Silence:
		return silence > timeouts.Silence // its worker still answers, and so has dropped it
	case !someWorkerIsIdle:
		return silence > timeouts.Resend
	case a.state == running:
		return silence > timeouts.Lease+timeouts.Silence // the queue should have handed it on
	}
	return silence > timeouts.Silence
}
