package table_test

import (
	"context"
	"errors"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

// listCounter counts the folders that are listed.
type listCounter struct {
	storage.Store
	lists int
}

func (s *listCounter) List(ctx context.Context, location string) ([]storage.Entry, error) {
	s.lists++
	return s.Store.List(ctx, location)
}

func TestCloseAfterACommitListsOnlyItsOwnFolders(t *testing.T) {
	f := tabletest.New(t, tabletest.Partitioned)
	f.Run(tabletest.Append("1:a", "2:a", "3:a", "4:a", "5:a"))
	store := &listCounter{Store: f.Store}
	load, edit := f.Through(store).Begin("x:b", "x:b", "y:c")
	tabletest.Must(t, storage.WriteFile(t.Context(), f.Store, storage.Join(load.WorkDir(), "runs/0"), nil))
	load.Discard(edit.Adds[2], table.Block{Path: "../elsewhere/file"})
	_, err := load.Commit(t.Context(), table.Edit{Adds: edit.Adds[:1]})
	store.lists = 0
	tabletest.Must(t, errors.Join(err, load.Close(t.Context())))
	tabletest.Equal(t, "folders listed", store.lists, 2)
	tabletest.Equal(t, "contents", f.Contents(), "aaaaab")
	f.WantNoStrays()
}

func TestCloseWithoutACommitFindsEveryBlock(t *testing.T) {
	f := tabletest.New(t, tabletest.Partitioned)
	load, _ := f.Begin("x:a", "y:b")
	tabletest.Must(t, load.Close(t.Context()))
	tabletest.Equal(t, "files", f.Files(""), nil)
}

func TestCommittedOutlivesTheSegment(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	load, edit := f.Begin("a")
	tabletest.Equal(t, "before", f.Open().Committed(load.ID()), false)
	_, err := load.Commit(t.Context(), edit)
	tabletest.Must(t, errors.Join(err, load.Close(t.Context())))
	f.Run(tabletest.Compact("0"), tabletest.Delete("0.1"), tabletest.Clean, expiringLog)
	tabletest.Equal(t, "after", f.Open().Committed(load.ID()), true)
}
