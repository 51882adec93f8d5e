// Package shuffle keeps a load's runs between the tasks that write them and those that merge them.
package shuffle

import (
	"context"
	"io"

	"github.com/carbonload/carbonload/pkg/globalsort"
)

// Store holds the runs of one load. They need not be durable, since a lost run is made again.
// It is safe for concurrent use.
type Store interface {
	// Save keeps the run that write makes, under a new name. size is about the most that it can take uncompressed.
	Save(ctx context.Context, name string, size int64, write WriteFunc) (Run, error)
	// Source returns a run as a merge takes it. If the run is gone, reading it fails with fs.ErrNotExist.
	Source(ctx context.Context, run Run) globalsort.Source
	// Remove deletes a run. It is no error if there is none.
	Remove(ctx context.Context, name string) error
}

// WriteFunc writes a run. compress says that it will cross a network, where compressing it pays.
type WriteFunc func(w io.Writer, compress bool) (globalsort.Run, error)

// Run is a finished run and its name in a Store.
type Run struct {
	Name string         `json:"name"`
	Info globalsort.Run `json:"info"`
	// Held says that the run was saved in its process's memory, where no other can look for it.
	Held bool `json:"held,omitempty"`
}

// Sources returns runs as a merge takes them.
func Sources(ctx context.Context, store Store, runs []Run) []globalsort.Source {
	sources := make([]globalsort.Source, len(runs))
	for i, run := range runs {
		sources[i] = store.Source(ctx, run)
	}
	return sources
}
