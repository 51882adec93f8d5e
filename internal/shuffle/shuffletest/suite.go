// Package shuffletest holds the tests that every shuffle.Store must pass.
package shuffletest

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
)

// Run tests a kind of store. open returns an empty one.
func Run(t *testing.T, open func(*testing.T) shuffle.Store) {
	t.Run("runs that are saved at once merge in order", func(t *testing.T) {
		store, counts := open(t), []int{0, 1, 700, 30_000, 50_000}
		runs := make([]shuffle.Run, len(counts))
		err := pipeline.ForEach(len(runs), len(runs), func(i int) (err error) {
			runs[i], err = Save(t.Context(), store, fmt.Sprint(i, ".run"), counts[i])
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
		var want []int
		for _, count := range counts {
			for n := range count {
				want = append(want, n)
			}
		}
		slices.Sort(want)
		if got, err := Merge(t.Context(), store, runs...); err != nil || !slices.Equal(got, want) {
			t.Errorf("the merge gave %d rows, which are not the %d wanted, and %v", len(got), len(want), err)
		}
	})
	t.Run("a run that was removed is missing", func(t *testing.T) {
		store := open(t)
		run, err := Save(t.Context(), store, "removed.run", 10)
		if err := errors.Join(err, store.Remove(t.Context(), run.Name), store.Remove(t.Context(), "unknown.run")); err != nil {
			t.Fatal(err)
		}
		_, err = Merge(t.Context(), store, run)
		WantLost(t, err)
	})
	t.Run("a run whose writing failed is missing", func(t *testing.T) {
		store, errBroken := open(t), errors.New("broken")
		_, err := store.Save(t.Context(), "broken.run", 100, func(w io.Writer, _ bool) (globalsort.Run, error) {
			_, err := w.Write(make([]byte, 100))
			return globalsort.Run{}, errors.Join(err, errBroken)
		})
		if !errors.Is(err, errBroken) {
			t.Fatalf("got %v", err)
		}
		if _, err = Merge(t.Context(), store, shuffle.Run{Name: "broken.run", Info: globalsort.Run{Size: 100, Partitions: 1}}); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("got %v", err)
		}
	})
}

// WantLost fails unless err says that a run must be made again.
func WantLost(t *testing.T, err error) {
	t.Helper()
	if bad, ok := errors.AsType[*globalsort.SourceError](err); !ok || !bad.MissingOrDamaged() {
		t.Errorf("got %v, want a lost run", err)
	}
}

// Save saves a run of the numbers below count, in rows of 100 bytes.
func Save(ctx context.Context, store shuffle.Store, name string, count int) (shuffle.Run, error) {
	sorter := globalsort.NewSorter(1, globalsort.Options{Memory: 64 << 20})
	defer sorter.Close()
	for n := range count {
		values := binary.BigEndian.AppendUint32(make([]byte, 96), uint32(n))
		if err := sorter.Add(0, values[96:], values); err != nil {
			return shuffle.Run{}, err
		}
	}
	return store.Save(ctx, name, sorter.RunSize(), func(w io.Writer, compress bool) (globalsort.Run, error) {
		sorter.SetCompress(compress)
		return sorter.Finish(ctx, w)
	})
}

// Merge returns the numbers in runs that Save made.
func Merge(ctx context.Context, store shuffle.Store, runs ...shuffle.Run) (numbers []int, err error) {
	merger, err := globalsort.NewMerger(ctx, shuffle.Sources(ctx, store, runs), 0, globalsort.Options{Memory: 64 << 20, Concurrency: 3})
	if err != nil {
		return nil, err
	}
	defer merger.Close()
	for batch := new(row.Batch); ; {
		if err := merger.Read(batch); err != nil || batch.Len() == 0 {
			return numbers, err
		}
		for i := range batch.Len() {
			numbers = append(numbers, int(binary.BigEndian.Uint32(batch.Row(i)[96:])))
		}
	}
}
