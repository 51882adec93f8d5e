package transporttest

import (
	"context"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/transport"
)

// Rig plays the coordinators and workers of a transport.
type Rig struct {
	*testing.T
	transport transport.Transport
}

// NewRig takes a transport whose queue is empty.
func NewRig(t *testing.T, queue transport.Transport) Rig { return Rig{t, queue} }

// Must ends the test unless err is nil.
func (r Rig) Must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// Until waits for a condition.
func (r Rig) Until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

// Load opens a channel and queues these tasks.
func (r Rig) Load(load string, ids ...int) transport.Channel {
	r.Helper()
	channel, err := r.transport.Open(load)
	r.Must(err)
	r.Publish(channel, load, ids...)
	return channel
}

// Publish queues empty tasks.
func (r Rig) Publish(channel transport.Channel, load string, ids ...int) {
	r.Helper()
	var tasks []task.Task
	for _, id := range ids {
		tasks = append(tasks, task.Task{Envelope: task.Envelope{Version: task.Version, Load: load, ID: id}})
	}
	r.Must(channel.Publish(r.Context(), tasks...))
}

// Worker joins as a worker that is always busy.
func (r Rig) Worker() transport.Consumer {
	r.Helper()
	return r.join(task.Status{Worker: "test", Version: task.Version}, func(string) {})
}

func (r Rig) join(status task.Status, ended func(load string)) transport.Consumer {
	r.Helper()
	consumer, err := r.transport.Join(transport.Member{Status: func() task.Status { return status }, Ended: ended})
	r.Must(err)
	return consumer
}

// Next waits for a task. As a worker does, it tries again after an error.
func (r Rig) Next(worker transport.Consumer) (lease transport.Lease) {
	r.Helper()
	r.Until("a task", func() bool {
		lease, _ = worker.Next(r.Context())
		return lease != nil
	})
	return lease
}

// Take is Next for a task that must be this one.
func (r Rig) Take(worker transport.Consumer, id int) transport.Lease {
	r.Helper()
	lease := r.Next(worker)
	if got, err := lease.Task(); err != nil || got.ID != id {
		r.Fatalf("got task %d, want %d; error: %v", got.ID, id, err)
	}
	return lease
}

// Answer replies to each report until the test ends.
func (r Rig) Answer(channel transport.Channel, answer func(task.Report) task.Answer) {
	go func(ctx context.Context) {
		for {
			select {
			case report := <-channel.Reports():
				report.Answer(answer(report.Report))
			case <-ctx.Done():
				return
			}
		}
	}(r.Context())
}
