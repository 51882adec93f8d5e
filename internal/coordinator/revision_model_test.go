package coordinator_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/pkg/ddl"
)

var modelRounds = flag.Int("rounds", 1, "seeds for each kind of table in TestChangesAgreeWithAModel")

// changes are the counts of a statement's result.
type changes struct {
	Inserted  int `json:"rows_inserted"`
	Updated   int `json:"rows_updated"`
	Deleted   int `json:"rows_deleted"`
	Rewritten int `json:"blocks_rewritten"`
	Dropped   int `json:"blocks_dropped"`
}

// trySQL runs one statement on the rig's table, which it knows as t.
func (r *rig) trySQL(sql string, stdin io.Reader) (made changes, err error) {
	statements, err := ddl.Parse(sql, nil)
	if err != nil {
		return made, err
	}
	var out bytes.Buffer
	runner := statement.Runner{
		Store: r.Store, Warehouse: filepath.Dir(filepath.Dir(r.location)), Loader: r.Coordinator, Output: console.NewJSON(&out),
		Log: r.Log, Metrics: r.Metrics, Memory: 64 << 20, Scratch: r.t.TempDir(), Stdin: stdin,
	}
	if err := runner.Run(r.t.Context(), statements); err != nil {
		return made, err
	}
	return made, json.Unmarshal(out.Bytes(), &made)
}

func (r *rig) sql(format string, args ...any) changes {
	r.t.Helper()
	made, err := r.trySQL(fmt.Sprintf(format, args...), nil)
	must(r.t, err)
	return made
}

// item is a row of the model. A negative seq is NULL.
type item struct {
	id, seq, rank int
	note          string
	part          int
	// deletes is for a row of the input.
	deletes bool
}

func (i item) String() string {
	return strings.Replace(fmt.Sprintf("%d|%d|%d|%s|%d", i.id, i.seq, i.rank, i.note, i.part), "|-1|", "|NULL|", 1)
}

// model is a plain table, in no order but that rows of one key are in the table's.
type model []item

// upsert is as slow and as plain as it can be.
func (m *model) upsert(input []item, key func(item) [2]int, bySequence bool) (made changes) {
	winners, stored := map[[2]int]item{}, map[[2]int][]item{}
	for _, given := range input {
		if best, seen := winners[key(given)]; !seen || !bySequence || given.seq >= best.seq {
			winners[key(given)] = given
		}
	}
	*m = slices.DeleteFunc(*m, func(old item) bool {
		_, touched := winners[key(old)]
		if touched {
			stored[key(old)] = append(stored[key(old)], old)
		}
		return touched
	})
	for k, winner := range winners {
		old, stale := stored[k], false
		for _, rival := range old {
			if bySequence && (rival.seq > winner.seq || stale && rival.seq == winner.seq) {
				winner, stale = rival, true
			}
		}
		if winner.deletes {
			made.Deleted += len(old)
			continue
		}
		*m, made.Deleted = append(*m, winner), made.Deleted+max(len(old)-1, 0)
		if len(old) == 0 {
			made.Inserted++
		} else if !stale {
			made.Updated++
		}
	}
	return made
}

// modelRun applies random statements to a table and to its model.
type modelRun struct {
	*rig
	random *rand.Rand
	model  model
	notes  int
}

// input writes some files, whose notes look like records and whose keys lie in one stretch or all over.
func (m *modelRun) input() (folder string, items []item) {
	folder = m.t.TempDir()
	first, width := m.random.IntN(600), 1+m.random.IntN(1+m.random.IntN(600))
	for f := range 1 + m.random.IntN(3) {
		text := lines("op,id,seq,rank,note,part", m.random.IntN(400), func(int) string {
			m.notes++
			i := item{id: first + m.random.IntN(width), seq: m.random.IntN(5) - 1, rank: m.random.IntN(20), part: m.random.IntN(3), deletes: m.random.IntN(8) == 0}
			if i.note = fmt.Sprint("n", m.notes); m.random.IntN(40) == 0 {
				i.note += strings.Repeat("\nD,1,9,1,x,1", 100)
			}
			if m.random.IntN(30) == 0 { // A bad record must not win.
				return fmt.Sprintf("U,%d,9,oops,bad,0", i.id)
			}
			items = append(items, i)
			op, seq := map[bool]string{true: "D", false: "U"}[i.deletes], strings.Replace(fmt.Sprint(i.seq), "-1", "", 1)
			return fmt.Sprintf(`%s,%d,%s,%d,"%s",%d`, op, i.id, seq, i.rank, i.note, i.part)
		})
		save(m.t, folder, fmt.Sprint(f, []string{".csv", ".csv", ".csv.gz"}[m.random.IntN(3)]), text+"U,0,0,0,last,0\n")
		items = append(items, item{note: "last"})
	}
	return folder, items
}

func (m *modelRun) condition() (string, func(item) bool) {
	n, rank := m.random.IntN(900), m.random.IntN(20)
	switch m.random.IntN(5) {
	case 0:
		return fmt.Sprint("id < ", n/3), func(i item) bool { return i.id < n/3 }
	case 1:
		return fmt.Sprintf("part = %d AND rank >= %d", n%3, rank), func(i item) bool { return i.part == n%3 && i.rank >= rank }
	case 2:
		return fmt.Sprintf("NOT (seq != %d OR id %% 2 = 0)", n%4), func(i item) bool { return i.seq == n%4 && i.id%2 == 1 }
	case 3:
		return "seq IS NULL", func(i item) bool { return i.seq < 0 }
	default:
		return fmt.Sprintf("id BETWEEN %d AND %[1]d + 90", n), func(i item) bool { return i.id >= n && i.id <= n+90 }
	}
}

// step returns a statement, and what it must report.
func (m *modelRun) step() (sql string, want changes) {
	where, matches := m.condition()
	switch kind := m.random.IntN(10); {
	case kind < 6:
		return m.load(kind < 2 || len(m.model) == 0)
	case kind < 7:
		before := len(m.model)
		m.model = slices.DeleteFunc(m.model, matches)
		return "DELETE FROM t WHERE " + where, changes{Deleted: before - len(m.model)}
	case kind < 9:
		column := []string{"note", "rank", "part"}[m.random.IntN(3)]
		for at, i := range m.model {
			if matches(i) {
				want.Updated++
				m.model[at] = map[string]item{
					"note": {i.id, i.seq, i.rank, i.note + "!", i.part, false},
					"rank": {i.id, i.seq, i.id % 20, i.note, i.part, false},
					"part": {i.id, i.seq, i.rank, i.note, i.rank % 3, false},
				}[column]
			}
		}
		value := map[string]string{"note": "note || '!'", "rank": "id % 20", "part": "rank % 3"}[column]
		return fmt.Sprintf("UPDATE t SET %s = %s WHERE %s", column, value, where), want
	}
	return "ALTER TABLE t COMPACT 'MAJOR'", want
}

func (m *modelRun) load(appends bool) (sql string, want changes) {
	folder, items := m.input()
	options := fmt.Sprintf("'bad_records_action'='ignore', 'global_sort_partitions'='%d'", 1+m.random.IntN(3))
	deletes := !appends && m.random.IntN(2) == 0
	for i := range items {
		items[i].deletes = items[i].deletes && deletes
	}
	if appends {
		m.model = append(m.model, items...)
	} else {
		keys, key := "id", func(i item) [2]int { return [2]int{i.id} }
		if m.random.IntN(3) == 0 {
			keys, key = "part,id", func(i item) [2]int { return [2]int{i.part, i.id} }
		}
		bySequence := m.random.IntN(2) == 0
		options += fmt.Sprintf(", 'merge_keys'='%s'", keys) + map[bool]string{true: ", 'sequence_column'='seq'"}[bySequence] + map[bool]string{true: `, 'delete_on'='op = "D"'`}[deletes]
		want = m.model.upsert(items, key, bySequence)
	}
	if m.random.IntN(3) == 0 {
		const from = "read_files('%s', schema => 'op STRING, id INT, seq INT, rank INT, note STRING, part INT')"
		return fmt.Sprintf("INSERT INTO t SELECT id, seq, rank, note, part FROM "+from+" OPTIONS (%s)", folder, options), want
	}
	return fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE t OPTIONS (%s)", folder, options), want
}

// check compares the rows, and then puts the model's in the table's order, which breaks ties among them.
func (m *modelRun) check(sql string, order func(a, b item) int) {
	m.t.Helper()
	left := map[string][]item{}
	for _, i := range m.model {
		left[i.String()] = append(left[i.String()], i)
	}
	rows := m.rows()
	if len(rows) != len(m.model) {
		m.t.Fatalf("%s\nthe table has %d rows, want %d", sql, len(rows), len(m.model))
	}
	for at, row := range rows {
		if len(left[row]) == 0 {
			m.t.Fatalf("%s\nthe table has the row %.80q once too often", sql, row)
		}
		m.model[at], left[row] = left[row][0], left[row][1:]
	}
	rest, blocks := m.model, m.snapshot().Blocks
	for first, end, count := 0, 0, 0; first < len(blocks); first, rest, count = end, rest[count:], 0 {
		for ; end < len(blocks) && blocks[end].Segment == blocks[first].Segment; end++ {
			count += int(blocks[end].Rows)
			if end > first && blocks[end].Range == blocks[end-1].Range && blocks[end].Index == blocks[end-1].Index {
				m.t.Fatalf("%s\ntwo blocks of segment %s have the same place", sql, blocks[end].Segment)
			}
		}
		if order != nil && !slices.IsSortedFunc(rest[:count], order) {
			m.t.Fatalf("%s\nsegment %s is out of order", sql, blocks[first].Segment)
		}
	}
}

func TestChangesAgreeWithAModel(t *testing.T) {
	const plain, partitioned = "(id INT, seq INT, rank INT, note STRING, part INT) ", "(id INT, seq INT, rank INT, note STRING) PARTITIONED BY (part INT) "
	layouts := []struct {
		name, definition string
		// order, if set, is that of each segment.
		order func(a, b item) int
	}{
		{"no sort", plain, nil},
		{"sorted by the key", plain + "TBLPROPERTIES ('sort_columns'='id', 'sort_scope'='global_sort')", func(a, b item) int { return a.id - b.id }},
		{"range of another column", plain + "TBLPROPERTIES ('sort_columns'='rank', 'range_column'='rank')", func(a, b item) int { return a.rank - b.rank }},
		{"partitioned", partitioned + "TBLPROPERTIES ('sort_columns'='rank')", func(a, b item) int { return cmp.Or(a.part-b.part, a.rank-b.rank) }},
	}
	for seed := range uint64(len(layouts) * *modelRounds) {
		layout := layouts[int(seed)%len(layouts)]
		t.Run(fmt.Sprintf("%s seed %d", layout.name, seed), func(t *testing.T) {
			t.Parallel()
			var first []string
			for _, with := range []resources{{}, {splitSize: 2 << 10, memory: 4 << 20, workers: 3}} {
				m := &modelRun{rig: newRig(t, layout.definition, with), random: rand.New(rand.NewPCG(seed, 2))}
				for range 14 {
					sql, want := m.step()
					got := m.sql("%s", sql)
					if got.Rewritten, got.Dropped = 0, 0; got != want {
						t.Fatalf("%s\nreported %+v, want %+v", sql, got, want)
					}
					m.check(sql, layout.order)
				}
				if blocks := m.fingerprints(); first == nil {
					first = blocks
				} else if !slices.Equal(blocks, first) {
					t.Errorf("with %+v the blocks are\n%v, and by default\n%v", with, blocks, first)
				}
				m.sql("CLEAN FILES FOR TABLE t OPTIONS ('force'='true', 'statistics'='false')")
				m.wantNoStrays()
			}
		})
	}
}
