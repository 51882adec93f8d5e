package client_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/carbonload/carbonload/internal/client"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/schema"
)

// buggyStore panics when a worker reads the plan of the table "doomed".
type buggyStore struct {
	storage.Store
	panics atomic.Int64
}

func (s *buggyStore) Open(ctx context.Context, location string) (storage.File, error) {
	if strings.Contains(location, "doomed") && strings.HasSuffix(location, "plan.json") {
		s.panics.Add(1)
		panic("a bug in the store")
	}
	return s.Store.Open(ctx, location)
}

// newLoader returns a function that loads one input of this many rows into a new sorted table, in this process.
func newLoader(t *testing.T, store storage.Store, log io.Writer, rows int) (c *client.Client, load func(name string) (coordinator.Result, error)) {
	folder := storagetest.Local(t)
	input := filepath.Join(folder.Root, "in.csv")
	folder.Must(os.WriteFile(input, []byte("k,v\n"+strings.Repeat("1,"+strings.Repeat("x", 1000)+"\n", rows)), 0o600))
	c = client.New(client.Options{
		SplitSize: 1 << 20, Memory: 280 << 20, Slots: 1, Scratch: t.TempDir(), Store: store,
		Metrics: metrics.New("coordinator", "test"), Log: slog.New(slog.NewTextHandler(log, nil)),
	})
	return c, func(name string) (coordinator.Result, error) {
		statements, err := ddl.Parse("CREATE TABLE t (k INT, v STRING) TBLPROPERTIES ('SORT_COLUMNS'='k')", nil)
		folder.Must(err)
		location := filepath.Join(folder.Root, name)
		folder.Must(table.Create(t.Context(), store, location, statements[0].(*ddl.CreateTable).Definition))
		snapshot, err := table.Open(t.Context(), store, location)
		folder.Must(err)
		return c.Load(t.Context(), coordinator.Load{Name: name, Table: snapshot, Paths: []string{input}, Options: schema.DefaultLoadOptions()})
	}
}

type runCounter struct {
	storage.Store
	runs atomic.Int64
}

func (s *runCounter) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	if strings.HasSuffix(location, ".run") {
		s.runs.Add(1)
	}
	return s.Store.Create(ctx, location, options)
}

// Together the loads' runs are larger than what a writer leaves of the budget, so each must free its own.
func TestRunsStayInMemoryLoadAfterLoad(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2)) // a writer takes more with more cores
	const rows = 4000
	store := &runCounter{Store: stores.New()}
	c, load := newLoader(t, store, io.Discard, rows)
	defer c.Close()
	for i := range 12 {
		if result, err := load(strconv.Itoa(i)); err != nil || result.RowsLoaded != rows || store.runs.Load() > 0 {
			t.Fatalf("load %d has %d rows, and wrote %d runs; error: %v", i, result.RowsLoaded, store.runs.Load(), err)
		}
	}
}

func TestPanicFailsItsLoadAlone(t *testing.T) {
	var log bytes.Buffer
	store := &buggyStore{Store: stores.New()}
	c, load := newLoader(t, store, &log, 2)
	_, err := load("doomed")
	storagetest.WantFailure(t, err, failure.Internal, "internal error", "a bug in the store")
	if result, err := load("sound"); err != nil || result.RowsLoaded != 2 {
		t.Errorf("the worker's next load has %d rows; error: %v", result.RowsLoaded, err)
	}
	c.Close()
	if store.panics.Load() != 1 || !strings.Contains(log.String(), "(*buggyStore).Open") {
		t.Errorf("after %d panics the log holds: %s", store.panics.Load(), &log)
	}
}
