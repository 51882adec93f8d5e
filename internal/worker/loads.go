package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/exec"
	"github.com/carbonload/carbonload/internal/timeouts"
)

var errLoadEnded = errors.New("the load has ended")

// load is what the tasks of one load share in a worker.
type load struct {
	// ended is cancelled when the coordinator says so.
	ended context.Context
	end   context.CancelFunc

	cache exec.Cache

	// These are guarded by the mutex of loads.
	attempts int
	lastUsed time.Time
}

// loads holds the loads that a worker has lately worked for.
type loads struct {
	env   exec.Env
	mutex sync.Mutex
	byID  map[string]*load
}

// enter returns a load, which is kept at least until leave.
func (l *loads) enter(id string) (entered *load, leave func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if entered = l.byID[id]; entered == nil {
		entered = &load{}
		entered.ended, entered.end = context.WithCancel(context.Background())
		if l.byID == nil {
			l.byID = map[string]*load{}
		}
		l.byID[id] = entered
	}
	entered.attempts++
	return entered, func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		entered.attempts--
		entered.lastUsed = time.Now()
		l.releaseIfUnused(entered)
	}
}

// end stops a load's attempts and forgets it.
func (l *loads) end(id string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if ended := l.byID[id]; ended != nil {
		ended.end()
		delete(l.byID, id)
		l.releaseIfUnused(ended)
	}
}

func (l *loads) releaseIfUnused(load *load) {
	if load.attempts == 0 && load.ended.Err() != nil {
		load.cache.Release(l.env)
	}
}

func (l *loads) forgetIdle() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for id, idle := range l.byID {
		if idle.attempts == 0 && time.Since(idle.lastUsed) > timeouts.ForgetLoad {
			delete(l.byID, id)
		}
	}
}
