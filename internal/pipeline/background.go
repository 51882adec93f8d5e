package pipeline

import "github.com/carbonload/carbonload/internal/failure"

// Background runs calls beside their caller, a bounded number at once. It is not safe for concurrent use.
type Background struct {
	// Width is how many calls may be under way when Go returns. With zero, Go waits for its own.
	Width int

	running []chan error
	err     error
}

// Go starts a call, and then waits for the oldest while too many run. It returns the first error that it has seen.
func (b *Background) Go(call func() error) error {
	done := make(chan error, 1)
	go func() { done <- failure.Catch(call) }()
	b.running = append(b.running, done)
	return b.waitUntil(b.Width)
}

// Wait returns the first error, once all the calls have ended.
func (b *Background) Wait() error { return b.waitUntil(0) }

func (b *Background) waitUntil(left int) error {
	for ; len(b.running) > left; b.running = b.running[1:] {
		if err := <-b.running[0]; b.err == nil {
			b.err = err
		}
	}
	return b.err
}
