package coordinator_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/table"
)

const sortedByID = "(id INT, note STRING) TBLPROPERTIES ('sort_columns'='id', 'sort_scope'='global_sort', 'table_blocksize'='1')"

func (r *rig) wantChanges(got, want changes) {
	r.t.Helper()
	if got != want {
		r.t.Errorf("got %+v, want %+v", got, want)
	}
}

func (r *rig) wantSortedRows(want ...string) {
	r.t.Helper()
	if got := slices.Sorted(slices.Values(r.rows())); !slices.Equal(got, want) {
		r.t.Errorf("the table has %q, want %q", got, want)
	}
}

// noise does not compress.
func noise(i int) string { return fmt.Sprintf("%016x", uint64(i)*0x9e3779b97f4a7c15) }

// wantFullPages fails if a block is too large, or has a short page anywhere but at the end of its range.
func (r *rig) wantFullPages() {
	r.t.Helper()
	blocks := r.snapshot().Blocks
	for i, block := range blocks {
		ends := i+1 == len(blocks) || !table.Adjacent(block, blocks[i+1])
		if block.Size > 1<<20 && block.Pages > 1 || int64(block.Pages) != (block.Rows+31999)/32000 || !ends && block.Rows%32000 != 0 {
			r.t.Errorf("block %d of range %d has %d rows in %d pages and %d bytes", block.Index, block.Range, block.Rows, block.Pages, block.Size)
		}
	}
}

func TestOnlyBlocksWithChangedRowsAreRewritten(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8)) // so that parsers read ahead
	const count = 6 * 32000
	r, folder := newRig(t, sortedByID, resources{memory: 1 << 30}), t.TempDir()
	r.load(save(t, folder, "all.csv", lines("id,note", count, func(i int) string { return fmt.Sprintf("%d,%s", i, noise(i)+noise(i + count)[:4]) })), "'global_sort_partitions'='1'")
	before := r.snapshot().Blocks
	if len(before) != 6 {
		t.Fatalf("the test needs a block for each page, and has %d", len(before))
	}
	want := r.rows()

	// The keys span all the blocks, and lie in the second, the third and the fifth.
	ids := []int{-1, 40_000, 63_999, 64_000, 130_000, count}
	input := save(t, folder, "some.csv", lines("id,note", len(ids), func(i int) string { return fmt.Sprint(ids[i], ",new") }))
	r.wantChanges(r.sql("LOAD DATA INPATH '%s' INTO TABLE t OPTIONS ('merge_keys'='id')", input), changes{Inserted: 2, Updated: 4, Rewritten: 3})
	for _, id := range slices.Backward(ids[1:5]) {
		want = slices.Delete(want, id, id+1)
	}
	for _, id := range ids {
		want = append(want, fmt.Sprint(id, "|new"))
	}
	after := table.Among(r.snapshot().Blocks)
	for i, block := range before {
		if stays := i == 0 || i == 3 || i == 5; after(block) != stays {
			t.Errorf("block %d: it is %v that it stays, want %v", i, after(block), stays)
		}
	}
	r.wantFullPages()

	// The first block grows into two, which must stay in front of the others.
	r.wantChanges(r.sql("UPDATE t SET note = note || md5(note) WHERE id BETWEEN 0 AND 31999"), changes{Updated: 32000, Rewritten: 1})
	r.wantChanges(r.sql("UPDATE t SET note = substr(note, 1, 20) WHERE id BETWEEN 0 AND 31999"), changes{Updated: 32000, Rewritten: 1})
	if r.wantFullPages(); !slices.Equal(r.rows(), want) {
		t.Error("the rows are not those that are due, in order")
	}
}

func TestKeysNeedNotFitInMemory(t *testing.T) {
	const count = 40_000 // whose entries take several times a task's memory
	r, folder := newRig(t, "(id STRING, n INT) TBLPROPERTIES ('sort_columns'='n')", resources{memory: 4 << 20, workers: 2}), t.TempDir()
	r.load(save(t, folder, "old.csv", lines("id,n", count, func(i int) string { return noise(i) + ",0" })))
	input := save(t, folder, "new.csv", lines("id,n", 2*count, func(i int) string { return fmt.Sprint(noise(count/2+i%count), ",", 1+i/count) }))
	r.wantChanges(r.sql("LOAD DATA INPATH '%s' INTO TABLE t OPTIONS ('merge_keys'='id')", input), changes{Inserted: count / 2, Updated: count / 2, Rewritten: 1})
	var want []string
	for i := range count + count/2 {
		want = append(want, fmt.Sprint(noise(i), "|", 2*min(1, 2*i/count)))
	}
	if !slices.Equal(r.rows(), want) {
		t.Error("the rows are not those that are due, in order")
	}
}

func TestBlocksThatMatchWholeAreNotRead(t *testing.T) {
	for _, sql := range []string{
		"DELETE FROM t WHERE day < date_sub(current_date, 30)",
		"DELETE FROM t WHERE year(day) = 2001 OR note = 'none'",
		"DELETE FROM t WHERE at < date_add(DATE '2002-01-01', 1)",
		"DELETE FROM t WHERE id BETWEEN 1 AND 2 AND NOT note > 'b'",
		"ALTER TABLE t DROP PARTITION (day = '2001-02-03')",
		"TRUNCATE TABLE t PARTITION (day = '2001-02-03')",
	} {
		t.Run(sql, func(t *testing.T) {
			r := newRig(t, "(id INT, note STRING, at TIMESTAMP) PARTITIONED BY (day DATE)", resources{})
			r.load(save(t, t.TempDir(), "in.csv", "id,note,at,day\n1,a,2001-02-03 04:00:00,2001-02-03\n2,b,2001-02-03 05:00:00,2001-02-03\n3,c,9001-01-01 00:00:00,9001-01-01\n"))
			snapshot := r.snapshot()
			for _, block := range snapshot.Blocks {
				must(t, os.Remove(snapshot.Locate(block)))
			}
			r.wantChanges(r.sql("%s", sql), changes{Deleted: 2, Dropped: 1})
			r.wantChanges(r.sql("TRUNCATE TABLE t"), changes{Deleted: 1, Dropped: 1})
		})
	}
}

func TestARewrittenBlockDeclaresOnlyTheOrderThatItHas(t *testing.T) {
	r := newRig(t, sortedByID, resources{})
	input := save(t, t.TempDir(), "in.csv", "id,note\n3,a\n1,b\n2,c\n")
	r.load(input)
	r.load(input, "'sort_scope'='no_sort'")
	r.wantChanges(r.sql("DELETE FROM t WHERE note = 'c'"), changes{Deleted: 2, Rewritten: 2})
	snapshot := r.snapshot()
	for i, block := range snapshot.Blocks {
		file, err := parquet.OpenFile(strings.NewReader(read(t, snapshot.Locate(block))), block.Size)
		must(t, err)
		if got := len(file.Metadata().RowGroups[0].SortingColumns); got != 1-i {
			t.Errorf("block %d declares %d sort columns, want %d", i, got, 1-i)
		}
	}
}

func TestDoublesAreKeysAsInSpark(t *testing.T) {
	r := newRig(t, "(id DOUBLE, note STRING)", resources{})
	r.load(save(t, t.TempDir(), "in.csv", "id,note\n0,old\nNaN,old\n,none\n"))
	input := save(t, t.TempDir(), "in.csv", "id,note\n-0.0,new\nNaN,new\n")
	r.wantChanges(r.sql("LOAD DATA INPATH '%s' INTO TABLE t OPTIONS ('merge_keys'='id')", input), changes{Updated: 2, Rewritten: 1})
}

// meanwhile has a statement commit, from a rig of its own, when a phase next begins. tries counts its beginnings.
func (r *rig) meanwhile(phase, sql string) (tries func() int) {
	other := newRig(r.t, "(unused INT)", resources{})
	other.location, r.phases = r.location, nil
	overtake := sync.OnceFunc(func() { other.sql("%s", sql) })
	r.onPhase = func(name string) {
		if name == phase {
			overtake()
		}
	}
	return func() int {
		return len(slices.DeleteFunc(slices.Clone(r.phases), func(name string) bool { return name != phase }))
	}
}

func TestAnOvertakenUpsertStartsAgain(t *testing.T) {
	for _, c := range []struct {
		rival string
		tries int
		want  []string
	}{
		{"INSERT INTO t VALUES (3, 'rival') OPTIONS ('merge_keys'='id')", 2, []string{"1|old", "2|new", "3|new", "4|old"}},
		{"INSERT INTO t VALUES (3, 'rival')", 2, []string{"1|old", "2|new", "3|new", "4|old"}},
		{"DELETE FROM t WHERE id = 1", 2, []string{"2|new", "3|new", "4|old"}},
		{"ALTER TABLE t COMPACT 'CUSTOM' WHERE SEGMENT.ID IN (0)", 2, []string{"1|old", "2|new", "3|new", "4|old"}},
		{"INSERT INTO t VALUES (9, 'apart') OPTIONS ('merge_keys'='id')", 1, []string{"1|old", "2|new", "3|new", "4|old", "9|apart"}},
		{"ALTER TABLE t ADD COLUMNS (n INT)", 1, []string{"1|old|NULL", "2|new|NULL", "3|new|NULL", "4|old|NULL"}},
	} {
		t.Run(c.rival, func(t *testing.T) {
			r := newRig(t, sortedByID, resources{})
			r.sql("INSERT INTO t VALUES (1, 'old'), (2, 'old'), (4, 'old')")
			tries := r.meanwhile("resolve", c.rival)
			_, err := r.trySQL("LOAD DATA INPATH '-' INTO TABLE t OPTIONS ('merge_keys'='id')", strings.NewReader("id,note\n2,new\n3,new\n"))
			must(t, err)
			if r.wantSortedRows(c.want...); tries() != c.tries {
				t.Errorf("it took %d tries, want %d", tries(), c.tries)
			}
		})
	}
}

func TestRacersLoseNoUpdate(t *testing.T) {
	const racers, turns = 4, 3
	r := newRig(t, "(id INT, n INT)", resources{})
	r.sql("INSERT INTO t VALUES (0, 0), (9, 0)")
	var racing sync.WaitGroup
	for racer := range racers {
		other := newRig(t, "(unused INT)", resources{})
		other.location = r.location
		racing.Go(func() {
			for turn := range turns {
				_, upsertErr := other.trySQL(fmt.Sprintf("INSERT INTO t VALUES (%d, %d) OPTIONS ('merge_keys'='id', 'sequence_column'='n')", 1+turn, racer), nil)
				_, updateErr := other.trySQL("UPDATE t SET n = n + 1 WHERE id = 0", nil)
				if err := errors.Join(upsertErr, updateErr); err != nil {
					t.Error(err)
				}
			}
		})
	}
	racing.Wait()
	r.wantSortedRows(fmt.Sprint("0|", racers*turns), "1|3", "2|3", "3|3", "9|0")
}

func TestAnUpsertSurvivesLostRuns(t *testing.T) {
	for phase, pattern := range map[string]string{"resolve": "*.entries", "stream": "*.losers", "scan": "*.losers"} {
		t.Run(phase, func(t *testing.T) {
			r := newRig(t, sortedByID, resources{})
			r.sql("INSERT INTO t VALUES (1, 'old'), (2, 'old')")
			losses := 0
			lose := func(most int) func(string) {
				return func(name string) {
					if files, _ := filepath.Glob(filepath.Join(r.location, "_carbonload", "*", pattern)); name == phase && losses < most {
						losses++
						must(t, os.Remove(files[0]))
					}
				}
			}
			const upsert = "INSERT INTO t VALUES (2, 'first'), (2, 'new') OPTIONS ('merge_keys'='id')"
			r.onPhase = lose(100)
			if _, err := r.trySQL(upsert, nil); !errors.Is(err, coordinator.ErrRunLost) {
				t.Errorf("got %v from storage that loses every run", err)
			}
			r.wantNoStrays()
			r.onPhase = lose(losses + 1)
			r.wantChanges(r.sql(upsert), changes{Updated: 1, Rewritten: 1})
			r.wantSortedRows("1|old", "2|new")
		})
	}
}
