package exec

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/task"
)

// Attempt is one try at a task. Its files have names that no other attempt uses.
// Its methods may be called while it runs.
type Attempt struct {
	Offers *Offers

	task task.Task
	id   string

	done           atomic.Int64
	moved, waiting atomic.Bool

	mutex sync.Mutex
	files []madeFile
	// folders holds those that the files are in.
	folders map[string]bool
}

// madeFile is a file that an attempt has begun.
type madeFile struct {
	store    remover
	location string
}

// remover is a store of files or of runs.
type remover interface {
	Remove(ctx context.Context, location string) error
}

// NewAttempt returns an attempt that has not started.
func NewAttempt(t task.Task) *Attempt {
	return &Attempt{Offers: newOffers(), task: t, id: strings.ToLower(rand.Text()[:10]), folders: map[string]bool{}}
}

// ID is unique, and safe in paths.
func (a *Attempt) ID() string { return a.id }

// Done returns the bytes read so far, or in a Write task the rows.
func (a *Attempt) Done() int64 { return a.done.Load() }

// Alive reports whether the attempt has done any work since the last call, or waits for memory.
func (a *Attempt) Alive() bool { return a.moved.Swap(false) || a.waiting.Load() }

func (a *Attempt) advance(units int64) {
	a.done.Add(units)
	a.moved.Store(true)
}

func (a *Attempt) made(store remover, location, folder string) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	a.files = append(a.files, madeFile{store, location})
	a.folders[folder] = true
}

// Discard deletes the attempt's files, even if ctx has ended. What it misses goes when the load ends, or with CLEAN FILES.
func (a *Attempt) Discard(ctx context.Context) error {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	stays := a.Offers.withdraw()
	for _, file := range a.files {
		if stays(file.location) {
			continue
		}
		if err := file.store.Remove(context.WithoutCancel(ctx), file.location); err != nil {
			return err
		}
	}
	return nil
}

// RemoveEmptyFolders follows Discard when the attempt may have outlived its load, and so made the load's folders anew.
func (a *Attempt) RemoveEmptyFolders(ctx context.Context, store storage.Store) {
	a.mutex.Lock()
	defer a.mutex.Unlock()
	for folder := range a.folders {
		_ = store.Remove(context.WithoutCancel(ctx), folder) // refused while it holds anything
	}
}
