//go:build integration && linux

package cluster_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const label = "'label'='night'"

// alone returns a warehouse whose coordinators do their work themselves.
func alone(warehouse storagetest.Folder) *testbed.Cluster {
	return &testbed.Cluster{Folder: warehouse, Env: []string{"CARBONLOAD_SCRATCH=" + warehouse.T.TempDir()}}
}

// frozenMidway starts a statement, and stops its coordinator once the journal has a note of a split.
func frozenMidway(table testbed.Table, sql string) *testbed.Process {
	table.T.Helper()
	coordinator := table.Coordinate(sql, tinySplits)
	list := func(folder string) (locations []string) {
		entries, _ := table.Store.List(table.T.Context(), folder)
		for _, entry := range entries {
			locations = append(locations, storage.Join(folder, entry.Name))
		}
		return locations
	}
	testbed.Until(table.T, "a split in the journal", func() bool {
		if !coordinator.Running() {
			table.T.Fatal("the load ended too soon")
		}
		for _, load := range list(storage.Join(table.Location, "_carbonload")) {
			for _, page := range list(storage.Join(load, "journal")) {
				if data, _ := storage.ReadFile(table.T.Context(), table.Store, page); bytes.Contains(data, []byte("split ")) && bytes.HasSuffix(data, []byte("}")) {
					return true
				}
			}
		}
		return false
	})
	coordinator.Signal(syscall.SIGSTOP)
	return coordinator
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
			frozenMidway(table, load).Kill()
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
		frozenMidway(table, load).Kill()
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
	frozen := frozenMidway(table, load)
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
	frozenMidway(table, create).Kill()
	killed := time.Now().UTC().Format("2006-01-02 15:04:05.000000")
	wantResumed(table, create)
	table.Coordinate("SELECT count(*) FROM t WHERE loaded < TIMESTAMP '"+killed+"'").WantExit(0, fmt.Sprintf(`"rows":[[%d]]`, manyRows))
	table.WantNoStrays()
}

func TestLoadOfAnArchiveIsResumed(t *testing.T) {
	t.Parallel()
	table := alone(storagetest.Local(t)).CreateTable("t", testbed.GlobalSort)
	input := table.Input(0, manyRows)
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	table.Must(writer.AddFS(os.DirFS(filepath.Dir(input))))
	table.Must(writer.Close())
	input = strings.TrimSuffix(input, ".csv") + ".zip"
	table.Must(os.WriteFile(input, archive.Bytes(), 0o644))
	load := table.Load(input, label)
	frozenMidway(table, load).Kill()
	wantResumed(table, load)
	table.WantRows(manyRows)
	table.WantNoStrays()
}
