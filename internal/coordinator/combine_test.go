package coordinator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const tenRanges = "(k INT, id INT) TBLPROPERTIES ('sort_columns'='k', 'sort_scope'='global_sort', 'global_sort_partitions'='10')"

// tiedKeys has few distinct keys, so that the order of its ids shows the order of the runs. Its first splits hold only blank lines.
func tiedKeys(t *testing.T) string {
	text := lines("k,id", 4000, func(i int) string { return fmt.Sprintf("%d,%d", i*7919%23, i) })
	return save(t, t.TempDir(), "in.csv", strings.Replace(text, "\n", strings.Repeat("\n", 12<<10), 1))
}

func (r *rig) runs() (files []string) {
	return slices.DeleteFunc(filesUnder(r.t, r.location), func(file string) bool { return filepath.Ext(file) != ".run" })
}

func TestCombiningChangesNoBlock(t *testing.T) {
	path := tiedKeys(t)
	plain := newRig(t, tenRanges, resources{splitSize: 1 << 10})
	plain.load(path)

	flip := func(run string) error {
		data := []byte(read(t, run))
		for i := 0; i < len(data); i += 16 {
			data[i]++
		}
		return os.WriteFile(run, data, 0o600)
	}
	for name, c := range map[string]struct {
		// harm is done to every third run, as a phase first begins.
		phase string
		harm  func(run string) error
		// phases is a regular expression. Damage, unlike a missing file, is found one run at a time.
		phases string
	}{
		"no fault":              {phases: "sample scan combine write"},
		"a scan's run deleted":  {"combine", os.Remove, "sample scan combine rescan combine write"},
		"a combined run gone":   {"write", os.Remove, "sample scan combine write combine rescan combine write"},
		"a combined run broken": {"write", flip, "sample scan combine write .*combine rescan combine write"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tenRanges, resources{splitSize: 1 << 10})
			r.CombineAbove = 1
			r.onPhase = func(phase string) {
				if phase == c.phase && slices.Index(r.phases, phase) == len(r.phases)-1 {
					for group := range slices.Chunk(r.runs(), 3) {
						must(t, c.harm(group[0]))
					}
				}
			}
			r.load(path)
			if got := strings.Join(r.phases, " "); !regexp.MustCompile("^"+c.phases+"$").MatchString(got) || !slices.Equal(r.fingerprints(), plain.fingerprints()) {
				t.Errorf("after the phases %q the blocks are\n%v, and without combining\n%v", got, r.fingerprints(), plain.fingerprints())
			}
			r.wantNoStrays()
		})
	}
}
