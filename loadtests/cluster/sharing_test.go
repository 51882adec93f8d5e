//go:build integration && linux

package cluster_test

import (
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

// race runs statements at once. The workers come only when every load has queued a task, so none has a head start.
func race(c *testbed.Cluster, statements []string) (reports []testbed.Report) {
	c.T.Helper()
	var coordinators []*testbed.Process
	// Coordinators soon give up if nobody answers their call for workers. This one answers, and takes no task.
	defer connect(c).Worker().Close()
	for _, sql := range statements {
		coordinators = append(coordinators, c.Coordinate(sql))
	}
	testbed.Until(c.T, "a task of each load", func() bool { return queuedLoads(c) == len(statements) })
	c.AddWorker("--slots=4")
	c.AddWorker("--slots=4")
	for _, coordinator := range coordinators {
		reports = append(reports, coordinator.Succeeded())
	}
	return reports
}

func TestEightCoordinatorsWithOneLabelCommitOnce(t *testing.T) {
	onEachStore(t, func(t *testing.T, warehouse storagetest.Folder) {
		table := testbed.New(warehouse, 0).CreateTable("t", testbed.GlobalSort)
		load := table.Load(table.Input(0, fewRows), "'label'='once'")
		got := map[testbed.Report]int{}
		for _, report := range race(table.Cluster, slices.Repeat([]string{load}, 8)) {
			got[report]++
		}
		want := map[testbed.Report]int{{Status: "success", Segment: "0"}: 1, {Status: "already_loaded", Segment: "0"}: 7}
		if !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		table.WantRows(fewRows)
		table.WantNoStrays()
		wantEmptyQueue(table.Cluster)
	})
}

func TestConcurrentLoadsEachGetASegment(t *testing.T) {
	onEachStore(t, func(t *testing.T, warehouse storagetest.Folder) {
		table := testbed.New(warehouse, 0).CreateTable("t", testbed.GlobalSort)
		var loads, segments []string
		for i := range int64(4) {
			loads = append(loads, table.Load(table.Input(i*fewRows, (i+1)*fewRows)))
		}
		for _, report := range race(table.Cluster, loads) {
			segments = append(segments, report.Segment)
		}
		if slices.Sort(segments); !slices.Equal(segments, []string{"0", "1", "2", "3"}) {
			t.Errorf("the segments are %q", segments)
		}
		table.WantRows(4 * fewRows)
		wantEmptyQueue(table.Cluster)
	})
}

func TestSmallLoadIsNotStarved(t *testing.T) {
	large := newTable(t, 1)
	small, worker := large.CreateTable("small", testbed.NoSort), large.Workers[0]
	smallLoad := "LOAD DATA INPATH '" + small.Input(0, fewRows) + "' INTO TABLE small"
	const largeTask, smallTask = testbed.TaskStarted + " kind=scan", testbed.TaskStarted + " kind=stream"

	first := large.Coordinate(large.Load(large.Input(0, manyRows)), tinySplits)
	worker.Await(largeTask)
	worker.Signal(syscall.SIGSTOP)
	second := small.Coordinate(smallLoad)
	testbed.Until(t, "the small load's task", func() bool { return queuedLoads(large.Cluster) == 2 })
	before := worker.Count(largeTask)
	worker.Signal(syscall.SIGCONT)
	second.Succeeded()
	first.Succeeded()

	ahead, behind, _ := strings.Cut(worker.Output(), smallTask)
	// Two may have been queued, and one on its way to the worker.
	if waitedFor := strings.Count(ahead, largeTask) - before; waitedFor > 3 || !strings.Contains(behind, largeTask) {
		t.Errorf("the small load waited for %d tasks, and overtook %d", waitedFor, strings.Count(behind, largeTask))
	}
	small.WantRows(fewRows)
	large.WantRows(manyRows)
}

func TestWorkersJoinAndDrainInMidLoad(t *testing.T) {
	table := newTable(t, 1)
	leaving := table.Workers[0]
	coordinator := table.Coordinate(table.Load(table.Input(0, manyRows)), tinySplits)
	freezeInMidTask(t, coordinator, leaving)
	taken := leaving.Count(testbed.TaskStarted)
	leaving.Signal(syscall.SIGTERM)
	leaving.Await("draining")
	coordinator.Signal(syscall.SIGCONT)
	leaving.WantExit(0, "worker stopped")
	// The task that it had may have been ending just as the coordinator froze.
	if started, done := leaving.Count(testbed.TaskStarted), leaving.Count("outcome=success"); done != started || started > taken+1 {
		t.Errorf("the worker had taken %d tasks when it was told to drain; it started %d and finished %d", taken, started, done)
	}

	joining := table.AddWorker()
	coordinator.Succeeded()
	if !joining.Said("outcome=success") || coordinator.Said(testbed.RunAgain) {
		t.Error("the new worker should have done the rest, and nothing twice")
	}
	table.WantRows(manyRows)
	wantEmptyQueue(table.Cluster)
}

func TestHealthFollowsTheConnection(t *testing.T) {
	table := newTable(t, 0)
	address := fmt.Sprint("--metrics-addr=:", testbed.FreePorts(t, 1))
	worker := table.AddWorker(address)
	health := func() *testbed.Process { return testbed.Start(t, testbed.Command("worker", "health", address)) }
	health().WantExit(0)
	table.NATS.Kill()
	worker.Await("lost the connection")
	health().WantExit(1, "not ready: not connected to NATS\n")
	worker.Signal(syscall.SIGTERM)
	wantPrompt(t, func() { worker.WantExit(0, "address=127.0.0.1:", "draining") })
}

func TestWorkerSurvivesAClosedStderrAndDrainsOnHangup(t *testing.T) {
	table := newTable(t, 0)
	reader, writer, err := os.Pipe()
	table.Must(err)
	table.Must(reader.Close())
	defer writer.Close()
	command := table.WorkerCommand()
	command.Stderr = writer
	worker := testbed.Start(t, command)
	loadFewRows(table).Succeeded()
	worker.Signal(syscall.SIGHUP)
	worker.Signal(syscall.SIGHUP)
	if signal.Ignored(syscall.SIGHUP) { // the tests run under nohup, and so does the worker
		worker.Signal(syscall.SIGTERM)
	}
	worker.WantExit(0)
	table.WantRows(fewRows)
}

func TestSecondSignalStopsAWorkerAtOnce(t *testing.T) {
	table := newTable(t, 1)
	worker := table.Workers[0]
	coordinator := table.Coordinate(table.Load(table.Input(0, manyRows)), tinySplits)
	freezeInMidTask(t, coordinator, worker)
	worker.Signal(syscall.SIGTERM)
	worker.Await("draining")
	worker.Signal(syscall.SIGTERM)
	wantPrompt(t, func() { worker.WantExit(0, "worker stopped") })
	table.AddWorker()
	coordinator.Signal(syscall.SIGCONT)
	coordinator.Succeeded()
	table.WantRows(manyRows)
	table.WantNoStrays()
}

// wantPrompt tells what takes a moment from what sits out a lease, or a worker's wait for a silent coordinator.
func wantPrompt(t *testing.T, do func()) {
	t.Helper()
	started := time.Now()
	if do(); time.Since(started) > 9*time.Second {
		t.Errorf("it took %s", time.Since(started))
	}
}

func TestWorkerDropsTheTasksOfAKilledCoordinator(t *testing.T) {
	table := newTable(t, 1)
	worker := table.Workers[0]
	coordinator := table.Coordinate(table.Load(table.Input(0, manyRows)), tinySplits)
	freezeInMidTask(t, coordinator, worker)
	coordinator.Kill()
	testbed.Until(t, "an idle worker and an empty queue", func() bool {
		return worker.Count(testbed.TaskStarted) == worker.Count(testbed.TaskEnded) && queuedTasks(table.Cluster).Msgs == 0
	})
	if !worker.Said("outcome=canceled") {
		t.Error("the worker takes its last task for a success")
	}
	table.WantRows(0)
}

func TestInterruptLeavesNothing(t *testing.T) {
	for name, workers := range map[string]int{"alone": 0, "cluster": 2} {
		t.Run(name, func(t *testing.T) {
			table, scratch := newTable(t, workers), t.TempDir()
			if workers == 0 {
				table.Env = nil
			}
			coordinator := table.Coordinate(table.Load(table.Input(0, 2*manyRows)), tinySplits, "--scratch", scratch)
			coordinator.Await("phase=sample")
			testbed.Until(t, "a run", func() bool {
				runs, _ := filepath.Glob(table.Location + "/_carbonload/*/*.run")
				return len(runs) > 0 || workers == 0 // alone, it keeps them in memory
			})
			coordinator.Signal(syscall.SIGINT)
			wantPrompt(t, func() { coordinator.WantExit(1, "interrupt", "nothing was committed") })
			table.WantRows(0)
			table.WantNoStrays()
			if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
				t.Errorf("the scratch folder holds %v; error: %v", left, err)
			}
			if workers > 0 {
				wantEmptyQueue(table.Cluster)
			}
		})
	}
}
