//go:build integration && linux

package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

func TestKilledExportIsRunAgain(t *testing.T) {
	onEachStore(t, func(t *testing.T, warehouse storagetest.Folder) {
		t.Parallel()
		cluster := testbed.New(warehouse, 2)
		model := cluster.CreateTable("model", strings.Replace(testbed.GlobalSort, "'sort_scope'", "'table_blocksize'='2', 'sort_scope'", 1))
		export := fmt.Sprintf("EXPORT TABLE model TO '%s' AS SELECT * FROM read_files('%s') OPTIONS ('global_sort_partitions'='3')",
			cluster.At("out"), model.Input(0, manyRows))

		killed := cluster.Coordinate(export, tinySplits)
		freezeInMidTask(t, killed, cluster.Workers[0])
		killed.Kill()
		cluster.WantNames("out", "_carbonload")

		cluster.Run(export)
		blocks, err := cluster.Store.List(t.Context(), cluster.At("out/Fact/Part0/Segment_0"))
		if cluster.Must(err); len(blocks) < 4 {
			t.Errorf("the segment holds %v, want three blocks or more, and their index", blocks)
		}
		for _, block := range blocks {
			info, err := cluster.Store.Stat(t.Context(), cluster.At("out/Fact/Part0/Segment_0/"+block.Name))
			cluster.Must(err)
			if strings.HasSuffix(block.Name, ".carbondata") && (info.Size > 2<<20 || info.BlockSize != 0 && info.BlockSize != 2<<20) {
				t.Errorf("%s has %d bytes, in blocks of %d", block.Name, info.Size, info.BlockSize)
			}
		}
		back := cluster.CreateTable("back", testbed.NoSort)
		cluster.Run(fmt.Sprintf("INSERT INTO back SELECT * FROM carbondata.`%s`", cluster.At("out")))
		back.WantRows(manyRows)
		model.WantRows(0)
	})
}
