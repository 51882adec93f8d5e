package blockwriter

import (
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/pkg/internal/parallel"
)

// step is work for an encoder. It never waits for another step.
type step func(*encoder) error

// countdown closes done when so many steps have succeeded.
type countdown struct {
	left atomic.Int64
	done chan struct{}
}

func newCountdown(steps int) *countdown {
	c := &countdown{done: make(chan struct{})}
	c.left.Store(int64(steps))
	return c
}

func (c *countdown) tick() {
	if c.left.Add(-1) == 0 {
		close(c.done)
	}
}

// crew runs steps on goroutines that each have an encoder and a CPU token, and end when no step is left.
type crew struct {
	group      *parallel.Group
	newEncoder func() *encoder

	mu sync.Mutex
	// Other steps wait for the urgent ones, so those go first.
	urgent, ordinary []step
	// Of the running goroutines, the busy ones are in a step.
	limit, running, busy int
	idle                 []*encoder
}

func newCrew(group *parallel.Group, l *layout, concurrency int) *crew {
	return &crew{group: group, limit: 1, newEncoder: func() *encoder { return newEncoder(l.codec, concurrency) }}
}

// resize sets how many steps may run at once, and keeps at most so many encoders.
func (c *crew) resize(limit, encoders int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.limit = limit
	if keep := max(0, encoders-c.busy); keep < len(c.idle) {
		clear(c.idle[keep:])
		c.idle = c.idle[:keep]
	}
}

// add queues a step, which waits for a goroutine that is running or for the next dispatch.
func (c *crew) add(s step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ordinary = append(c.ordinary, s)
}

// addUrgent is add for a step that goes before the ordinary ones.
func (c *crew) addUrgent(s step) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.urgent = append(c.urgent, s)
}

// dispatch starts the goroutines that the queued steps can use. If that could only ever be one,
// the caller does the work itself, which spares a tiny block every hand-over.
func (c *crew) dispatch() {
	c.mu.Lock()
	wanted := min(c.limit, c.busy+len(c.urgent)+len(c.ordinary)) - c.running
	c.running += max(wanted, 0)
	alone := c.limit == 1
	c.mu.Unlock()
	for range wanted {
		if alone {
			c.group.Do(c.work)
		} else {
			c.group.Go(c.work)
		}
	}
}

func (c *crew) work() error {
	parallel.Acquire()
	defer parallel.Release()
	for s, e := c.next(nil); s != nil; s, e = c.next(e) {
		if err := s(e); err != nil {
			return err
		}
	}
	return nil
}

// next takes back the encoder of a finished step, if any, and returns the next step with an encoder for it.
// If it returns none, the goroutine must end.
func (c *crew) next(finished *encoder) (s step, e *encoder) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if finished != nil {
		c.idle = append(c.idle, finished)
		c.busy--
	}
	queue := &c.urgent
	if len(c.urgent) == 0 {
		queue = &c.ordinary
	}
	if len(*queue) == 0 || c.running > c.limit || c.group.Err() != nil {
		c.running--
		return nil, nil
	}
	s, (*queue)[0], *queue = (*queue)[0], nil, (*queue)[1:]
	c.busy++
	if len(c.idle) == 0 {
		return s, c.newEncoder()
	}
	last := len(c.idle) - 1
	e, c.idle[last], c.idle = c.idle[last], nil, c.idle[:last]
	return s, e
}
