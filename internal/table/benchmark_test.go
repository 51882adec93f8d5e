package table

import (
	"fmt"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/storage/stores"
)

// withHistory returns a table with this many loads of one block, and the checkpoint that they would have left.
func withHistory(b *testing.B, loads int) fixture {
	f := newFixture(b, plain)
	snapshot := f.open()
	current := snapshot.state.clone()
	for i := range loads {
		load := Load{base: snapshot, id: newLoadID()}
		var bounds []string // as for a table of ten columns
		for c := range 10 {
			bounds = append(bounds, fmt.Sprintf(`"column_%d":%d`, c, i*1000003+c))
		}
		_, actions, err := load.prepare(current, Change{Label: fmt.Sprint("day-", i), Blocks: []Block{{
			Path: loadFolderPrefix + load.id + "/0.parquet", Size: 1 << 20, Rows: 1000, Pages: 1,
			Stats: fmt.Sprintf(`{"numRecords":1000,"minValues":{%s},"maxValues":{%[1]s},"nullCount":{%[1]s}}`, strings.Join(bounds, ",")),
		}}})
		must(b, err)
		commit := encodeCommit("WRITE", actions)
		must(b, current.advance(commit, actions))
		f.write(logFolder+"/"+commitName(current.version), string(commit))
	}
	must(b, f.log().writeCheckpoint(b.Context(), current))
	return f.through(stores.New())
}

// BenchmarkLoad is the log's share of a load: Open, Begin, Commit and Close, with a checkpoint at
// every twentieth. After 5000 commits, even the slowest should take well under half a second.
func BenchmarkLoad(b *testing.B) {
	for _, commits := range []int{0, 5000} {
		b.Run(fmt.Sprint("commits=", commits), func(b *testing.B) {
			f := withHistory(b, commits)
			b.ReportAllocs()
			var slowest float64
			for b.Loop() {
				before := b.Elapsed()
				f.run(appending("a"))
				slowest = max(slowest, (b.Elapsed() - before).Seconds())
			}
			b.ReportMetric(slowest*1000, "slowest-ms")
		})
	}
}
