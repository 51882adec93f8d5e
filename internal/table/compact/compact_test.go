package compact_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/internal/table/tabletest"
	"github.com/carbonload/carbonload/pkg/schema"
)

func TestPickingCompactions(t *testing.T) {
	levels := [2]int{2, 2}
	for name, c := range map[string]struct {
		pick     compact.Policy
		settings schema.Settings
		// merges has the merged segment and its inputs, for each compaction until none is picked.
		merges [][]string
	}{
		"minor": {compact.Minor, schema.Settings{CompactionLevelThreshold: levels},
			[][]string{{"0.1", "0", "1"}, {"2.1", "2", "3"}, {"0.2", "0.1", "2.1"}}},
		"minor with the second level off": {compact.Minor, schema.Settings{CompactionLevelThreshold: [2]int{2, 1}},
			[][]string{{"0.1", "0", "1"}, {"2.1", "2", "3"}}},
		"minor skips large segments": {compact.Minor, schema.Settings{CompactionLevelThreshold: [2]int{3, 0}, MinorCompactionSize: 5},
			[][]string{{"0.1", "0", "1", "3"}}},
		"preserved segments": {compact.Minor, schema.Settings{CompactionLevelThreshold: levels, CompactionPreserveSegments: 2},
			[][]string{{"0.1", "0", "1"}}},
		"major": {compact.Major, schema.Settings{MajorCompactionSize: 5},
			[][]string{{"0.1", "0", "1"}, {"3.1", "3", "4"}}},
		"major within days": {compact.Major, schema.Settings{MajorCompactionSize: 100, AllowedCompactionDays: 2, CompactionPreserveSegments: 2},
			[][]string{{"0.1", "0", "1"}}},
	} {
		t.Run(name, func(t *testing.T) {
			f := tabletest.New(t, tabletest.Plain)
			for i, letters := range []string{"a", "b", "ccccc", "d", "e"} {
				f.Run(tabletest.Load(table.Edit{Started: time.Now().Add(time.Duration(i-10) * 25 * time.Hour)}, letters))
			}
			var merges [][]string
			for next := c.pick(f.Open(), c.settings); next != nil; next = c.pick(f.Open(), c.settings) {
				merged, err := f.Merge(f.Open(), next)
				tabletest.Must(t, err)
				merges = append(merges, slices.Concat([]string{merged}, next.Inputs))
			}
			tabletest.Equal(t, "merges", merges, c.merges)
			tabletest.Equal(t, "contents", f.Contents(), "abcccccde")
		})
	}
}

func TestMinorLeavesMajorOutputAlone(t *testing.T) {
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.Append("a"), tabletest.Append("b"))
	_, err := f.Merge(f.Open(), compact.Major(f.Open(), schema.Settings{MajorCompactionSize: 100}))
	tabletest.Must(t, err)
	f.Run(tabletest.Append("c"), tabletest.Append("d"), tabletest.Compact("2", "3"))
	tabletest.Equal(t, "compaction", compact.Minor(f.Open(), schema.Settings{CompactionLevelThreshold: [2]int{2, 2}}), nil)
}

// checkpointCounter counts the checkpoints that are read and written.
type checkpointCounter struct {
	storage.Store
	reads, writes int
}

func (s *checkpointCounter) Open(ctx context.Context, location string) (storage.File, error) {
	s.reads += strings.Count(location, ".checkpoint.")
	return s.Store.Open(ctx, location)
}

func (s *checkpointCounter) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	s.writes += strings.Count(location, ".checkpoint.")
	return s.Store.PutIfAbsent(ctx, location, data)
}

func TestRepeatReadsTheTableOnce(t *testing.T) {
	const loads = 80
	f := tabletest.New(t, tabletest.Plain)
	f.Run(tabletest.SetProperty("compaction_level_threshold", "2,2"))
	f.Run(slices.Repeat([]tabletest.Statement{tabletest.Append("a")}, loads)...)
	store, merges := &checkpointCounter{Store: f.Store}, 0
	tabletest.Must(t, compact.Repeat(t.Context(), f.Through(store).Open(), compact.Minor, func(s *table.Snapshot, choice *compact.Choice) error {
		merges++
		_, err := f.Merge(s, choice)
		return err
	}))
	tabletest.Equal(t, "merges", merges, loads/2+loads/4)
	tabletest.Equal(t, "checkpoints read and written", []int{store.reads, store.writes}, []int{1, merges / tabletest.CheckpointInterval})
	tabletest.Equal(t, "contents", f.Contents(), strings.Repeat("a", loads))
}

// BenchmarkRepeat gives the log's share of each merge in a MINOR compaction of many segments.
func BenchmarkRepeat(b *testing.B) {
	for _, loads := range []int{100, 1000} {
		b.Run(fmt.Sprint("segments=", loads), func(b *testing.B) {
			merges := 0
			for b.Loop() {
				b.StopTimer()
				f := tabletest.New(b, tabletest.Plain)
				for snapshot, err := f.Open(), error(nil); snapshot.Version < int64(loads); snapshot, err = snapshot.Refresh(b.Context()) {
					tabletest.Must(b, errors.Join(err, tabletest.Append("a")(f, snapshot)))
				}
				b.StartTimer()
				tabletest.Must(b, compact.Repeat(b.Context(), f.Open(), compact.Minor, func(s *table.Snapshot, choice *compact.Choice) error {
					merges++
					_, err := f.Merge(s, choice)
					return err
				}))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(merges), "us/merge")
		})
	}
}
