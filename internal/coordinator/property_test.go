package coordinator_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/coordinator"
)

type record struct {
	id, key int
	note    string
}

func (r record) String() string { return fmt.Sprintf("%d|%s|%d", r.id, r.note, r.key) }

// awkwardInput writes files whose quoted notes look like records, so that many guesses at a split's start are wrong.
// It returns the good records, and the file and line of each bad one.
func awkwardInput(t *testing.T, random *rand.Rand, folder string) (good []record, bad []string) {
	pieces := []string{"a", "bb", ",", "\n", "\r\n", `"`, "\n7,x,3\n", strings.Repeat("\n8,y,4", 400)}
	id := 0
	for f := range 1 + random.IntN(4) {
		name := fmt.Sprintf("%d.csv%s", f, []string{"", "", ".gz"}[random.IntN(3)])
		text, line := "id,note,key\n", 2
		for range 1 + random.IntN(1200) {
			id++
			r := record{id: id, key: random.IntN(1 + random.IntN(40))}
			for range random.IntN(4) {
				if piece := random.IntN(100); piece == 0 {
					r.note += pieces[len(pieces)-1]
				} else {
					r.note += pieces[piece%(len(pieces)-1)]
				}
			}
			key := fmt.Sprint(r.key)
			if id > 1 && random.IntN(50) == 0 {
				key, bad = "oops", append(bad, fmt.Sprintf("%s:%d", name, line))
			} else {
				good = append(good, r)
			}
			text += fmt.Sprintf("%d,\"%s\",%s\n", r.id, strings.ReplaceAll(r.note, `"`, `""`), key)
			line += 1 + strings.Count(r.note, "\n")
		}
		save(t, folder, name, text)
	}
	return good, bad
}

func TestOutputDoesNotDependOnResources(t *testing.T) {
	const columns = "(id INT, note STRING, key INT) "
	byKey := func(a, b record) int { return cmp.Compare(a.key, b.key) }
	layouts := []struct {
		name, definition string
		// order, if set, gives the order of the whole segment. Ties keep input order.
		order func(a, b record) int
	}{
		{"no sort", columns, func(record, record) int { return 0 }},
		{"local sort", columns + "TBLPROPERTIES ('sort_columns'='key')", nil},
		{"global sort", columns + "TBLPROPERTIES ('sort_columns'='key', 'sort_scope'='global_sort')", byKey},
		{"range", columns + "TBLPROPERTIES ('sort_columns'='note', 'range_column'='key')", nil},
		{"range without sort", columns + "TBLPROPERTIES ('range_column'='key')", nil},
		{"partitioned", "(id INT, note STRING) PARTITIONED BY (key INT) TBLPROPERTIES ('sort_columns'='id')", byKey},
	}
	for seed := range uint64(2 * len(layouts)) {
		layout := layouts[int(seed)%len(layouts)]
		t.Run(fmt.Sprintf("%s, seed %d", layout.name, seed), func(t *testing.T) {
			t.Parallel()
			random, folder := rand.New(rand.NewPCG(seed, 1)), t.TempDir()
			good, bad := awkwardInput(t, random, folder)
			if layout.order != nil {
				slices.SortStableFunc(good, layout.order)
			}
			partitions := fmt.Sprintf("'global_sort_partitions'='%d'", 1+random.IntN(6))

			var first []string
			for _, with := range []resources{
				{},
				{splitSize: 1 << 10, memory: 64 << 20, workers: 3},
				{splitSize: 1<<10 + random.Int64N(30<<10), memory: 64<<10 + random.Int64N(64<<10), slots: 1 + random.IntN(3)},
			} {
				r := newRig(t, layout.definition, with)
				result := r.load(folder, partitions, "'bad_records_action'='redirect'", "'bad_records_logger_enable'='true'", "'bad_record_path'='"+t.TempDir()+"'")
				wantRows(t, r.rows(), good, layout.order != nil)
				if got := loggedPlaces(t, result); !slices.Equal(got, bad) {
					t.Errorf("with %+v the log has %v, want %v", with, got, bad)
				}
				if blocks := r.fingerprints(); first == nil {
					first = blocks
				} else if !slices.Equal(blocks, first) {
					t.Errorf("with %+v the blocks are\n%v, and by default\n%v", with, blocks, first)
				}
				r.wantNoStrays()
			}
		})
	}
}

func wantRows(t *testing.T, got []string, records []record, ordered bool) {
	t.Helper()
	var want []string
	for _, r := range records {
		want = append(want, r.String())
	}
	if !ordered {
		slices.Sort(got)
		slices.Sort(want)
	}
	if !slices.Equal(got, want) {
		t.Errorf("the table has %d rows, which are not the %d wanted", len(got), len(want))
	}
}

func (r *rig) fingerprints() (blocks []string) {
	snapshot := r.snapshot()
	for _, block := range snapshot.Blocks {
		blocks = append(blocks, fmt.Sprintf("%d.%d:%.6x", block.Range, block.Index, sha256.Sum256([]byte(read(r.t, snapshot.Locate(block))))))
	}
	return blocks
}

func loggedPlaces(t *testing.T, result coordinator.Result) (places []string) {
	if result.BadRecords.Count == 0 {
		return nil
	}
	for line := range strings.Lines(read(t, filepath.Join(result.BadRecords.Folder, "_log.jsonl"))) {
		var record coordinator.BadRecord
		must(t, json.Unmarshal([]byte(line), &record))
		places = append(places, fmt.Sprintf("%s:%d", filepath.Base(record.File), record.Line))
	}
	return places
}
