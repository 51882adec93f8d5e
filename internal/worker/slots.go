package worker

import (
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/timeouts"
)

// slots records how a worker's search for tasks is going. It is safe for concurrent use.
type slots struct {
	mutex sync.Mutex
	free  int
	// blocked is set while the worker would take no task, free slots or not.
	blocked bool
	idle    bool
	err     error
	// skips counts the tasks in a row that were not for this worker.
	skips    int
	resumeAt time.Time
}

func (s *slots) update(change func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	change()
}

func (s *slots) take()                   { s.update(func() { s.free, s.idle, s.err = s.free-1, false, nil }) }
func (s *slots) release()                { s.update(func() { s.free++ }) }
func (s *slots) setBlocked(blocked bool) { s.update(func() { s.blocked = blocked }) }
func (s *slots) started()                { s.update(func() { s.skips = 0 }) }
func (s *slots) cameUpEmpty(err error)   { s.update(func() { s.idle, s.err, s.skips = true, err, 0 }) }

// skipped starts a backoff. All loads share one queue, so a worker cannot ask
// for only some loads' tasks, but it can leave the queue to others for a while.
func (s *slots) skipped() {
	s.update(func() {
		s.skips++
		s.idle, s.resumeAt = false, time.Now().Add(timeouts.Skip(s.skips))
	})
}

// pause returns what is left of the backoff.
func (s *slots) pause() time.Duration {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return time.Until(s.resumeAt)
}

func (s *slots) status() task.Status {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.blocked {
		return task.Status{}
	}
	return task.Status{Free: s.free, Idle: s.idle, Failure: task.NewFailure(s.err)}
}
