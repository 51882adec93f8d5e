//go:build integration

package table

import (
	"context"
	"errors"
	"os"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func TestOnHDFS(t *testing.T) {
	cluster := os.Getenv("CARBONLOAD_TEST_HDFS")
	if cluster == "" {
		t.Fatal("set CARBONLOAD_TEST_HDFS to the URL that loadtests/hdfs/cluster.sh prints")
	}
	store, folder := stores.New(), storage.Join(cluster, "table-test-"+newLoadID())
	t.Cleanup(func() {
		must(t, errors.Join(store.RemoveAll(context.WithoutCancel(t.Context()), folder), store.Close()))
	})

	testRaces(t, store, folder)
	t.Run("partitions", func(t *testing.T) { testAwkwardPartitions(newFixtureIn(t, store, folder, partitioned)) })
	t.Run("fencing", func(t *testing.T) { testFencing(newFixtureIn(t, store, folder, partitioned)) })
}
