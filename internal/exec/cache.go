package exec

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/internal/upsert"
	"github.com/carbonload/carbonload/pkg/rangepart"
)

// Cache spares the tasks of one load reading its plan, bounds and runs again.
// The zero value is empty. It is safe for concurrent use.
type Cache struct {
	loads  lastRead[compiledPlan]
	bounds lastRead[rangepart.Bounds]
	runs   lastRead[[]shuffle.Run]
	filter lastRead[upsert.Filter]
}

type compiledPlan struct {
	plan   *task.Plan
	reader *source.Reader
}

func (c *Cache) load(ctx context.Context, store storage.Store, location string) (*compiledPlan, error) {
	return c.loads.get(ctx, store, location, compilePlan)
}

// Release frees the runs that the load holds in memory. It is for when the load has ended and no attempt of it runs.
func (c *Cache) Release(env Env) {
	c.loads.mutex.Lock()
	defer c.loads.mutex.Unlock()
	if env.Held != nil && c.loads.value != nil {
		env.Held.Forget(c.loads.value.plan.WorkDir)
	}
}

func compilePlan(ctx context.Context, store storage.Store, location string) (*compiledPlan, error) {
	plan, err := task.Read[task.Plan](ctx, store, location)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, failure.Environment.Errorf("cannot see the load's plan (%w); the coordinator and every worker must share the warehouse, at the same path", err)
	}
	if err != nil {
		return nil, err
	}
	reader, err := formats.NewReader(store, plan.Input)
	return &compiledPlan{plan, reader}, err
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
