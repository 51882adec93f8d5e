package table_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

// withBlocks returns a table with this many loads of this many blocks, which only its log holds.
func withBlocks(b *testing.B, loads, blocks int) tabletest.Fixture {
	f := tabletest.New(b, tabletest.Partitioned)
	snapshot := f.Open()
	for i := range loads {
		load, err := snapshot.Begin(b.Context())
		tabletest.Must(b, err)
		edit := table.Edit{Label: fmt.Sprint("day-", i)}
		for index := range blocks {
			var bounds []string // as for a table of ten columns
			for c := range 10 {
				bounds = append(bounds, fmt.Sprintf(`"column_%d":%d`, c, (i*blocks+index)*1000003+c))
			}
			edit.Adds = append(edit.Adds, table.Block{
				Path: loaddir.BlockPath(fmt.Sprint("p=", i), load.ID(), index, 0, "a"), Size: 1 << 20, Rows: 1000, Pages: 1, Range: index,
				PartitionValues: map[string]*string{"p": new(fmt.Sprint(i))},
				Stats:           fmt.Sprintf(`{"numRecords":1000,"minValues":{%s},"maxValues":{%[1]s},"nullCount":{%[1]s}}`, strings.Join(bounds, ",")),
			})
		}
		_, err = load.Commit(b.Context(), edit)
		tabletest.Must(b, errors.Join(err, load.Close(b.Context())))
		snapshot, err = snapshot.Refresh(b.Context())
		tabletest.Must(b, err)
	}
	return f.Through(stores.New())
}

// BenchmarkLoad is the log's share of a load: Open, Begin, Commit and Close, with a checkpoint at every twentieth.
func BenchmarkLoad(b *testing.B) {
	for _, size := range [][2]int{{0, 0}, {2000, 1}, {20, 5000}, {1, 100000}} {
		b.Run(fmt.Sprintf("loads=%d,blocks=%d", size[0], size[0]*size[1]), func(b *testing.B) {
			f := withBlocks(b, size[0], size[1])
			b.ReportAllocs()
			var slowest float64
			for b.Loop() {
				before := b.Elapsed()
				f.Run(tabletest.Append("x:a"))
				slowest = max(slowest, (b.Elapsed() - before).Seconds())
			}
			b.ReportMetric(slowest*1000, "slowest-ms")
		})
	}
}
