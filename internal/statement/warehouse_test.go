package statement_test

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/client"
	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
)

// warehouse runs scripts with a real coordinator and worker. Scripts may say ${root} for the folder that holds it.
type warehouse struct {
	statement.Runner
	t    *testing.T
	root string
	// inputs is a local folder for files to load.
	inputs string
}

func newWarehouse(t *testing.T) *warehouse { return newWarehouseIn(t, t.TempDir()) }

func newWarehouseIn(t *testing.T, root string) *warehouse { return newWarehouseWith(t, root, 512<<20) }

func newWarehouseWith(t *testing.T, root string, memory int64) *warehouse {
	store := stores.New()
	t.Cleanup(func() { _ = store.Close() })
	log, collectors := slog.New(slog.DiscardHandler), metrics.New("coordinator", "test")
	loader := client.New(client.Options{SplitSize: 32 << 20, Memory: memory, Scratch: t.TempDir(), Store: store, Metrics: collectors, Log: log})
	t.Cleanup(loader.Close)
	return &warehouse{t: t, root: root, inputs: t.TempDir(), Runner: statement.Runner{
		Store: store, Warehouse: storage.Join(root, "warehouse"), Loader: loader, Log: log, Metrics: collectors,
		Memory: memory, Scratch: t.TempDir(),
	}}
}

// result is a statement's line of JSON.
type result struct {
	Status      statement.Status
	Segment     string
	Columns     []string
	Rows        [][]any
	Compactions []statement.Merge
	Warnings    []string
	Error       string

	RowsRead     int                                     `json:"rows_read"`
	RowsLoaded   int                                     `json:"rows_loaded"`
	RowsRejected int                                     `json:"rows_rejected"`
	RowsFiltered int                                     `json:"rows_filtered"`
	BadRecords   struct{ First []coordinator.BadRecord } `json:"bad_records"`
}

// print runs a script into an output.
func (w *warehouse) print(output statement.Output, script string) error {
	statements, err := ddl.Parse(script, map[string]string{"root": w.root})
	if err != nil {
		w.t.Errorf("%s: %v", script, err)
		return err
	}
	runner := w.Runner
	runner.Output = output
	return runner.Run(w.t.Context(), statements)
}

// try runs a script and returns the result of the last statement that ran. It is safe for concurrent use.
func (w *warehouse) try(script string) (last result, err error) {
	var out bytes.Buffer
	err = w.print(console.NewJSON(&out), script)
	for line := range bytes.Lines(out.Bytes()) {
		last = result{}
		decoder := json.NewDecoder(bytes.NewReader(line))
		decoder.UseNumber()
		if err := decoder.Decode(&last); err != nil {
			w.t.Errorf("%s: %v", line, err)
		}
	}
	return last, err
}

func (w *warehouse) run(script string) result {
	w.t.Helper()
	last, err := w.try(script)
	if err != nil {
		w.t.Fatalf("%s: %v", script, err)
	}
	return last
}

// rows returns the rows of a script's last statement as sorted JSON arrays.
func (w *warehouse) rows(script string) []string {
	w.t.Helper()
	return sortedJSON(w.run(script).Rows)
}

func (w *warehouse) wantRows(script string, want ...string) {
	w.t.Helper()
	if got := w.rows(script); !slices.Equal(got, want) {
		w.t.Errorf("%s\ngot  %v\nwant %v", script, got, want)
	}
}

func sortedJSON(rows [][]any) []string {
	lines := make([]string, len(rows))
	for i, cells := range rows {
		line, _ := json.Marshal(cells) // They came from JSON or from a test.
		lines[i] = string(line)
	}
	slices.Sort(lines)
	return lines
}

// loadOf saves lines as a file, and returns the start of a statement that loads it.
func (w *warehouse) loadOf(lines ...string) string {
	w.t.Helper()
	folder, err := os.MkdirTemp(w.inputs, "")
	check(w.t, err)
	check(w.t, os.WriteFile(filepath.Join(folder, "in.csv"), []byte(strings.Join(lines, "\n")+"\n"), 0o600))
	return "LOAD DATA INPATH '" + folder + "' "
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
