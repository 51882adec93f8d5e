package statement_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/statement"
)

// save writes an input file, and returns its path.
func (w *warehouse) save(name, text string) string {
	return sourcetest.Save(w.t, filepath.Join(w.inputs, name), text)
}

func (r result) counts() [4]int {
	return [4]int{r.RowsRead, r.RowsLoaded, r.RowsRejected, r.RowsFiltered}
}

// Every kind of source gives the rows, the counts and the bad records that the rules of the query do.
func TestSourcesAgree(t *testing.T) {
	const rows, columns = 20000, "id INT, amount STRING, unused DATE, part STRING"
	random := rand.New(rand.NewPCG(12, 0))
	csv, json := []string{"id,amount,unused,part\n"}, []string{}
	var good, forced []string
	var badIDs []int
	filtered := 0
	for id := range rows {
		amount, part := fmt.Sprint(random.IntN(1000)), []string{"a", "b", ""}[random.IntN(3)]
		stored := map[string]string{"a": `"a"`, "b": `"b"`, "": "null"}[part]
		switch {
		case id%3 == 0:
			amount, filtered = "never looked at", filtered+1
		case random.IntN(100) == 0:
			amount, badIDs = "x"+amount, append(badIDs, id)
			forced = append(forced, fmt.Sprintf(`[%d,null,"s",%s]`, id+1, stored))
		default:
			good = append(good, fmt.Sprintf(`[%d,%s,"s",%s]`, id+1, amount, stored))
		}
		csv = append(csv, fmt.Sprintf("%d,%s,no date,%s\n", id, amount, part))
		json = append(json, fmt.Sprintf(`{"id":%d,"amount":%q,"unused":"no date","part":%q}`+"\n", id, amount, part))
	}
	forced = slices.Sorted(slices.Values(append(forced, good...)))
	slices.Sort(good)

	w := newWarehouse(t)
	files := func(path string) string { return fmt.Sprintf("read_files('%s', schema => '%s')", path, columns) }
	plain := w.save("in.csv", strings.Join(csv, ""))
	w.run("CREATE TABLE copy AS SELECT id, amount, CAST(NULL AS DATE) AS unused, part FROM " + files(plain))
	for i, source := range []struct {
		from string
		// records holds the text of each row, after so many lines of header.
		records []string
		header  int
	}{
		{files(plain), csv, 1},
		{files(w.save("in.csv.gz", sourcetest.Gzip(strings.Join(csv, "")))), csv, 1},
		{files(w.save("in.jsonl", strings.Join(json, ""))), json, 0},
		{files(filepath.Join(w.Warehouse, "default/copy/load-*/*.parquet")), nil, 0},
		{"copy", nil, 0},
	} {
		w.run(fmt.Sprintf("CREATE TABLE t%d (id INT, amount INT) PARTITIONED BY (fixed STRING, part STRING) TBLPROPERTIES ('sort_columns'='amount')", i))
		insert := fmt.Sprintf("INSERT OVERWRITE t%d PARTITION (fixed='s', part) SELECT id + 1, amount, part FROM %s WHERE id %% 3 > 0 ", i, source.from)
		redirected := t.TempDir()
		got := w.run(insert + "OPTIONS ('global_sort_partitions'='3', 'bad_records_action'='redirect', 'bad_record_path'='" + redirected + "')")
		if want := [4]int{rows, len(good), len(badIDs), filtered}; got.counts() != want || got.BadRecords.First[0].Line != int64(badIDs[0]+1+source.header) {
			t.Errorf("%s: the counts are %v, want %v; the first bad record is %v", source.from, got.counts(), want, got.BadRecords.First[0])
		}
		if slices.ContainsFunc(got.Warnings, func(warning string) bool { return strings.Contains(warning, "does not take") }) {
			t.Errorf("%s: a column that is not used is called an extra one: %q", source.from, got.Warnings)
		}
		if !slices.Equal(w.rows(fmt.Sprintf("SELECT * FROM t%d", i)), good) {
			t.Errorf("%s: wrong rows", source.from)
		}
		if source.records != nil {
			want := slices.Clone(source.records[:source.header])
			for _, id := range badIDs {
				want = append(want, source.records[source.header+id])
			}
			if got := textBelow(t, redirected); got != strings.Join(want, "") {
				t.Errorf("%s: redirected %.200q", source.from, got)
			}
		}
		got = w.run(insert + "OPTIONS ('bad_records_action'='force')")
		if got.counts() != [4]int{rows, len(forced), 0, filtered} || !slices.Equal(w.rows(fmt.Sprintf("SELECT * FROM t%d", i)), forced) {
			t.Errorf("%s: wrong rows under FORCE; the counts are %v", source.from, got.counts())
		}
		if got := w.rows("SELECT id + 1, try_cast(amount AS INT), 's', nullif(part, '') FROM " + source.from + " WHERE id % 3 > 0"); !slices.Equal(got, forced) {
			t.Errorf("%s: SELECT gives other rows", source.from)
		}
	}
}

// textBelow joins all the files below a folder.
func textBelow(t *testing.T, folder string) string {
	var all strings.Builder
	check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		all.Write(text)
		return err
	}))
	return all.String()
}

// Pruning by a literal never drops a row that the expression would keep.
func TestPruningAgreesWithExpressions(t *testing.T) {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (n BIGINT, d DECIMAL(38,0), s STRING, day DATE, at TIMESTAMP)")
	for _, row := range []string{
		"9007199254740993, 1, '01', '2026-01-01', '2026-01-01 00:00:00'", "1, 2, '1', '2026-01-02', '2026-01-01 22:00:00'", "NULL, NULL, NULL, NULL, NULL",
	} {
		w.run("INSERT INTO t VALUES (" + row + ")")
	}
	for _, zone := range []string{"UTC", "+02:00"} {
		for _, test := range []string{
			"n = 9007199254740992e0", "n > 0.5", "n = '1'", "2 > n", "d = 1.4", "d IN (2, NULL)", "s = 1", "s > '01'", "t.s IS NULL",
			"day = '2026-01-01 10:00:00'", "day BETWEEN '2026-01-02' AND DATE '2026-02-01'", "at = '2026-01-02 00:00:00'", "at < DATE '2026-01-02'",
		} {
			start := fmt.Sprintf("SET TIME ZONE '%s'; SELECT n + 0 FROM t WHERE ", zone)
			w.wantRows(start+test, w.rows(start+"coalesce("+test+", FALSE)")...)
		}
	}
}

func TestLongStringsAreJudgedByTheTarget(t *testing.T) {
	w := newWarehouse(t)
	from := fmt.Sprintf("read_files('%s', schema => 's STRING')", w.save("long.csv", "s\n"+strings.Repeat("x", 40000)+"\n"))
	w.run("CREATE TABLE inferred AS SELECT * FROM read_files('" + w.inputs + "', header => true); CREATE TABLE long AS SELECT s FROM inferred; CREATE TABLE short (s STRING)")
	for _, query := range []string{"* FROM " + from, "* FROM long", "* FROM long LIMIT 1", "s || '' FROM long"} {
		if _, err := w.try("INSERT INTO short SELECT " + query); err == nil || !strings.Contains(err.Error(), "32000") {
			t.Errorf("%s: %v", query, err)
		}
	}
	w.wantRows("INSERT INTO short SELECT substr(s, 1, 2) FROM "+from+"; SELECT * FROM short", `["xx"]`)
	w.wantRows("INSERT INTO long SELECT * FROM long LIMIT 1; SELECT length(s) FROM long", "[40000]", "[40000]")
}

func TestOneOfRivalCreateTableAsWins(t *testing.T) {
	w := newWarehouse(t)
	results := make([]result, 4)
	var rivals sync.WaitGroup
	for i := range results {
		rivals.Go(func() { results[i], _ = w.try(fmt.Sprintf("CREATE TABLE IF NOT EXISTS t AS SELECT %d AS winner", i)) })
	}
	rivals.Wait()
	var winners []string
	for i, r := range results {
		if r.Status != statement.Success {
			t.Errorf("rival %d: %s", i, r.Error)
		} else if r.Segment != "" {
			winners = append(winners, fmt.Sprintf("[%d]", i))
		}
	}
	w.wantRows("SELECT * FROM t", winners...)
}

func TestNothingIsLeftOfFailedOrDroppedTables(t *testing.T) {
	w := newWarehouse(t)
	input := w.save("in.txt", "1\nx\n")
	w.run("CREATE TABLE copies (s STRING) STORED AS TEXTFILE; LOAD DATA LOCAL INPATH '" + input + "' INTO TABLE copies")
	w.run("CREATE EXTERNAL TABLE named (s STRING) LOCATION '" + w.inputs + "'")
	if _, err := w.try("CREATE TABLE t PARTITIONED BY (s) AS SELECT CAST(s AS INT) AS n, s FROM copies"); err == nil {
		t.Error("a bad record did not fail the statement")
	}
	w.run("DROP TABLE copies; DROP TABLE named")
	if left, err := os.ReadDir(filepath.Join(w.Warehouse, "default")); err != nil || len(left) > 0 {
		t.Errorf("the warehouse holds %v; error: %v", left, err)
	}
	if text := textBelow(t, w.inputs); text != "1\nx\n" {
		t.Errorf("the user's files hold %q", text)
	}
}

func TestReaderFeaturesAreRefusedByName(t *testing.T) {
	withFeature := func(feature string) *strings.Replacer {
		return strings.NewReplacer(`"minReaderVersion":1`, `"minReaderVersion":3,"readerFeatures":["`+feature+`"]`, `"minWriterVersion":2`, `"minWriterVersion":7`)
	}
	for _, c := range []struct {
		action  string
		edit    *strings.Replacer
		refused string
	}{
		{"protocol", withFeature("deletionVectors"), ""},
		{"protocol", withFeature("v2Checkpoint"), "v2Checkpoint"},
		{"metaData", strings.NewReplacer(`"configuration":{`, `"configuration":{"delta.columnMapping.mode":"name",`), "columnMapping"},
		{"add", strings.NewReplacer(`{"path"`, `{"deletionVector":{"storageType":"i","cardinality":1},"path"`), "deletionVectors"},
	} {
		w := newWarehouse(t)
		w.run("CREATE TABLE t AS SELECT 1 AS id")
		w.commitAsAnotherEngine(c.action, c.edit)
		got, err := w.try("SELECT * FROM delta.`${root}/warehouse/default/t`")
		if c.refused == "" && len(got.Rows) != 1 || c.refused != "" && !strings.Contains(got.Error, "reader feature "+c.refused) {
			t.Errorf("want a refusal of %q; got %v and %v", c.refused, got.Rows, err)
		}
	}
}

func TestInsertFromStandardInput(t *testing.T) {
	for _, options := range []string{"", ", schema => 'id INT'"} {
		w := newWarehouse(t)
		w.Stdin = strings.NewReader("id\n1\n2\n")
		w.wantRows("CREATE TABLE t AS SELECT id * 2 AS n FROM read_files('-'"+options+"); SELECT * FROM t", "[2]", "[4]")
		if left, err := os.ReadDir(w.Scratch); err != nil || len(left) > 0 {
			t.Errorf("scratch holds %v; error: %v", left, err)
		}
	}
}

// A value that the sample missed is never altered to suit a guess, but may suit a type that the user chose.
func TestValueThatInferenceMissed(t *testing.T) {
	w := newWarehouse(t)
	const files = 600
	for i := range files {
		w.save(fmt.Sprintf("%04d.csv", i), "id,code\n1,7\n")
	}
	from := " FROM read_files('" + w.inputs + "')"
	for missed := 1; ; missed++ {
		w.save(fmt.Sprintf("%04d.csv", missed), "id,code\n1,007\n")
		if w.run("DESCRIBE read_files('" + w.inputs + "')").Rows[1][1] != "STRING" {
			break
		}
		w.save(fmt.Sprintf("%04d.csv", missed), "id,code\n1,7\n")
	}
	for _, query := range []string{"CREATE TABLE t AS SELECT *", "CREATE TABLE t AS SELECT code + 1 AS n", "SELECT code"} {
		if _, err := w.try(query + from); err == nil || !strings.Contains(err.Error(), "schema => 'id BIGINT, code STRING'") {
			t.Errorf("%s: %v", query, err)
		}
	}
	if _, err := w.try("SELECT id div 0 AS id" + from); err == nil || strings.Contains(err.Error(), "schema =>") {
		t.Errorf("an expression's own failure is blamed on the guess: %v", err)
	}
	w.wantRows("CREATE TABLE texts (id INT, code STRING); INSERT INTO texts SELECT *"+from+"; SELECT code FROM texts WHERE code != '7'", `["007"]`)
	w.wantRows("CREATE TABLE numbers (id BIGINT, code BIGINT); INSERT INTO numbers SELECT *"+from+"; SELECT COUNT(*) FROM numbers WHERE code = 7", fmt.Sprintf("[%d]", files))
}

func TestColumnsThatLookLikeValues(t *testing.T) {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (2020 INT, 5d INT, true INT); INSERT INTO t VALUES (1, 2, 3), (4, 5, 6)")
	w.wantRows("SELECT 2020, 5d, true FROM t WHERE 2020 < 4", "[1,2,3]")
	w.wantRows("SELECT 2021, `5d` FROM t WHERE `2020` + 0 < 4", "[2021,2]")
	w.wantRows("SELECT 1 FROM t WHERE 1 = 1", "[1]", "[1]")
}
