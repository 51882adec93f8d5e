package storage

import (
	"context"
	"errors"
	"time"
)

// RetryTimeout is how long a call waits for a server to restart or fail over.
const RetryTimeout = 20 * time.Second

const (
	firstBackoff = 2 * time.Millisecond
	maxBackoff   = time.Second
)

type retryable struct{ error }

func (e retryable) Unwrap() error { return e.error }

// Retryable marks the error, which may be nil, of a write that may succeed if it starts afresh.
func Retryable(err error) error {
	if err == nil {
		return nil
	}
	return retryable{err}
}

// IsRetryable reports whether a store has marked err with Retryable.
func IsRetryable(err error) bool {
	_, marked := errors.AsType[retryable](err)
	return marked
}

// Retry repeats a call, with backoff, while its error may pass and until the timeout.
// That counts from the first failure, which may itself have taken long.
func Retry(ctx context.Context, timeout time.Duration, mayPass func(error) bool, call func() error) error {
	err := call()
	deadline := time.Now().Add(timeout)
	for backoff := firstBackoff; err != nil && mayPass(err) && time.Now().Before(deadline); backoff = min(2*backoff, maxBackoff) {
		select {
		case <-time.After(backoff):
			err = call()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return err
}

// RetryPut makes a store's PutIfAbsent out of a single try. It repeats only a try
// that had no effect, since any other could lose a race against itself.
func RetryPut(ctx context.Context, timeout time.Duration, location string, try func() error) error {
	var last error
	safe := func(err error) bool { return HadNoEffect(err) && IsRetryable(err) }
	err := Retry(ctx, timeout, safe, func() error {
		last = try()
		return last
	})
	if safe(last) && ctx.Err() != nil {
		return NoEffect(Explain("create", location, ctx.Err()))
	}
	return err
}
