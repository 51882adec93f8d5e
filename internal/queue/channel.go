package queue

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/task"
)

// The replies to a report.
const (
	yes = "yes"
	no  = "no"
)

// Channel is a coordinator's end of the queue, for one load.
type Channel struct {
	conn         *Conn
	load         string
	subscription *nats.Subscription
	reports      chan Incoming
	closed       chan struct{}
}

// Incoming is a report whose worker waits for an answer.
type Incoming struct {
	task.Report
	message *nats.Msg
}

// Answer tells the worker whether to go on, or whether its result was taken.
// A worker that does not hear it asks again.
func (in Incoming) Answer(wanted bool) {
	reply := no
	if wanted {
		reply = yes
	}
	_ = in.message.Respond([]byte(reply))
}

// OpenChannel starts to listen for a load's reports. The id must be one token of a subject.
func (c *Conn) OpenChannel(load string) (*Channel, error) {
	channel := &Channel{conn: c, load: load, reports: make(chan Incoming), closed: make(chan struct{})}
	var err error
	channel.subscription, err = c.nats.Subscribe(reportsPrefix+load, func(message *nats.Msg) {
		incoming := Incoming{message: message}
		if json.Unmarshal(message.Data, &incoming.Report) != nil {
			return
		}
		select {
		case channel.reports <- incoming:
		case <-channel.closed:
		}
	})
	return channel, err
}

// Reports yields the reports as they come.
func (c *Channel) Reports() <-chan Incoming { return c.reports }

func (c *Channel) prefix() string { return tasksPrefix + c.load + "." }

// Publish puts a task in the queue.
func (c *Channel) Publish(ctx context.Context, work task.Task) error {
	data, err := json.Marshal(work)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	_, err = c.conn.js.Publish(ctx, c.prefix()+strconv.Itoa(work.ID), data, jetstream.WithRetryAttempts(0))
	return err
}

// Queued returns the ids of the tasks that wait in the queue or are leased to a worker.
func (c *Channel) Queued(ctx context.Context) (map[int]bool, error) {
	stream, err := c.conn.stream(ctx)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(c.prefix()+"*"))
	if err != nil {
		return nil, err
	}
	queued := map[int]bool{}
	for subject := range info.State.Subjects {
		if id, err := strconv.Atoi(strings.TrimPrefix(subject, c.prefix())); err == nil {
			queued[id] = true
		}
	}
	return queued, nil
}

// WorkerAnswers reports whether any worker is there, however busy.
func (c *Channel) WorkerAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout/5)
	defer cancel()
	_, err := c.conn.nats.RequestWithContext(ctx, rollSubject, nil)
	return err == nil
}

// Withdraw takes the load's tasks out of the queue, and tells workers to stop those that they run.
func (c *Channel) Withdraw(ctx context.Context) error {
	stream, err := c.conn.stream(ctx)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		err = stream.Purge(ctx, jetstream.WithPurgeSubject(c.prefix()+"*"))
	}
	return errors.Join(err, c.conn.nats.Publish(endedSubject, []byte(c.load)))
}

// Close stops listening, which workers take as the end of the load.
func (c *Channel) Close() {
	_ = c.subscription.Unsubscribe() // fails only when the connection, and so the subscription, is gone
	close(c.closed)
}
