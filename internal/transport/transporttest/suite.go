package transporttest

import (
	"errors"
	"maps"
	"time"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
)

// Suite holds the tests by name. Each needs a Rig of its own.
var Suite = map[string]func(Rig){
	"tasks come in order, and a busy worker hoards none": func(r Rig) {
		r.Load("a", 1, 2)
		r.Load("b", 3, 4)
		r.Take(r.Worker(), 1)
		other := r.Worker()
		for id := 2; id <= 4; id++ {
			r.Take(other, id)
		}
	},
	"an empty queue is no error": func(r Rig) {
		if lease, err := r.Worker().Next(r.Context()); lease != nil || err != nil {
			r.Errorf("got %v, %v", lease, err)
		}
	},
	"only a lease that is neither renewed nor finished lapses": func(r Rig) {
		r.Load("a", 1, 2, 3)
		worker := r.Worker()
		renewed := r.Take(worker, 1)
		r.Take(worker, 2).Finish()
		r.Take(worker, 3)
		go func() {
			for done := r.Context().Done(); ; renewed.Renew() {
				select {
				case <-time.After(timeouts.Heartbeat):
				case <-done:
					return
				}
			}
		}()
		r.Take(worker, 3)
	},
	"a task is delivered however often it is released": func(r Rig) {
		r.Load("a", 1)
		worker := r.Worker()
		for range 30 {
			r.Take(worker, 1).Release()
		}
	},
	"a task can be published again": func(r Rig) {
		channel, worker := r.Load("a", 1), r.Worker()
		r.Take(worker, 1).Finish()
		r.Publish(channel, "a", 1, 1)
		r.Take(worker, 1)
		r.Take(worker, 1)
	},
	"each report gets its own answer, whoever holds the lease": func(r Rig) {
		r.Answer(r.Load("a", 1), func(report task.Report) task.Answer { return task.Answer(report.Attempt) })
		lease := r.Take(r.Worker(), 1)
		lease.Finish()
		for _, want := range []task.Answer{task.Yes, task.No, task.SetAside} {
			if got, err := lease.Report(r.Context(), "a", task.Report{Attempt: string(want)}); got != want || err != nil {
				r.Errorf("got %q, %v; want %q", got, err, want)
			}
		}
	},
	"a report to nobody fails at once": func(r Rig) {
		channel := r.Load("a", 1)
		lease := r.Take(r.Worker(), 1)
		channel.Close()
		if _, err := lease.Report(r.Context(), "a", task.Report{}); !errors.Is(err, transport.ErrNoCoordinator) {
			r.Errorf("got %v", err)
		}
	},
	"every worker answers a poll, and nobody else": func(r Rig) {
		channel := r.Load("a")
		r.Worker().Close()
		r.Must(channel.Poll())
		want := map[string]task.Status{"x": {Worker: "x", Version: 2, Free: 3, Idle: true}, "y": {Worker: "y", Version: 9}}
		for _, status := range want {
			r.join(status, func(string) {})
		}
		r.Must(channel.Poll())
		got := map[string]task.Status{}
		for range want {
			status := <-channel.Statuses()
			got[status.Worker] = status
		}
		if !maps.Equal(got, want) {
			r.Errorf("got %v", got)
		}
	},
	"a withdrawal tells workers, and spares other loads": func(r Rig) {
		ended := make(chan string, 1)
		worker := r.join(task.Status{}, func(load string) { ended <- load })
		first, second := r.Load("a", 1), r.Load("b", 2, 3)
		r.Publish(first, "a", 4)
		r.Publish(second, "b", 5)
		r.Take(worker, 1)
		r.Must(first.Withdraw(r.Context()))
		if load := <-ended; load != "a" {
			r.Errorf("the worker was told of %q", load)
		}
		for wanted := map[int]bool{2: true, 3: true, 5: true}; len(wanted) > 0; {
			lease := r.Next(worker)
			got, err := lease.Task()
			r.Must(err)
			delete(wanted, got.ID)
			lease.Finish()
		}
	},
}
