package worker

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/plan"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/rangepart"
)

// idleTime is how long a load is remembered if its coordinator never says that it has ended.
const idleTime = time.Minute

var errLoadEnded = errors.New("the load has ended")

// load is what the tasks of one load share in a worker.
type load struct {
	// ended is cancelled when the coordinator says so.
	ended context.Context
	end   context.CancelFunc

	job    lastRead[job]
	bounds lastRead[rangepart.Bounds]
	runs   lastRead[[]plan.Run]

	// These are guarded by the mutex of loads.
	attempts int
	lastUsed time.Time
}

// job is a plan, ready for use.
type job struct {
	plan.Plan
	reader *source.Reader
}

func readJob(ctx context.Context, store storage.Store, location string) (*job, error) {
	p, err := plan.Read[plan.Plan](ctx, store, location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure.Environment.Errorf("cannot see the load's plan (%w); the coordinator and every worker must share the warehouse, at the same path", err)
	}
	if err != nil {
		return nil, err
	}
	reader, err := source.NewReader(store, p.Input)
	return &job{Plan: *p, reader: reader}, err
}

// lastRead remembers the content of one file, which never changes.
type lastRead[T any] struct {
	mutex    sync.Mutex
	location string
	value    *T
}

func (l *lastRead[T]) get(ctx context.Context, store storage.Store, location string, read func(context.Context, storage.Store, string) (*T, error)) (*T, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.value == nil || l.location != location {
		value, err := read(ctx, store, location)
		if err != nil {
			return nil, err
		}
		l.location, l.value = location, value
	}
	return l.value, nil
}

// loads holds the loads that a worker has lately worked for.
type loads struct {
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
	}
}

// end stops a load's attempts and forgets it.
func (l *loads) end(id string) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if ended := l.byID[id]; ended != nil {
		ended.end()
		delete(l.byID, id)
	}
}

func (l *loads) forgetIdle() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for id, idle := range l.byID {
		if idle.attempts == 0 && time.Since(idle.lastUsed) > idleTime {
			delete(l.byID, id)
		}
	}
}
