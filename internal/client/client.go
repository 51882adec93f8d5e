// Package client connects a coordinator to its workers: through an external
// NATS, or with a server and a worker inside this process.
package client

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/queue"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/worker"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// Options say where the workers are, and what the coordinator may use.
type Options struct {
	// NATS has no URL if the work is to be done in this process.
	NATS      queue.Config
	SplitSize int64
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
	coordinator *coordinator.Coordinator
	stopWorker  func()
}

// New returns a Client, which must be closed.
func New(options Options) *Client {
	if options.Progress == nil {
		options.Progress = noProgress{}
	}
	return &Client{options: options}
}

// Load calls coordinator.Coordinator.Load.
func (c *Client) Load(ctx context.Context, load coordinator.Load) (coordinator.Result, error) {
	connected, err := c.connect(ctx)
	if err != nil {
		return coordinator.Result{}, err
	}
	return connected.Load(ctx, load)
}

// Compact calls coordinator.Coordinator.Compact.
func (c *Client) Compact(ctx context.Context, name string, snapshot *table.Snapshot, choice *table.Compaction) (coordinator.Result, error) {
	connected, err := c.connect(ctx)
	if err != nil {
		return coordinator.Result{}, err
	}
	return connected.Compact(ctx, name, snapshot, choice)
}

func (c *Client) connect(ctx context.Context) (_ *coordinator.Coordinator, err error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.coordinator != nil {
		return c.coordinator, nil
	}
	o := c.options
	var conn *queue.Conn
	if o.NATS.URL != "" {
		conn, err = queue.Connect(ctx, o.NATS, "carbonload coordinator", o.Log)
	} else {
		conn, err = c.embed(ctx)
	}
	if err != nil {
		return nil, err
	}
	c.coordinator = &coordinator.Coordinator{Queue: conn, Store: o.Store, SplitSize: o.SplitSize, Progress: o.Progress, Metrics: o.Metrics, Log: o.Log}
	return c.coordinator, nil
}

func (c *Client) embed(ctx context.Context) (*queue.Conn, error) {
	o := c.options
	conn, err := queue.Embed(ctx, o.Scratch)
	if err != nil {
		return nil, err
	}
	// The coordinator reports the worker's failures, so its own log would only repeat them.
	w, err := worker.Join(conn, worker.Options{
		Memory: o.Memory, Slots: o.Slots, Scratch: o.Scratch, Store: o.Store, Metrics: o.Metrics, Log: slog.New(slog.DiscardHandler),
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
		case <-time.After(5 * time.Second): // a task is stuck in a call that cannot be interrupted
		}
	}
	return conn, nil
}

// Ready returns an error while a connection that was made is down.
func (c *Client) Ready() error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.coordinator == nil {
		return nil
	}
	return c.coordinator.Queue.Ready()
}

// Close disconnects, and stops what runs in this process.
func (c *Client) Close() {
	if c.stopWorker != nil {
		c.stopWorker()
	}
	if c.coordinator != nil {
		c.coordinator.Queue.Close()
	}
}

type noProgress struct{}

func (noProgress) Begin(string, int64, string) {}
func (noProgress) Advance(int64)               {}
func (noProgress) End(bool)                    {}
