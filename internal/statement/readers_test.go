//go:build integration

package statement_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// filter is a column, an operator and the text of a value.
type filter [3]string

func (f *filter) where() string {
	switch {
	case f == nil:
		return ""
	case strings.HasPrefix(f[1], "IS"):
		return fmt.Sprintf(" WHERE %s %s", f[0], f[1])
	default:
		return fmt.Sprintf(" WHERE %s %s '%s'", f[0], f[1], f[2])
	}
}

// otherReaders is a running testdata/readers.py.
type otherReaders struct {
	requests *json.Encoder
	answers  *json.Decoder
}

func startOtherReaders(t *testing.T) otherReaders {
	python := exec.Command(os.Getenv("CARBONLOAD_TEST_PYTHON"), "testdata/readers.py")
	python.Stderr = t.Output()
	in, inErr := python.StdinPipe()
	out, outErr := python.StdoutPipe()
	if err := errors.Join(inErr, outErr, python.Start()); err != nil {
		t.Fatalf("CARBONLOAD_TEST_PYTHON must name a Python with deltalake, pyarrow and polars: %v", err)
	}
	t.Cleanup(func() { check(t, errors.Join(in.Close(), python.Wait())) })
	readers := otherReaders{json.NewEncoder(in), json.NewDecoder(out)}
	readers.answers.UseNumber()
	return readers
}

func (o otherReaders) agree(w *warehouse, after string, filters []*filter) {
	check(w.t, o.requests.Encode(map[string]any{"table": filepath.Join(w.Warehouse, "default", "t"), "filters": filters}))
	var answers map[string][][][]any
	check(w.t, o.answers.Decode(&answers))
	for i, f := range filters {
		ours := w.rows("SELECT * FROM t" + f.where())
		for _, reader := range []string{"deltalake", "polars"} {
			if theirs := sortedJSON(answers[reader][i]); !slices.Equal(ours, theirs) {
				w.t.Errorf("after %s,%s\nonly we read %v\nonly %s reads %v", after, f.where(), without(ours, theirs), reader, without(theirs, ours))
			}
		}
	}
}

func without(rows, others []string) []string {
	return slices.DeleteFunc(slices.Clone(rows), func(row string) bool { return slices.Contains(others, row) })
}

var awkwardValues = []string{"plain", "a/b", "..", "50%", "%2F", "k=v", "two words", "a+b", "x:y#z?", "北京", `\N`, "end."}

// awkwardLoad starts a load of count rows from this id on.
func awkwardLoad(w *warehouse, first, count int) string {
	lines := []string{"id,name,price,at,p,day,extra"}
	for id := first; id < first+count; id++ {
		name, day := fmt.Sprintf("%s%d", strings.Repeat("é", id%3*40), id), fmt.Sprintf("2026-01-0%d", 1+id%5/3)
		if id%7 == 0 {
			name, day = `\N`, `\N`
		}
		lines = append(lines, fmt.Sprintf("%d,%s,%d.25,2026-01-01 10:00:00.%06d,%s,%s,%d",
			id, name, id-20, id*999, awkwardValues[id%len(awkwardValues)], day, id%2))
	}
	return w.loadOf(lines...)
}

func TestOtherReadersAgreeAfterEveryKindOfStatement(t *testing.T) {
	for name, definition := range map[string]string{
		"plain":       "(id INT, name STRING, price DECIMAL(20,2), at TIMESTAMP, p STRING, day DATE)",
		"partitioned": "(id INT, name STRING, price DECIMAL(20,2), at TIMESTAMP) PARTITIONED BY (p STRING, day DATE)",
	} {
		t.Run(name, func(t *testing.T) {
			w, readers := newWarehouse(t), startOtherReaders(t)
			filters := []*filter{
				nil, {"id", "=", "13"}, {"id", ">=", "30"}, {"name", "IS NULL"}, {"name", ">=", strings.Repeat("é", 80) + "2"},
				{"price", "<", "-0.75"}, {"at", ">=", "2026-01-01 10:00:00.022977"},
				{"p", "=", "a/b"}, {"p", "=", "%2F"}, {"p", "=", "two words"}, {"p", "!=", ".."}, {"p", "IS NULL"},
				{"day", "=", "2026-01-02"}, {"day", "IS NOT NULL"},
			}
			step := func(script string) {
				w.run(script)
				readers.agree(w, script[max(0, len(script)-80):], filters)
			}
			step("CREATE TABLE t " + definition + " STORED AS carbondata TBLPROPERTIES ('sort_columns'='id', 'compaction_level_threshold'='2,0')")
			step(awkwardLoad(w, 100, 5) + "INTO TABLE t")
			step(awkwardLoad(w, 0, 24) + "OVERWRITE INTO TABLE t OPTIONS ('global_sort_partitions'='3')")
			step(awkwardLoad(w, 24, 12) + "INTO TABLE t OPTIONS ('label'='once')")
			if name == "partitioned" {
				step(awkwardLoad(w, 200, 3) + "OVERWRITE INTO TABLE t PARTITION (p='a/b', day='2026-01-01')")
			}
			step("ALTER TABLE t SET TBLPROPERTIES ('range_column'='at')")
			step("ALTER TABLE t UNSET TBLPROPERTIES ('range_column')")
			filters = append(filters, &filter{"extra", "IS NULL"}, &filter{"extra", "IS NOT NULL"}, &filter{"extra", "=", "1"})
			step("ALTER TABLE t ADD COLUMNS (extra INT)")
			step("DELETE FROM TABLE t WHERE SEGMENT.ID IN (" + w.run(awkwardLoad(w, 36, 4)+"INTO TABLE t").Segment + ")")
			step("ALTER TABLE t COMPACT 'MINOR'")
			step("CLEAN FILES FOR TABLE t OPTIONS ('force'='true')")

			var checkpoints []string
			for id := 40; len(checkpoints) == 0 && id < 200; id++ {
				w.run(awkwardLoad(w, id, 1) + "INTO TABLE t")
				checkpoints = slices.DeleteFunc(w.files(), func(file string) bool { return !strings.HasSuffix(file, ".checkpoint.parquet") })
			}
			if len(checkpoints) == 0 {
				t.Fatal("no checkpoint was written")
			}
			// Without the older commits, every reader has to use the checkpoint.
			for _, file := range w.files() {
				if strings.HasSuffix(file, ".json") && file < checkpoints[0] {
					check(t, os.Remove(filepath.Join(w.root, file)))
				}
			}
			step(awkwardLoad(w, 300, 2) + "INTO TABLE t")
			step("ALTER TABLE t COMPACT 'MAJOR'")
			step("CLEAN FILES FOR TABLE t OPTIONS ('force'='true')")
			w.wantRows("SELECT id FROM t WHERE id IN (13, 24, 36, 40, 301) AND p != 'a/b'", "[24]", "[40]")
			step("DELETE FROM TABLE t WHERE SEGMENT.STARTTIME BEFORE '9001-01-01'")
		})
	}
}

func TestAnotherEnginesTableAsASource(t *testing.T) {
	w := newWarehouse(t)
	if output, err := exec.Command(os.Getenv("CARBONLOAD_TEST_PYTHON"), "testdata/foreign.py", w.inputs).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	want := []string{`[1,0.5,"2026-01-01 00:00:00","a b/c",null]`, `[3,1.5,"2026-01-03 00:00:00",null,null]`, `[5,2.5,"2026-01-05 00:00:00","d","new"]`}
	from := " FROM delta.`" + w.inputs + "`"
	w.wantRows("SELECT *"+from, want...)
	w.wantRows("CREATE TABLE t AS SELECT *"+from+"; SELECT * FROM t", want...)
	w.wantRows("INSERT OVERWRITE t SELECT *"+from+" WHERE region = 'd'; SELECT * FROM t", want[2])
	startOtherReaders(t).agree(w, "CREATE TABLE AS SELECT", []*filter{nil})
}
