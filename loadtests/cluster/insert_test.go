//go:build integration && linux

package cluster_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

// ordersFolder holds the example's own file, and many more orders: every tenth is a test, and every thousandth has no valid day.
func ordersFolder(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../examples/etl/orders.dat")
	testbed.Must(t, err)
	folder := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(folder, "orders.dat"), text, 0o644))
	text = nil
	for i := range manyRows {
		status, day := "paid", 1+i%4
		if i%10 == 0 {
			status = "test"
		} else if i%1000 == 1 {
			day = 32
		}
		text = fmt.Appendf(text, "%d|City %d| Product %d|%d|%02d/12/2026 10:30|%s|\n", 2000+i, i*7919%997, i%31, i*31%100000, day, status)
	}
	testbed.Must(t, os.WriteFile(filepath.Join(folder, "more.dat"), text, 0o644))
	return folder
}

// blockHashes describes each live block by its partition, its rows and its bytes.
func blockHashes(table testbed.Table) (hashes []string) {
	snapshot := table.Snapshot()
	for _, block := range snapshot.Blocks {
		data, err := storage.ReadFile(table.T.Context(), table.Store, snapshot.Locate(block))
		table.Must(err)
		hashes = append(hashes, fmt.Sprintf("%s %d %x", *block.PartitionValues["day"], block.Rows, sha256.Sum256(data)))
	}
	return hashes
}

func TestCarbonDataScriptGivesTheSameBlocksAloneAndOnThreeWorkers(t *testing.T) {
	t.Parallel()
	script, err := os.ReadFile("../../examples/etl.sql")
	testbed.Must(t, err)
	input := "--var=input=" + ordersFolder(t)
	const bad, filtered = 1 + manyRows/1000, 1 + manyRows/10
	counts := fmt.Sprintf(`"rows_read":%d,"rows_loaded":%d,"rows_rejected":%d,"rows_filtered":%d,`, manyRows+6, manyRows+6-bad-filtered, bad, filtered)
	run := func(c *testbed.Cluster, flags ...string) []string {
		c.Coordinate(string(script), append(flags, input)...).WantExit(0, counts, `more.dat","line":2,"column":"day"`)
		orders := testbed.Table{Cluster: c, Location: c.At("etl/orders")}
		orders.WantNoStrays()
		return blockHashes(orders)
	}
	cluster := testbed.New(storagetest.Local(t), 3)
	alone, shared := run(&testbed.Cluster{Folder: storagetest.Local(t)}), run(cluster, "--split-size=128KiB")
	if len(alone) < 6 || !slices.Equal(alone, shared) {
		t.Errorf("alone, the blocks are\n%q\nand on three workers\n%q", alone, shared)
	}
	for i, worker := range cluster.Workers {
		if !worker.Said(testbed.TaskEnded) {
			t.Errorf("worker %d took no task", i)
		}
	}
}

func TestKilledCreateTableAsLeavesNoTable(t *testing.T) {
	t.Parallel()
	c := testbed.New(storagetest.Local(t), 1)
	table := testbed.Table{Cluster: c, Name: "t", Location: c.At("default/t")}
	create := fmt.Sprintf("CREATE TABLE t TBLPROPERTIES ('sort_columns'='word') AS SELECT * FROM read_files('%s', schema => 'id BIGINT, word STRING, part INT')",
		table.Input(0, manyRows))
	coordinator := c.Coordinate(create, tinySplits)
	freezeInMidTask(t, coordinator, c.Workers[0])
	coordinator.Kill()
	c.Coordinate("SELECT * FROM t").WantExit(2, "does not exist")

	c.Run(create)
	table.WantRows(manyRows)
	c.Drain()
	c.Run("CLEAN FILES FOR TABLE t OPTIONS ('force'='true', 'stale_inprogress'='true')")
	table.WantNoStrays()
}
