// Package worker takes tasks from the queue as it has slots and memory free, holds their leases, and sends
// their heartbeats. exec does the work, and the scheduler alone decides what is tried again.
package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/carbonload/carbonload/internal/exec"
	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/transport"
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
	// Alone says that this worker does every task of its loads, and so may keep their runs in memory.
	Alone   bool
	Store   storage.Store
	Metrics *metrics.Metrics
	Log     *slog.Logger
}

// Worker serves any number of coordinators.
type Worker struct {
	options  Options
	env      exec.Env
	name     string
	consumer transport.Consumer
	slots    slots
	loads    loads
}

// Join makes a worker known to coordinators. Serve must follow.
func Join(queue transport.Transport, options Options) (*Worker, error) {
	options.Slots = cmp.Or(options.Slots, max(1, min(runtime.GOMAXPROCS(0), int(options.Memory/slotMemory))))
	host, _ := os.Hostname()
	// Containers may share a host name and a process id, and schedulers tell workers apart by name.
	name := fmt.Sprintf("%s/%d/%s", host, os.Getpid(), strings.ToLower(rand.Text()[:4]))
	w := &Worker{options: options, name: name, slots: slots{free: options.Slots}}
	w.env = exec.Env{Store: options.Store, Memory: memory.NewPool(options.Memory), Slots: options.Slots, Scratch: options.Scratch, Metrics: options.Metrics}
	if options.Alone {
		w.env.Held = shuffle.NewMemory(w.env.Memory)
	}
	w.loads.env = w.env
	options.Metrics.SetSlots(options.Slots)
	var err error
	w.consumer, err = queue.Join(transport.Member{Status: w.status, Ended: w.loads.end})
	return w, err
}

// Slots returns how many tasks run at once.
func (w *Worker) Slots() int { return w.env.Slots }

func (w *Worker) status() task.Status {
	status := w.slots.status()
	status.Worker, status.Version = w.name, task.Version
	return status
}

// Serve runs tasks. When drain ends it takes no more, and returns once those
// that run have finished. When ctx ends it hands them back at once.
func (w *Worker) Serve(ctx, drain context.Context) {
	defer w.consumer.Close()
	var running sync.WaitGroup
	defer running.Wait()
	drain, stop := context.WithCancel(drain)
	defer stop()
	defer context.AfterFunc(ctx, stop)()
	defer w.slots.setBlocked(true)

	// One request at a time leaves a fair share of the queue to other workers. One that is
	// alone asks for all its free slots at once, so that none waits for another's round trip.
	askers := 1
	if w.options.Alone {
		askers = w.Slots()
	}
	room := semaphore.NewWeighted(int64(w.Slots()))
	var asking sync.WaitGroup
	for range askers {
		asking.Go(func() {
			for room.Acquire(drain, 1) == nil {
				lease := w.next(drain)
				if lease == nil {
					return
				}
				w.slots.take()
				running.Go(func() {
					defer room.Release(1)
					defer w.slots.release()
					w.hold(ctx, lease)
				})
			}
		})
	}
	asking.Wait()
}

// next waits for a task, or returns nil when ctx ends.
func (w *Worker) next(ctx context.Context) transport.Lease {
	complained := false
	for sleep(ctx, w.slots.pause()) {
		// A worker that is alone has nobody to leave a task to, and its loads must keep their runs until they end.
		if !w.options.Alone {
			w.loads.forgetIdle()
			if !w.awaitMemory(ctx) {
				break
			}
		}
		lease, err := w.consumer.Next(ctx)
		switch {
		case lease != nil:
			return lease
		case errors.Is(err, transport.ErrPassedOn):
			w.slots.skipped()
			continue
		}
		w.slots.cameUpEmpty(err)
		if err != nil && ctx.Err() == nil {
			if !complained {
				w.options.Log.Warn("cannot take tasks; trying again", "error", err)
			}
			sleep(ctx, timeouts.Reconnect)
		}
		complained = err != nil
	}
	return nil
}

// awaitMemory reports whether a task's share was free before ctx ended. A task taken while
// large ones hold all the memory would wait here, though another worker may be idle.
func (w *Worker) awaitMemory(ctx context.Context) bool {
	w.slots.setBlocked(true)
	defer w.slots.setBlocked(false)
	share, err := w.env.Memory.Reserve(ctx, w.env.Share())
	if err == nil {
		share.Release()
	}
	return err == nil
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
