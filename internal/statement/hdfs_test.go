//go:build integration

package statement_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func hdfsRoot(t *testing.T) string {
	url := os.Getenv("CARBONLOAD_TEST_HDFS")
	if url == "" {
		t.Fatal("set CARBONLOAD_TEST_HDFS to an hdfs:// URL; loadtests/hdfs/cluster.sh starts a cluster")
	}
	base, err := stores.New().Abs(url)
	check(t, err)
	root := storage.Join(base, "statement-test-"+rand.Text())
	t.Cleanup(func() {
		store := stores.New()
		check(t, errors.Join(store.RemoveAll(context.WithoutCancel(t.Context()), root), store.Close()))
	})
	return root
}

func TestTranscriptsOnHDFS(t *testing.T) { forEachTranscript(t, hdfsRoot) }

func TestShowBlocksGivesTheHDFSBlockSize(t *testing.T) {
	w := newWarehouseIn(t, hdfsRoot(t))
	blocks := w.run("CREATE TABLE t (id INT) STORED AS carbondata TBLPROPERTIES ('table_blocksize'='3');" +
		w.loadOf("id", "1") + "INTO TABLE t; SHOW BLOCKS FOR TABLE t")
	if last := len(blocks.Columns) - 1; blocks.Columns[last] != "hdfs_block_size" || fmt.Sprint(blocks.Rows[0][last]) != "3145728" {
		t.Errorf("got %+v", blocks)
	}
}
