package coordinator_test

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/transport/nats"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/internal/worker"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/row"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// resources are what must never change a load's output.
type resources struct {
	splitSize, memory int64
	workers, slots    int
	store             storage.Store
}

// rig is a real queue with workers, and one table.
type rig struct {
	t *testing.T
	*coordinator.Coordinator
	location string
	phases   []string
	// onPhase is called as each phase begins, and onPhaseEnd as it ends.
	onPhase    func(name string)
	onPhaseEnd func()
	stop       func()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parse[S ddl.Statement](t *testing.T, sql string) S {
	t.Helper()
	statements, err := ddl.Parse(sql, nil)
	must(t, err)
	return statements[0].(S)
}

// newRig makes a table from what follows the name in CREATE TABLE.
func newRig(t *testing.T, definition string, with resources) *rig {
	t.Helper()
	r := &rig{t: t, location: filepath.Join(t.TempDir(), "default", "t")}
	must(t, table.Create(t.Context(), stores.New(), r.location, parse[*ddl.CreateTable](t, "CREATE TABLE t "+definition).Definition))
	conn, err := nats.Embed(t.Context(), t.TempDir())
	must(t, err)
	if with.store == nil {
		with.store = stores.New()
	}
	log, collectors := slog.New(slog.DiscardHandler), metrics.New("coordinator", "test")
	r.Coordinator = &coordinator.Coordinator{
		Schedule: func(_ context.Context, load, plan string) (*scheduler.Scheduler, error) {
			return scheduler.New(scheduler.Options{Transport: conn, SoleWorker: with.workers <= 1, Store: with.store, Metrics: collectors, Log: log}, load, plan)
		},
		Store: with.store, SplitSize: cmp.Or(with.splitSize, 32<<20), Progress: r, Metrics: collectors, Log: log,
	}
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	for range cmp.Or(with.workers, 1) {
		w, err := worker.Join(conn, worker.Options{
			Memory: cmp.Or(with.memory, 512<<20), Slots: cmp.Or(with.slots, 2), Scratch: t.TempDir(), Store: with.store, Metrics: collectors, Log: log,
		})
		must(t, err)
		serving.Go(func() { w.Serve(ctx, ctx) })
	}
	r.stop = sync.OnceFunc(func() {
		cancel()
		serving.Wait()
		conn.Close()
	})
	t.Cleanup(r.stop)
	return r
}

func (r *rig) Begin(phase string, _ int64, _ string) {
	r.phases = append(r.phases, phase)
	if r.onPhase != nil {
		r.onPhase(phase)
	}
}
func (r *rig) Advance(int64) {}

func (r *rig) End(bool) {
	if r.onPhaseEnd != nil {
		r.onPhaseEnd()
	}
}

func (r *rig) snapshot() *table.Snapshot {
	r.t.Helper()
	snapshot, err := table.Open(r.t.Context(), stores.New(), r.location)
	must(r.t, err)
	return snapshot
}

// tryLoad takes options as OPTIONS spells them.
func (r *rig) tryLoad(ctx context.Context, path string, options ...string) (coordinator.Result, error) {
	sql := "LOAD DATA INPATH 'x' INTO TABLE t"
	if len(options) > 0 {
		sql += " OPTIONS (" + strings.Join(options, ", ") + ")"
	}
	snapshot, err := table.Open(ctx, r.Store, r.location)
	if err != nil {
		return coordinator.Result{}, err
	}
	return r.Load(ctx, coordinator.Load{Name: "default.t", Table: snapshot, Paths: []string{path}, Options: parse[*ddl.Load](r.t, sql).Options})
}

func (r *rig) load(path string, options ...string) coordinator.Result {
	r.t.Helper()
	result, err := r.tryLoad(r.t.Context(), path, options...)
	must(r.t, err)
	return result
}

// rows returns the table's rows in order, with bars between their values.
func (r *rig) rows() (rows []string) {
	r.t.Helper()
	all, err := query.Prepare(stores.New(), query.Table(r.snapshot().Contents()), &ddl.Select{Plain: true, Limit: -1}, query.Options{})
	must(r.t, err)
	must(r.t, all.Run(r.t.Context(), func(batch *row.Batch) error {
		for i := range batch.Len() {
			var texts []string
			rest := batch.Row(i)
			for _, column := range all.Columns() {
				var payload []byte
				if payload, rest = row.Next(rest); payload == nil {
					texts = append(texts, "NULL")
				} else {
					texts = append(texts, value.Text(column.Type, payload))
				}
			}
			rows = append(rows, strings.Join(texts, "|"))
		}
		return nil
	}))
	return rows
}

// wantNoStrays fails if the table's folder holds anything but its log and its live blocks.
func (r *rig) wantNoStrays() {
	r.t.Helper()
	snapshot, live := r.snapshot(), map[string]bool{}
	for _, block := range snapshot.Blocks {
		live[filepath.FromSlash(snapshot.Locate(block))] = true
	}
	for _, file := range filesUnder(r.t, r.location) {
		if !live[file] && !strings.Contains(file, "_delta_log") {
			r.t.Errorf("%s was left behind", file)
		}
	}
}

func filesUnder(t *testing.T, folder string) (files []string) {
	t.Helper()
	must(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	return files
}

// save writes a file, compressed if its name says so, and returns its path.
func save(t *testing.T, folder, name, text string) string {
	t.Helper()
	data := []byte(text)
	if strings.HasSuffix(name, ".gz") {
		var compressed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed)
		_, err := w.Write(data)
		must(t, cmp.Or(err, w.Close()))
		data = compressed.Bytes()
	}
	path := filepath.Join(folder, name)
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// lines makes a header and n records.
func lines(header string, n int, record func(i int) string) string {
	var text strings.Builder
	fmt.Fprintln(&text, header)
	for i := range n {
		fmt.Fprintln(&text, record(i))
	}
	return text.String()
}
