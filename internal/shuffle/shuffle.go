// Package shuffle keeps a load's runs between the tasks that write them and those that merge them.
package shuffle

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/carbonload/carbonload/pkg/globalsort"
)

// Store holds the runs of one load. They need not be durable, since a lost run is made again.
// It is safe for concurrent use.
type Store interface {
	// Create starts a run under a new name. It can be opened once Close has returned nil.
	Create(ctx context.Context, name string) (io.WriteCloser, error)
	// Open opens a run. If there is none of that name, the error matches fs.ErrNotExist.
	Open(ctx context.Context, name string) (globalsort.File, error)
	// Remove deletes a run. It is no error if there is none.
	Remove(ctx context.Context, name string) error
	// Remote reports whether runs cross a network, where compressing them pays.
	Remote() bool
}

// Run is a finished run and its name in a Store.
type Run struct {
	Name string         `json:"name"`
	Info globalsort.Run `json:"info"`
}

// remoteReadSize makes requests few, where they are what costs.
const remoteReadSize = 4 << 20

// Sources returns runs as a merge takes them.
func Sources(ctx context.Context, store Store, runs []Run) []globalsort.Source {
	sources := make([]globalsort.Source, len(runs))
	for i, run := range runs {
		sources[i] = globalsort.Source{Run: run.Info, Open: func() (globalsort.File, error) { return store.Open(ctx, run.Name) }}
		if store.Remote() {
			sources[i].ReadSize = remoteReadSize
		}
	}
	return sources
}

// IsGone reports whether a run is certainly missing or cut short.
func IsGone(ctx context.Context, store Store, run Run) bool {
	file, err := store.Open(ctx, run.Name)
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	defer file.Close()
	n, err := file.ReadAt(make([]byte, 1), run.Info.Size-1)
	return n == 0 && errors.Is(err, io.EOF)
}
