package shuffle_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/shuffle/shuffletest"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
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
