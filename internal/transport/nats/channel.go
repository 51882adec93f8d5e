package nats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
)

// channel implements transport.Channel.
type channel struct {
	conn                        *Conn
	load                        string
	reportsInbox, statusesInbox *nats.Subscription
	reports                     chan transport.Incoming
	statuses                    chan task.Status
	closed                      chan struct{}
}

// Open implements transport.Transport.
func (c *Conn) Open(load string) (_ transport.Channel, err error) {
	ch := &channel{conn: c, load: load, reports: make(chan transport.Incoming), statuses: make(chan task.Status), closed: make(chan struct{})}
	if ch.reportsInbox, err = c.nats.Subscribe(reportsPrefix+load, ch.receiveReport); err != nil {
		return nil, err
	}
	if ch.statusesInbox, err = c.nats.Subscribe(c.nats.NewInbox(), ch.receiveStatus); err != nil {
		return nil, errors.Join(err, ch.reportsInbox.Unsubscribe())
	}
	return ch, nil
}

func (c *channel) receiveReport(message *nats.Msg) {
	incoming := transport.Incoming{Answer: func(answer task.Answer) { _ = message.Respond([]byte(answer)) }}
	if json.Unmarshal(message.Data, &incoming.Report) != nil {
		return
	}
	select {
	case c.reports <- incoming:
	case <-c.closed:
	}
}

func (c *channel) receiveStatus(message *nats.Msg) {
	if status, ok := decodeStatus(message); ok {
		select {
		case c.statuses <- status:
		case <-c.closed:
		}
	}
}

func (c *channel) Reports() <-chan transport.Incoming { return c.reports }

func (c *channel) Statuses() <-chan task.Status { return c.statuses }

func (c *channel) Poll() error {
	if err := c.conn.Ready(); err != nil {
		return err
	}
	return c.conn.nats.PublishRequest(pollSubject, c.statusesInbox.Subject, nil)
}

func (c *channel) prefix() string { return tasksPrefix + c.load + "." }

func (c *channel) Publish(ctx context.Context, tasks ...task.Task) error {
	if err := c.conn.Ready(); err != nil {
		return err
	}
	err := c.publish(ctx, tasks)
	if errors.Is(err, jetstream.ErrNoStreamResponse) { // NATS has restarted
		if _, err = c.conn.stream(ctx); err == nil {
			err = c.publish(ctx, tasks)
		}
	}
	if err != nil {
		return cmp.Or(c.conn.checkPermissions(), err)
	}
	return nil
}

// publish sends all the tasks before it waits for the first to be confirmed.
func (c *channel) publish(ctx context.Context, tasks []task.Task) error {
	confirmations := make([]jetstream.PubAckFuture, len(tasks))
	for i, t := range tasks {
		data, err := json.Marshal(t)
		if err == nil {
			confirmations[i], err = c.conn.js.PublishAsync(c.prefix()+strconv.Itoa(t.ID), data, jetstream.WithRetryAttempts(0))
		}
		if err != nil {
			return err
		}
	}
	for _, confirmation := range confirmations {
		select {
		case <-confirmation.Ok():
		case err := <-confirmation.Err():
			return err
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (c *channel) Withdraw(ctx context.Context) error {
	return errors.Join(c.purge(ctx), c.conn.nats.Publish(endedSubject, []byte(c.load)))
}

// purge deletes the load's tasks where that is safe. Elsewhere, the workers that take them find no coordinator and drop them.
func (c *channel) purge(ctx context.Context) error {
	if isOlder(c.conn.nats.ConnectedServerVersion(), oldestSafePurge) {
		return nil
	}
	stream, err := c.conn.stream(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts.Request)
	defer cancel()
	return stream.Purge(ctx, jetstream.WithPurgeSubject(c.prefix()+"*"))
}

func (c *channel) Close() {
	_ = c.reportsInbox.Unsubscribe() // both fail only when the connection is gone
	_ = c.statusesInbox.Unsubscribe()
	close(c.closed)
}
