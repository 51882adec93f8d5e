package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/plan"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/globalsort"
)

// attempt is one try at a task. Its files have names that no other attempt uses.
type attempt struct {
	*Worker
	load *load
	task plan.Task
	id   string
	job  *job

	// reserved is the memory that the attempt holds.
	reserved int64
	// files is guarded, because blocks are made in the background while bad records are spooled.
	files      []string
	filesMutex sync.Mutex

	// done is the progress that the coordinator shows. moved is set by any work at all.
	done           atomic.Int64
	moved, waiting atomic.Bool
}

// run carries out the task, and returns its last report.
func (a *attempt) run(ctx context.Context) (report plan.Report, err error) {
	if a.job, err = a.load.job.get(ctx, a.Store, a.task.Plan, readJob); err != nil {
		return report, err
	}
	defer func() { a.memory.Release(a.reserved) }()
	result, err := a.perform(ctx, false)
	if _, tooLarge := errors.AsType[*source.TooLargeError](err); tooLarge {
		a.discard(ctx)
		a.done.Store(0)
		result, err = a.perform(ctx, true)
	}
	if err != nil {
		return report, err
	}
	if err = report.SetResult(ctx, a.Store, result, a.workFile("result")); report.ResultFile != "" {
		a.files = append(a.files, report.ResultFile)
	}
	return report, err
}

// perform does the work, with all of the worker's memory if a record has proved too large for less.
func (a *attempt) perform(ctx context.Context, largeRecords bool) (*plan.Result, error) {
	if a.task.Kind == plan.Write {
		return a.write(ctx)
	}
	need, limits := a.share(), ordinaryLimits(a.share())
	if largeRecords {
		need, limits = a.Memory, utmostLimits(a.Memory)
	} else if a.task.Kind == plan.Stream {
		need = max(need, writeMemory)
	}
	if err := a.reserve(ctx, need); err != nil {
		return nil, err
	}
	switch a.task.Kind {
	case plan.Sample:
		return a.sample(ctx, limits)
	case plan.Scan:
		return a.scan(ctx, limits)
	case plan.Stream:
		return a.stream(ctx, limits)
	case plan.Check:
		return a.check(ctx, limits)
	}
	return nil, failure.Environment.Errorf("this worker does not know tasks of the kind %q", a.task.Kind)
}

// reserve waits for memory, or for all there is. It first gives back what the attempt holds, so two cannot deadlock.
func (a *attempt) reserve(ctx context.Context, need int64) error {
	a.memory.Release(a.reserved)
	a.reserved = 0
	a.waiting.Store(true)
	defer a.waiting.Store(false)
	need = min(need, a.Memory)
	if err := a.memory.Acquire(ctx, need); err != nil {
		return err
	}
	a.reserved = need
	return nil
}

func (a *attempt) advance(units int64) {
	a.done.Add(units)
	a.moved.Store(true)
}

func (a *attempt) sortOptions(memory int64) globalsort.Options {
	return globalsort.Options{
		Memory: memory, ScratchDir: a.Scratch, Compress: !storage.IsLocal(a.job.WorkDir),
		Spilled: a.spilled,
	}
}

func (a *attempt) spilled(bytes int64) {
	a.Metrics.AddSpilled(bytes)
	a.moved.Store(true)
}

func (a *attempt) workFile(extension string) string {
	return storage.Join(a.job.WorkDir, fmt.Sprintf("%d-%s.%s", a.task.ID, a.id, extension))
}

// create makes a file that discard deletes. wrote is told of each write.
func (a *attempt) create(ctx context.Context, location string, options storage.CreateOptions, wrote func(bytes int64)) (io.WriteCloser, error) {
	a.filesMutex.Lock()
	a.files = append(a.files, location)
	a.filesMutex.Unlock()
	file, err := a.Store.Create(ctx, location, options)
	if err != nil {
		return nil, err
	}
	return countedFile{file, wrote}, nil
}

type countedFile struct {
	io.WriteCloser
	wrote func(bytes int64)
}

func (f countedFile) Write(data []byte) (int, error) {
	n, err := f.WriteCloser.Write(data)
	f.wrote(int64(n))
	return n, err
}

// discard deletes the attempt's files. What it misses goes when the load ends, or with CLEAN FILES.
func (a *attempt) discard(ctx context.Context) {
	for _, file := range a.files {
		if err := a.Store.Remove(context.WithoutCancel(ctx), file); err != nil {
			a.Log.Warn("could not delete a file of an abandoned task", "error", err)
			return
		}
	}
}

// removeEmptyFolders tidies up after an attempt that may have outlived its load, and so made them anew.
func (a *attempt) removeEmptyFolders(ctx context.Context) {
	for _, file := range a.files {
		_ = a.Store.Remove(context.WithoutCancel(ctx), storage.Dir(file)) // refused while it holds anything
	}
}
