//go:build integration && linux

package model

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

const keys = 150

var (
	partitions = []string{"a", "b c", "d/e"}
	fileRows   = []int{0, 1, 5, 20, 20, 120, 120}
	labels     = []string{"l0", "l1", "l2", "l3", "l4", "l5", "l6", "l7", "l8", "l9", "l10", "l11"}
)

// statement is SQL, and what it does in memory.
type statement struct {
	sql    string
	effect effect
	// mayBeGone says that a RESTORE may find its blocks deleted.
	mayBeGone func() bool
	// rerun says that a scheduler would run it again after a kill.
	rerun bool
	// inFirstRelease says that every release can run it.
	inFirstRelease bool
}

func pick[T any](random *rand.Rand, items ...T) T { return items[random.IntN(len(items))] }

func (r *run) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r *run) createTable() string {
	columns := "(id BIGINT, v BIGINT, seq BIGINT, p STRING)"
	if r.partitioned {
		columns = "(id BIGINT, v BIGINT, seq BIGINT) PARTITIONED BY (p STRING)"
	}
	return fmt.Sprintf("CREATE TABLE t %s STORED AS carbondata TBLPROPERTIES ('compaction_level_threshold'='2,2', 'auto_load_merge'='%t'%s)",
		columns, r.oneIn(3), pick(r.Rand, "", ", 'sort_columns'='id', 'sort_scope'='global_sort'", ", 'sort_columns'='v'", ", 'range_column'='id'"))
}

// draw returns any statement. The files that it reads stay as they are until the next step.
func (r *run) draw() statement {
	n := r.IntN(40)
	if *released != "" && r.oneIn(4) {
		n = pick(r.Rand, 33, 39) // A compaction or a clean-up is where it could do the most harm.
	}
	switch {
	case n < 9:
		return r.loadNewFiles()
	case n < 21:
		return r.loadOneFile()
	case n < 24:
		where, matches := r.condition()
		return statement{sql: "DELETE FROM t WHERE " + where, effect: deleting(matches)}
	case n < 28:
		return r.update()
	case n < 29:
		return statement{sql: "TRUNCATE TABLE t", effect: deleting(func(record) bool { return true })}
	case n < 31 && r.partitioned:
		p := pick(r.Rand, partitions...)
		return statement{sql: "ALTER TABLE t DROP IF EXISTS PARTITION (p='" + p + "')", effect: deleting(func(row record) bool { return row.P == p })}
	case n < 34:
		return statement{sql: "ALTER TABLE t COMPACT " + pick(r.Rand, "'MINOR'", "'MAJOR'"), effect: noEffect, inFirstRelease: true}
	case n < 39:
		return r.restore()
	default:
		r.cleanedAt = len(r.past)
		return statement{sql: "CLEAN FILES FOR TABLE t OPTIONS ('force'='true')", effect: noEffect, inFirstRelease: true}
	}
}

// write makes a file. Its sequence numbers are odd and all different, unless it is for an upsert alone: where
// two of the table's own rows have one key and one sequence, nothing says which of them an upsert keeps.
func (r *run) write(path string, count int, forUpsert bool) file {
	rows := make([]record, count)
	text, first, spread := "id,v,seq,p,op\n", r.Int64N(keys), pick[int64](r.Rand, 5, 30, keys)
	some := partitions[:1+r.IntN(len(partitions))]
	for i := range rows {
		r.stamp++
		row := record{ID: (first + r.Int64N(spread)) % keys, V: r.stamp, Seq: 2*(r.Int64N(100)<<20+r.stamp) + 1, P: pick(r.Rand, some...), deletes: r.oneIn(6)}
		if forUpsert {
			row.Seq = r.Int64N(4) << 26
		}
		seq, op := `\N`, "U"
		if row.Seq > 0 {
			seq = fmt.Sprint(row.Seq)
		}
		if row.deletes {
			op = "D"
		}
		rows[i], text = row, text+fmt.Sprintf("%d,%d,%s,%s,%s\n", row.ID, row.V, seq, row.P, op)
	}
	text += strings.Repeat("\n", max(0, int(r.landed[path].size)+1-len(text)))
	testbed.Must(r.t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Must(r.t, os.WriteFile(path, []byte(text), 0o600))
	return file{path, int64(len(text)), rows}
}

// deliver puts files in the landing folder, now and then in place of one that is there.
func (r *run) deliver() {
	for more := len(r.landed) == 0 || r.oneIn(2); more; more = r.oneIn(3) {
		number := len(r.landed)
		if number > 0 && r.oneIn(8) {
			number = r.IntN(number)
		}
		path := filepath.Join(r.folder, "landing", fmt.Sprintf("%d-%03d.csv", number%2, number))
		r.landed[path] = r.write(path, pick(r.Rand, fileRows...), false)
	}
}

func (r *run) loadNewFiles() statement {
	l := load{skipLoaded: true, changedFiles: pick(r.Rand, "FAIL", "SKIP", "SKIP", "LOAD", "LOAD"), upsert: r.oneIn(2)}
	pattern := filepath.Join(r.folder, "landing", pick(r.Rand, "*", "*", "0-*", "1-*"))
	for _, path := range slices.Sorted(maps.Keys(r.landed)) {
		if matches, _ := filepath.Match(pattern, path); matches {
			l.files = append(l.files, r.landed[path])
		}
	}
	return r.loadStatement(l, pattern, "'SKIP_LOADED_FILES'='true'", "'CHANGED_FILES'='"+l.changedFiles+"'")
}

func (r *run) loadOneFile() statement {
	r.stamp++
	l, path := load{upsert: r.oneIn(2)}, filepath.Join(r.folder, "single", fmt.Sprint(r.stamp, ".csv"))
	l.files = []file{r.write(path, pick(r.Rand, fileRows...), l.upsert)}
	return r.loadStatement(l, path)
}

// resumableLoad has many tasks, and a label that is free if any is.
func (r *run) resumableLoad() statement {
	r.stamp++
	used, path := r.past[len(r.past)-1].labels, filepath.Join(r.folder, "single", fmt.Sprint(r.stamp, ".csv"))
	free := slices.IndexFunc(labels, func(label string) bool { return !slices.Contains(used, label) })
	return r.loadStatement(load{label: labels[max(free, 0)], files: []file{r.write(path, 600, false)}}, path)
}

func (r *run) loadStatement(l load, path string, options ...string) statement {
	options = append(options, fmt.Sprintf("'GLOBAL_SORT_PARTITIONS'='%d'", 1+r.IntN(3)))
	if l.label == "" && r.oneIn(3) {
		l.label = pick(r.Rand, labels...)
	}
	if l.label != "" {
		options = append(options, "'LABEL'='"+l.label+"'")
	}
	if r.oneIn(5) {
		l.minRows = 1 + r.IntN(10)
		options = append(options, fmt.Sprintf("'MIN_ROWS'='%d'", l.minRows))
	}
	byInsert := r.oneIn(3)
	if l.upsert {
		options = append(options, "'MERGE_KEYS'='id'")
		if l.bySequence = r.oneIn(2); l.bySequence {
			options = append(options, "'SEQUENCE_COLUMN'='seq'")
		}
		if l.deletesFlaggedInput = r.oneIn(2); l.deletesFlaggedInput {
			options = append(options, `'DELETE_ON'='op = "D"'`)
		}
	}
	l.overwrite, l.partitioned = !l.upsert && r.oneIn(6), r.partitioned
	sql := fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE t", path)
	if l.overwrite {
		sql = strings.Replace(sql, " INTO ", " OVERWRITE INTO ", 1)
	}
	if byInsert {
		sql = fmt.Sprintf("INSERT INTO t SELECT id, v, seq, p FROM read_files('%s', schema => 'id BIGINT, v BIGINT, seq BIGINT, p STRING, op STRING')", path)
		if l.overwrite {
			sql = strings.Replace(sql, " INTO ", " OVERWRITE ", 1)
		}
	}
	return statement{
		sql: sql + " OPTIONS (" + strings.Join(options, ", ") + ")", effect: l.apply, rerun: l.label != "" || l.skipLoaded,
		inFirstRelease: !byInsert && !l.upsert && !l.skipLoaded && l.label == "" && l.minRows == 0,
	}
}

func (r *run) condition() (sql string, matches func(record) bool) {
	id, p, v := r.Int64N(keys), pick(r.Rand, partitions...), r.Int64N(r.stamp+1)
	switch r.IntN(6) {
	case 0:
		return fmt.Sprintf("id BETWEEN %d AND %d", id, id+30), func(row record) bool { return id <= row.ID && row.ID <= id+30 }
	case 1:
		return fmt.Sprintf("id %% 3 = %d", id%3), func(row record) bool { return row.ID%3 == id%3 }
	case 2:
		return fmt.Sprintf("p = '%s'", p), func(row record) bool { return row.P == p }
	case 3:
		return fmt.Sprintf("p != '%s' AND id < %d", p, id), func(row record) bool { return row.P != p && row.ID < id }
	case 4: // A NULL matches neither way.
		return "NOT (seq > 100000000)", func(row record) bool { return row.Seq != 0 && row.Seq <= 100000000 }
	default:
		return fmt.Sprintf("v < %d OR seq IS NULL", v), func(row record) bool { return row.V < v || row.Seq == 0 }
	}
}

// update gives each row a new sequence too, so that it does not tie with a copy of its old self.
func (r *run) update() statement {
	where, matches := r.condition()
	later, p := 2*(1+r.Int64N(1<<24)), pick(r.Rand, partitions...)
	set, change := "v = v + 1, seq = coalesce(seq, 0) + %d", func(row *record) { row.V++ }
	switch r.IntN(3) {
	case 0:
		set, change = "(id, seq) = (id + 1, coalesce(seq, 0) + %d + 2 * id)", func(row *record) { row.ID, row.Seq = row.ID+1, row.Seq+2*row.ID }
	case 1:
		set, change = "seq = coalesce(seq, 0) + %d, p = '"+p+"'", func(row *record) { row.P = p }
	}
	return statement{sql: "UPDATE t SET " + fmt.Sprintf(set, later) + " WHERE " + where, effect: updating(matches, func(row *record) {
		change(row)
		row.Seq += later
	})}
}

func (r *run) restore() statement {
	step := max(0, len(r.past)-1-r.IntN(6))
	past := r.past[step]
	return statement{
		sql:       fmt.Sprint("RESTORE TABLE t TO VERSION AS OF ", past.version),
		effect:    func(state) (state, report) { return past.state, report{"status": "success"} },
		mayBeGone: func() bool { return step < r.cleanedAt },
	}
}
