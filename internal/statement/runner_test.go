package statement_test

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
)

// overtaken lets a rival commit after a statement has read its table, and before its work begins.
type overtaken struct {
	statement.Loader
	beforeLoad, beforeCompact func()
}

func (o overtaken) Load(ctx context.Context, load coordinator.Load) (coordinator.Result, error) {
	o.beforeLoad()
	return o.Loader.Load(ctx, load)
}

func (o overtaken) Compact(ctx context.Context, name string, snapshot *table.Snapshot, choice *compact.Choice) (coordinator.Result, error) {
	o.beforeCompact()
	return o.Loader.Compact(ctx, name, snapshot, choice)
}

func (w *warehouse) overtaken(beforeLoad, beforeCompact func()) *warehouse {
	slow := *w
	slow.Loader = overtaken{w.Loader, beforeLoad, beforeCompact}
	return &slow
}

// files lists what is under the root, folders with a final slash.
func (w *warehouse) files() (files []string) {
	check(w.t, fs.WalkDir(os.DirFS(w.root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			path += "/"
		}
		files = append(files, path)
		return err
	}))
	return files[1:]
}

func (w *warehouse) blockFiles() []string {
	return slices.DeleteFunc(w.files(), func(file string) bool {
		return !strings.HasSuffix(file, ".parquet") || strings.Contains(file, "_delta_log")
	})
}

func TestOneSideOfAConflictFailsCleanly(t *testing.T) {
	w := newWarehouse(t)
	var (
		add       = w.loadOf("id", "3") + "INTO TABLE t"
		overwrite = w.loadOf("id", "4") + "OVERWRITE INTO TABLE t"
		compact   = "ALTER TABLE t COMPACT 'MAJOR'"
		remove    = "DELETE FROM TABLE t WHERE SEGMENT.ID IN (0)"
		alter     = "ALTER TABLE t SET TBLPROPERTIES ('sort_columns'='id')"
	)
	for _, pair := range []struct {
		first, second string
		conflicts     bool
		want          []string
	}{
		{add, add, false, []string{"[1]", "[2]", "[3]", "[3]"}},
		{add, compact, false, []string{"[1]", "[2]", "[3]"}},
		{overwrite, add, false, []string{"[3]", "[4]"}},
		{add, overwrite, true, []string{"[1]", "[2]", "[3]"}},
		{overwrite, overwrite, true, []string{"[4]"}},
		{overwrite, compact, true, []string{"[4]"}},
		{remove, compact, true, []string{"[2]"}},
		{compact, compact, true, []string{"[1]", "[2]"}},
		{alter, add, false, []string{"[1]", "[2]", "[3]"}},
		{compact, overwrite, false, []string{"[4]"}},
	} {
		w.run("DROP TABLE IF EXISTS t; CREATE TABLE t (id INT) STORED AS carbondata;" +
			w.loadOf("id", "1") + "INTO TABLE t;" + w.loadOf("id", "2") + "INTO TABLE t")
		var blocks []string
		rival := sync.OnceFunc(func() { w.run(pair.first); blocks = w.blockFiles() })
		_, err := w.overtaken(rival, rival).try(pair.second)
		if errors.Is(err, table.ErrConflict) != pair.conflicts || (err != nil) != pair.conflicts {
			t.Errorf("%q after %q: %v", pair.second, pair.first, err)
		}
		if err != nil && strings.Count(err.Error(), "nothing was committed") != 1 {
			t.Errorf("%q does not say once that nothing was committed", err)
		}
		if left := w.blockFiles(); pair.conflicts && !slices.Equal(left, blocks) {
			t.Errorf("%q after %q left %v in place of %v", pair.second, pair.first, left, blocks)
		}
		w.wantRows("SELECT * FROM t", pair.want...)
	}
}

func TestLabelThatAnotherJobCommitsFirst(t *testing.T) {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (id INT) STORED AS carbondata")
	load := w.loadOf("id", "1") + "INTO TABLE t OPTIONS ('label'='once')"
	if got := w.overtaken(func() { w.run(load) }, nil).run(load); got.Status != statement.AlreadyLoaded || got.Segment != "0" {
		t.Errorf("got %+v", got)
	}
	w.wantRows("SELECT * FROM t", "[1]")
}

func TestFailedAutoMergeIsAWarning(t *testing.T) {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (id INT) STORED AS carbondata TBLPROPERTIES ('auto_load_merge'='true', 'compaction_level_threshold'='2,0');" +
		w.loadOf("id", "1") + "INTO TABLE t")
	slow := w.overtaken(func() {}, func() { w.run("DELETE FROM TABLE t WHERE SEGMENT.ID IN (0)") })
	got := slow.run(w.loadOf("id", "2") + "INTO TABLE t")
	if got.Status != statement.Success || len(got.Warnings) != 1 || !strings.Contains(got.Warnings[0], "AUTO_LOAD_MERGE failed") {
		t.Errorf("got %+v", got)
	}
	w.wantRows("SELECT * FROM t", "[2]")
}

func TestCompactionThatFailsAfterItsFirstMerge(t *testing.T) {
	w := newWarehouse(t)
	w.run("CREATE TABLE t (id INT) STORED AS carbondata TBLPROPERTIES ('compaction_level_threshold'='2,0');" +
		strings.Repeat(w.loadOf("id", "1")+"INTO TABLE t;", 4))
	merges := 0
	got, err := w.overtaken(nil, func() {
		if merges++; merges == 2 {
			w.run("DELETE FROM TABLE t WHERE SEGMENT.ID IN (3)")
		}
	}).try("ALTER TABLE t COMPACT 'MINOR'")
	if err == nil || !strings.HasSuffix(err.Error(), "statements committed: 1 (COMPACT default.t) in part") || len(got.Compactions) != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestDropDeletesOnlyWhatIsOurs(t *testing.T) {
	w := newWarehouse(t)
	load := w.loadOf("id,p", "1,a")
	w.run("USE db; CREATE TABLE t (id INT) PARTITIONED BY (p STRING) STORED AS carbondata;" + load + "INTO TABLE t;" +
		"CREATE TABLE gone.t (id INT, p STRING) STORED AS carbondata;" + load + "INTO TABLE gone.t")
	for _, file := range []string{"notes", "t/p=a/mine.parquet"} {
		check(t, os.WriteFile(filepath.Join(w.Warehouse, "db", file), nil, 0o600))
	}
	w.wantRows("SHOW TABLES IN db", `["db","t"]`)
	w.wantRows("DROP DATABASE db CASCADE; DROP DATABASE gone CASCADE; SHOW DATABASES", `["default"]`)
	want := []string{"warehouse/", "warehouse/db/", "warehouse/db/notes", "warehouse/db/t/", "warehouse/db/t/p=a/", "warehouse/db/t/p=a/mine.parquet"}
	if got := w.files(); !slices.Equal(got, want) {
		t.Errorf("left %v", got)
	}
}

func TestRelativePathsStartAtTheWorkingDirectory(t *testing.T) {
	w := newWarehouse(t)
	t.Chdir(w.root)
	check(t, os.WriteFile("in.csv", []byte("id\n1\nx\n"), 0o600))
	w.run(`CREATE TABLE t (id INT) STORED AS carbondata LOCATION 'data';
		LOAD DATA INPATH 'in.csv' INTO TABLE t OPTIONS ('bad_records_action'='redirect', 'bad_record_path'='bad')`)
	if files := w.files(); !slices.Contains(files, "bad/") || !slices.Contains(files, "data/_delta_log/") {
		t.Errorf("made %v", files)
	}
	t.Chdir(w.inputs)
	w.wantRows("SELECT * FROM t", "[1]")
}

func TestLogAndMetrics(t *testing.T) {
	w := newWarehouse(t)
	var log strings.Builder
	w.Log = slog.New(slog.NewTextHandler(&log, nil))
	load := w.loadOf("id", "1") + "INTO TABLE t "
	_, err := w.try("CREATE TABLE t (id INT) STORED AS carbondata TBLPROPERTIES ('colour'='red');" + load + "OPTIONS ('dry_run'='true');" +
		strings.Repeat(load+"OPTIONS ('label'='a');", 2) + w.loadOf("id", "x") + "INTO TABLE t")
	if failure.ClassOf(err) != failure.BadInput {
		t.Fatal(err)
	}
	scrape := httptest.NewRecorder()
	w.Metrics.Handler(nil).ServeHTTP(scrape, httptest.NewRequest("GET", "/metrics", nil))
	for _, want := range []string{
		`msg="created table" table=default.t`, "level=WARN", "colour",
		`status="success",table="default.t"} 1`, `status="already_loaded",table="default.t"} 1`, `status="failed",table="default.t"} 1`,
	} {
		if all := log.String() + scrape.Body.String(); !strings.Contains(all, want) {
			t.Errorf("no %q in:\n%s", want, all)
		}
	}
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	w := newWarehouse(t)
	closed, err := os.Create(filepath.Join(w.inputs, "out"))
	check(t, errors.Join(err, closed.Close()))
	err = w.print(console.NewJSON(closed), "CREATE DATABASE a; CREATE DATABASE b")
	if !errors.Is(err, fs.ErrClosed) || !strings.HasSuffix(err.Error(), "statements committed: 1 (CREATE DATABASE)") {
		t.Error(err)
	}
	w.wantRows("SHOW DATABASES", `["a"]`, `["default"]`)
}

func TestLocationWhoseFilesAreGone(t *testing.T) {
	w := newWarehouse(t)
	longest := strings.Repeat("t", 240)
	w.run("CREATE TABLE " + longest + " (id INT) LOCATION '${root}/data'")
	check(t, os.RemoveAll(filepath.Join(w.root, "data")))
	if _, err := w.try("SELECT * FROM " + longest); !errors.Is(err, table.ErrNotFound) || !strings.Contains(err.Error(), "forget the name with DROP TABLE") {
		t.Error(err)
	}
	w.wantRows("DROP TABLE " + longest + "; SHOW TABLES")
}

func TestPanicFailsItsStatement(t *testing.T) {
	w := newWarehouse(t)
	buggy := w.overtaken(func() { panic("a bug") }, nil)
	got, err := buggy.try("CREATE TABLE t (id INT);" + w.loadOf("id", "1") + "INTO TABLE t; DROP TABLE t")
	if failure.ClassOf(err) != failure.Internal || got.Status != statement.Failed ||
		!strings.HasSuffix(err.Error(), "a bug; statements committed: 1 (CREATE TABLE default.t)") {
		t.Errorf("got %+v, %v", got, err)
	}
	w.wantRows("SELECT COUNT(*) FROM t", "[0]")
}
