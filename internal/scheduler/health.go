package scheduler

import (
	"context"
	"fmt"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
)

const (
	checkGap = time.Second
	// silence is how long a task may be neither in the queue nor heard of before it is sent again.
	silence = 3 * time.Second
	// Workers that were there may be restarting, so they are waited for longer than those that never were.
	firstWorkerPatience = 10 * time.Second
	workerPatience      = 30 * time.Second
	queuePatience       = time.Minute
)

// health counts failed checks rather than time, so a coordinator that was frozen blames nobody.
type health struct {
	checked time.Time
	// everSeen and seen say that a worker has been heard at all, and since the last check.
	everSeen, seen bool
	withoutWorker  time.Duration
	withoutQueue   time.Duration
	queueErr       error
}

func (h *health) reset() { h.checked = time.Now() }

func (h *health) workerSeen() { h.everSeen, h.seen, h.withoutWorker = true, true, 0 }

// note records how a publication went.
func (h *health) note(err error) {
	if h.queueErr = err; err == nil {
		h.withoutQueue = 0
	}
}

// checkHealth sends again the tasks that NATS has lost, and fails if NATS or the workers stay away.
func (s *Scheduler) checkHealth(ctx context.Context) error {
	h := &s.health
	passed := time.Since(h.checked)
	if passed < checkGap {
		return nil
	}
	h.checked, passed = time.Now(), min(passed, 5*checkGap)

	if err := s.resendLost(ctx); err != nil {
		if h.withoutQueue += passed; h.withoutQueue > queuePatience {
			return fmt.Errorf("NATS has not taken tasks for %s: %w", queuePatience, err)
		}
		return nil
	}
	h.withoutQueue = 0
	if h.seen || s.channel.WorkerAnswers(ctx) {
		h.workerSeen()
		h.seen = false
		return nil
	}
	if h.withoutWorker == 0 {
		s.options.Log.Warn("no worker answers; waiting for one")
	}
	patience := firstWorkerPatience
	if h.everSeen {
		patience = workerPatience
	}
	if h.withoutWorker += passed; h.withoutWorker >= patience {
		return failure.Environment.Errorf("no worker has answered for %s; start one with `worker --nats URL`, or leave out --nats to run without a cluster", patience)
	}
	return nil
}

// resendLost publishes the silent tasks that are not in the queue. Those that are, JetStream redelivers.
func (s *Scheduler) resendLost(ctx context.Context) error {
	var inQueue map[int]bool
	for _, a := range s.out {
		if !a.retryAt.IsZero() || time.Since(a.heard) < silence && s.health.queueErr == nil {
			continue
		}
		if inQueue == nil {
			var err error
			if inQueue, err = s.channel.Queued(ctx); err != nil {
				return err
			}
		}
		if !inQueue[a.task.ID] && (a.queued || time.Since(a.heard) >= silence) {
			if s.publish(ctx, a); s.health.queueErr != nil {
				return s.health.queueErr
			}
		}
	}
	return s.options.Queue.Ready()
}
