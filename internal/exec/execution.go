package exec

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
)

// execution is an attempt under way, with all that its task may use.
type execution struct {
	env     Env
	cache   *Cache
	attempt *Attempt
	plan    *task.Plan
	reader  *source.Reader
	runs    shuffle.Store
}

// fileName is the name of the attempt's one file with this extension.
func (x *execution) fileName(extension string) string {
	return fmt.Sprintf("%d-%s.%s", x.attempt.task.ID, x.attempt.id, extension)
}

func (x *execution) workFile(extension string) string {
	return storage.Join(x.plan.WorkDir, x.fileName(extension))
}

// create makes a file that Discard deletes. wrote is told of each write.
func (x *execution) create(ctx context.Context, location string, options storage.CreateOptions, wrote func(bytes int64)) (io.WriteCloser, error) {
	x.attempt.made(x.env.Store, location, storage.Dir(location))
	file, err := x.env.Store.Create(ctx, location, options)
	if err != nil {
		return nil, err
	}
	return countedFile{file, wrote}, nil
}

// saveRun writes what a sorter holds as a run that Discard deletes.
func (x *execution) saveRun(ctx context.Context, sorter *globalsort.Sorter, extension string) (shuffle.Run, error) {
	run := shuffle.Run{Name: x.fileName(extension)}
	x.attempt.made(x.runs, run.Name, x.plan.WorkDir)
	file, err := x.runs.Create(ctx, run.Name)
	if err != nil {
		return run, err
	}
	run.Info, err = sorter.Finish(ctx, countedFile{file, x.spilled})
	return run, errors.Join(err, file.Close())
}

func (x *execution) sortOptions(memory int64) globalsort.Options {
	return globalsort.Options{Memory: memory, ScratchDir: x.env.Scratch, Compress: x.runs.Remote(), Spilled: x.spilled}
}

func (x *execution) spilled(bytes int64) {
	x.env.Metrics.AddSpilled(bytes)
	x.attempt.advance(0)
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
