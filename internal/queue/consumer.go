package queue

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/task"
)

// pullTime bounds how long a pull that a restart of NATS swallowed can idle a worker.
const pullTime = 2 * time.Second

// ErrNoCoordinator means that a report reached nobody.
var ErrNoCoordinator = errors.New("the load's coordinator is gone")

// Consumer is a worker's end of the queue.
type Consumer struct {
	conn     *Conn
	consumer jetstream.Consumer // nil until it is known to exist
	roll     *nats.Subscription
	ended    *nats.Subscription
}

// Consume joins the workers. ended is called with the id of each load that ends.
func (c *Conn) Consume(ended func(load string)) (*Consumer, error) {
	consumer := &Consumer{conn: c}
	var err error
	if consumer.ended, err = c.nats.Subscribe(endedSubject, func(m *nats.Msg) { ended(string(m.Data)) }); err != nil {
		return nil, err
	}
	// Every worker answers. In a queue group, a frozen one could swallow the call.
	if consumer.roll, err = c.nats.Subscribe(rollSubject, func(m *nats.Msg) { _ = m.Respond(nil) }); err != nil {
		return nil, errors.Join(err, consumer.ended.Unsubscribe())
	}
	return consumer, nil
}

// Close leaves the workers.
func (c *Consumer) Close() {
	_ = c.roll.Unsubscribe() // both fail only when the connection is gone
	_ = c.ended.Unsubscribe()
}

// Next waits a short while for one task, and returns nil if there is none.
// It never fetches ahead, so a busy worker holds no task that another could run.
// It must not be called from two goroutines at once.
func (c *Consumer) Next(ctx context.Context) (*Lease, error) {
	if err := c.join(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, pullTime)
	defer cancel()
	batch, err := c.consumer.Fetch(1, jetstream.FetchContext(ctx))
	if err == nil {
		if message := <-batch.Messages(); message != nil {
			return &Lease{conn: c.conn, message: message}, nil
		}
		err = batch.Error()
	}
	if err != nil {
		c.consumer = nil
	}
	if ctx.Err() != nil {
		return nil, nil
	}
	return nil, err
}

func (c *Consumer) join(ctx context.Context) error {
	if c.consumer != nil {
		return c.conn.Ready()
	}
	stream, err := c.conn.stream(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	c.consumer, err = stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: consumerName, AckPolicy: jetstream.AckExplicitPolicy, AckWait: leaseTime,
		MaxAckPending: -1, MaxWaiting: 1 << 16,
	})
	return err
}

// Lease is a worker's hold on a task. It fences nothing: once it lapses, two workers may run the task.
type Lease struct {
	conn    *Conn
	message jetstream.Msg
}

// Task decodes the task. With an error it still fills in the Envelope, if it can.
func (l *Lease) Task() (work task.Task, err error) {
	if err := json.Unmarshal(l.message.Data(), &work.Envelope); err != nil {
		return work, fmt.Errorf("the task cannot be read: %w", err)
	}
	if work.Version != task.Version {
		return work, fmt.Errorf("the task has version %d, and this worker knows only version %d; run the same release of the coordinator and the workers",
			work.Version, task.Version)
	}
	return work, json.Unmarshal(l.message.Data(), &work)
}

// Deliveries counts the workers that have been given the task, this one included.
func (l *Lease) Deliveries() uint64 {
	metadata, err := l.message.Metadata()
	if err != nil {
		return 1
	}
	return metadata.NumDelivered
}

// Renew extends the lease. If that is lost, the task is only repeated.
func (l *Lease) Renew() { _ = l.message.InProgress() }

// Finish takes the task out of the queue. The coordinator puts it back if it still wants it.
func (l *Lease) Finish() { _ = l.message.Ack() }

// Release hands the task to another worker.
func (l *Lease) Release() { _ = l.message.Nak() }

// Report sends a report and returns the coordinator's answer. After any error
// but ErrNoCoordinator, the report may or may not have arrived.
func (l *Lease) Report(ctx context.Context, load string, report task.Report) (wanted bool, err error) {
	data, err := json.Marshal(report)
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := l.conn.nats.RequestWithContext(ctx, reportsPrefix+load, data)
	if errors.Is(err, nats.ErrNoResponders) {
		return false, ErrNoCoordinator
	}
	return err == nil && string(reply.Data) == yes, err
}
