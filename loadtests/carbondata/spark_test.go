//go:build integration && linux && carbonsql

package carbondata_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/carbon/export"
	"github.com/carbonload/carbonload/loadtests/testbed"
	"github.com/carbonload/carbonload/pkg/schema"
)

// session collects statements for one run of Spark, each with the check of its outcome.
type session struct {
	t      *testing.T
	home   string
	script []string
	checks []func(*testing.T, outcome)
}

type outcome struct {
	Rows  [][]any
	Error string
}

// do adds a statement that must succeed. check may be nil.
func (s *session) do(sql string, check func(t *testing.T, rows [][]any)) {
	s.script, s.checks = append(s.script, sql), append(s.checks, func(t *testing.T, o outcome) {
		if o.Error != "" {
			t.Fatal(o.Error)
		} else if check != nil {
			check(t, o.Rows)
		}
	})
}

func (s *session) refuses(sql string) {
	s.script, s.checks = append(s.script, sql), append(s.checks, func(t *testing.T, o outcome) {
		if o.Error == "" {
			t.Errorf("it gave %v", o.Rows)
		}
	})
}

func (s *session) gives(sql, want string) {
	s.do(sql, func(t *testing.T, rows [][]any) {
		if got := fmt.Sprint(rows); got != want {
			t.Errorf("got %.300s, want %s", got, want)
		}
	})
}

func (s *session) run() {
	script := filepath.Join(s.home, "script.sql")
	testbed.Must(s.t, os.WriteFile(script, []byte(strings.Join(s.script, ";\n")), 0o600))
	var log strings.Builder
	spark := exec.CommandContext(s.t.Context(), installed(s.t, "bin/carbon-sql"), "--keep-going", s.home, script)
	spark.Dir, spark.Stderr = s.home, &log
	output, err := spark.Output()
	lines := slices.Collect(strings.Lines(string(output)))
	if len(lines) != len(s.script) {
		s.t.Fatalf("%d of %d statements ran: %v\n%.1000s\n%s", len(lines), len(s.script), err, output, log.String()[max(0, log.Len()-3000):])
	}
	for i, line := range lines {
		s.t.Run(fmt.Sprintf("%.100s", s.script[i]), func(t *testing.T) {
			_, rest, _ := strings.Cut(line, `","rows":`)
			if rest == "" {
				var failed outcome
				testbed.Must(t, json.Unmarshal([]byte(line), &failed))
				s.checks[i](t, failed)
				return
			}
			var rows [][]any
			decode(t, rest, &rows)
			s.checks[i](t, outcome{Rows: rows})
		})
	}
}

// filters has CarbonData prune a table by random conditions, all in one statement.
func (s *session) filters(name string, rows sample, count int) {
	var parts, want []string
	for i, f := range rows.randomFilters(count) {
		column := rows.columns[f.place]
		condition := map[string]string{"null": "IS NULL", "notnull": "IS NOT NULL"}[f.operator]
		if condition == "" {
			literal := strings.NewReplacer("\x00", `\0`).Replace(rows.text(f))
			if column.Type.Kind == schema.Byte {
				column.Type.Kind = schema.Short
			}
			operator := map[string]string{"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}[f.operator]
			condition = fmt.Sprintf("%s CAST('%s' AS %s)", operator, literal, column.Type)
		}
		sum := 0
		for _, id := range rows.matching(f) {
			sum += id + 1
		}
		parts = append(parts, fmt.Sprintf("SELECT %d, nvl(sum(id + 1), 0) FROM %s WHERE %s %s", i, name, column.Name, condition))
		want = append(want, strconv.Itoa(sum))
	}
	s.do(strings.Join(parts, " UNION ALL "), func(t *testing.T, got [][]any) {
		for _, cells := range got {
			if i, _ := strconv.Atoi(fmt.Sprint(cells[0])); fmt.Sprint(cells[1]) != want[i] {
				t.Errorf("%.300q gave %v, want %s", parts[i], cells[1], want[i])
			}
		}
		if len(got) != len(want) {
			t.Errorf("got %d answers, want %d", len(got), len(want))
		}
	})
}

// load has CarbonData add the row -1 from a CSV file.
func (s *session) load(name string, rows sample, partition string) {
	var names []string
	for _, column := range rows.columns {
		names = append(names, column.Name)
	}
	fields := "-1,0" + strings.Repeat(",", len(names)-2-strings.Count(partition, ",")) + partition
	path := filepath.Join(s.home, name+".csv")
	testbed.Must(s.t, os.WriteFile(path, []byte(strings.Join(names, ",")+"\n"+fields+"\n"), 0o600))
	s.do(fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE %s OPTIONS ('bad_records_action'='force')", path, name), nil)
}

func (s *session) compact(name string, rows sample) {
	s.do("ALTER TABLE "+name+" COMPACT 'MAJOR'", nil)
	s.do("SHOW SEGMENTS FOR TABLE "+name, func(t *testing.T, segments [][]any) {
		if !slices.ContainsFunc(segments, func(cells []any) bool { return cells[0] == "0.1" && cells[1] == "Success" }) {
			t.Errorf("nothing was compacted: %v", segments)
		}
	})
	s.gives("SELECT count(*) FROM "+name+" WHERE id < 0", "[[1]]")
	s.do("SELECT * FROM "+name+" WHERE id >= 0", rows.wantRows)
}

func TestCarbonDataOpensLoadsAndCompactsExports(t *testing.T) {
	s := &session{t: t, home: t.TempDir()}
	inWarehouse := func(name string) string { return filepath.Join(s.home, "warehouse", name) }
	const sorted = " STORED AS carbondata TBLPROPERTIES ('sort_columns'='mood,word,small', 'long_string_columns'='essay'"

	rows := exportRows(t, inWarehouse("refreshed"), "("+everyType+")"+sorted+", 'sort_scope'='local_sort', 'global_sort_partitions'='4')", 1000, 10)
	s.do("REFRESH TABLE refreshed", nil)
	s.do("SELECT * FROM refreshed", rows.wantRows)
	s.load("refreshed", rows, "")
	s.compact("refreshed", rows)

	rows = exportRows(t, t.TempDir(), "("+scalars+")"+sorted+", 'range_column'='mood', 'global_sort_partitions'='20', 'carbon.column.compressor'='zstd')", 2000, 20)
	s.do(export.OpenSQL("opened", rows.folder, rows.definition), nil)
	s.do("SELECT * FROM opened", rows.wantRows)
	s.filters("opened", rows, 48)
	s.gives("SELECT count(*) FROM opened WHERE essay IS NULL", fmt.Sprintf("[[%d]]", len(rows.matching(filter{place: 13, operator: "null"}))))
	s.load("opened", rows, "")
	s.compact("opened", rows)

	rows = exportRows(t, t.TempDir(), "("+everyType+")"+sorted+", 'global_sort_partitions'='2')", 500, 5)
	s.do("CREATE TABLE live ("+strings.Replace(everyType, "TINYINT", "SMALLINT", 1)+")"+sorted+")", nil)
	s.load("live", rows, "")
	s.do(export.AddSQL("live", rows.folder), nil)
	s.do("SELECT * FROM live WHERE id >= 0", rows.wantRows)
	s.compact("live", rows)

	const partitioned = "(id INT, mood INT, word STRING) PARTITIONED BY (by_text STRING, by_day DATE) STORED AS carbondata TBLPROPERTIES ('sort_columns'='word')"
	rows = exportRows(t, inWarehouse("parts"), partitioned, 200, 2)
	s.do("REFRESH TABLE parts", nil)
	s.do("SELECT * FROM parts", rows.wantRows)
	s.filters("parts", rows, 20)
	s.load("parts", rows, ",a/b c,1970-01-01")
	s.gives("SELECT count(*) FROM parts WHERE by_text = 'a/b c'", fmt.Sprintf("[[%d]]", 1+len(rows.matching(filter{3, "eq", []byte("a/b c")}))))
	s.compact("parts", rows)

	rows = exportRows(t, t.TempDir(), `(id INT, mood INT, tiny TINYINT, essay STRING, tags MAP<STRING,INT>)
		PARTITIONED BY (by_time TIMESTAMP, by_price DECIMAL(5,2), by_ratio DOUBLE, by_flag BOOLEAN)
		STORED AS carbondata TBLPROPERTIES ('sort_columns'='mood', 'long_string_columns'='essay')`, 8, 1)
	for statement := range strings.SplitSeq(export.OpenSQL("opened_parts", rows.folder, rows.definition), "; ") {
		s.do(statement, nil)
	}
	s.do("SELECT * FROM opened_parts", rows.wantRows)
	s.filters("opened_parts", rows, 16)
	s.load("opened_parts", rows, ",true")
	s.compact("opened_parts", rows)

	rows = exportRows(t, inWarehouse("empty"), "(id INT, mood INT) STORED AS carbondata", 0, 1)
	s.do("REFRESH TABLE empty", nil)
	s.load("empty", rows, "")
	s.gives("SELECT * FROM empty", "[[-1 0]]")

	// An export that is killed before its commit has only blocks.
	rows = exportRows(t, inWarehouse("killed"), "(id INT, mood INT) STORED AS carbondata", 10, 1)
	indexes, _ := filepath.Glob(filepath.Join(rows.folder, export.SegmentFolder, "*.carbonindex"))
	testbed.Must(t, os.Remove(indexes[0]))
	testbed.Must(t, os.RemoveAll(filepath.Join(rows.folder, "Metadata")))
	s.refuses("REFRESH TABLE killed")
	s.do(export.OpenSQL("half", rows.folder, schema.Table{}), nil)
	s.refuses("SELECT * FROM half")

	// One that is killed in its commit may have the indexes of some partitions.
	rows = exportRows(t, t.TempDir(), partitioned, 20, 1)
	testbed.Must(t, os.RemoveAll(filepath.Join(rows.folder, "Metadata")))
	testbed.Must(t, os.MkdirAll(filepath.Join(rows.folder, "_carbonload/id"), 0o700))
	testbed.Must(t, os.WriteFile(filepath.Join(rows.folder, "_carbonload/id/unfinished.carbonindexmerge"), []byte{0}, 0o600))
	s.do(export.OpenSQL("most", rows.folder, schema.Table{}), nil)
	s.refuses("SELECT * FROM most")
	s.run()
}
