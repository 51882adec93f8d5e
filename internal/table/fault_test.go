package table_test

import (
	"context"
	"io/fs"
	"os"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

// failEachCallOf checks that a statement on threeSegments commits once or not at all, whichever call fails.
func failEachCallOf(t *testing.T, original tabletest.Fixture, run tabletest.Statement, contents string) {
	tabletest.FailEachCall(t, original, func(f tabletest.Fixture, faulty storage.Store) {
		snapshot, err := table.Open(f.Context(), faulty, f.Location)
		if err == nil {
			err = run(f.Through(faulty), snapshot)
		}
		if err != nil {
			tabletest.WantRefusal(f, err, failure.Transient, storagetest.ErrInjected.Error())
			tabletest.Equal(f, "version after a failure", f.Open().Version, 3)
			tabletest.Equal(f, "contents after a failure", f.Contents(), "abc")
			f.WantNoStrays()
			f.Run(run)
		}
		tabletest.Equal(f, "version", f.Open().Version, 4)
		f.Run(tabletest.Clean)
		tabletest.Equal(f, "contents", f.Contents(), contents)
		f.WantNoStrays()
	})
}

func TestEachCallOfAlterFails(t *testing.T) {
	failEachCallOf(t, threeSegments(t), tabletest.AddColumn("n"), "abc")
}

// outage fails every put, and from the first one on, every read too if it is blind.
type outage struct {
	storage.Store
	err          error
	lands, blind bool
	begun        bool
}

func (s *outage) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	if s.begun = true; s.lands {
		_ = s.Store.PutIfAbsent(ctx, location, data)
	}
	return s.err
}

func (s *outage) Open(ctx context.Context, location string) (storage.File, error) {
	if s.begun && s.blind {
		return nil, s.err
	}
	return s.Store.Open(ctx, location)
}

func TestUnknownOutcomeDeletesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		store    outage
		contents string
	}{
		"landed, and cannot be read back":     {outage{err: os.ErrDeadlineExceeded, lands: true, blind: true}, "a"},
		"not landed, and cannot be read back": {outage{err: os.ErrDeadlineExceeded, blind: true}, ""},
		"not there, but may land later":       {outage{err: os.ErrDeadlineExceeded}, ""},
		"landed, and its folder not synced":   {outage{err: storage.ErrNotDurable, lands: true}, "a"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := tabletest.New(t, tabletest.Plain)
				c.store.Store = f.Store
				load, edit := f.Through(&c.store).Begin("a")
				_, err := load.Commit(t.Context(), edit)
				tabletest.WantRefusal(t, err, failure.UnknownOutcome, "check the table")
				tabletest.Must(t, load.Close(t.Context()))
				tabletest.Equal(t, "files", f.Files(""), tabletest.PathsOf(edit.Adds))
				f.Run(tabletest.Clean)
				tabletest.Equal(t, "contents", f.Contents(), c.contents)
				f.WantNoStrays()
			})
		})
	}
}

func TestRefusedCommitKeepsItsClass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := tabletest.New(t, tabletest.Plain)
		store := &outage{Store: f.Store, err: storage.NoEffect(failure.Environment.Mark(fs.ErrPermission))}
		tabletest.WantRefusal(t, f.Through(store).Try(tabletest.Append("a")), failure.Environment, "the commit could not be written")
		f.WantNoStrays()
	})
}

func TestFailedCreateMakesNoTable(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := tabletest.Fixture{TB: t, Store: stores.New(), Location: t.TempDir()}
		f.Write(storage.TempBeside(delta.LogFolder+"/"+delta.CommitName(0)), "")
		tabletest.WantError(t, table.Create(t.Context(), &outage{Store: f.Store, err: storage.NoEffect(syscall.ENOSPC)}, f.Location, tabletest.Plain), syscall.ENOSPC)
		exists := func() bool {
			found, err := table.Exists(t.Context(), f.Store, f.Location)
			tabletest.Must(t, err)
			return found
		}
		tabletest.Equal(t, "after a failed CREATE", exists(), false)
		tabletest.Must(t, table.Create(t.Context(), f.Store, f.Location, tabletest.Plain))
		tabletest.Equal(t, "after CREATE", exists(), true)
		f.Run(expiringLog)
		tabletest.Equal(t, "without its first commit", exists(), true)
	})
}
