//go:build integration

package table_test

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

func TestOnHDFS(t *testing.T) {
	cluster := os.Getenv("CARBONLOAD_TEST_HDFS")
	if cluster == "" {
		t.Fatal("set CARBONLOAD_TEST_HDFS to the URL that loadtests/hdfs/cluster.sh prints")
	}
	store, folder := stores.New(), storage.Join(cluster, "table-test-"+loaddir.NewID())
	t.Cleanup(func() {
		tabletest.Must(t, errors.Join(store.RemoveAll(context.WithoutCancel(t.Context()), folder), store.Close()))
	})

	testRaces(t, store, folder)
	t.Run("partitions", func(t *testing.T) { testAwkwardPartitions(tabletest.NewIn(t, store, folder, tabletest.Partitioned)) })
	t.Run("fencing", func(t *testing.T) {
		f := tabletest.NewIn(t, store, folder, tabletest.Partitioned)
		running, runningEdit := f.Begin("x:a")
		stalled, stalledEdit := f.Stalled().Begin("x:b")
		f.Run(tabletest.Clean)
		_, err := stalled.Commit(t.Context(), stalledEdit)
		tabletest.WantError(t, err, table.ErrConflict)
		_, err = running.Commit(t.Context(), runningEdit)
		tabletest.Must(t, errors.Join(err, running.Close(t.Context())))
		f.WantNoStrays()
	})
}
