package queue

import (
	"context"
	"log/slog"
	"net"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/carbonload/carbonload/internal/task"
)

// rig is a real server on loopback, and one load's channel.
type rig struct {
	*testing.T
	options server.Options
	server  *server.Server
	channel *Channel
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, options: server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true, JetStream: true, StoreDir: t.TempDir(),
	}}
	r.start()
	r.channel = r.open("load")
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) until(what string, holds func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("waited in vain for %s", what)
		}
	}
}

func (r *rig) start() {
	var err error
	r.server, err = server.NewServer(r.options.Clone())
	r.must(err)
	r.server.Start()
	r.Cleanup(r.server.Shutdown)
	r.until("the server", func() bool { return r.server.ReadyForConnections(time.Second) })
	r.options.Port = r.server.Addr().(*net.TCPAddr).Port
}

func (r *rig) stop() {
	r.server.Shutdown()
	r.server.WaitForShutdown()
}

func (r *rig) connect() *Conn {
	r.Helper()
	conn, err := Connect(r.Context(), Config{URL: r.server.ClientURL()}, "test", slog.New(slog.DiscardHandler))
	r.must(err)
	r.Cleanup(conn.Close)
	return conn
}

func (r *rig) open(load string) *Channel {
	r.Helper()
	channel, err := r.connect().OpenChannel(load)
	r.must(err)
	r.must(channel.conn.nats.Flush())
	return channel
}

// worker joins on a connection of its own.
func (r *rig) worker() *Consumer {
	r.Helper()
	consumer, err := r.connect().Consume(func(string) {})
	r.must(err)
	return consumer
}

func (r *rig) publish(channel *Channel, ids ...int) {
	r.Helper()
	for _, id := range ids {
		r.must(channel.Publish(r.Context(), task.Task{Envelope: task.Envelope{Version: task.Version, Load: channel.load, ID: id}}))
	}
}

// take waits for a task, which must be this one.
func (r *rig) take(worker *Consumer, id int) (lease *Lease) {
	r.Helper()
	r.until("a task", func() bool {
		lease, _ = worker.Next(r.Context()) // as a worker does, it tries again after an error
		return lease != nil
	})
	if work, err := lease.Task(); err != nil || work.ID != id {
		r.Fatalf("got task %d, want %d; error: %v", work.ID, id, err)
	}
	return lease
}

// awaitQueued waits, since acknowledgements are not confirmed.
func (r *rig) awaitQueued(channel *Channel, ids ...int) {
	r.Helper()
	r.until("the queue to hold the right tasks", func() bool {
		queued, err := channel.Queued(r.Context())
		for _, id := range ids {
			if !queued[id] {
				return false
			}
		}
		return err == nil && len(queued) == len(ids)
	})
}

// answer replies to each report until the test ends.
func (r *rig) answer(channel *Channel, wanted func(task.Report) bool) {
	go func(ctx context.Context) {
		for {
			select {
			case report := <-channel.Reports():
				report.Answer(wanted(report.Report))
			case <-ctx.Done():
				return
			}
		}
	}(r.Context())
}
