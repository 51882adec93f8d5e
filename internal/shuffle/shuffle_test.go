package shuffle_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/shuffle/shuffletest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/globalsort"
)

func onDisk(t *testing.T) shuffle.Shared {
	return shuffle.Shared{Files: stores.New(), Folder: t.TempDir()}
}

// farAway is local disk that says that it is remote, so that runs are compressed and streamed.
type farAway struct{ storage.Store }

func (farAway) Capabilities(string) storage.Capabilities { return storage.Capabilities{Remote: true} }

func remote(t *testing.T) shuffle.Shared {
	return shuffle.Shared{Files: farAway{stores.New()}, Folder: t.TempDir()}
}

func TestStores(t *testing.T) {
	inMemory := func(size int64, overflow func(*testing.T) shuffle.Shared) func(*testing.T) shuffle.Store {
		return func(t *testing.T) shuffle.Store { return shuffle.NewMemory(memory.NewPool(size)).Store(overflow(t), 0) }
	}
	for name, open := range map[string]func(*testing.T) shuffle.Store{
		"local":            func(t *testing.T) shuffle.Store { return onDisk(t) },
		"remote":           func(t *testing.T) shuffle.Store { return remote(t) },
		"memory":           inMemory(1<<30, onDisk),
		"partly in memory": inMemory(4<<20, remote),
		"partly in scratch": func(t *testing.T) shuffle.Store {
			return shuffle.NewMemory(memory.NewPool(4<<20)).ScratchStore("s3://bucket/load", t.TempDir(), 0)
		},
	} {
		t.Run(name, func(t *testing.T) { shuffletest.Run(t, open) })
	}
}

func TestARemoteRunThatIsCutShortIsLost(t *testing.T) {
	store := remote(t)
	run, err := shuffletest.Save(t.Context(), store, "cut.run", 1000)
	if err := errors.Join(err, os.Truncate(filepath.Join(store.Folder, run.Name), run.Info.Size/2)); err != nil {
		t.Fatal(err)
	}
	_, err = shuffletest.Merge(t.Context(), store, run)
	shuffletest.WantLost(t, err)
}

func TestARunInMemoryReservesAllThatItTakes(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(256 << 20)) // under a larger limit, up to 1/128 of it is allocated ahead
	for _, size := range []int64{1, 100, 2 << 20, 2<<20 + 1, 9 << 20} {
		held := shuffle.NewMemory(memory.NewPool(1 << 30))
		store, data := held.Store(onDisk(t), 0), make([]byte, size)
		var before, after runtime.MemStats
		_, err := store.Save(t.Context(), "a.run", size, func(w io.Writer, _ bool) (globalsort.Run, error) {
			runtime.ReadMemStats(&before)
			_, err := w.Write(data)
			runtime.ReadMemStats(&after)
			return globalsort.Run{}, err
		})
		const overhead = 64 << 10
		if taken := int64(after.TotalAlloc - before.TotalAlloc); err != nil || taken > held.Size()+overhead {
			t.Errorf("a run of %d bytes takes %d and has reserved %d; %v", size, taken, held.Size(), err)
		}
	}
}

// slowToCreate calls meanwhile just before it makes a file.
type slowToCreate struct {
	storage.Store
	meanwhile func()
}

func (s slowToCreate) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	s.meanwhile()
	return s.Store.Create(ctx, location, options)
}

// A task that starts again with more memory gives its runs the same names, and a load that ends deletes its folder.
func TestARunThatGoesWhileItMovesLeavesNoFile(t *testing.T) {
	for _, how := range []string{"removed", "forgotten"} {
		const size = 16 << 20
		held, overflow := shuffle.NewMemory(memory.NewPool(size)), onDisk(t)
		var store shuffle.Store
		overflow.Files = slowToCreate{overflow.Files, func() {
			if how == "forgotten" {
				held.Forget(overflow.Folder)
			} else if err := store.Remove(t.Context(), "a.run"); err != nil {
				t.Error(err)
			}
		}}
		store = held.Store(overflow, 0)
		run, err := shuffletest.Save(t.Context(), store, "a.run", 10)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := held.Reserve(t.Context(), size); err != nil || !overflow.IsGone(t.Context(), run) {
			t.Errorf("a run that was %s has a file; %v", how, err)
		}
	}
}

func TestRunsInMemoryMakeRoomForATask(t *testing.T) {
	const size = 16 << 20
	pool, overflow := memory.NewPool(size), onDisk(t)
	held := shuffle.NewMemory(pool)
	store := held.Store(overflow, size/2)
	var runs []shuffle.Run
	for i := range 3 {
		run, err := shuffletest.Save(t.Context(), store, fmt.Sprint(i, ".run"), 30_000)
		if err != nil || run.Held != (i < 2) || overflow.IsGone(t.Context(), run) != run.Held {
			t.Fatalf("run %d of 3 MiB is %+v; %v", i, run, err)
		}
		runs = append(runs, run)
	}
	all, err := held.Reserve(t.Context(), size)
	if err != nil || held.Size() != 0 {
		t.Fatalf("%d bytes are still held; %v", held.Size(), err)
	}
	all.Release()
	if got, err := shuffletest.Merge(t.Context(), store, runs...); err != nil || len(got) != 90_000 {
		t.Errorf("the runs now hold %d rows; %v", len(got), err)
	}

	if _, err := shuffletest.Save(t.Context(), store, "last.run", 10); err != nil || held.Size() == 0 {
		t.Fatalf("a run was not held once the task had ended; %v", err)
	}
	if held.Forget(overflow.Folder); pool.TryReserve(size) == nil {
		t.Error("memory is still reserved after the load")
	}
}
