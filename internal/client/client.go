// Package client connects a coordinator to its workers: through an external
// NATS, or with a server and a worker inside this process.
package client

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport/nats"
	"github.com/carbonload/carbonload/internal/worker"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// Options say where the workers are, and what the coordinator may use.
type Options struct {
	// NATS has no URL if the work is to be done in this process.
	NATS      nats.Config
	SplitSize int64
	// CombineAbove is as in coordinator.Coordinator.
	CombineAbove int
	// Memory, Slots and Scratch are for the worker in this process.
	Memory  int64
	Slots   int
	Scratch string

	Store storage.Store
	// Progress may be nil.
	Progress coordinator.Progress
	Metrics  *metrics.Metrics
	Log      *slog.Logger
}

// Client runs loads and compactions, several at once if need be. It connects on
// first use, so statements that need no worker need no NATS either.
type Client struct {
	options     Options
	mutex       sync.Mutex
	coordinator coordinator.Coordinator
	conn        *nats.Conn
	stopWorker  func()
}

// New returns a Client, which must be closed.
func New(options Options) *Client {
	if options.Progress == nil {
		options.Progress = noProgress{}
	}
	c := &Client{options: options}
	c.coordinator = coordinator.Coordinator{
		Schedule: c.schedule, Store: options.Store, SplitSize: options.SplitSize, CombineAbove: options.CombineAbove,
		Alone: options.NATS.URL == "", Scratch: options.Scratch, Progress: options.Progress, Metrics: options.Metrics, Log: options.Log,
	}
	return c
}

// Load calls coordinator.Coordinator.Load.
func (c *Client) Load(ctx context.Context, load coordinator.Load) (coordinator.Result, error) {
	return c.coordinator.Load(ctx, load)
}

// Compact calls coordinator.Coordinator.Compact.
func (c *Client) Compact(ctx context.Context, name string, snapshot *table.Snapshot, choice *compact.Choice) (coordinator.Result, error) {
	return c.coordinator.Compact(ctx, name, snapshot, choice)
}

// Change calls coordinator.Coordinator.Change.
func (c *Client) Change(ctx context.Context, change coordinator.Change) (coordinator.Result, error) {
	return c.coordinator.Change(ctx, change)
}

func (c *Client) schedule(ctx context.Context, load, plan string) (*scheduler.Scheduler, error) {
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	o := c.options
	return scheduler.New(scheduler.Options{Transport: conn, SoleWorker: o.NATS.URL == "", Store: o.Store, Metrics: o.Metrics, Log: o.Log}, load, plan)
}

func (c *Client) connect(ctx context.Context) (_ *nats.Conn, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	switch o := c.options; {
	case c.conn != nil:
	case o.NATS.URL != "":
		c.conn, err = nats.Connect(ctx, o.NATS, "carbonload coordinator", o.Log)
	default:
		c.conn, err = c.embed(ctx)
	}
	return c.conn, err
}

func (c *Client) embed(ctx context.Context) (*nats.Conn, error) {
	o := c.options
	conn, err := nats.Embed(ctx, o.Scratch)
	if err != nil {
		return nil, err
	}
	// The coordinator reports the worker's failures, so of its own log only the stack of a panic is news.
	w, err := worker.Join(conn, worker.Options{
		Memory: o.Memory, Slots: o.Slots, Scratch: o.Scratch, Alone: true,
		Store: o.Store, Metrics: o.Metrics, Log: slog.New(errorsOnly{o.Log.Handler()}),
	})
	if err != nil {
		conn.Close()
		return nil, err
	}
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		w.Serve(serving, serving)
	}()
	c.stopWorker = func() {
		stop()
		select {
		case <-stopped:
		case <-time.After(timeouts.StopWorker): // a task is stuck in a call that cannot be interrupted
		}
	}
	return conn, nil
}

// Ready returns an error while a connection that was made is down.
func (c *Client) Ready() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.conn == nil {
		return nil
	}
	return c.conn.Ready()
}

// Close disconnects, and stops what runs in this process.
func (c *Client) Close() {
	if c.stopWorker != nil {
		c.stopWorker()
	}
	if c.conn != nil {
		c.conn.Close()
	}
}

// errorsOnly drops the records below slog.LevelError.
type errorsOnly struct{ slog.Handler }

func (h errorsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelError && h.Handler.Enabled(ctx, level)
}

func (h errorsOnly) WithAttrs(attrs []slog.Attr) slog.Handler {
	return errorsOnly{h.Handler.WithAttrs(attrs)}
}

type noProgress struct{}

func (noProgress) Begin(string, int64, string) {}
func (noProgress) Advance(int64)               {}
func (noProgress) End(bool)                    {}
