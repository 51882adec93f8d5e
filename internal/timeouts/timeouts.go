// Package timeouts holds every timeout, interval and backoff of the scheduler, the worker and the transport.
// Each comment says what its value must stay above or below, and the package's test holds them to it.
package timeouts

import "time"

// The transport.
const (
	// Request bounds one call to the server, and a worker's wait for the answer to one report.
	Request = 5 * time.Second
	// Lease is how long the queue leaves a task with a silent worker. It outlasts a Heartbeat
	// and its Request, so that a slow coordinator does not cost a worker its lease.
	// Every worker sets it on the one shared consumer, so all releases must agree on it.
	Lease = 10 * time.Second
	// Pull is how long a worker waits for a task before it counts as idle and asks again.
	// It outlasts a Poll, so that a coordinator sees each change between idle and busy.
	Pull = 2 * time.Second
	// Reconnect is the pause before a failed call to the server is made again.
	Reconnect = 250 * time.Millisecond
	// Ping is the gap between pings. The third that goes unanswered ends a connection, well within Outage.
	Ping = 5 * time.Second
	// ServerStart is how long a server may take to start, or a cluster to elect a leader. It is below Outage.
	ServerStart = 30 * time.Second
	// Outage is how long a load outlives the server. The scheduler and the workers both use it,
	// so that no work is thrown away while its load still waits.
	Outage = time.Minute
	// Denied is how long a worker takes no tasks after the server has forbidden it something.
	// It outlasts a Request and a Poll, so that every coordinator hears of it.
	Denied = 15 * time.Second
	// Flush bounds the last calls of a connection that closes.
	Flush = time.Second
)

// The worker.
const (
	// FirstHeartbeat is the first gap between heartbeats, for the progress bars of short loads. It doubles up to Heartbeat.
	FirstHeartbeat = 100 * time.Millisecond
	// Heartbeat is the gap between an attempt's reports, each of which renews its lease.
	Heartbeat = time.Second
	// CoordinatorGone is how long an attempt goes on while nobody listens to its reports. It is many times Reconnect,
	// but below a Lease, because the tasks of a coordinator that was killed hold the slots that its rerun needs.
	CoordinatorGone = 3 * time.Second
	// CoordinatorSilent is how long an attempt goes on while its coordinator listens but does not answer. It is several Requests.
	CoordinatorSilent = 15 * time.Second
	// Stall is how long an attempt may go without progress, and the scheduler wait for a stored result. It outlasts an Outage.
	Stall = 2 * time.Minute
	// ForgetLoad is how long a worker keeps the plan of a load whose end it never heard.
	ForgetLoad = time.Minute
	// StopWorker is how long a process waits at its exit for a task that is stuck in a call.
	StopWorker = 5 * time.Second
)

// The scheduler.
const (
	// Tick is the gap between its looks at the clock, and so the grain of all that follows.
	Tick = 100 * time.Millisecond
	// Poll is the gap between its calls for the workers' status.
	Poll = time.Second
	// PollReplies is how long it takes to be sure that every worker has answered. It covers two Polls.
	PollReplies = 2 * time.Second
	// Silence is how long a task or a worker may go unheard before it counts as missing.
	// It outlasts two Heartbeats, two Polls and a Pull.
	Silence = 3 * time.Second
	// Resend is how long a task may go unheard, though no worker is idle, before it is sent again.
	// It outlasts a Lease and a Silence, so that the queue's own redelivery comes first.
	Resend = 30 * time.Second
	// FirstWorker is how long a load waits if no worker has ever answered.
	FirstWorker = 10 * time.Second
	// WorkerReturn is how long it waits for workers that were there, and may be restarting. It outlasts FirstWorker and a Lease.
	WorkerReturn = 30 * time.Second
	// HoldRefusal is how long the answer to a repeated refusal is held back. It is below a Request.
	HoldRefusal = 2 * time.Second
	// StopAttempts is how long a load that has ended waits for its attempts to let go of their files. It outlasts two Heartbeats.
	StopAttempts = 3 * time.Second
)

// MaxFailures is how often a task may fail. With Retry that takes about 45 s, time enough for a DataNode to come back.
const MaxFailures = 12

// Retry is the backoff after a task's nth failure.
func Retry(n int) time.Duration { return doubling(100*time.Millisecond, 8*time.Second, n) }

// Skip is a worker's backoff after the nth task in a row that was not for it. The first few cost
// next to nothing, since a task that it can run may stand right behind them. It stays below a Silence.
func Skip(n int) time.Duration { return doubling(2*time.Millisecond, time.Second, n) }

func doubling(first, last time.Duration, n int) time.Duration {
	return min(first<<min(n-1, 20), last)
}
