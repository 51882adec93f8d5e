// Package worker runs tasks: it takes them from the queue as it has room,
// keeps their coordinators informed, and holds them to one memory budget.
package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/carbonload/carbonload/internal/exec"
	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/queue"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// slotMemory lets a slot sort a split of the default size without spilling.
const slotMemory = 96 << 20

// Options are a worker's resources.
type Options struct {
	// Memory is the budget of all slots together.
	Memory int64
	// Slots is how many tasks run at once. Zero means one for each core, as far as Memory goes.
	Slots int
	// Scratch is the local folder for what does not fit in memory. Empty means the system's.
	Scratch string
	Store   storage.Store
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Worker serves any number of coordinators.
type Worker struct {
	options  Options
	env      exec.Env
	name     string
	consumer *queue.Consumer
	loads    loads
}

// Join makes a worker known to coordinators. Serve must follow.
func Join(conn *queue.Conn, options Options) (*Worker, error) {
	options.Slots = cmp.Or(options.Slots, max(1, min(runtime.GOMAXPROCS(0), int(options.Memory/slotMemory))))
	host, _ := os.Hostname()
	w := &Worker{options: options, name: fmt.Sprintf("%s/%d", host, os.Getpid())}
	w.env = exec.Env{Store: options.Store, Memory: memory.NewPool(options.Memory), Slots: options.Slots, Scratch: options.Scratch, Metrics: options.Metrics}
	options.Metrics.SetSlots(options.Slots)
	var err error
	w.consumer, err = conn.Consume(w.loads.end)
	return w, err
}

// Slots returns how many tasks run at once.
func (w *Worker) Slots() int { return w.env.Slots }

// Serve runs tasks. When drain ends it takes no more, and returns once those
// that run have finished. When ctx ends it hands them back at once.
func (w *Worker) Serve(ctx, drain context.Context) {
	defer w.consumer.Close()
	var running sync.WaitGroup
	defer running.Wait()
	drain, stop := context.WithCancel(drain)
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	slots := semaphore.NewWeighted(int64(w.Slots()))
	for slots.Acquire(drain, 1) == nil {
		lease := w.next(drain)
		if lease == nil {
			return
		}
		running.Go(func() {
			defer slots.Release(1)
			w.attend(ctx, lease)
		})
	}
}

// next waits for a task, or returns nil when ctx ends.
func (w *Worker) next(ctx context.Context) *queue.Lease {
	complained := false
	// A task taken while large ones hold all the memory would wait here, though another worker may be idle.
	for w.awaitMemory(ctx) {
		w.loads.forgetIdle()
		lease, err := w.consumer.Next(ctx)
		if lease != nil {
			return lease
		}
		if err != nil && ctx.Err() == nil {
			if !complained {
				w.options.Log.Warn("cannot take tasks; trying again", "error", err)
			}
			sleep(ctx, 250*time.Millisecond)
		}
		complained = err != nil
	}
	return nil
}

// awaitMemory reports whether a task's share was free before ctx ended.
func (w *Worker) awaitMemory(ctx context.Context) bool {
	share, err := w.env.Memory.Reserve(ctx, w.env.Share())
	if err == nil {
		share.Release()
	}
	return err == nil
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
