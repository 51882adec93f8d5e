package client_test

import (
	"bytes"
	"context"
	"log/slog"
	"os"
	"path/filepath"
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

func TestPanicFailsItsLoadAlone(t *testing.T) {
	folder, store := storagetest.Local(t), &buggyStore{Store: stores.New()}
	input := filepath.Join(folder.Root, "in.csv")
	folder.Must(os.WriteFile(input, []byte("k\n1\n2\n"), 0o600))
	var log bytes.Buffer
	c := client.New(client.Options{
		SplitSize: 1 << 20, Memory: 64 << 20, Slots: 1, Scratch: t.TempDir(), Store: store,
		Metrics: metrics.New("coordinator", "test"), Log: slog.New(slog.NewTextHandler(&log, nil)),
	})
	load := func(name string) (coordinator.Result, error) {
		statements, err := ddl.Parse("CREATE TABLE t (k INT)", nil)
		folder.Must(err)
		location := filepath.Join(folder.Root, name)
		folder.Must(table.Create(t.Context(), store, location, statements[0].(*ddl.CreateTable).Definition))
		snapshot, err := table.Open(t.Context(), store, location)
		folder.Must(err)
		return c.Load(t.Context(), coordinator.Load{Name: name, Table: snapshot, Paths: []string{input}, Options: schema.DefaultLoadOptions()})
	}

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
