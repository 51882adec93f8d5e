package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
	"github.com/carbonload/carbonload/internal/worker"
)

var errFull = failure.Environment.Errorf("the disk is full")

// The unfit worker is a real one, which cannot see the plan.
func TestUnfitWorkerIsSetAsideAndBacksOff(t *testing.T) {
	simulate(t, func(r *rig) {
		unfit, err := worker.Join(r.queue, worker.Options{Memory: 1 << 30, Slots: 8, Store: r.options.Store, Metrics: r.options.Metrics, Log: r.options.Log})
		r.Must(err)
		go unfit.Serve(r.Context(), r.Context())
		sent := 0
		r.intercept(func(tasks []task.Task, send func() error) error {
			sent += len(tasks)
			return send()
		})
		r.worker("fit", 1, taking(20*second))
		r.wantLoad(5, 101*second)
		if r.logged("set aside") != 1 || r.logged("tried again") > 0 || sent > 250 {
			r.Errorf("5 tasks were sent %d times in 100 s, with %d warnings", sent, r.logged("set aside"))
		}
	})
}

// Such a worker refuses each task at once, and asks for the next.
func TestWorkerOfTheFirstReleaseIsSlowedDown(t *testing.T) {
	simulate(t, func(r *rig) {
		taken := r.worker("old", 1, func(a attempt) {
			a.send(nil, task.VersionError(task.Version, 1))
			a.Finish()
		})
		r.worker("fit", 1, taking(20*second))
		if r.wantLoad(5, 101*second); r.logged("set aside for this load\" worker=old") != 1 || taken.Load() > 55 {
			r.Errorf("it took %d tasks in 100 s", taken.Load())
		}
	})
}

func TestLoadFailsWithTheWorkersErrorsWhenNoneIsLeft(t *testing.T) {
	simulate(t, func(r *rig) {
		r.worker("a", 2, failing(errFull))
		r.join(func() task.Status { return task.Status{Worker: "b", Version: task.Version + 1} })
		r.join(func() task.Status {
			return task.Status{Worker: "c", Version: task.Version, Failure: task.NewFailure(failure.Environment.Errorf("no permission"))}
		})
		storagetest.WantFailure(r.T, r.wantFailure(9, timeouts.PollReplies+second), failure.Environment,
			"worker a: the disk is full", "worker b: the task has version", "worker c: cannot take tasks: no permission")
	})
}

func TestLoadWaitsForAFitWorkerThatIsBusy(t *testing.T) {
	simulate(t, func(r *rig) {
		r.worker("a", 1, failing(errFull))
		r.Worker()
		time.AfterFunc(10*time.Minute, func() { r.worker("test", 1, taking(0)) })
		r.wantLoad(3, 10*time.Minute+second)
	})
}

func TestFaultOfTheLoadDoesNotWaitForEachWorker(t *testing.T) {
	simulate(t, func(r *rig) {
		r.check = func(context.Context) error { return failure.Environment.Errorf("the input changed") }
		r.worker("a", 1, failing(errFull))
		r.Worker()
		storagetest.WantFailure(r.T, r.wantFailure(3, 0), failure.Environment, "the input changed")
	})
}

func TestIdleWorkerThatTakesNothingIsSetAside(t *testing.T) {
	simulate(t, func(r *rig) {
		r.join(func() task.Status {
			return task.Status{Worker: "w", Version: task.Version, Free: 1, Idle: true, Failure: task.NewFailure(errors.New("timeout"))}
		})
		storagetest.WantFailure(r.T, r.wantFailure(3, timeouts.Outage+2*second), failure.Environment, "worker w", "taken none", "timeout")
	})
}

func TestWorkersThatAloneCannotReachStorageAreSetAside(t *testing.T) {
	simulate(t, func(r *rig) {
		r.worker("fit", 1, taking(2*time.Minute))
		time.AfterFunc(second, func() {
			for i := range 3 {
				r.worker(fmt.Sprint("cut-off-", i), 1, failing(errors.New("connection refused")))
			}
		})
		if r.wantLoad(2, 4*time.Minute+second); r.logged("set aside") == 0 {
			r.Error("no worker was named")
		}
	})
}
