// Package pipeline runs work on several goroutines and keeps its order.
//
// A panic in any of them comes back as an error of the class failure.Internal,
// so that it ends one statement or task and not the process.
package pipeline

import (
	"context"
	"io"
	"sync"

	"github.com/carbonload/carbonload/internal/failure"
)

// Limits bound the work that is under way.
type Limits struct {
	// Width is how many producers run at once.
	Width int
	// Depth is how many items a producer may emit before they are taken.
	Depth int
}

// Producer makes the items of one job. An error from emit means that nobody wants more.
type Producer[T any] func(ctx context.Context, job int, emit func(T) error) error

// Stream yields the items of several jobs as if they had run one after another.
type Stream[T any] struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup

	outputs  chan *output[T]
	current  *output[T]
	finished int
	jobs     int
}

// output is what one job emits. err is set before items is closed.
type output[T any] struct {
	items chan T
	err   error
}

// Ordered starts the jobs 0 to jobs-1, in that order. The Stream must be closed.
func Ordered[T any](ctx context.Context, jobs int, limits Limits, produce Producer[T]) *Stream[T] {
	width := max(1, limits.Width)
	// Jobs that have ended may wait for their turn while as many again run.
	s := &Stream[T]{outputs: make(chan *output[T], 2*width-1), jobs: jobs}
	s.ctx, s.cancel = context.WithCancel(ctx)
	s.running.Go(func() {
		defer close(s.outputs)
		slots := make(chan struct{}, width)
		for job := range jobs {
			out := &output[T]{items: make(chan T, limits.Depth)}
			if send(s.ctx, slots, struct{}{}) != nil || send(s.ctx, s.outputs, out) != nil {
				return
			}
			s.running.Go(func() {
				out.err = failure.Catch(func() error {
					return produce(s.ctx, job, func(item T) error { return send(s.ctx, out.items, item) })
				})
				close(out.items)
				<-slots
			})
		}
	})
	return s
}

// Next returns the next item, or io.EOF after the last. A job's error comes after all that it emitted.
func (s *Stream[T]) Next() (item T, err error) {
	for s.finished < s.jobs {
		if s.current == nil {
			if s.current = <-s.outputs; s.current == nil {
				return item, s.ctx.Err()
			}
		}
		if next, open := <-s.current.items; open {
			return next, nil
		}
		if s.current.err != nil {
			return item, s.current.err
		}
		s.current = nil
		s.finished++
	}
	return item, io.EOF
}

// Each passes on every item that is left.
func (s *Stream[T]) Each(take func(T) error) error {
	for {
		item, err := s.Next()
		if err == nil {
			err = take(item)
		} else if s.finished == s.jobs {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// Job returns the number of the job that the last item or error came from.
func (s *Stream[T]) Job() int { return s.finished }

// Close stops the producers, and returns once they have.
func (s *Stream[T]) Close() {
	s.cancel()
	s.running.Wait()
}

func send[T any](ctx context.Context, to chan<- T, value T) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case to <- value:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
