// Package transport says how tasks reach workers, and reports reach coordinators.
//
// A transport is one queue, first come, first served, that all loads and all workers share. It leases a task
// to one worker at a time, and hands it to another when the lease lapses. It may lose a task or repeat one:
// the scheduler makes up for both. transporttest holds the tests that each transport must pass.
package transport

import (
	"context"
	"errors"

	"github.com/carbonload/carbonload/internal/task"
)

var (
	// ErrDisconnected means that the server is out of reach, and nothing was sent.
	ErrDisconnected = errors.New("not connected to NATS")
	// ErrNoCoordinator means that a report reached nobody.
	ErrNoCoordinator = errors.New("the load's coordinator is gone")
	// ErrPassedOn means that a task was for a worker of another release, and is back in the queue.
	ErrPassedOn = errors.New("the task was left to a worker of another release")
)

// Transport is a process's connection to the queue.
type Transport interface {
	// Open starts to listen for a load's reports. The id holds only letters, digits and dashes.
	Open(load string) (Channel, error)
	// Join makes a worker known to coordinators.
	Join(Member) (Consumer, error)
}

// Channel is a coordinator's end, for one load. It is safe for concurrent use.
type Channel interface {
	// Publish queues tasks, in order. After an error, any of them may be queued.
	Publish(ctx context.Context, tasks ...task.Task) error
	// Reports yields the reports, those of each attempt in order.
	Reports() <-chan Incoming
	// Poll asks every worker for its status. It does not wait: the answers come through Statuses.
	Poll() error
	Statuses() <-chan task.Status
	// Withdraw tells workers that the load has ended. Its tasks may still be delivered, but no other load's are disturbed.
	Withdraw(ctx context.Context) error
	// Close stops listening, after which reports fail with ErrNoCoordinator.
	Close()
}

// Incoming is a report whose worker waits for an answer.
type Incoming struct {
	task.Report
	// Answer may be called later, and from any goroutine. A worker that does not hear it asks again.
	Answer func(task.Answer)
}

// Member is what a transport needs of a worker. Neither function may wait.
type Member struct {
	Status func() task.Status
	// Ended is called with the id of each load that is withdrawn.
	Ended func(load string)
}

// Consumer is a worker's end.
type Consumer interface {
	// Next waits up to timeouts.Pull for one task, and returns nil if there is none. It never fetches ahead,
	// so a busy worker holds no task that another could run. Each call at once asks for one more.
	// An error of the class failure.Environment means that this worker cannot take tasks until an operator acts.
	Next(ctx context.Context) (Lease, error)
	// Close leaves the workers.
	Close()
}

// Lease is a worker's hold on a task, for timeouts.Lease. It fences nothing: once it lapses, two workers may run the task.
type Lease interface {
	// Task decodes the task, as task.Decode does.
	Task() (task.Task, error)
	// Report returns the answer of the load's coordinator, for which it waits up to timeouts.Request.
	// After any error but ErrNoCoordinator and ErrDisconnected, the report may or may not have arrived.
	Report(ctx context.Context, load string, report task.Report) (task.Answer, error)
	// Renew extends the lease.
	Renew()
	// Finish takes the task out of the queue. The scheduler sends it again if it still wants it.
	Finish()
	// Release hands the task to another worker.
	Release()
}
