package coordinator_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMergingSortedBlocksGivesTheBytesOfASort(t *testing.T) {
	const sorted = "(id INT, note STRING, key INT) TBLPROPERTIES ('sort_columns'='key')"
	for _, c := range []struct {
		name, definition string
		// options are those of the second load, and note is one of its values.
		options, note string
		phases        []string
	}{
		{"sorted", sorted, "'global_sort_partitions'='3'", "a", []string{"merge"}},
		{"partitioned", "(id INT, note STRING) PARTITIONED BY (key INT) TBLPROPERTIES ('sort_columns'='note')", "'label'='l'", "a", []string{"merge"}},
		{"only partitioned", "(id INT, note STRING) PARTITIONED BY (key INT)", "'label'='l'", "a", []string{"merge"}},
		{"one load unsorted", sorted, "'sort_scope'='no_sort'", "a", []string{"scan", "write"}},
		{"a long row", strings.Replace(sorted, "'key'", "'key', 'long_string_columns'='note'", 1), "'label'='l'", strings.Repeat("x", 2<<20), []string{"merge", "scan", "write"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			var first []string
			// The second has no room to read blocks side by side.
			for _, with := range []resources{{}, {memory: 32 << 20}} {
				r, random := newRig(t, c.definition, with), rand.New(rand.NewPCG(1, 3))
				for _, options := range []string{"'scale_factor'='1'", c.options, "'scale_factor'='1'"} {
					text := lines("id,note,key", 12_000, func(i int) string { return fmt.Sprintf("%d,n%d,%d", i, random.IntN(50), random.IntN(5)) })
					if options == c.options {
						text += "0," + c.note + ",\n"
					}
					r.load(save(t, t.TempDir(), "in.csv", text), options)
				}
				r.phases = nil
				r.sql("ALTER TABLE t COMPACT 'MAJOR'")
				if blocks := r.fingerprints(); first == nil {
					if first = blocks; !slices.Equal(r.phases, c.phases) {
						t.Errorf("the phases are %v, want %v", r.phases, c.phases)
					}
				} else if !slices.Equal(blocks, first) || !slices.Contains(r.phases, "write") {
					t.Errorf("the phases %v give %v, and by default the blocks are %v", r.phases, blocks, first)
				}
				r.sql("CLEAN FILES FOR TABLE t OPTIONS ('force'='true', 'statistics'='false')")
				r.wantNoStrays()
			}
		})
	}
}
