package statement_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/ledger"
	"github.com/carbonload/carbonload/internal/table/tabletest"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
)

var filesOnRecord = flag.Int("files", 1_000_000, "how many files BenchmarkNewFiles has on record")

// countingLoader loads nothing, and notes how many files it was given.
type countingLoader struct {
	statement.Loader
	files int
}

func (l *countingLoader) Load(_ context.Context, load coordinator.Load) (coordinator.Result, error) {
	l.files = len(load.Listed)
	return coordinator.Result{}, nil
}

// BenchmarkNewFiles puts a million files on record in a thousand loads, and ten more beside them. It compares all
// that a LOAD does to find those ten with the listing alone, and opening the table with opening one that has no record:
//
//	go test ./internal/statement -run '^$' -bench NewFiles -benchtime 5x -timeout 1h
func BenchmarkNewFiles(b *testing.B) {
	const filesPerLoad, newFiles = 1000, 10
	store, inputs, warehouse := stores.New(), b.TempDir(), b.TempDir()
	fill := func(folder string, count int) []source.File {
		folder = filepath.Join(inputs, folder)
		check(b, os.Mkdir(folder, 0o700))
		first := filepath.Join(folder, "events-000000.csv")
		check(b, os.WriteFile(first, csvOf(1), 0o600))
		for i := 1; i < count; i++ { // Hard links take no room, and count as files of their own.
			check(b, os.Link(first, filepath.Join(folder, fmt.Sprintf("events-%06d.csv", i))))
		}
		files, _, err := source.List(b.Context(), store, []string{folder})
		check(b, err)
		return files
	}
	recorded := tabletest.NewIn(b, store, filepath.Join(warehouse, "default"), tabletest.Plain)
	plain := tabletest.NewIn(b, store, warehouse, tabletest.Plain)
	for load := range *filesOnRecord / filesPerLoad {
		var edit table.Edit
		for _, file := range fill(fmt.Sprintf("hour-%06d", load), filesPerLoad) {
			edit.Files = append(edit.Files, ledger.Entry{Path: file.Identity(), Size: file.Size, ModTime: file.ModTime, Rows: 1})
		}
		recorded.Run(tabletest.Load(edit, "a"))
		plain.Run(tabletest.Append("a"))
	}
	fill("new", newFiles)

	find := func(path string) func(*testing.B) {
		loader := &countingLoader{}
		runner := statement.Runner{
			Store: store, Warehouse: warehouse, Loader: loader, Output: console.NewText(io.Discard),
			Log: slog.New(slog.DiscardHandler), Metrics: metrics.New("coordinator", "test"),
		}
		script, err := ddl.Parse(fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE %s OPTIONS (%s)", path, filepath.Base(recorded.Location), skipLoaded), nil)
		check(b, err)
		check(b, runner.Run(b.Context(), script)) // It merges the lists, as the loads would have done one by one.
		return func(b *testing.B) {
			for b.Loop() {
				if check(b, runner.Run(b.Context(), script)); loader.files != newFiles {
					b.Fatalf("found %d new files", loader.files)
				}
			}
		}
	}
	open := func(f tabletest.Fixture) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				f.Open()
			}
		}
	}
	b.Run("list", func(b *testing.B) {
		for b.Loop() {
			_, _, err := source.List(b.Context(), store, []string{inputs})
			check(b, err)
		}
	})
	b.Run("find_among_all", find(inputs))
	b.Run("find_in_own_folder", find(filepath.Join(inputs, "new")))
	b.Run("open_with_record", open(recorded))
	b.Run("open_without", open(plain))
}
