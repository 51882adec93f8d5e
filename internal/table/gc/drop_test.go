package gc_test

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/gc"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

func TestDrop(t *testing.T) {
	f := tabletest.New(t, tabletest.Partitioned)
	f.Run(slices.Repeat([]tabletest.Statement{tabletest.Overwrite("x:a")}, tabletest.CheckpointInterval+1)...)
	running, edit := f.Begin("y:b")
	f.Run(tabletest.Drop)
	_, err := os.Stat(f.Location)
	tabletest.WantError(t, err, fs.ErrNotExist)
	tabletest.WantError(t, gc.Drop(t.Context(), f.Store, f.Location), table.ErrNotFound)

	tabletest.Must(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Partitioned))
	_, err = running.Commit(t.Context(), edit)
	tabletest.WantRefusal(t, err, failure.Transient, "the table was dropped")
	tabletest.Equal(t, "version", f.Open().Version, 0)
}

func TestInterruptedDrop(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.Append("a"))
	tabletest.Must(t, table.MarkDropped(t.Context(), f.Store, f.Location))
	f.ExpireCommitsBefore(1)
	_, err := table.Open(t.Context(), f.Store, f.Location)
	tabletest.WantError(t, err, table.ErrNotFound)
	tabletest.WantRefusal(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Plain), failure.Transient, "run it again")
	tabletest.Must(t, gc.Drop(t.Context(), f.Store, f.Location))
	tabletest.Must(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Plain))
	f.WantNoStrays()
}

// slowStart runs something just before the first listing of a folder.
type slowStart struct {
	storage.Store
	folder string
	before func()
}

func (s slowStart) List(ctx context.Context, location string) ([]storage.Entry, error) {
	if location == s.folder {
		s.before()
	}
	return s.Store.List(ctx, location)
}

func TestSlowDropSparesTheNextTable(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Through(slowStart{f.Store, f.Location, sync.OnceFunc(func() {
		tabletest.Must(t, gc.Drop(t.Context(), f.Store, f.Location))
		tabletest.Must(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Plain))
		f.Run(tabletest.Append("a"))
	})}).Run(tabletest.Drop)
	tabletest.Equal(t, "contents", f.Contents(), "a")
}

func TestDropRemovesOtherEnginesLogFiles(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	const version, uuid = "00000000000000000000", "80a083e8-7026-4e79-81be-64bd76c43a11"
	for _, name := range []string{
		version + "." + version + ".compacted.json", version + ".crc", "." + version + ".json.crc", "_sidecars/" + uuid + ".parquet",
		version + ".checkpoint." + uuid + ".json", version + ".checkpoint." + uuid + ".parquet", "_commit_" + uuid + ".json.tmp",
	} {
		f.Write(delta.LogFolder+"/"+name, "theirs")
	}
	f.Run(tabletest.Drop)
	_, err := os.Stat(f.Location)
	tabletest.WantError(t, err, fs.ErrNotExist)
}

func TestDropOnAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := tabletest.New(t, tabletest.Plain)
		f.Run(tabletest.Append("a"))
		running, edit := f.Begin("b")
		tabletest.Must(t, table.MarkDropped(t.Context(), &fullDisk{Store: f.Store}, f.Location))
		_, err := running.Commit(t.Context(), edit)
		tabletest.WantRefusal(t, err, failure.Transient, "the table was dropped")
		_, err = table.Open(t.Context(), f.Store, f.Location)
		tabletest.WantError(t, err, table.ErrNotFound)

		tabletest.Must(t, gc.Drop(t.Context(), &fullDisk{Store: f.Store}, f.Location))
		_, err = os.Stat(f.Location)
		tabletest.WantError(t, err, fs.ErrNotExist)
	})
}

func TestEachCallOfDropAndCreateFails(t *testing.T) {
	t.Parallel()
	original := tabletest.New(t, tabletest.Partitioned)
	original.Run(tabletest.Append("x:a"), tabletest.Append("y:b"))
	original.Write(delta.LogFolder+"/_last_checkpoint", "{}")
	tabletest.FailEachCall(t, original, func(f tabletest.Fixture, faulty storage.Store) {
		if err := gc.Drop(f.Context(), faulty, f.Location); err != nil {
			tabletest.WantError(f, err, storagetest.ErrInjected)
			if _, err := table.Open(f.Context(), f.Store, f.Location); !errors.Is(err, table.ErrNotFound) {
				tabletest.Equal(f, "contents after a failure", f.Contents(), "ab")
			}
			if err := gc.Drop(f.Context(), f.Store, f.Location); err != nil {
				tabletest.WantError(f, err, table.ErrNotFound)
			}
		}
		tabletest.Equal(f, "files", slices.Concat(f.Files(""), f.Files(delta.LogFolder)), nil)
		if err := table.Create(f.Context(), faulty, f.Location, tabletest.Plain); err != nil {
			tabletest.WantError(f, err, storagetest.ErrInjected)
			tabletest.Must(f, table.Create(f.Context(), f.Store, f.Location, tabletest.Plain))
		}
		tabletest.Equal(f, "version", f.Open().Version, 0)
	})
}
