package coordinator_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// freezer is the storage of a process that can be frozen. From a chosen file on, its tasks can
// create no more, while its journal catches up. After freeze, none of its calls goes through.
type freezer struct {
	storage.Store
	// stallsAt is asked of each file that is created, until it says yes.
	stallsAt        func(location string) bool
	stalled, thawed chan struct{}

	mutex   sync.Mutex
	stalls  bool
	calling sync.RWMutex
}

func through[T any](f *freezer, call func() (T, error)) (T, error) {
	f.calling.RLock()
	defer f.calling.RUnlock()
	return call()
}

func (f *freezer) do(call func() error) error {
	_, err := through(f, func() (any, error) { return nil, call() })
	return err
}

func (f *freezer) stall(ctx context.Context, location string) {
	f.mutex.Lock()
	if strings.Contains(location, "/journal/") || strings.Contains(location, "/heartbeat/") {
		f.mutex.Unlock()
		return
	}
	if !f.stalls && f.stallsAt(location) {
		f.stalls = true
		close(f.stalled)
	}
	stalls := f.stalls
	f.mutex.Unlock()
	if stalls {
		select {
		case <-f.thawed:
		case <-ctx.Done():
		}
	}
}

func (f *freezer) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	f.stall(ctx, location)
	return through(f, func() (storage.Writer, error) { return f.Store.Create(ctx, location, options) })
}

func (f *freezer) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	f.stall(ctx, location)
	return f.do(func() error { return f.Store.PutIfAbsent(ctx, location, data) })
}

func (f *freezer) Open(ctx context.Context, location string) (storage.File, error) {
	return through(f, func() (storage.File, error) { return f.Store.Open(ctx, location) })
}

func (f *freezer) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	return through(f, func() (io.ReadCloser, error) { return f.Store.ReadRange(ctx, location, offset, length) })
}

func (f *freezer) Stat(ctx context.Context, location string) (storage.Info, error) {
	return through(f, func() (storage.Info, error) { return f.Store.Stat(ctx, location) })
}

func (f *freezer) Remove(ctx context.Context, location string) error {
	return f.do(func() error { return f.Store.Remove(ctx, location) })
}

func (f *freezer) RemoveAll(ctx context.Context, location string) error {
	return f.do(func() error { return f.Store.RemoveAll(ctx, location) })
}

// nth stalls at the nth file whose location has a text.
func nth(n int, text string) func(string) bool {
	return func(location string) bool {
		if strings.Contains(location, text) {
			n--
		}
		return n == 0
	}
}

// victim is a load by another process, which has stalled or ended.
type victim struct {
	t        *testing.T
	store    *freezer
	location string
	cancel   context.CancelFunc
	frozen   bool
	ended    chan struct{}
	result   coordinator.Result
	err      error
	// thaw lets the load go on, and returns how it ends.
	thaw func() error
}

// stalledLoad returns once a load into the rig's table has stalled, or has ended first.
func (r *rig) stalledLoad(with resources, stallsAt func(string) bool, load func(context.Context, *rig) (coordinator.Result, error)) *victim {
	store := &freezer{Store: stores.New(), stallsAt: stallsAt, stalled: make(chan struct{}), thawed: make(chan struct{})}
	with.store = store
	other := newRig(r.t, "(unused INT)", with)
	other.location, other.CombineAbove = r.location, r.CombineAbove
	ctx, cancel := context.WithCancel(r.t.Context())
	v := &victim{t: r.t, store: store, location: r.location, cancel: cancel, ended: make(chan struct{})}
	go func() {
		defer close(v.ended)
		v.result, v.err = load(ctx, other)
	}()
	v.thaw = sync.OnceValue(func() error {
		if close(store.thawed); v.frozen {
			store.calling.Unlock()
		}
		<-v.ended
		other.stop()
		return v.err
	})
	r.t.Cleanup(func() { _ = v.thaw() })
	select {
	case <-store.stalled:
	case <-v.ended:
	}
	return v
}

// awaitNotes waits until the journal has a text this often.
func (v *victim) awaitNotes(text string, count int) *victim {
	v.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		pages, _ := filepath.Glob(filepath.Join(v.location, "_carbonload/*/journal/*.json"))
		found := 0
		for _, page := range pages {
			found += strings.Count(read(v.t, page), text)
		}
		if found >= count {
			return v
		}
		if time.Now().After(deadline) {
			v.t.Fatalf("the journal has %q %d times, want %d", text, found, count)
		}
	}
}

// freeze also removes the heartbeat, which spares a rerun the wait to see it stand still.
func (v *victim) freeze() *victim {
	v.store.calling.Lock()
	v.frozen = true
	beats, _ := filepath.Glob(filepath.Join(v.location, "_carbonload/*/heartbeat"))
	for _, folder := range beats {
		must(v.t, os.RemoveAll(folder))
	}
	return v
}
