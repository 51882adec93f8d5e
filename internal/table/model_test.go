package table_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/tabletest"
)

type place struct{ segment, partition string }

// model maps each row, a letter, to where it is.
type model map[byte]place

// step is a statement, and what it does to the model if it commits.
type step struct {
	run   tabletest.Statement
	apply func(m model, nextSegment *int)
}

func randomStep(random *rand.Rand, s *table.Snapshot, letter byte) step {
	var live []string
	for _, segment := range s.Segments() {
		if segment.Status.Live() && random.IntN(2) == 0 {
			live = append(live, segment.ID)
		}
	}
	switch kind := random.IntN(10); {
	case kind == 0:
		return step{tabletest.AddColumn(fmt.Sprint("c", letter)), func(model, *int) {}}
	case kind == 1 && len(live) > 0:
		return step{tabletest.Delete(live[0]), func(m model, _ *int) {
			maps.DeleteFunc(m, func(_ byte, p place) bool { return p.segment == live[0] })
		}}
	case kind <= 3 && len(live) > 0:
		number, _, _ := strings.Cut(live[0], ".")
		level := table.Segment{ID: live[0]}.Level()
		return step{tabletest.Compact(live...), func(m model, _ *int) {
			for letter, p := range m {
				if slices.Contains(live, p.segment) {
					p.segment = fmt.Sprintf("%s.%d", number, level+1)
					m[letter] = p
				}
			}
		}}
	default:
		partition, overwrite := strconv.Itoa(random.IntN(3)), kind <= 5
		load := tabletest.Append
		if overwrite {
			load = tabletest.Overwrite
		}
		return step{load(partition + ":" + string(letter)), func(m model, nextSegment *int) {
			maps.DeleteFunc(m, func(_ byte, p place) bool { return overwrite && p.partition == partition })
			m[letter] = place{strconv.Itoa(*nextSegment), partition}
			*nextSegment++
		}}
	}
}

// TestAgainstModel starts up to three statements from each snapshot. Those that commit must
// have the effect that they would have had one after another.
func TestAgainstModel(t *testing.T) {
	t.Parallel()
	for seed := range uint64(5) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			f, m, nextSegment := tabletest.New(t, tabletest.Partitioned), model{}, 0
			for letter := byte(';'); letter < 'z'; {
				snapshot := f.Open()
				for i := range 1 + random.IntN(3) {
					letter++
					next := randomStep(random, snapshot, letter)
					if err := next.run(f, snapshot); i == 0 || !errors.Is(err, table.ErrConflict) {
						tabletest.Must(t, err)
						next.apply(m, &nextSegment)
					}
				}
				if random.IntN(5) == 0 {
					f.Run(tabletest.Clean)
					f.WantNoStrays()
				}
				tabletest.Equal(t, "contents", f.Contents(), string(slices.Sorted(maps.Keys(m))))
			}
		})
	}
}
