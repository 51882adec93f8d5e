package parallel

import (
	"errors"
	"sync"
)

// ErrStopped is what work returns when it gives up because other work of its Group has failed.
var ErrStopped = errors.New("stopped by an earlier failure")

// Group is work on any number of goroutines that fails as one, with its first error or panic.
type Group struct {
	running sync.WaitGroup
	failed  chan struct{}

	mu       sync.Mutex
	err      error
	panicked *carriedPanic
}

// NewGroup returns a Group with no work.
func NewGroup() *Group { return &Group{failed: make(chan struct{})} }

// Go starts work in the background.
func (g *Group) Go(work func() error) { g.running.Go(func() { g.Do(work) }) }

// Do is Go on the calling goroutine.
func (g *Group) Do(work func() error) {
	panicked, err := catch(work)
	if panicked != nil {
		err = panicked
	}
	if err == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.panicked == nil {
		g.panicked = panicked
	}
	if g.err == nil {
		g.err = err
		close(g.failed)
	}
}

// Failed is closed at the first failure. Work that waits for other work must also wait for this.
func (g *Group) Failed() <-chan struct{} { return g.failed }

// Err returns ErrStopped once the group has failed.
func (g *Group) Err() error {
	select {
	case <-g.failed:
		return ErrStopped
	default:
		return nil
	}
}

// Await waits until done is closed, or returns ErrStopped.
func (g *Group) Await(done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-g.failed:
		return ErrStopped
	}
}

// Wait returns the first error once all work has ended. It repeats a panic as Job.Wait does, but only once.
// A group that has not failed can be given more work afterwards.
func (g *Group) Wait() error {
	g.running.Wait()
	if panicked := g.panicked; panicked != nil {
		g.panicked = nil
		panic(panicked)
	}
	return g.err
}
