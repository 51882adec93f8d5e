// Package nats is the transport over NATS and JetStream.
//
//	carbonload.tasks.<load>.<task>   a task, in a JetStream work queue that all workers pull from
//	carbonload.reports.<load>        a worker's request with a report; the coordinator replies with an answer
//	carbonload.ended                 the id of a load that has ended, to every worker
//	carbonload.workers               a request that every worker answers with its status
//
// Every release uses these subjects, and the same stream and consumer, since operators' permissions name them.
//
// The queue lives in memory: after a restart of NATS, it is made again and coordinators refill it.
// A coordinator's subscription shows that it lives, since NATS tells a worker at once when nobody listens.
package nats

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
)

const (
	streamName    = "CARBONLOAD_TASKS"
	consumerName  = "workers"
	tasksPrefix   = "carbonload.tasks."
	reportsPrefix = "carbonload.reports."
	endedSubject  = "carbonload.ended"
	pollSubject   = "carbonload.workers"

	errCodeNotClustered jetstream.ErrorCode = 10074
)

// Conn is a connection to NATS that comes back by itself when it is lost. It implements transport.Transport.
type Conn struct {
	nats     *nats.Conn
	js       jetstream.JetStream
	replicas int
	denied   atomic.Pointer[denial]
	// stopServer is set when the server runs in this process.
	stopServer func()
}

// denial is the server's refusal of a message that this process sent.
type denial struct {
	err error
	at  time.Time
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
	if err := checkServer(nc, config.address()); err != nil {
		nc.Close()
		return nil, err
	}
	return open(ctx, nc, config.Replicas, log)
}

func connectionOptions(name string, log *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name(name),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(timeouts.Reconnect),
		nats.IgnoreAuthErrorAbort(),
		// A buffered report or ack would arrive long after it had stopped being true.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(timeouts.Ping),
		nats.DisconnectErrHandler(func(_ *nats.Conn, err error) {
			if err != nil {
				log.Warn("lost the connection to NATS", "error", err)
			}
		}),
		nats.ReconnectHandler(func(*nats.Conn) { log.Info("connected to NATS again") }),
	}
}

func open(ctx context.Context, nc *nats.Conn, replicas int, log *slog.Logger) (*Conn, error) {
	js, err := jetstream.New(nc, jetstream.WithPublishAsyncTimeout(timeouts.Request))
	c := &Conn{nats: nc, js: js, replicas: replicas}
	nc.SetErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		log.Warn("NATS reports an error", "error", err)
		if errors.Is(err, nats.ErrPermissionViolation) && strings.Contains(err.Error(), "for Publish") {
			c.denied.Store(&denial{err, time.Now()})
		}
	})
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
	clustered, deadline := c.nats.ConnectedClusterName() != "", time.Now().Add(timeouts.ServerStart)
	for {
		_, err := c.stream(ctx)
		if err == nil || !clustered || failure.ClassOf(err) != failure.Transient {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("%w; check that most servers of the NATS cluster are up, and no fewer than --nats-replicas", err)
		}
		select {
		case <-time.After(timeouts.Reconnect):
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
	ctx, cancel := context.WithTimeout(ctx, timeouts.Request)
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
		return transport.ErrDisconnected
	}
	return nil
}

// checkPermissions returns an error if the server has lately dropped a message for lack of them.
// The call that sent it cannot tell: it only gets no reply.
func (c *Conn) checkPermissions() error {
	if last := c.denied.Load(); last != nil && time.Since(last.at) < timeouts.Denied {
		return failure.Environment.Errorf("%w; give its NATS user the permissions that docs/operations.md lists", last.err)
	}
	return nil
}

// Close ends the connection, and the server if it is embedded.
func (c *Conn) Close() {
	_ = c.nats.FlushTimeout(timeouts.Flush) // so that the last acks arrive; a lost one only repeats a task
	if c.stopServer != nil {
		c.dropQueue()
		defer c.stopServer()
	}
	c.nats.Close()
}
