package statement_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
)

// BenchmarkSmallLoad times the coordinator program, from its start to its exit, as it runs examples/sales.sql,
// which loads 1000 rows. Every twentieth commit also writes a checkpoint, so run a multiple of twenty:
//
//	go test ./internal/statement -run '^$' -bench SmallLoad -benchtime 40x
func BenchmarkSmallLoad(b *testing.B) {
	b.Chdir("../..")
	program := filepath.Join(b.TempDir(), "coordinator")
	runProgram(b, "go", "build", "-o", program, "./cmd/coordinator")
	for _, commits := range []int64{1, 5000} {
		b.Run(fmt.Sprint("commits=", commits), func(b *testing.B) {
			warehouse := b.TempDir()
			load := func() { runProgram(b, program, "run", "--warehouse", warehouse, "-f", "examples/sales.sql") }
			load()
			repeatFirstLoad(b, filepath.Join(warehouse, "productdb", "productsalestable"), commits)
			var slowest time.Duration
			for b.Loop() {
				started := time.Now()
				load()
				slowest = max(slowest, time.Since(started))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
		})
	}
}

func runProgram(b *testing.B, name string, arguments ...string) {
	if output, err := exec.CommandContext(b.Context(), name, arguments...).CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// repeatFirstLoad commits links to a table's only block, each as a labelled load, until the log has this version.
func repeatFirstLoad(b *testing.B, location string, version int64) {
	store := stores.New()
	defer store.Close()
	var snapshot *table.Snapshot
	for loaded := int64(1); loaded < version; loaded++ {
		var err error
		if loaded%50 == 1 { // A commit catches up from its snapshot, which is cheaper than opening the table each time.
			snapshot, err = table.Open(b.Context(), store, location)
			check(b, err)
		}
		load, err := snapshot.Begin(b.Context())
		check(b, err)
		first := snapshot.Blocks[0]
		block := first
		block.Path = "load-" + load.ID() + "/" + filepath.Base(first.Path)
		check(b, os.Mkdir(filepath.Dir(snapshot.Locate(block)), 0o700))
		check(b, os.Link(snapshot.Locate(first), snapshot.Locate(block)))
		_, err = load.Commit(b.Context(), table.Edit{Adds: []table.Block{block}, Label: fmt.Sprint("day-", loaded)})
		check(b, errors.Join(err, load.Close(b.Context())))
	}
}
