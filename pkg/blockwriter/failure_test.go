package blockwriter_test

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var errInjected = errors.New("injected failure")

// faultyStore fails one of the calls to it, and is its own file.
type faultyStore struct{ calls, failAt, open int }

func (s *faultyStore) call() error {
	if s.calls++; s.calls == s.failAt {
		return errInjected
	}
	return nil
}

func (s *faultyStore) create(int64) (io.WriteCloser, error) {
	if err := s.call(); err != nil {
		return nil, err
	}
	s.open++
	return s, nil
}

func (s *faultyStore) Write(data []byte) (int, error) { return len(data), s.call() }

func (s *faultyStore) Close() error {
	s.open--
	return s.call()
}

func TestEachCallFailsInTurn(t *testing.T) {
	data := oneColumn(of(schema.Binary), 500, noise(1000))
	for failAt := 1; ; failAt++ {
		store, scratch := &faultyStore{failAt: failAt}, t.TempDir()
		w, err := blockwriter.New(blockwriter.Options{
			Columns: data.columns, Memory: 1, ScratchDir: scratch, Create: store.create,
			Settings: schema.Settings{PageSize: 70_000, BlockletSize: 80_000, BlockSize: 230_000},
		})
		must(t, err)
		writeErr := w.Write(data.rows)
		blocks, err := w.Flush()
		failed := store.calls >= failAt
		if failed && (!errors.Is(cmp.Or(writeErr, err), errInjected) || !errors.Is(err, errInjected) || !errors.Is(w.Write(data.rows), errInjected) || blocks != nil) {
			t.Errorf("call %d failed, and Flush returned %d blocks and %v", failAt, len(blocks), err)
		}
		must(t, w.Close())
		if left, _ := os.ReadDir(scratch); store.open != 0 || len(left) > 0 {
			t.Errorf("call %d failed, leaving %d files open and %v in scratch", failAt, store.open, left)
		}
		if !failed {
			if err != nil || len(blocks) != 3 {
				t.Errorf("with no failure, got %d blocks and %v", len(blocks), err)
			}
			return
		}
	}
}

func recovered(work func()) (value any) {
	defer func() { value = recover() }()
	work()
	return nil
}

func TestAPanicReachesTheCaller(t *testing.T) {
	data := oneColumn(of(schema.Binary), 500, noise(1000))
	for _, c := range []struct {
		name     string
		pageSize int64
		next     func(*blockwriter.Writer)
	}{
		{"Write", 50_000, func(w *blockwriter.Writer) {
			for range 100 { // far more pages than are ever in flight
				must(t, w.Write(data.rows))
			}
		}},
		{"Flush, from the background", 200_000, func(w *blockwriter.Writer) { _, _ = w.Flush() }},
		{"Flush itself", 1 << 20, func(w *blockwriter.Writer) { _, _ = w.Flush() }},
		{"Close", 200_000, func(w *blockwriter.Writer) { _ = w.Close() }},
	} {
		store := new(faultyStore)
		w, err := blockwriter.New(blockwriter.Options{
			Columns: data.columns, Settings: schema.Settings{PageSize: c.pageSize, BlockSize: 1},
			Create: store.create, Finished: func(blockwriter.Block) { panic(errInjected) },
		})
		must(t, err)
		got, _ := recovered(func() {
			must(t, w.Write(data.rows))
			c.next(w)
		}).(error)
		if !errors.Is(got, errInjected) {
			t.Errorf("%s: recovered %v", c.name, got)
		}
		if blocks, err := w.Flush(); err == nil || w.Write(data.rows) == nil {
			t.Errorf("%s: after the panic, got %d blocks and no error", c.name, len(blocks))
		}
		if must(t, w.Close()); store.open != 0 {
			t.Errorf("%s: %d files are open", c.name, store.open)
		}
	}
}

func TestCloseWithoutFlush(t *testing.T) {
	data, store := oneColumn(of(schema.Binary), 500, noise(1000)), new(faultyStore)
	w, err := blockwriter.New(blockwriter.Options{Columns: data.columns, Settings: schema.Settings{PageSize: 50_000, BlockletSize: 1}, Create: store.create})
	must(t, err)
	must(t, w.Write(data.rows))
	must(t, cmp.Or(w.Close(), w.Close()))
	if store.calls == 0 || store.open != 0 {
		t.Errorf("%d files are open after %d calls", store.open, store.calls)
	}
	if _, err := w.Flush(); err == nil || w.Write(data.rows) == nil {
		t.Error("a closed writer reports no error")
	}
}

// attempt writes a table and returns the first error.
func attempt(t *testing.T, data table, options blockwriter.Options) error {
	t.Helper()
	options.Columns, options.Create = data.columns, createDiscard
	w, err := blockwriter.New(options)
	if err != nil {
		return err
	}
	defer func() { must(t, w.Close()) }()
	if err := w.Write(data.rows); err != nil {
		return err
	}
	_, err = w.Flush()
	return err
}

func TestMissingScratchDir(t *testing.T) {
	for _, rows := range []int{1, 500} { // the first spills only its blocklet, the second its page too
		err := attempt(t, oneColumn(of(schema.Binary), rows, noise(1000)), blockwriter.Options{Memory: 1, ScratchDir: filepath.Join(t.TempDir(), "missing")})
		if !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%d rows: got %v, want a missing folder", rows, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	number, list := listed(of(schema.Int)), listed(schema.ArrayOf(of(schema.Int)))
	for want, c := range map[string]struct {
		data     table
		settings schema.Settings
	}{
		"at least one column":               {data: table{}},
		"must not be negative":              {number, schema.Settings{BlockSize: -1}},
		`unknown compressor "lzo"`:          {number, schema.Settings{Compressor: "lzo"}},
		`unknown writer version "v3"`:       {number, schema.Settings{WriterVersion: "v3"}},
		"not a scalar column":               {list, schema.Settings{SortScope: schema.LocalSort, SortColumns: []int{0}}},
		"DECIMAL(39,0) is not a valid type": {data: listed(decimal(39, 0))},
		`column "c0": a MAP has a NULL key`: {data: listed(schema.MapOf(of(schema.Int), of(schema.Int)), row.AppendBytes(nil, []byte{0, 0}))},
	} {
		if err := attempt(t, c.data, blockwriter.Options{Settings: c.settings}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
