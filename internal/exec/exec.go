// Package exec carries out tasks. It knows nothing of queues, leases or retries:
// a task and some resources go in, and files and a result come out.
package exec

import (
	"context"
	"encoding/json"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// Env is what a process gives to its tasks.
type Env struct {
	Store  storage.Store
	Memory *memory.Pool
	// Slots is how many tasks share Memory.
	Slots int
	// Held, if set, keeps runs in Memory. It is for a process that does all the tasks of its loads.
	Held *shuffle.Memory
	// Scratch is the local folder for what does not fit in memory. Empty means the system's.
	Scratch string
	Metrics *metrics.Metrics
}

// Share is the memory that a task reserves unless it needs more.
func (e Env) Share() int64 { return e.Memory.Size() / int64(e.Slots) }

// Run makes an attempt at its task. The attempts of one load may share a cache.
// Only an error of the class failure.Transient is worth another attempt.
// Unless the result is taken, the caller must Discard the attempt.
func Run(ctx context.Context, env Env, cache *Cache, attempt *Attempt) (result *task.Result, err error) {
	err = failure.Catch(func() error {
		ctx, meter := storage.WithMeter(ctx)
		perform := kinds[attempt.task.Kind]
		if perform == nil {
			return failure.Environment.Errorf("this worker does not know tasks of the kind %q", attempt.task.Kind)
		}
		load, err := cache.load(ctx, env.Store, attempt.task.Plan)
		if err != nil {
			return err
		}
		x := &execution{env: env, cache: cache, attempt: attempt, plan: load.plan, reader: load.reader}
		value, err := perform(x, ctx, attempt.task.Work)
		if err != nil {
			return err
		}
		overflow := x.workFile("result")
		if result, err = task.NewResult(ctx, env.Store, value, overflow); result.File != "" {
			attempt.made(env.Store, overflow, x.plan.WorkDir)
		}
		result.Traffic = meter.Traffic()
		return err
	})
	// Only a store's failures pass by themselves, and stores class their own. The rest lie in scratch or in the task.
	return result, failure.Environment.Default(err)
}

type performer func(*execution, context.Context, json.RawMessage) (any, error)

var kinds = map[task.Kind]performer{
	task.SampleKind:  decoding((*execution).sample),
	task.CutKind:     decoding((*execution).cut),
	task.ScanKind:    decoding((*execution).scan),
	task.CombineKind: decoding((*execution).combine),
	task.WriteKind:   decoding((*execution).write),
	task.StreamKind:  decoding((*execution).stream),
	task.CheckKind:   decoding((*execution).check),
	task.MergeKind:   decoding((*execution).merge),
	task.KeysKind:    decoding((*execution).keys),
	task.FilterKind:  decoding((*execution).filter),
	task.ResolveKind: decoding((*execution).resolve),
}

func decoding[W task.Work[R], R any](perform func(*execution, context.Context, W) (R, error)) performer {
	return func(x *execution, ctx context.Context, data json.RawMessage) (any, error) {
		var work W
		if err := json.Unmarshal(data, &work); err != nil {
			return nil, failure.Environment.Errorf("the task cannot be read: %w", err)
		}
		return perform(x, ctx, work)
	}
}
