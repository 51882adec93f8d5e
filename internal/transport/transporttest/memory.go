// Package transporttest holds the tests that every transport must pass, and a transport for tests that need no server.
package transporttest

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
)

// Memory is a transport inside one process, which works under testing/synctest.
type Memory struct {
	mutex    sync.Mutex
	queue    []*message
	channels map[string]*channel
	members  map[*consumer]transport.Member
	// changed is closed and replaced after each change.
	changed chan struct{}
	down    bool
}

type message struct {
	load        string
	data        []byte
	leasedUntil time.Time
}

// NewMemory returns an empty queue.
func NewMemory() *Memory {
	return &Memory{channels: map[string]*channel{}, members: map[*consumer]transport.Member{}, changed: make(chan struct{})}
}

// change does nothing while the transport is down.
func (m *Memory) change(apply func()) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.down {
		return transport.ErrDisconnected
	}
	apply()
	close(m.changed)
	m.changed = make(chan struct{})
	return nil
}

// SetDown stops or starts the transport. Like a server that restarts, it loses its tasks.
func (m *Memory) SetDown(down bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.down, m.queue = down, nil
}

// Waiting counts the queued tasks that no worker holds.
func (m *Memory) Waiting() (count int) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, queued := range m.queue {
		if !time.Now().Before(queued.leasedUntil) {
			count++
		}
	}
	return count
}

type channel struct {
	memory   *Memory
	load     string
	reports  chan transport.Incoming
	statuses chan task.Status
}

// Open implements transport.Transport.
func (m *Memory) Open(load string) (transport.Channel, error) {
	const backlog = 4096
	c := &channel{m, load, make(chan transport.Incoming, backlog), make(chan task.Status, backlog)}
	return c, m.change(func() { m.channels[load] = c })
}

func (c *channel) Reports() <-chan transport.Incoming { return c.reports }
func (c *channel) Statuses() <-chan task.Status       { return c.statuses }
func (c *channel) Close()                             { _ = c.memory.change(func() { delete(c.memory.channels, c.load) }) }

func (c *channel) Publish(_ context.Context, tasks ...task.Task) (err error) {
	messages := make([]*message, len(tasks))
	for i, t := range tasks {
		messages[i] = &message{load: c.load}
		if messages[i].data, err = json.Marshal(t); err != nil {
			return err
		}
	}
	return c.memory.change(func() { c.memory.queue = append(c.memory.queue, messages...) })
}

func (c *channel) Poll() error {
	return c.memory.change(func() {
		for _, member := range c.memory.members {
			c.statuses <- member.Status()
		}
	})
}

func (c *channel) Withdraw(context.Context) error {
	return c.memory.change(func() {
		c.memory.queue = slices.DeleteFunc(c.memory.queue, func(m *message) bool { return m.load == c.load })
		for _, member := range c.memory.members {
			member.Ended(c.load)
		}
	})
}

type consumer struct{ memory *Memory }

// Join implements transport.Transport.
func (m *Memory) Join(member transport.Member) (transport.Consumer, error) {
	c := &consumer{m}
	return c, m.change(func() { m.members[c] = member })
}

func (c *consumer) Close() { _ = c.memory.change(func() { delete(c.memory.members, c) }) }

func (c *consumer) Next(ctx context.Context) (transport.Lease, error) {
	ctx, cancel := context.WithTimeout(ctx, timeouts.Pull)
	defer cancel()
	for ctx.Err() == nil {
		taken, changed, err := c.memory.take()
		if taken != nil || err != nil {
			return taken, err
		}
		select {
		case <-changed:
		case <-time.After(timeouts.Tick): // a lease may have lapsed
		case <-ctx.Done():
		}
	}
	return nil, nil
}

func (m *Memory) take() (_ transport.Lease, changed <-chan struct{}, _ error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.down {
		return nil, nil, transport.ErrDisconnected
	}
	for _, queued := range m.queue {
		if !time.Now().Before(queued.leasedUntil) {
			queued.leasedUntil = time.Now().Add(timeouts.Lease)
			return lease{m, queued}, nil, nil
		}
	}
	return nil, m.changed, nil
}

type lease struct {
	memory  *Memory
	message *message
}

func (l lease) Task() (task.Task, error) { return task.Decode(l.message.data) }
func (l lease) Renew()                   { l.extend(timeouts.Lease) }
func (l lease) Release()                 { l.extend(0) }

func (l lease) extend(by time.Duration) {
	_ = l.memory.change(func() { l.message.leasedUntil = time.Now().Add(by) })
}

func (l lease) Finish() {
	_ = l.memory.change(func() {
		l.memory.queue = slices.DeleteFunc(l.memory.queue, func(m *message) bool { return m == l.message })
	})
}

func (l lease) Report(ctx context.Context, load string, report task.Report) (task.Answer, error) {
	var to *channel
	if err := l.memory.change(func() { to = l.memory.channels[load] }); err != nil {
		return task.No, err
	}
	if to == nil {
		return task.No, transport.ErrNoCoordinator
	}
	ctx, cancel := context.WithTimeout(ctx, timeouts.Request)
	defer cancel()
	answers := make(chan task.Answer, 1)
	to.reports <- transport.Incoming{Report: report, Answer: func(answer task.Answer) { answers <- answer }}
	select {
	case answer := <-answers:
		return answer, nil
	case <-ctx.Done():
		return task.No, ctx.Err()
	}
}
