package hdfs

import (
	"context"

	"github.com/carbonload/carbonload/internal/failure"
)

// await makes a call that takes no context, and stops waiting for it when ctx
// ends. The call then runs on, and discard, if not nil, gets what it made.
func await[T any](ctx context.Context, call func() (T, error), discard func(T)) (T, error) {
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome)
	go func() {
		var result T
		err := failure.Catch(func() (err error) {
			result, err = call()
			return err
		})
		select {
		case done <- outcome{result, err}:
		case <-ctx.Done():
			if err == nil && discard != nil {
				discard(result)
			}
		}
	}()
	select {
	case got := <-done:
		return got.result, got.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
