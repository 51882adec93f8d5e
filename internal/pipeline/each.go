package pipeline

import (
	"cmp"
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/failure"
)

// StorageCalls is a width that hides the round trips of a remote store without flooding it.
const StorageCalls = 8

// ForEach calls do for 0 to n-1, width at once. After a failure it starts no more,
// and it returns the error of the lowest that failed, as a plain loop would.
func ForEach(n, width int, do func(i int) error) error {
	var (
		next    atomic.Int64
		failed  atomic.Bool
		running sync.WaitGroup
	)
	errs := make([]error, n)
	for range min(max(width, 1), n) {
		running.Go(func() {
			for !failed.Load() {
				i := int(next.Add(1) - 1)
				if i >= n {
					return
				}
				if errs[i] = failure.Catch(func() error { return do(i) }); errs[i] != nil {
					failed.Store(true)
				}
			}
		})
	}
	running.Wait()
	return cmp.Or(errs...)
}
