package table_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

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
		tabletest.WantError(t, err, lost)
	}
	return winner
}

func TestRaces(t *testing.T) { testRaces(t, stores.New(), t.TempDir()) }

func testRaces(t *testing.T, store storage.Store, folder string) {
	t.Run("appends all commit", func(t *testing.T) {
		const letters = "abcdefghijklmnopqrstuvwx" // enough to pass a checkpoint
		f := tabletest.NewIn(t, store, folder, tabletest.Plain)
		snapshot, segments := f.Open(), make([]string, len(letters))
		tabletest.Must(t, errors.Join(race(len(letters), func(i int) (err error) {
			segments[i], err = f.Commit(snapshot, []string{letters[i : i+1]}, func(blocks []table.Block) table.Edit {
				return table.Edit{Adds: blocks}
			})
			return err
		})...))
		for i := range segments {
			tabletest.Equal(t, fmt.Sprint("segment ", i), slices.Contains(segments, strconv.Itoa(i)), true)
		}
		tabletest.Equal(t, "contents", f.Contents(), letters)
		f.WantNoStrays()
	})
	t.Run("one label commits once", func(t *testing.T) {
		const letters, label = "abcdefgh", "sales 2026/12:24 \xff"
		f := tabletest.NewIn(t, store, folder, tabletest.Plain)
		snapshot := f.Open()
		winner := wantOneWinner(t, race(len(letters), func(i int) error {
			return tabletest.Load(table.Edit{Label: label}, letters[i:i+1])(f, snapshot)
		}), table.ErrAlreadyLoaded)
		tabletest.Equal(t, "contents", f.Contents(), letters[winner:winner+1])
		tabletest.Equal(t, "the label's segment", f.Open().CheckLabel(label), error(&table.AlreadyLoadedError{Label: label, Segment: "0"}))
		tabletest.Equal(t, "a like label's segment", f.Open().CheckLabel("sales 2026/12:24 \xfe"), nil)
		f.WantNoStrays()
	})
	t.Run("one creation wins", func(t *testing.T) {
		location := storage.Join(folder, loaddir.NewID())
		wantOneWinner(t, race(8, func(int) error { return table.Create(t.Context(), store, location, tabletest.Plain) }), table.ErrExists)
	})
}
