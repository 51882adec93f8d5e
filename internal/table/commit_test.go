package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

// race runs n calls at once and returns their errors.
func race(n int, call func(i int) error) []error {
	errs := make([]error, n)
	var group sync.WaitGroup
	for i := range n {
		group.Go(func() { errs[i] = call(i) })
	}
	group.Wait()
	return errs
}

// wantOneWinner checks that all errors but one are of this kind, and returns the place of that one.
func wantOneWinner(t *testing.T, errs []error, lost error) int {
	t.Helper()
	winner := slices.Index(errs, nil)
	if winner < 0 {
		t.Fatalf("none won: %v", errs)
	}
	for _, err := range slices.Delete(errs, winner, winner+1) {
		wantError(t, err, lost)
	}
	return winner
}

func TestRaces(t *testing.T) { testRaces(t, stores.New(), t.TempDir()) }

func testRaces(t *testing.T, store storage.Store, folder string) {
	t.Run("appends all commit", func(t *testing.T) {
		const letters = "abcdefghijklmnopqrstuvwx" // enough to pass a checkpoint
		f := newFixtureIn(t, store, folder, plain)
		snapshot, segments := f.open(), make([]string, len(letters))
		must(t, errors.Join(race(len(letters), func(i int) (err error) {
			segments[i], err = runLoad(t.Context(), snapshot, Change{}, letters[i:i+1])
			return err
		})...))
		slices.SortFunc(segments, compareSegments)
		for i, segment := range segments {
			equal(t, "segment", segment, strconv.Itoa(i))
		}
		equal(t, "contents", f.contents(), letters)
		f.wantTidy()
	})
	t.Run("one label commits once", func(t *testing.T) {
		const letters, label = "abcdefgh", "sales 2026/12:24 \xff"
		f := newFixtureIn(t, store, folder, plain)
		snapshot := f.open()
		winner := wantOneWinner(t, race(len(letters), func(i int) error {
			return loading(Change{Label: label}, letters[i:i+1])(t.Context(), snapshot)
		}), ErrAlreadyLoaded)
		equal(t, "contents", f.contents(), letters[winner:winner+1])
		equal(t, "the label's segment", f.open().LabelSegment(label), "0")
		equal(t, "a like label's segment", f.open().LabelSegment("sales 2026/12:24 \xfe"), "")
		f.wantTidy()
	})
	t.Run("one creation wins", func(t *testing.T) {
		location := storage.Join(folder, newLoadID())
		wantOneWinner(t, race(8, func(int) error { return Create(t.Context(), store, location, plain) }), ErrExists)
	})
}

func TestConflicts(t *testing.T) {
	// Both statements start from segments 0 (x:a), 1 (x:b) and 2 (y:c).
	for _, c := range []struct {
		name          string
		first, second statement
		conflict      bool
		contents      string
	}{
		{"append, append", appending("x:d"), appending("x:e"), false, "abcde"},
		{"append, overwrite", appending("x:d"), overwriting("x:e"), true, "abcd"},
		{"append, overwrite elsewhere", appending("y:d"), overwriting("x:e"), false, "cde"},
		{"append, delete", appending("x:d"), deleting("0"), false, "bcd"},
		{"append, compact", appending("x:d"), compacting("0", "1"), false, "abcd"},
		{"append, alter", appending("x:d"), addingColumn("n"), false, "abcd"},
		{"overwrite, append", overwriting("x:d"), appending("x:e"), false, "cde"},
		{"overwrite, overwrite", overwriting("x:d"), overwriting("x:e"), true, "cd"},
		{"overwrites of a new partition", overwriting("z:d"), overwriting("z:e"), true, "abcd"},
		{"overwrite, delete", overwriting("x:d"), deleting("0"), true, "cd"},
		{"overwrite, compact", overwriting("x:d"), compacting("1", "2"), true, "cd"},
		{"delete, overwrite", deleting("0"), overwriting("x:d"), true, "bc"},
		{"delete, delete", deleting("0"), deleting("0", "1"), true, "bc"},
		{"delete, delete elsewhere", deleting("0"), deleting("1"), false, "c"},
		{"delete, compact", deleting("1"), compacting("0", "1"), true, "ac"},
		{"compact, overwrite", compacting("0", "1"), overwriting("x:d"), true, "abc"},
		{"compact, delete", compacting("0", "1"), deleting("1"), true, "abc"},
		{"compact, compact", compacting("0", "1"), compacting("1", "2"), true, "abc"},
		{"the same compaction", compacting("0", "1"), compacting("0", "1"), true, "abc"},
		{"alter, append", addingColumn("n"), appending("x:d"), true, "abc"},
		{"alter, delete", addingColumn("n"), deleting("0"), true, "abc"},
		{"alter, compact", addingColumn("n"), compacting("0", "1"), true, "abc"},
		{"alter, alter", addingColumn("n"), addingColumn("m"), true, "abc"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, partitioned)
			f.run(appending("x:a"), appending("x:b"), appending("y:c"))
			stale := f.open()
			f.run(c.first)
			version, files := f.open().Version, f.files("")
			if err := c.second(t.Context(), stale); c.conflict {
				wantError(t, err, ErrConflict)
				wantRefusal(t, err, failure.Transient, "conflict with another change")
				equal(t, "version", f.open().Version, version)
				equal(t, "files", f.files(""), files)
			} else {
				must(t, err)
			}
			equal(t, "contents", f.contents(), c.contents)
		})
	}
}

func TestOverwrite(t *testing.T) {
	t.Run("a whole table, and ids are never used again", func(t *testing.T) {
		f := newFixture(t, plain)
		f.run(appending("a"), appending(), overwriting("b"), deleting("2"), cleaning, loading(Change{Partial: true}, "c"))
		f.wantSegments("0 Marked for Delete", "1 Marked for Delete", "2 Marked for Delete", "3 Partial Success")
		f.run(overwriting())
		equal(t, "contents", f.contents(), "")
	})
	t.Run("the partitions that it writes or names", func(t *testing.T) {
		f := newFixture(t, partitioned)
		f.run(appending("x:a", "y:b"), appending(":c"), appending("z:d"), overwriting("x:e", ":f"), overwriting())
		equal(t, "contents", f.contents(), "bdef")
		f.run(loading(Change{Overwrite: true, Scope: map[string]*string{"p": new("z")}}))
		equal(t, "contents", f.contents(), "bef")
		f.wantSegments("0 Success", "1 Marked for Delete", "2 Marked for Delete", "3 Success", "4 Success", "5 Success")
		equal(t, "partitions", f.open().partitionsOf(f.open().Blocks), []string{"p=" + nullFolderValue, "p=x", "p=y"})
	})
}

func TestCommitRefusesBadChanges(t *testing.T) {
	f := newFixture(t, partitioned)
	f.run(appending("x:ab"))
	load, good := f.begin("x:c")
	with := func(edit func(*Block)) Change {
		block := good.Blocks[0]
		edit(&block)
		return Change{Blocks: []Block{block}}
	}
	for message, change := range map[string]Change{
		"is not in a folder":   with(func(b *Block) { b.Path = "p=x/other.parquet" }),
		"not in a folder of":   with(func(b *Block) { b.Path = "../" + b.Path }),
		"one value for each":   with(func(b *Block) { b.PartitionValues = nil }),
		"is given twice":       {Blocks: slices.Repeat(good.Blocks, 2)},
		"1 rows in place of 2": {Blocks: good.Blocks, Replaces: f.open().Blocks, MergedSegment: "0.1"},
	} {
		_, err := load.Commit(t.Context(), change)
		wantRefusal(t, err, failure.Transient, message)
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := load.Commit(cancelled, good)
	wantError(t, err, context.Canceled)
	must(t, load.Close(cancelled))
	_, err = load.Commit(t.Context(), good)
	wantRefusal(t, err, failure.Transient, "already been committed or closed")
	equal(t, "contents", f.contents(), "ab")
	f.wantTidy()
}

func TestCloseRemovesUnusedAttempts(t *testing.T) {
	f := newFixture(t, partitioned)
	load, change := f.begin("x:a", "x:a", "y:b")
	must(t, storage.WriteFile(t.Context(), f.store, storage.Join(load.WorkDir(), "runs/0"), nil))
	_, err := load.Commit(t.Context(), Change{Blocks: change.Blocks[:1]})
	must(t, errors.Join(err, load.Close(t.Context())))
	equal(t, "contents", f.contents(), "a")
	f.wantTidy()
}

// interleaved runs something just before the first put of a file whose name ends in suffix.
type interleaved struct {
	storage.Store
	suffix string
	before func()
}

func (s *interleaved) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	if before := s.before; before != nil && strings.HasSuffix(location, s.suffix) {
		s.before = nil
		before()
	}
	return s.Store.PutIfAbsent(ctx, location, data)
}

func TestDropDuringCommit(t *testing.T) {
	for _, recreate := range []bool{false, true} {
		t.Run(fmt.Sprint("recreated=", recreate), func(t *testing.T) {
			f := newFixture(t, plain)
			store := &interleaved{f.store, ".json", func() {
				if f.run(dropping); recreate {
					must(t, Create(t.Context(), f.store, f.location, plain))
				}
			}}
			wantError(t, appending("a")(t.Context(), f.through(store).open()), ErrConflict)
			if !recreate {
				must(t, Create(t.Context(), f.store, f.location, plain))
			}
			equal(t, "version", f.open().Version, 0)
			f.wantTidy()
		})
	}
}

func TestDropDuringCheckpoint(t *testing.T) {
	f := newFixture(t, plain)
	f.run(slices.Repeat([]statement{appending("a")}, checkpointInterval-1)...)
	f.through(&interleaved{f.store, ".checkpoint.parquet", func() { f.run(dropping) }}).run(appending("b"))
	equal(t, "the log", f.files(logFolder), nil)
}

func TestLogCleanupDuringCommit(t *testing.T) {
	f := newFixture(t, plain)
	store := &interleaved{f.store, ".json", func() {
		f.run(slices.Repeat([]statement{appending("a")}, checkpointInterval)...)
		f.expireCommitsBefore(checkpointInterval)
	}}
	// No reader will see the commit, so it must not pass for a success.
	wantRefusal(t, appending("b")(t.Context(), f.through(store).open()), failure.UnknownOutcome, "cut short")
	equal(t, "contents", f.contents(), strings.Repeat("a", checkpointInterval))
}
