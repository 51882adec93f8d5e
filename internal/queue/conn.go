// Package queue carries tasks and reports over NATS.
//
//	carbonload.tasks.<load>.<task>   a task, in a JetStream work queue that all workers pull from
//	carbonload.reports.<load>        a worker's request with a report; the coordinator replies yes or no
//	carbonload.ended                 the id of a load that has ended, to every worker
//	carbonload.workers               a request that any worker answers
//
// The queue lives in memory: after a restart of NATS, workers make it again and
// coordinators refill it. A coordinator's subscription is its lease, since NATS
// tells a worker at once when nobody listens.
package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/task"
)

const (
	streamName    = "CARBONLOAD_TASKS"
	consumerName  = "workers"
	tasksPrefix   = "carbonload.tasks."
	reportsPrefix = "carbonload.reports."
	endedSubject  = "carbonload.ended"
	rollSubject   = "carbonload.workers"

	// leaseTime is how long a task waits for a silent worker before it goes to another.
	leaseTime      = 10 * time.Second
	requestTimeout = 5 * time.Second
	reconnectGap   = 250 * time.Millisecond
	// electionPatience is how long a NATS cluster that has just started, or lost a server, may be without a leader.
	electionPatience = 30 * time.Second

	errCodeNotClustered jetstream.ErrorCode = 10074
)

// Conn is a connection to NATS that comes back by itself when it is lost.
type Conn struct {
	nats     *nats.Conn
	js       jetstream.JetStream
	replicas int
	// stopServer is set when the server runs in this process.
	stopServer func()
}

// Connect reaches an external NATS and makes the queue if there is none.
func Connect(ctx context.Context, config Config, name string, log *slog.Logger) (*Conn, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	nc, err := nats.Connect(config.URL, append(config.options(), connectionOptions(name, log)...)...)
	if _, malformed := errors.AsType[*url.Error](err); malformed {
		return nil, errBadURL
	}
	if err != nil {
		return nil, config.explain(err)
	}
	// A report that is too large cannot even be refused: its task would be run again for ever.
	if limit := nc.MaxPayload(); limit < task.MaxMessage {
		nc.Close()
		return nil, failure.Environment.Errorf("NATS at %s takes messages of up to %d bytes; raise its max_payload to at least %d", config.address(), limit, task.MaxMessage)
	}
	return open(ctx, nc, config.Replicas)
}

func connectionOptions(name string, log *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name(name),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(reconnectGap),
		nats.IgnoreAuthErrorAbort(),
		// A buffered report or ack would arrive long after it had stopped being true.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(5 * time.Second),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("connected to NATS again") }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { log.Warn("NATS reports an error", "error", err) }),
	}
}

func open(ctx context.Context, nc *nats.Conn, replicas int) (*Conn, error) {
	js, err := jetstream.New(nc)
	c := &Conn{nats: nc, js: js, replicas: replicas}
	if err == nil {
		err = c.awaitStream(ctx)
	}
	if err != nil {
		nc.Close()
		return nil, err
	}
	return c, nil
}

// awaitStream makes the queue. Only a cluster is waited for: a single server can answer at once.
func (c *Conn) awaitStream(ctx context.Context) error {
	clustered, deadline := c.nats.ConnectedClusterName() != "", time.Now().Add(electionPatience)
	for {
		_, err := c.stream(ctx)
		if err == nil || !clustered || failure.ClassOf(err) != failure.Transient {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w; check that most servers of the NATS cluster are up, and no fewer than --nats-replicas", err)
		}
		select {
		case <-time.After(reconnectGap):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// stream returns the queue, which it makes on first use.
func (c *Conn) stream(ctx context.Context) (jetstream.Stream, error) {
	if err := c.Ready(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	config := jetstream.StreamConfig{
		Name:      streamName,
		Subjects:  []string{tasksPrefix + ">"},
		Retention: jetstream.WorkQueuePolicy,
		Storage:   jetstream.MemoryStorage,
		Replicas:  cmp.Or(c.replicas, 1),
	}
	stream, err := c.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) || err == nil && c.replicas > 0 && stream.CachedInfo().Config.Replicas != c.replicas {
		stream, err = c.js.CreateOrUpdateStream(ctx, config)
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders), errors.Is(err, jetstream.ErrJetStreamNotEnabled), errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount):
		return nil, failure.Environment.Errorf("JetStream is off on this NATS server or account; start nats-server with --jetstream")
	case errors.Is(err, &jetstream.APIError{ErrorCode: errCodeNotClustered}):
		return nil, failure.Environment.Errorf("a single NATS server cannot keep %d copies of the queue; lower --nats-replicas, or run a NATS cluster", c.replicas)
	case err != nil:
		return nil, fmt.Errorf("cannot open the JetStream stream %s: %w", streamName, err)
	}
	return stream, nil
}

// Ready returns an error while the connection is down.
func (c *Conn) Ready() error {
	if !c.nats.IsConnected() {
		return errors.New("not connected to NATS")
	}
	return nil
}

// Close ends the connection, and the server if it is embedded.
func (c *Conn) Close() {
	_ = c.nats.FlushTimeout(time.Second) // so that the last acks arrive; a lost one only repeats a task
	if c.stopServer != nil {
		c.dropQueue()
		defer c.stopServer()
	}
	c.nats.Close()
}
