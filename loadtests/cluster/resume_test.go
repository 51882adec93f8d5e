//go:build integration && linux

package cluster_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const label = "'label'='night'"

// alone returns a warehouse whose coordinators do their work themselves.
func alone(warehouse storagetest.Folder) *testbed.Cluster {
	return &testbed.Cluster{Folder: warehouse, Env: []string{"CARBONLOAD_SCRATCH=" + warehouse.T.TempDir()}}
}

// frozenMidway starts a statement, and stops its coordinator while there is something to resume.
// If the load was too quick for that, it starts again, with a new table of this shape or with none.
func frozenMidway(table testbed.Table, shape, sql string) *testbed.Process {
	table.T.Helper()
	for range 10 {
		coordinator := table.Coordinate(sql, "--split-size=128KiB")
		testbed.Until(table.T, "a split in the journal", func() bool { return !coordinator.Running() || hasSplitToResume(table) })
		if coordinator.Signal(syscall.SIGSTOP); hasSplitToResume(table) {
			return coordinator
		}
		coordinator.Signal(syscall.SIGCONT)
		coordinator.WantExit(0)
		if table.Run("DROP TABLE " + table.Name); shape != "" {
			table.CreateTable(table.Name, shape)
		}
	}
	table.T.Fatal("the load always ended too soon")
	return nil
}

func hasSplitToResume(table testbed.Table) bool {
	ctx, tree := table.T.Context(), loaddir.Tree{Store: table.Store, Table: table.Location}
	ids, _ := tree.WorkFolders(ctx)
	for _, id := range ids {
		if term, _ := tree.LastTerm(ctx, id); term != nil {
			pages, _ := term.ReadPages(ctx)
			return slices.ContainsFunc(pages, func(page []byte) bool { return bytes.Contains(page, []byte("split ")) })
		}
	}
	return false
}

func wantResumed(table testbed.Table, sql string) {
	table.T.Helper()
	if report := table.Run(sql); report.TasksReused == 0 || report.Status != "success" {
		table.T.Errorf("the rerun reports %+v", report)
	}
}

func TestKilledLoadIsResumed(t *testing.T) {
	onEachStore(t, func(t *testing.T, warehouse storagetest.Folder) {
		t.Parallel()
		for name, cluster := range map[string]*testbed.Cluster{"alone": alone(warehouse), "with_workers": testbed.New(warehouse, 2)} {
			table := cluster.CreateTable(name, testbed.GlobalSort)
			load := table.Load(table.Input(0, manyRows), label)
			frozenMidway(table, testbed.GlobalSort, load).Kill()
			wantResumed(table, load)
			table.WantRows(manyRows)
			table.Drain()
			table.Run("CLEAN FILES FOR TABLE " + name) // a task of the killed load may have ended late
			table.WantNoStrays()
		}
	})
}

func TestKilledLoadIsResumedOnS3(t *testing.T) {
	t.Parallel()
	server := testbed.StartS3(t)
	for name, cluster := range map[string]*testbed.Cluster{"alone": alone(server.Folder(t)), "with_workers": testbed.New(server.Folder(t), 0)} {
		scratch := t.TempDir()
		cluster.Env = append(append(cluster.Env, server.Env()...), "CARBONLOAD_SCRATCH="+scratch)
		if cluster.NATS != nil {
			cluster.AddWorker()
		}
		table := cluster.CreateTable(name, testbed.GlobalSort)
		load := table.Load(table.Input(0, manyRows/2), label)
		frozenMidway(table, testbed.GlobalSort, load).Kill()
		runsInScratch := func() int {
			runs, _ := filepath.Glob(filepath.Join(scratch, "carbonload-runs-*", "*"))
			return len(runs)
		}
		if runs := runsInScratch(); runs > 0 != (cluster.NATS == nil) {
			t.Errorf("%s: scratch has %d runs", name, runs)
		}
		wantResumed(table, load)
		table.WantRows(manyRows / 2)
		if runs := runsInScratch(); runs > 0 {
			t.Errorf("%s: %d runs were left in scratch", name, runs)
		}
	}
}

func TestFrozenCoordinatorCannotCommitAfterARerun(t *testing.T) {
	t.Parallel()
	table := alone(storagetest.Local(t)).CreateTable("t", testbed.Partitioned)
	load := table.Load(table.Input(0, manyRows), label)
	frozen := frozenMidway(table, testbed.Partitioned, load)
	wantResumed(table, load)
	frozen.Signal(syscall.SIGCONT)
	if status := frozen.Succeeded().Status; status != "already_loaded" {
		t.Errorf("the thawed coordinator reports %s", status)
	}
	table.WantRows(manyRows)
	if version := table.Snapshot().Version; version != 1 {
		t.Errorf("the log is at version %d after CREATE TABLE and one load", version)
	}
}

func TestResumedQueryKeepsItsFirstTime(t *testing.T) {
	t.Parallel()
	cluster := alone(storagetest.Local(t))
	table := testbed.Table{Cluster: cluster, Name: "t", Location: cluster.At("default/t")}
	create := fmt.Sprintf("CREATE TABLE t TBLPROPERTIES ('sort_columns'='word') AS SELECT id, word, part, current_timestamp() AS loaded FROM csv.`%s` OPTIONS (%s)",
		table.Input(0, manyRows), label)
	frozenMidway(table, "", create).Kill()
	killed := time.Now().UTC().Format("2006-01-02 15:04:05.000000")
	wantResumed(table, create)
	table.Coordinate("SELECT count(*) FROM t WHERE loaded < TIMESTAMP '"+killed+"'").WantExit(0, fmt.Sprintf(`"rows":[[%d]]`, manyRows))
	table.WantNoStrays()
}

func TestLoadOfANewArchiveIsResumed(t *testing.T) {
	t.Parallel()
	table := alone(storagetest.Local(t)).CreateTable("t", testbed.GlobalSort)
	input := table.Input(0, manyRows)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	table.Must(writer.AddFS(os.DirFS(filepath.Dir(input))))
	table.Must(writer.Close())
	input = strings.TrimSuffix(input, ".csv") + ".zip"
	table.Must(os.WriteFile(input, archive.Bytes(), 0o644))
	load := table.Load(input, label, "'skip_loaded_files'='true'")
	frozenMidway(table, testbed.GlobalSort, load).Kill()
	wantResumed(table, load)
	table.WantRows(manyRows)
	table.Coordinate("SHOW LOADED FILES FOR TABLE t").WantExit(0, fmt.Sprintf(`rows.zip",%d,%d,`, archive.Len(), manyRows))
}
