// Package scheduler gets each task of a load done at least once, and accepts one result for it.
package scheduler

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/queue"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/metrics"
)

const (
	// queueWindow is how many of a load's tasks may wait in the queue. The queue
	// is first come, first served, so this is all that another load waits behind.
	queueWindow = 2
	tickTime    = 100 * time.Millisecond
	// A failing task is tried for about 45 s, time enough for a DataNode to come back.
	maxFailures  = 12
	firstBackoff = 100 * time.Millisecond
	lastBackoff  = 8 * time.Second
	// stopPatience is how long a load that has ended waits for its attempts to let go of their files.
	stopPatience = 3 * time.Second
)

// assignment is a task that has no accepted result yet.
type assignment struct {
	task task.Task
	done func(result []byte) error

	// queued is set from publication until a worker is heard to have the task.
	queued bool
	// heard is the time of its publication or its last report.
	heard    time.Time
	progress int64
	attempts int
	failures int
	// retryAt is set while the task waits out a backoff.
	retryAt time.Time
}

// Options are what a Scheduler works with.
type Options struct {
	Queue   *queue.Conn
	Store   storage.Store
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Scheduler hands out the tasks of one load. It is not safe for concurrent use.
type Scheduler struct {
	options    Options
	channel    *queue.Channel
	load, plan string
	lastID     int

	waiting []*assignment
	out     map[int]*assignment
	queued  int
	// running holds when each unfinished attempt last reported.
	running  map[string]time.Time
	accepted map[string]bool
	finished int64 // the progress of the tasks done in this run
	health   health
}

// New starts to listen for the reports of a load, whose plan is at a location. The Scheduler must be closed.
func New(options Options, load, plan string) (*Scheduler, error) {
	channel, err := options.Queue.OpenChannel(load)
	if err != nil {
		return nil, err
	}
	return &Scheduler{
		options: options, channel: channel, load: load, plan: plan,
		out: map[int]*assignment{}, running: map[string]time.Time{}, accepted: map[string]bool{},
	}, nil
}

// Order is some work, and what to do with its result.
type Order struct {
	kind task.Kind
	work json.RawMessage
	done func(result []byte) error
}

// NewOrder returns an Order. done is called once, from Run. It may add more orders, and must not wait on storage.
func NewOrder[R any](work task.Work[R], done func(R) error) Order {
	encoded, err := json.Marshal(work)
	if err != nil {
		panic(err) // the kinds of work are plain data
	}
	return Order{work.Kind(), encoded, func(data []byte) error {
		var result R
		if err := json.Unmarshal(data, &result); err != nil {
			return fmt.Errorf("the result of a %s task cannot be read: %w", work.Kind(), err)
		}
		return done(result)
	}}
}

// Add adds a task.
func (s *Scheduler) Add(order Order) { s.waiting = append(s.waiting, s.assign(order)) }

// AddFirst adds a task that others wait for.
func (s *Scheduler) AddFirst(order Order) { s.waiting = slices.Insert(s.waiting, 0, s.assign(order)) }

func (s *Scheduler) assign(order Order) *assignment {
	s.lastID++
	envelope := task.Envelope{Version: task.Version, Load: s.load, ID: s.lastID}
	return &assignment{task: task.Task{Envelope: envelope, Plan: s.plan, Kind: order.kind, Work: order.work}, done: order.done}
}

// Run returns when every task is done, or one cannot be.
func (s *Scheduler) Run(ctx context.Context, progress func(done int64)) (err error) {
	s.finished = 0
	s.health.reset()
	ticker := time.NewTicker(tickTime)
	defer ticker.Stop()
	for err == nil && len(s.waiting)+len(s.out) > 0 {
		for s.queued < queueWindow && len(s.waiting) > 0 {
			s.publish(ctx, s.waiting[0])
			s.waiting = s.waiting[1:]
		}
		s.options.Metrics.SetQueueDepth(len(s.waiting) + len(s.out))
		select {
		case report := <-s.channel.Reports():
			err = s.receive(ctx, report)
		case <-ticker.C:
			progress(s.tick(ctx))
			err = s.checkHealth(ctx)
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

// publish queues a task. If that fails, checkHealth finds it missing and tries again.
func (s *Scheduler) publish(ctx context.Context, a *assignment) {
	s.out[a.task.ID], a.heard, a.retryAt = a, time.Now(), time.Time{}
	s.setQueued(a, true)
	s.health.note(s.channel.Publish(ctx, a.task))
}

func (s *Scheduler) setQueued(a *assignment, queued bool) {
	if a.queued {
		s.queued--
	}
	if a.queued = queued; queued {
		s.queued++
	}
}

// tick retries the tasks whose time has come, and returns the progress.
func (s *Scheduler) tick(ctx context.Context) int64 {
	done := s.finished
	for _, a := range s.out {
		if !a.retryAt.IsZero() && time.Now().After(a.retryAt) {
			s.publish(ctx, a)
		}
		done += a.progress
	}
	return done
}

func (s *Scheduler) receive(ctx context.Context, report queue.Incoming) error {
	s.health.workerSeen()
	isNew := s.track(report)
	a := s.out[report.Task]
	if a == nil {
		report.Answer(s.accepted[report.Attempt]) // it may not have heard the first answer
		return nil
	}
	a.heard, a.progress = time.Now(), report.Done
	if isNew {
		s.setQueued(a, false)
		if a.attempts++; a.attempts > 1 {
			s.options.Log.Info("a task is being run again", "kind", a.task.Kind, "task", a.task.ID, "worker", report.Worker)
			s.options.Metrics.Retry(string(a.task.Kind))
		}
	}
	switch {
	case report.Failure != nil:
		report.Answer(false)
		return s.retry(a, report.Failure.Class.Errorf("worker %s: %s", report.Worker, report.Failure.Message))
	case !report.Final():
		report.Answer(true)
		return nil
	}
	result, err := report.Result.JSON(ctx, s.options.Store)
	if err != nil {
		report.Answer(false)
		return s.retry(a, err)
	}
	s.setQueued(a, false)
	delete(s.out, report.Task)
	s.accepted[report.Attempt] = true
	s.finished += a.progress
	report.Answer(true)
	return a.done(result)
}

// track keeps the list of running attempts, and reports whether one has just started.
func (s *Scheduler) track(report queue.Incoming) (started bool) {
	_, known := s.running[report.Attempt]
	if report.Final() {
		delete(s.running, report.Attempt)
	} else if s.out[report.Task] != nil {
		s.running[report.Attempt] = time.Now()
	}
	return !known
}

// retry schedules another attempt, or returns the error that ends the load.
func (s *Scheduler) retry(a *assignment, err error) error {
	if failure.ClassOf(err) != failure.Transient {
		return err
	}
	if a.failures++; a.failures == maxFailures {
		return fmt.Errorf("a %s task failed %d times: %w", a.task.Kind, a.failures, err)
	}
	s.options.Log.Warn("a task failed and will be tried again", "kind", a.task.Kind, "task", a.task.ID, "error", err)
	a.progress, a.retryAt = 0, time.Now().Add(min(firstBackoff<<(a.failures-1), lastBackoff))
	return nil
}

// Close withdraws what is left. It waits a little for unfinished attempts
// to stop, so that the files that are deleted next stay deleted.
func (s *Scheduler) Close(ctx context.Context) {
	defer s.channel.Close()
	if err := s.channel.Withdraw(ctx); err != nil {
		s.options.Log.Debug("could not withdraw the load's tasks; workers will drop them", "error", err)
	}
	s.options.Metrics.SetQueueDepth(0)
	clear(s.out)
	for attempt, heard := range s.running {
		if time.Since(heard) > stopPatience {
			delete(s.running, attempt) // its worker is dead or frozen
		}
	}
	for deadline := time.After(stopPatience); len(s.running) > 0; {
		select {
		case report := <-s.channel.Reports():
			s.track(report)
			report.Answer(s.accepted[report.Attempt])
		case <-deadline:
			return
		}
	}
}
