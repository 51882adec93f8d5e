package nats

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
)

// consumer implements transport.Consumer.
type consumer struct {
	conn         *Conn
	polls, ended *nats.Subscription

	mutex  sync.Mutex
	shared jetstream.Consumer // nil until it is known to exist
}

// Join implements transport.Transport.
func (c *Conn) Join(member transport.Member) (_ transport.Consumer, err error) {
	joined := &consumer{conn: c}
	if joined.ended, err = c.nats.Subscribe(endedSubject, func(m *nats.Msg) { member.Ended(string(m.Data)) }); err != nil {
		return nil, err
	}
	joined.polls, err = c.nats.Subscribe(pollSubject, func(m *nats.Msg) {
		if status, err := json.Marshal(member.Status()); err == nil {
			_ = m.Respond(status) // the next poll asks again
		}
	})
	if err != nil {
		return nil, errors.Join(err, joined.ended.Unsubscribe())
	}
	return joined, nil
}

func (c *consumer) Close() {
	_ = c.polls.Unsubscribe() // both fail only when the connection is gone
	_ = c.ended.Unsubscribe()
}

func (c *consumer) Next(ctx context.Context) (transport.Lease, error) {
	if err := cmp.Or(c.conn.Ready(), c.conn.checkPermissions()); err != nil {
		return nil, err
	}
	message, err := c.pull(ctx)
	switch {
	case message == nil:
		return nil, cmp.Or(c.conn.checkPermissions(), err)
	case c.conn.passOn(ctx, message):
		return nil, transport.ErrPassedOn
	}
	return lease{c.conn, message}, nil
}

func (c *consumer) pull(ctx context.Context) (jetstream.Msg, error) {
	shared, err := c.attach(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts.Pull)
	defer cancel()
	batch, err := shared.Fetch(1, jetstream.FetchContext(ctx))
	if err == nil {
		if message := <-batch.Messages(); message != nil {
			return message, nil
		}
		err = batch.Error()
	}
	if err != nil {
		c.mutex.Lock()
		c.shared = nil
		c.mutex.Unlock()
	}
	if ctx.Err() != nil {
		return nil, nil
	}
	return nil, err
}

// attach finds or makes the JetStream consumer that all workers share.
func (c *consumer) attach(ctx context.Context) (jetstream.Consumer, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.shared != nil {
		return c.shared, nil
	}
	stream, err := c.conn.stream(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts.Request)
	defer cancel()
	c.shared, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: timeouts.Lease,
		MaxAckPending: -1, MaxWaiting: 1 << 16,
	})
	return c.shared, err
}

// lease implements transport.Lease. An acknowledgement that is lost only repeats a task.
type lease struct {
	conn    *Conn
	message jetstream.Msg
}

func (l lease) Task() (task.Task, error) { return task.Decode(l.message.Data()) }
func (l lease) Renew()                   { _ = l.message.InProgress() }
func (l lease) Finish()                  { _ = l.message.Ack() }
func (l lease) Release()                 { _ = l.message.Nak() }

func (l lease) Report(ctx context.Context, load string, report task.Report) (task.Answer, error) {
	data, err := json.Marshal(report)
	if err = cmp.Or(err, l.conn.Ready()); err != nil {
		return task.No, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts.Request)
	defer cancel()
	reply, err := l.conn.nats.RequestWithContext(ctx, reportsPrefix+load, data)
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return task.No, transport.ErrNoCoordinator
	case err != nil:
		return task.No, err
	}
	return task.Answer(reply.Data), nil
}
