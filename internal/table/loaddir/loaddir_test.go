package loaddir

import (
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func TestBlockPathIsRecognized(t *testing.T) {
	tree, id := Tree{stores.New(), t.TempDir()}, NewID()
	files := []string{BlockPath("", id, 0, 0, "a"), BlockPath("p=1/q=2", id, 1234567, 100000, "x7")}
	for _, file := range files {
		if load, ok := LoadOf(file); !ok || load != id {
			t.Errorf("%s is of the load %q", file, load)
		}
		if err := storage.WriteFile(t.Context(), tree.Store, tree.Locate(file), nil); err != nil {
			t.Fatal(err)
		}
	}
	folders, err := tree.BlockFolders(t.Context())
	if err != nil || len(folders) != 2 || !slices.Equal(append(folders[0].Blocks(), folders[1].Blocks()...), files) {
		t.Errorf("found %v, %v", folders, err)
	}
}

// isRunning asks Running about a load whose only beat was this process's, just now.
func isRunning(t *testing.T, owner process, grace time.Duration) (running bool) {
	synctest.Test(t, func(t *testing.T) {
		tree, id := Tree{stores.New(), t.TempDir()}, NewID()
		if err := storage.WriteFile(t.Context(), tree.Store, tree.Locate(heartbeatFolder(id)+"/0-"+owner.String()), nil); err != nil {
			t.Fatal(err)
		}
		ids, err := tree.Running(t.Context(), []string{id}, grace)
		if err != nil {
			t.Fatal(err)
		}
		running = len(ids) > 0
	})
	return running
}

func TestALocalProcessTellsAPauseFromAKill(t *testing.T) {
	child := exec.CommandContext(t.Context(), "sleep", "600")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	_, started := statusOf(child.Process.Pid)
	owner := process{thisProcess().machine, child.Process.Pid, started}
	if !isRunning(t, owner, 0) {
		t.Error("a living process was taken for dead")
	}
	if started != "" && isRunning(t, process{owner.machine, owner.pid, "1"}, time.Hour) {
		t.Error("a later process passed for the one that had its id")
	}
	_, _ = child.Process.Kill(), child.Wait()
	if isRunning(t, owner, time.Hour) {
		t.Error("a killed process was waited for")
	}
}

// anonymous hides the process from each heartbeat, as another machine or an earlier release does.
type anonymous struct{ storage.Store }

func (s anonymous) List(ctx context.Context, location string) ([]storage.Entry, error) {
	entries, err := s.Store.List(ctx, location)
	for i := range entries {
		entries[i].Name, _, _ = strings.Cut(entries[i].Name, "-")
	}
	return entries, err
}

func (s anonymous) Stat(ctx context.Context, location string) (storage.Info, error) {
	return s.Store.Stat(ctx, location+"-"+thisProcess().String())
}

func TestAHeartbeatShowsALoadElsewhereToBeRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tree, id := Tree{anonymous{stores.New()}, t.TempDir()}, NewID()
		stop, err := tree.StartHeartbeat(t.Context(), id)
		if err != nil {
			t.Fatal(err)
		}
		beating, err := tree.Running(t.Context(), []string{id}, 0)
		err = errors.Join(err, stop())
		stopped, laterErr := tree.Running(t.Context(), []string{id}, 0)
		if err = errors.Join(err, laterErr); err != nil || len(beating) != 1 || len(stopped) != 0 {
			t.Errorf("running while it beats: %v; and after: %v; %v", beating, stopped, err)
		}
	})
}
