package exec

import (
	"context"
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
	// previewing says that the rows which it reads will be read again, and count in the metrics then.
	previewing bool
	// upload is the part of its reservation that files may hold on their way to a store of objects.
	upload int64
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
	return struct {
		io.Writer
		io.Closer
	}{countedWriter{file, wrote}, file}, nil
}

// runs returns the load's runs. New ones stay in memory only if that leaves spare bytes to tasks.
func (x *execution) runs(spare int64) shuffle.Store {
	shared := shuffle.Shared{Files: x.env.Store, Folder: x.plan.RunFolder(), Memory: x.upload}
	if x.env.Held == nil || x.plan.Resumable {
		return shared
	}
	if x.uploads() {
		return x.env.Held.ScratchStore(x.plan.WorkDir, x.env.Scratch, spare)
	}
	return x.env.Held.Store(shared, spare)
}

// sources returns runs as a merge takes them.
func (x *execution) sources(ctx context.Context, runs []shuffle.Run) []globalsort.Source {
	return shuffle.Sources(ctx, x.runs(0), runs)
}

// saveRun saves a run of at most about this size, which Discard deletes.
func (x *execution) saveRun(ctx context.Context, store shuffle.Store, extension string, size int64, write shuffle.WriteFunc) (shuffle.Run, error) {
	name := x.fileName(extension)
	x.attempt.made(store, name, x.plan.WorkDir)
	return store.Save(ctx, name, size, func(w io.Writer, compress bool) (globalsort.Run, error) {
		return write(countedWriter{w, x.spilled}, compress)
	})
}

// saveSorted saves what a sorter holds, and closes the sorter.
func (x *execution) saveSorted(ctx context.Context, store shuffle.Store, extension string, sorter *globalsort.Sorter) (shuffle.Run, error) {
	defer sorter.Close()
	return x.saveRun(ctx, store, extension, sorter.RunSize(), func(w io.Writer, compress bool) (globalsort.Run, error) {
		sorter.SetCompress(compress)
		return sorter.Finish(ctx, w)
	})
}

func (x *execution) sortOptions(memory int64) globalsort.Options {
	return globalsort.Options{Memory: memory, ScratchDir: x.env.Scratch, Spilled: x.spilled}
}

func (x *execution) countRead(rows, bytes int64) {
	if !x.previewing {
		x.env.Metrics.AddRead(rows, bytes)
	}
}

func (x *execution) spilled(bytes int64) {
	x.env.Metrics.AddSpilled(bytes)
	x.attempt.advance(0)
}

type countedWriter struct {
	io.Writer
	wrote func(bytes int64)
}

func (w countedWriter) Write(data []byte) (int, error) {
	n, err := w.Writer.Write(data)
	w.wrote(int64(n))
	return n, err
}
