package statement_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/statement"
)

// landing is a warehouse with a table t (id), whose inputs are its landing folder.
type landing struct{ *warehouse }

func newLanding(t *testing.T) landing {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (id INT) STORED AS carbondata")
	return landing{w}
}

func csvOf(ids ...any) []byte {
	return []byte("id\n" + strings.ReplaceAll(fmt.Sprintln(ids...), " ", "\n"))
}

func (l landing) put(name string, content []byte) {
	path := filepath.Join(l.inputs, name)
	check(l.t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(l.t, os.WriteFile(path, content, 0o600))
}

func (l landing) touch(name string) {
	later := time.Now().Add(time.Hour)
	check(l.t, os.Chtimes(filepath.Join(l.inputs, name), later, later))
}

// statements returns the ways to load a path of the landing folder with some options.
func (l landing) statements(path, options string) map[string]string {
	path = filepath.Join(l.inputs, path)
	return map[string]string{
		"LOAD":   fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE t OPTIONS (%s)", path, options),
		"INSERT": fmt.Sprintf("INSERT INTO t SELECT id FROM read_files('%s') OPTIONS (%s)", path, options),
		"staging": fmt.Sprintf("CREATE TEMPORARY VIEW v (id INT) USING csv OPTIONS (path '%s', header 'true'); INSERT INTO t SELECT * FROM v OPTIONS (%s)",
			path, options),
	}
}

const skipLoaded = "'SKIP_LOADED_FILES'='true'"

func forEachWayToLoad(t *testing.T, test func(t *testing.T, l landing, load func(path, options string) string)) {
	for _, way := range []string{"LOAD", "INSERT", "staging"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			l := newLanding(t)
			test(t, l, func(path, options string) string { return l.statements(path, options)[way] })
		})
	}
}

// want runs a script, and checks its status and that it has one warning with these parts, or else none.
func (l landing) want(script string, status statement.Status, warning ...string) {
	l.t.Helper()
	got := l.run(script)
	lacks := func(part string) bool {
		return !strings.Contains(strings.ReplaceAll(got.Warnings[0], l.inputs+"/", ""), part)
	}
	if got.Status != status || len(got.Warnings) != min(len(warning), 1) || slices.ContainsFunc(warning, lacks) {
		l.t.Errorf("%s\ngot %s with %q, want %s with %q", script, got.Status, got.Warnings, status, warning)
	}
}

func (l landing) wantFailure(script string, code failure.Code, part string) {
	l.t.Helper()
	if _, err := l.try(script); err == nil || failure.CodeOf(err) != code || !strings.Contains(err.Error(), part) {
		l.t.Errorf("%s\ngot %v, want %s with %q", script, err, code.Name, part)
	}
}

// wantRecord takes each file as "name rows segment".
func (l landing) wantRecord(want ...string) {
	l.t.Helper()
	var got []string
	for _, cells := range l.run("SHOW LOADED FILES FOR TABLE t").Rows {
		got = append(got, fmt.Sprintf("%s %s %s", filepath.Base(cells[0].(string)), cells[2], cells[3]))
	}
	if !slices.Equal(got, want) {
		l.t.Errorf("on record are %q, want %q", got, want)
	}
}

func TestOnlyNewFilesAreLoaded(t *testing.T) {
	forEachWayToLoad(t, func(_ *testing.T, l landing, load func(path, options string) string) {
		l.want(load("", skipLoaded), statement.AlreadyLoaded)
		l.want(load("*/*.csv", skipLoaded), statement.AlreadyLoaded)
		l.wantFailure(load("typo", skipLoaded), failure.InputNotFound, "typo")
		l.wantFailure(load("typo/*.csv", skipLoaded), failure.InputNotFound, "typo")

		l.put("b.csv", csvOf(1, 2))
		l.want(load("", skipLoaded+", 'DRY_RUN'='true'"), statement.Success)
		l.wantFailure(load("", skipLoaded+", 'MIN_ROWS'='3'"), failure.TooFewRows, "2 rows")
		l.want(load("", skipLoaded+", 'MIN_ROWS'='2'"), statement.Success)
		l.want(load("b.csv", skipLoaded+", 'MIN_ROWS'='2'"), statement.AlreadyLoaded)

		l.put("a.csv", csvOf(3))
		l.put("deep/c.csv", []byte("id\n"))
		l.want(load("a.csv", "'MIN_ROWS'='0'"), statement.Success) // Without the option, it goes on no record.
		l.want(load("", skipLoaded), statement.Success)
		l.wantRows("SELECT * FROM t", "[1]", "[2]", "[3]", "[3]")
		l.wantRecord("a.csv 1 2", "b.csv 2 0", "c.csv 0 2")

		l.run("DELETE FROM TABLE t WHERE SEGMENT.ID IN (0); INSERT OVERWRITE t VALUES (9); CLEAN FILES FOR TABLE t OPTIONS ('force'='true')")
		l.want(load("", skipLoaded), statement.AlreadyLoaded)
	})
}

func TestChangedFiles(t *testing.T) {
	forEachWayToLoad(t, func(_ *testing.T, l landing, load func(path, options string) string) {
		l.put("a.csv", csvOf(1))
		l.run(load("", skipLoaded))
		l.touch("a.csv")
		l.wantFailure(load("", skipLoaded), failure.LoadedFileChanged, `a.csv" has changed since it was loaded as segment 0: its time was`)
		l.want(load("", skipLoaded+", 'CHANGED_FILES'='SKIP'"), statement.AlreadyLoaded, `skipped 1 file that changed after loading: "a.csv"`)

		l.put("a.csv", csvOf(1, 2))
		l.put("b.csv", csvOf(3))
		l.wantFailure(load("", skipLoaded), failure.LoadedFileChanged, "its size was 5 bytes and is 7")
		l.want(load("", skipLoaded+", 'CHANGED_FILES'='SKIP'"), statement.Success, "a.csv")
		l.want(load("", skipLoaded+", 'CHANGED_FILES'='LOAD'"), statement.Success, "loading 1 file again")
		l.want(load("", skipLoaded), statement.AlreadyLoaded)
		l.wantRows("SELECT * FROM t", "[1]", "[1]", "[2]", "[3]")
		l.wantRecord("a.csv 1 0", "a.csv 2 2", "b.csv 1 1")
	})
}

func TestALinkDoesNotMakeAFileNew(t *testing.T) {
	l := newLanding(t)
	l.put("days/m.csv", csvOf(1))
	l.run(l.statements("days", skipLoaded)["LOAD"])
	l.put("days/b.csv", csvOf(2))
	check(t, os.Symlink("m.csv", filepath.Join(l.inputs, "days", "a-latest.csv")))
	check(t, os.Symlink("days", filepath.Join(l.inputs, "alias")))
	l.run(l.statements("alias", skipLoaded)["LOAD"])
	l.wantRecord("b.csv 1 1", "m.csv 1 0")
}

func TestEachFileIsOnRecordWithTheRowsThatItGave(t *testing.T) {
	l := newLanding(t)
	var archive bytes.Buffer
	members := zip.NewWriter(&archive)
	for _, name := range []string{"x.csv", "y!/z.csv"} {
		member, err := members.Create(name)
		check(t, err)
		_, err = member.Write(csvOf(1, 2, -1))
		check(t, err)
	}
	check(t, members.Close())
	l.put("a.zip", archive.Bytes())
	l.put("b\xff.csv", csvOf(1, "bad", -1))
	l.put("c.csv", append(csvOf(1), bytes.Repeat([]byte("123456789\n"), 900_000)...)) // It takes several tasks.
	l.run(fmt.Sprintf("DROP TABLE t; CREATE TABLE t STORED AS carbondata AS SELECT CAST(id AS INT) AS id FROM read_files('%s') WHERE CAST(id AS INT) > 0 "+
		"OPTIONS (%s, 'BAD_RECORDS_ACTION'='IGNORE')", l.inputs, skipLoaded))
	l.wantRecord("a.zip 4 0", "b\ufffd.csv 1 0", "c.csv 900001 0")
	l.want(l.statements("", skipLoaded)["LOAD"], statement.AlreadyLoaded)
}

func TestALoadThatIsOvertakenTakesTheRest(t *testing.T) {
	forEachWayToLoad(t, func(_ *testing.T, l landing, load func(path, options string) string) {
		behind := func(rival string) landing {
			slow := *l.warehouse
			slow.Loader = overtaken{Loader: l.Loader, beforeLoad: sync.OnceFunc(func() { l.run(rival) })}
			return landing{&slow}
		}
		l.put("a.csv", csvOf(1))
		l.put("b.csv", csvOf(2))
		behind(load("a.csv", skipLoaded)).want(load("", skipLoaded), statement.Success)
		l.put("c.csv", csvOf(3))
		behind(load("", skipLoaded)).want(load("", skipLoaded), statement.AlreadyLoaded)
		l.wantRows("SELECT * FROM t", "[1]", "[2]", "[3]")
		l.wantRecord("a.csv 1 0", "b.csv 1 1", "c.csv 1 2")
	})
}

func TestOverwriteWithNewFilesOnly(t *testing.T) {
	l := newLanding(t)
	overwrite := strings.Replace(l.statements("", skipLoaded)["LOAD"], "INTO", "OVERWRITE INTO", 1)
	l.put("a.csv", csvOf(1))
	l.want(overwrite, statement.Success)
	l.put("b.csv", csvOf(2))
	l.want(overwrite, statement.Success, "new files alone")
	l.want(overwrite, statement.AlreadyLoaded)
	l.wantRows("SELECT * FROM t", "[2]")
}

func TestALabelWithOtherInput(t *testing.T) {
	forEachWayToLoad(t, func(t *testing.T, l landing, load func(path, options string) string) {
		const one, many, fresh = "'LABEL'='one'", "'LABEL'='many'", "'LABEL'='fresh', " + skipLoaded
		l.put("a.csv", csvOf(1))
		l.put("b.csv", csvOf(2))
		for _, script := range []string{load("a.csv", one), load("", many), load("", fresh)} {
			l.want(script, statement.Success)
			l.want(script, statement.AlreadyLoaded)
			l.want(load("a.csv", one+", "+skipLoaded), statement.AlreadyLoaded)
		}
		l.want(load("b.csv", one), statement.AlreadyLoaded, `read 1 file ("a.csv"), and this one has 1 file ("b.csv")`)
		l.touch("a.csv")
		l.want(load("a.csv", one), statement.AlreadyLoaded, `the time or ETag of "a.csv"`)
		l.want(load("", many), statement.AlreadyLoaded, "one of its 2 files", `written since: "a.csv";`)
		l.put("a.csv", csvOf(1, 1))
		l.want(load("a.csv", one), statement.AlreadyLoaded, `the size of "a.csv" was 5 bytes and is 7`)
		l.put("c.csv", csvOf(3))
		l.want(load("", many), statement.AlreadyLoaded, "read 2 files", "has 3 files", "c.csv")
		l.want(load("", fresh), statement.AlreadyLoaded, `2 new or changed files: "a.csv", "c.csv"`)
		check(t, os.Remove(filepath.Join(l.inputs, "a.csv")))
		l.want(load("a.csv", one), statement.AlreadyLoaded)
		l.wantRows("SELECT COUNT(*) FROM t", "[5]")
	})
}
