// Package scheduler gets each task of a load done at least once, and accepts one result for it.
//
// It is the one owner of retries. The queue hands on a task whose lease has lapsed, but only the scheduler
// counts failures, backs off, sends lost tasks again, sets workers aside and gives up.
//
// All state belongs to the goroutine that calls Run, which must always be free to answer heartbeats.
// So whatever waits on storage or on the transport runs in the background.
package scheduler

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// Options are what a Scheduler works with.
type Options struct {
	Transport transport.Transport
	// SoleWorker says that there is one worker and never will be another, so none is set aside or waited for.
	SoleWorker bool
	Store      storage.Store
	Metrics    *metrics.Metrics
	Log        *slog.Logger
}

// Scheduler hands out the tasks of one load. It is not safe for concurrent use.
type Scheduler struct {
	options    Options
	channel    transport.Channel
	load, plan string
	lastID     int
	checkLoad  func(context.Context) error
	// meter is that of the context of Run. It is given the requests of each accepted attempt.
	meter *storage.Meter

	// waiting holds the tasks that have not been sent yet, and out those that have, until a result is accepted.
	waiting  []*assignment
	out      map[int]*assignment
	queued   int
	finished int64 // the progress of the tasks done in this run

	clock    clock
	link     link
	workers  workers
	attempts attempts
	checking bool

	// background ends at Close. What runs in it sends its sequel to Run.
	background     context.Context
	stopBackground context.CancelFunc
	sequels        chan func() error
	publishing     sync.WaitGroup
}

// state is where an assignment stands.
type state int

const (
	unsent state = iota
	// queued lasts from the decision to send a task until a worker is heard to have it.
	queued
	running
	backingOff
)

// assignment is a task that has no accepted result yet. Its times are readings of the clock.
type assignment struct {
	task    task.Task
	done    func(result []byte) error
	offered func([]task.FinishedBlock)

	state state
	// since is when it entered its state, and heard when it was last sent or reported on.
	since, heard time.Duration
	// attempt and worker name its latest attempt, until that ends.
	attempt, worker string
	progress        int64

	sends, starts int
	// vanished counts the attempts that were replaced without having ended.
	vanished int
	// failedOn has a worker's name for each failure.
	failedOn []string
	// pardoned says that its failures were once put down to their workers.
	pardoned bool
}

// clock counts only the time in which Run was running, so a coordinator that was frozen blames nobody.
type clock struct {
	now  time.Duration
	read time.Time
}

func (c *clock) advance() {
	c.now += min(time.Since(c.read), timeouts.Poll)
	c.read = time.Now()
}

// New starts to listen for the reports of a load, whose plan is at a location. The Scheduler must be closed.
func New(options Options, load, plan string) (*Scheduler, error) {
	channel, err := options.Transport.Open(load)
	if err != nil {
		return nil, err
	}
	s := &Scheduler{
		options: options, channel: channel, load: load, plan: plan, out: map[int]*assignment{},
		workers:  workers{byName: map[string]*worker{}},
		attempts: attempts{heard: map[string]time.Time{}, reading: map[string]transport.Incoming{}, answers: map[string]task.Answer{}},
		sequels:  make(chan func() error),
	}
	s.background, s.stopBackground = context.WithCancel(context.Background())
	return s, nil
}

// SetLoadCheck names a check for the faults that every worker would meet, such as an input that has changed.
// It is called on another goroutine when a worker is set aside. An error that is not transient ends the load.
func (s *Scheduler) SetLoadCheck(check func(context.Context) error) { s.checkLoad = check }

// Supersede withdraws the tasks that another coordinator has left behind, which would hold slots until their workers miss it.
func (s *Scheduler) Supersede(ctx context.Context, load string) {
	channel, err := s.options.Transport.Open(load)
	if err == nil {
		defer channel.Close()
		err = channel.Withdraw(ctx)
	}
	if err != nil {
		s.options.Log.Debug("could not withdraw an earlier coordinator's tasks; workers will drop them", "error", err)
	}
}

// Add adds a task.
func (s *Scheduler) Add(order Order) { s.waiting = append(s.waiting, s.assign(order)) }

// AddFirst adds a task that others wait for.
func (s *Scheduler) AddFirst(order Order) { s.waiting = slices.Insert(s.waiting, 0, s.assign(order)) }

func (s *Scheduler) assign(order Order) *assignment {
	s.lastID++
	envelope := task.Envelope{Version: task.Version, Load: s.load, ID: s.lastID}
	return &assignment{task: task.Task{Envelope: envelope, Plan: s.plan, Kind: order.kind, Work: order.work}, done: order.done, offered: order.offered}
}

func (s *Scheduler) setState(a *assignment, next state) {
	if a.state == next {
		return
	}
	if a.state == queued {
		s.queued--
	}
	if next == queued {
		s.queued++
	}
	a.state, a.since = next, s.clock.now
}

// Run returns when every task is done, or one cannot be.
func (s *Scheduler) Run(ctx context.Context, progress func(done int64)) (err error) {
	s.finished, s.clock.read, s.meter = 0, time.Now(), storage.MeterOf(ctx)
	ticker := time.NewTicker(timeouts.Tick)
	defer ticker.Stop()
	s.poll()
	for err == nil && len(s.waiting)+len(s.out) > 0 {
		s.fillQueue()
		s.options.Metrics.SetQueueDepth(len(s.waiting) + len(s.out))
		select {
		case report := <-s.channel.Reports():
			err = s.receive(report)
		case status := <-s.channel.Statuses():
			s.noteStatus(status)
		case sequel := <-s.sequels:
			err = sequel()
		case <-ticker.C:
			progress(s.progress())
			err = s.tick()
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
	}
	return err
}

func (s *Scheduler) progress() int64 {
	done := s.finished
	for _, a := range s.out {
		done += a.progress
	}
	return done
}

func (s *Scheduler) tick() error {
	s.clock.advance()
	if s.clock.now-s.link.polled >= timeouts.Poll {
		s.poll()
	}
	if s.link.err() != nil {
		return s.checkOutage()
	}
	s.link.up = s.clock.now
	s.resendOverdue()
	return s.checkWorkers()
}

// inBackground calls work on another goroutine, and has Run call the sequel with its error. A panic ends the load.
func (s *Scheduler) inBackground(work func(context.Context) error, sequel func(error) error) {
	go func() {
		err := failure.Catch(func() error { return work(s.background) })
		next := func() error { return sequel(err) }
		if failure.ClassOf(err) == failure.Internal {
			next = func() error { return err }
		}
		select {
		case s.sequels <- next:
		case <-s.background.Done():
		}
	}()
}

// Close withdraws what is left. It waits a little for unfinished attempts
// to stop, so that the files that are deleted next stay deleted.
func (s *Scheduler) Close(ctx context.Context) {
	defer s.channel.Close()
	s.stopBackground()
	s.publishing.Wait()
	if err := s.channel.Withdraw(ctx); err != nil {
		s.options.Log.Debug("could not withdraw the load's tasks; workers will drop them", "error", err)
	}
	s.options.Metrics.SetQueueDepth(0)
	for _, report := range s.attempts.reading {
		s.attempts.end(report, task.No)
	}
	// The workers of these are dead or frozen.
	maps.DeleteFunc(s.attempts.heard, func(_ string, heard time.Time) bool { return time.Since(heard) > timeouts.StopAttempts })
	clear(s.out)
	for deadline := time.After(timeouts.StopAttempts); len(s.attempts.heard) > 0; {
		select {
		case report := <-s.channel.Reports():
			s.attempts.dismiss(report)
		case <-deadline:
			return
		}
	}
}
