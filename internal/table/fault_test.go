package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// failEachCall gives attempt a copy of a table again and again, with a store that fails its first call,
// then its second and so on, both before and after the call takes effect.
func failEachCall(t *testing.T, original fixture, attempt func(f fixture, faulty storage.Store)) {
	for _, moment := range []storagetest.Moment{storagetest.Before, storagetest.After} {
		for call, reached := 1, true; reached && !t.Failed(); call++ {
			synctest.Test(t, func(t *testing.T) {
				f := fixture{t, original.store, t.TempDir()}
				must(t, os.CopyFS(f.location, os.DirFS(original.location)))
				faulty := &storagetest.Faulty{Store: f.store, FailAt: call, Moment: moment}
				defer func() {
					if reached = faulty.Fault() != nil; t.Failed() {
						t.Logf("the fault: %v (%s)", faulty.Fault(), moment)
					}
				}()
				attempt(f, faulty)
			})
		}
	}
}

func TestEachCallFails(t *testing.T) {
	for name, c := range map[string]struct {
		statement statement
		contents  string
	}{
		"append":    {loading(Change{Label: "l"}, "x:d", "z:e"), "abde"},
		"overwrite": {overwriting("x:d"), "bd"},
		"delete":    {deleting("0"), "b"},
		"compact":   {compacting("0", "1"), "ab"},
		"alter":     {addingColumn("n"), "ab"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := newFixture(t, partitioned)
			original.run(appending("x:a"), appending("y:b"))
			failEachCall(t, original, func(f fixture, faulty storage.Store) {
				snapshot, err := Open(f.Context(), faulty, f.location)
				if err == nil {
					err = c.statement(f.Context(), snapshot)
				}
				if err != nil {
					wantRefusal(f, err, failure.Transient, storagetest.ErrInjected.Error())
					equal(f, "version after a failure", f.open().Version, 2)
					equal(f, "contents after a failure", f.contents(), "ab")
					f.wantTidy()
					f.run(c.statement)
				}
				equal(f, "version", f.open().Version, 3)
				f.run(cleaning)
				equal(f, "contents", f.contents(), c.contents)
				f.wantTidy()
			})
		})
	}
}

func TestEachCallOfACheckpointFails(t *testing.T) {
	t.Parallel()
	original := newFixture(t, plain)
	original.run(slices.Repeat([]statement{appending()}, checkpointInterval-1)...)
	failEachCall(t, original, func(f fixture, faulty storage.Store) {
		snapshot := f.open()
		snapshot.log.store = faulty
		if err := appending("a")(f.Context(), snapshot); err != nil {
			equal(f, "contents after a failure", f.contents(), "")
			f.run(appending("a"))
		}
		equal(f, "contents", f.contents(), "a")
		if snapshot, err := Open(f.Context(), faulty, f.location); err == nil {
			equal(f, "blocks", snapshot.Blocks, f.open().Blocks)
		}
	})
}

func TestEachCallOfCleanFails(t *testing.T) {
	t.Parallel()
	original := newFixture(t, partitioned)
	original.run(appending("x:a"), appending("y:b"), deleting("0"))
	dead, change := original.begin("y:c")
	dead.stopHeartbeat()
	failEachCall(t, original, func(f fixture, faulty storage.Store) {
		snapshot := f.open()
		snapshot.log.store = faulty
		err := cleaning(f.Context(), snapshot)
		if !slices.Contains(f.files(""), change.Blocks[0].Path) && !f.open().state.has(fenceTxn(dead.ID())) {
			f.Fatal("a block was deleted before its load was fenced")
		}
		if err != nil {
			wantError(f, err, storagetest.ErrInjected)
			f.run(cleaning)
		}
		equal(f, "contents", f.contents(), "b")
		f.wantTidy()
	})
}

func TestEachCallOfDropAndCreateFails(t *testing.T) {
	t.Parallel()
	original := newFixture(t, partitioned)
	original.run(appending("x:a"), appending("y:b"))
	must(t, original.log().writeCheckpoint(t.Context(), original.open().state))
	failEachCall(t, original, func(f fixture, faulty storage.Store) {
		if err := Drop(f.Context(), faulty, f.location); err != nil {
			wantError(f, err, storagetest.ErrInjected)
			if _, err := Open(f.Context(), f.store, f.location); !errors.Is(err, ErrNotFound) {
				equal(f, "contents after a failure", f.contents(), "ab")
			}
			if err := Drop(f.Context(), f.store, f.location); err != nil {
				wantError(f, err, ErrNotFound)
			}
		}
		equal(f, "files", slices.Concat(f.files(""), f.files(logFolder)), nil)
		if err := Create(f.Context(), faulty, f.location, plain); err != nil {
			wantError(f, err, storagetest.ErrInjected)
			must(f, Create(f.Context(), f.store, f.location, plain))
		}
		equal(f, "version", f.open().Version, 0)
	})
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
	for lands, contents := range map[bool]string{true: "a", false: ""} {
		t.Run(fmt.Sprint("lands=", lands), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, plain)
				load, change := f.through(&outage{Store: f.store, err: os.ErrDeadlineExceeded, lands: lands, blind: true}).begin("a")
				files := f.files("")
				_, err := load.Commit(t.Context(), change)
				wantRefusal(t, err, failure.UnknownOutcome, "check the table")
				must(t, load.Close(t.Context()))
				equal(t, "files", f.files(""), files)
				f.run(cleaning)
				equal(t, "contents", f.contents(), contents)
				f.wantTidy()
			})
		})
	}
}

func TestRefusedCommitKeepsItsClass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, plain)
		store := &outage{Store: f.store, err: failure.Environment.Mark(fs.ErrPermission)}
		wantRefusal(t, appending("a")(t.Context(), f.through(store).open()), failure.Environment, "the commit could not be written")
		f.wantTidy()
	})
}

// remote serves hdfs://host locations from local disk.
type remote struct{ storage.Store }

func (s remote) Open(ctx context.Context, location string) (storage.File, error) {
	return s.Store.Open(ctx, strings.TrimPrefix(location, "hdfs://host"))
}

func TestUnansweredPutMayLandLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := deltaLog{&outage{Store: remote{stores.New()}, err: os.ErrDeadlineExceeded}, "hdfs://host" + t.TempDir()}
		_, err := log.put(t.Context(), 0, []byte("{}"))
		wantRefusal(t, err, failure.UnknownOutcome, "cannot tell")
	})
}
