package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
)

const second = time.Second

func TestWindowFollowsFreeSlots(t *testing.T) {
	simulate(t, func(r *rig) {
		r.intercept(func(_ []task.Task, send func() error) error {
			time.Sleep(10 * time.Millisecond)
			return send()
		})
		taken := r.worker("w", 16, taking(5*second))
		go func() {
			time.Sleep(25 * time.Millisecond)
			if taken.Load() != 16 {
				r.Errorf("%d slots are at work after two round trips", taken.Load())
			}
			time.Sleep(2 * second)
			if waiting := r.queue.Waiting(); waiting != 2 {
				r.Errorf("a later load would wait behind %d tasks", waiting)
			}
		}()
		r.wantLoad(64, 21*second)
	})
}

func TestTaskThatIsNeverDeliveredIsSentAgain(t *testing.T) {
	for name, test := range map[string]struct {
		idle   bool
		within time.Duration
	}{"idle worker": {true, 4 * second}, "no worker is ever idle": {false, timeouts.Resend + second}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(r *rig) {
				var calls atomic.Int64
				r.intercept(func(_ []task.Task, send func() error) error {
					if calls.Add(1) == 1 {
						return nil
					}
					return send()
				})
				if test.idle {
					r.worker("w", 1, taking(0))
				} else {
					busy := r.Worker()
					go func() {
						taking(0)(attempt{r.Next(busy), r.Context(), task.Report{Task: 1, Worker: "test"}, new(atomic.Int64)})
					}()
				}
				r.wantLoad(1, test.within)
			})
		})
	}
}

func TestTasksThatWaitLongRunOnlyOnce(t *testing.T) {
	simulate(t, func(r *rig) {
		r.worker("w", 2, taking(5*time.Minute))
		if r.wantLoad(6, 15*time.Minute+second); r.logged("run again") > 0 {
			r.Error("a task ran twice")
		}
	})
}

func TestTaskOfADeadWorkerGoesToAnother(t *testing.T) {
	simulate(t, func(r *rig) {
		dead := r.Worker()
		go func() {
			attempt{r.Next(dead), r.Context(), task.Report{Task: 1, Worker: "test"}, new(atomic.Int64)}.start()
			dead.Close()
			r.worker("w", 2, taking(5*second))
		}()
		if r.wantLoad(1, timeouts.Lease+6*second); r.logged("run again") != 1 {
			r.Errorf("the task ran again %d times", r.logged("run again"))
		}
	})
}

func TestTaskThatKillsItsWorkersFailsTheLoad(t *testing.T) {
	simulate(t, func(r *rig) {
		r.worker("w", 1, func(a attempt) { a.start() })
		storagetest.WantFailure(r.T, r.wantFailure(1, 2*time.Minute), failure.Environment, "10 workers died or froze")
	})
}

func TestOnlyTransientFailuresAreRetried(t *testing.T) {
	for class, want := range map[failure.Class]int64{
		failure.Transient: timeouts.MaxFailures, failure.Environment: 1, failure.Internal: 1, failure.BadInput: 1,
	} {
		simulate(t, func(r *rig) {
			r.options.SoleWorker = true
			taken := r.worker("w", 1, failing(class.Errorf("broken")))
			storagetest.WantFailure(r.T, r.wantFailure(1, time.Duration(want-1)*5*second), class, "worker w: broken")
			if taken.Load() != want {
				r.Errorf("%s: %d attempts, want %d", class, taken.Load(), want)
			}
		})
	}
}

func TestBugOrBadInputIsNotTriedOnOtherWorkers(t *testing.T) {
	for _, class := range []failure.Class{failure.Internal, failure.BadInput, failure.Usage} {
		simulate(t, func(r *rig) {
			r.worker("a", 1, failing(class.Errorf("broken")))
			r.worker("b", 1, failing(class.Errorf("broken")))
			storagetest.WantFailure(r.T, r.wantFailure(1, 0), class, "broken")
		})
	}
}

func TestOutage(t *testing.T) {
	outage := func(r *rig, length time.Duration) {
		r.worker("w", 2, taking(2*second))
		time.AfterFunc(3*second, func() { r.queue.SetDown(true) })
		time.AfterFunc(3*second+length, func() { r.queue.SetDown(false) })
	}
	simulate(t, func(r *rig) {
		outage(r, timeouts.Outage-2*second)
		r.wantLoad(10, timeouts.Outage+20*second)
	})
	simulate(t, func(r *rig) {
		outage(r, 2*timeouts.Outage)
		storagetest.WantFailure(r.T, r.wantFailure(10, timeouts.Outage+5*second), failure.Transient, "NATS has not taken tasks for 1m0s")
	})
}

func TestNoWorker(t *testing.T) {
	simulate(t, func(r *rig) {
		storagetest.WantFailure(r.T, r.wantFailure(1, 11*second), failure.Environment, "no worker has answered for 10s")
	})
	simulate(t, func(r *rig) {
		time.AfterFunc(5*second, r.Worker().Close)
		storagetest.WantFailure(r.T, r.wantFailure(1, 36*second), failure.Environment, "no worker has answered for 30s")
	})
}

type slowStore struct{ storage.Store }

func (s slowStore) Open(ctx context.Context, location string) (storage.File, error) {
	time.Sleep(12 * second)
	return s.Store.Open(ctx, location)
}

func TestHeartbeatsAreAnsweredWhileStorageAndTransportAreSlow(t *testing.T) {
	file := filepath.Join(t.TempDir(), "result")
	simulate(t, func(r *rig) {
		r.Must(os.WriteFile(file, []byte(`{"bounds":{"ranges":2}}`), 0o600))
		r.options.Store = slowStore{r.options.Store}
		r.intercept(func(_ []task.Task, send func() error) error {
			defer time.Sleep(8 * second)
			return send()
		})
		taken := r.worker("w", 3, func(a attempt) {
			defer a.Finish()
			a.start()
			if a.report.Task == 2 {
				for a.send(&task.Result{File: file}, nil) != task.Yes && a.ctx.Err() == nil {
					a.Renew()
				}
				return
			}
			if started := time.Now(); !a.work(20*second) || time.Since(started) != 20*second {
				r.Errorf("20 heartbeats took %s", time.Since(started))
			}
			a.succeed()
		})
		if r.wantLoad(4, time.Minute); taken.Load() != 4 {
			r.Errorf("4 tasks were taken %d times", taken.Load())
		}
	})
}

// A worker deletes its files after a no, and keeps them after a yes.
func TestEachTaskHasOneResultWhateverIsLostOrRepeated(t *testing.T) {
	for seed := range uint64(30) {
		simulate(t, func(r *rig) {
			var mutex sync.Mutex
			random, accepted := rand.New(rand.NewPCG(seed, 0)), map[int]int{}
			oneIn := func(n int) bool {
				mutex.Lock()
				defer mutex.Unlock()
				return random.IntN(n) == 0
			}
			r.intercept(func(_ []task.Task, send func() error) error {
				switch {
				case oneIn(8):
					return nil
				case oneIn(7):
					return errors.Join(send(), errors.New("the reply was lost"))
				}
				return send()
			})
			for i := range 3 {
				r.worker(fmt.Sprint(i), 2, func(a attempt) {
					if !oneIn(10) {
						defer a.Finish()
					}
					if !a.start() || oneIn(10) {
						return
					}
					if oneIn(10) {
						time.Sleep(2 * timeouts.Lease)
					}
					if a.work(second); oneIn(10) {
						a.send(nil, errors.New("try again"))
						return
					}
					answer := a.succeed()
					if again := a.succeed(); again == task.Yes && answer != task.Yes {
						r.Errorf("seed %d: a result was refused and then taken", seed)
					}
					mutex.Lock()
					defer mutex.Unlock()
					if answer == task.Yes {
						accepted[a.report.Task]++
					}
					if accepted[a.report.Task] > 1 {
						r.Errorf("seed %d: task %d has two results", seed, a.report.Task)
					}
				})
			}
			r.wantLoad(40, 10*time.Minute)
		})
	}
}
