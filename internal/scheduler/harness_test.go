package scheduler_test

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
	"github.com/carbonload/carbonload/internal/transport/transporttest"
	"github.com/carbonload/carbonload/loadtests/testbed"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// rig is one load on a transport in memory. Its time is simulated.
type rig struct {
	transporttest.Rig
	queue   *transporttest.Memory
	options scheduler.Options
	check   func(context.Context) error
	log     testbed.Transcript
	ids     atomic.Int64
}

func (r *rig) logged(text string) int {
	return strings.Count(r.log.String(), text)
}

func simulate(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // lets every goroutine end
		r := &rig{queue: transporttest.NewMemory()}
		r.Rig = transporttest.NewRig(t, r.queue)
		r.options = scheduler.Options{
			Transport: r.queue, Store: stores.New(), Metrics: metrics.New("coordinator", "test"), Log: slog.New(slog.NewTextHandler(&r.log, nil)),
		}
		test(r)
	})
}

// load runs this many tasks. If it succeeds, each must have had one result.
func (r *rig) load(tasks int) (took time.Duration, err error) {
	r.Helper()
	s, err := scheduler.New(r.options, "load", "/no/plan")
	r.Must(err)
	defer s.Close(r.Context())
	s.SetLoadCheck(r.check)
	results := make([]int, tasks)
	for i := range tasks {
		s.Add(scheduler.NewOrder(task.Cut{}, func(result task.Divided) error {
			results[i] += result.Bounds.Ranges
			return nil
		}))
	}
	ctx, cancel := context.WithTimeout(r.Context(), time.Hour)
	defer cancel()
	started := time.Now()
	err = s.Run(ctx, func(int64) {})
	for i, got := range results {
		if err == nil && got != i+1 {
			r.Errorf("the results of task %d add up to %d", i+1, got)
		}
	}
	return time.Since(started), err
}

func (r *rig) wantLoad(tasks int, within time.Duration) {
	r.Helper()
	if took, err := r.load(tasks); err != nil || took > within {
		r.Fatalf("the load took %s, want at most %s; error: %v", took, within, err)
	}
}

func (r *rig) wantFailure(tasks int, within time.Duration) error {
	r.Helper()
	took, err := r.load(tasks)
	if err == nil || took > within {
		r.Fatalf("the load took %s, want a failure within %s; error: %v", took, within, err)
	}
	return err
}

// attempt is a scripted worker's hold on a task.
type attempt struct {
	transport.Lease
	ctx    context.Context
	report task.Report
	free   *atomic.Int64
}

func (a attempt) send(result *task.Result, err error) task.Answer {
	a.report.Free, a.report.Result, a.report.Failure = int(a.free.Load()), result, task.NewFailure(err)
	answer, _ := a.Report(a.ctx, "load", a.report)
	return answer
}

func (a attempt) start() bool { return a.send(nil, nil) == task.Yes }

func (a attempt) succeed() task.Answer {
	return a.send(&task.Result{Inline: fmt.Appendf(nil, `{"bounds":{"ranges":%d}}`, a.report.Task)}, nil)
}

// work sends heartbeats for a while, and reports whether each was answered with yes.
func (a attempt) work(d time.Duration) bool {
	for a.report.Done = 1; d > 0; d -= timeouts.Heartbeat {
		time.Sleep(min(d, timeouts.Heartbeat))
		if a.Renew(); a.send(nil, nil) != task.Yes {
			return false
		}
	}
	return true
}

// taking is the script of a worker that needs this long for each task.
func taking(d time.Duration) func(attempt) {
	return func(a attempt) {
		if a.start() && a.work(d) {
			a.succeed()
		}
		a.Finish()
	}
}

func failing(err error) func(attempt) {
	return func(a attempt) {
		if a.start() {
			a.send(nil, err)
		} else {
			time.Sleep(time.Millisecond)
			defer time.Sleep(time.Second)
		}
		a.Finish()
	}
}

// worker joins, and plays a script for each task that it takes. It returns their count.
func (r *rig) worker(name string, slots int, script func(attempt)) (taken *atomic.Int64) {
	var free atomic.Int64
	var idle atomic.Bool
	free.Store(int64(slots))
	consumer := r.join(func() task.Status {
		return task.Status{Worker: name, Version: task.Version, Free: int(free.Load()), Idle: idle.Load()}
	})
	taken, ctx := new(atomic.Int64), r.Context()
	for range slots {
		go func() {
			for ctx.Err() == nil {
				lease, err := consumer.Next(ctx)
				if idle.Store(lease == nil); err != nil {
					time.Sleep(timeouts.Reconnect)
				} else if lease != nil {
					t, _ := lease.Task()
					taken.Add(1)
					free.Add(-1)
					script(attempt{lease, ctx, task.Report{Task: t.ID, Attempt: fmt.Sprint(r.ids.Add(1)), Worker: name}, &free})
					free.Add(1)
				}
			}
		}()
	}
	return taken
}

func (r *rig) join(status func() task.Status) transport.Consumer {
	consumer, err := r.queue.Join(transport.Member{Status: status, Ended: func(string) {}})
	r.Must(err)
	return consumer
}

// intercept has the scheduler publish through a function.
func (r *rig) intercept(publish func(tasks []task.Task, send func() error) error) {
	r.options.Transport = intercepted{Transport: r.queue, publish: publish}
}

type intercepted struct {
	transport.Transport
	transport.Channel
	publish func([]task.Task, func() error) error
}

func (i intercepted) Open(load string) (_ transport.Channel, err error) {
	i.Channel, err = i.Transport.Open(load)
	return i, err
}

func (i intercepted) Publish(ctx context.Context, tasks ...task.Task) error {
	return i.publish(tasks, func() error { return i.Channel.Publish(ctx, tasks...) })
}
