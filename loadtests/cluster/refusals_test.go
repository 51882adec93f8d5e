//go:build integration && linux

package cluster_test

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

// wantRefusal checks that a load fails with these words, without retries, and leaves nothing behind.
func wantRefusal(table testbed.Table, coordinator *testbed.Process, texts ...string) {
	table.T.Helper()
	coordinator.WantExit(1, append(texts, "nothing was committed")...)
	if coordinator.Said("will be tried again") {
		table.T.Error("a task was retried, though that cannot help")
	}
	table.WantRows(0)
	table.WantNoStrays()
}

func loadFewRows(table testbed.Table, flags ...string) *testbed.Process {
	table.T.Helper()
	return table.Coordinate(table.Load(table.Input(0, fewRows)), flags...)
}

// wantNoConnection checks that both programs give up at once, with these words.
func wantNoConnection(table testbed.Table, flags []string, texts ...string) (coordinator, worker *testbed.Process) {
	table.T.Helper()
	coordinator, worker = loadFewRows(table, flags...), testbed.Start(table.T, table.WorkerCommand(flags...))
	wantPrompt(table.T, func() {
		wantRefusal(table, coordinator, texts...)
		worker.WantExit(1, texts...)
	})
	return coordinator, worker
}

func TestNATSUnreachable(t *testing.T) {
	table := newTable(t, 0)
	table.NATS.Kill()
	wantNoConnection(table, nil, "cannot reach NATS at "+table.NATS.URL, "check --nats")
}

func TestJetStreamOff(t *testing.T) {
	t.Parallel()
	table := testbed.Join(storagetest.Local(t), testbed.StartNATS(t, "")).CreateTable("t", testbed.NoSort)
	wantNoConnection(table, nil, "JetStream is off", "--jetstream")
}

func TestReplicasOnASingleServer(t *testing.T) {
	wantNoConnection(newTable(t, 0), []string{"--nats-replicas=3"}, "3 copies", "lower --nats-replicas")
}

func TestNoWorker(t *testing.T) {
	table := newTable(t, 0)
	wantRefusal(table, loadFewRows(table), "no worker has answered for 10s", "worker --nats URL")
	wantEmptyQueue(table.Cluster)
}

func TestUnsharedWarehouse(t *testing.T) {
	table := newTable(t, 0)
	// This path names a different folder in each process, as a local path does on each machine.
	command := table.CoordinatorCommand(table.Load(table.Input(0, fewRows)), "--warehouse=/proc/self/cwd")
	worker := table.WorkerCommand()
	command.Dir, worker.Dir = table.Root, t.TempDir()
	table.AddWorkerCommand(worker)
	wantRefusal(table, testbed.Start(t, command), "must share the warehouse")
}

func TestPermissionDenied(t *testing.T) {
	table := newTable(t, 0)
	input, command := table.Input(0, fewRows), table.WorkerCommand()
	if os.Geteuid() == 0 { // nothing is denied to root
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		table.Must(os.Chmod(filepath.Dir(table.Root), 0o755))
	} else { // the coordinator can still use its work folder, but no block can be made
		table.Must(errors.Join(os.MkdirAll(table.Location+"/_carbonload", 0o755), os.Chmod(table.Location, 0o555)))
		t.Cleanup(func() { table.Must(os.Chmod(table.Location, 0o755)) })
	}
	table.AddWorkerCommand(command)
	wantRefusal(table, table.Coordinate(table.Load(input)), "permission denied", table.Location, "give the user")
}

func TestFileWhereAFolderBelongs(t *testing.T) {
	t.Parallel()
	table := testbed.New(storagetest.Local(t), 2).CreateTable("t", testbed.Partitioned)
	obstacle := table.Location + "/part=1"
	table.Must(os.WriteFile(obstacle, nil, 0o600))
	loadFewRows(table).WantExit(1, "no worker is left", "not a directory", "nothing was committed")
	table.Must(os.Remove(obstacle))
	table.WantRows(0)
	table.WantNoStrays()
}

func TestAllowConfinesAWorker(t *testing.T) {
	table := newTable(t, 0)
	inside, outside := table.Input(0, fewRows), table.Input(0, fewRows)
	allowed := filepath.Dir(inside)
	table.AddWorker("--allow", table.Root, "--allow", allowed)
	climb, err := filepath.Rel(allowed, outside)
	table.Must(errors.Join(err, os.Symlink(outside, allowed+"/file.csv"), os.Symlink(filepath.Dir(outside), allowed+"/folder")))
	for _, path := range []string{outside, allowed + "/" + climb, allowed + "/file.csv", allowed + "/folder/rows.csv"} {
		wantRefusal(table, table.Coordinate(table.Load(path)), "leads outside", "--allow")
	}

	// Its blocks would go through a link.
	partitioned, elsewhere := table.CreateTable("p", testbed.Partitioned), t.TempDir()
	table.Must(os.Symlink(elsewhere, partitioned.Location+"/part=1"))
	partitioned.Coordinate(partitioned.Load(inside)).WantExit(1, "leads outside", "part=1")
	if written, err := os.ReadDir(elsewhere); err != nil || len(written) > 0 {
		t.Errorf("the worker wrote %v outside its prefixes; error: %v", written, err)
	}

	table.Run(table.Load(inside))
	table.WantRows(fewRows)
}

func TestWorkerRefusesAnUnknownVersion(t *testing.T) {
	table := newTable(t, 1)
	channel := connect(table.Cluster).Load("future")
	defer channel.Close()
	table.Must(channel.Publish(t.Context(), task.Task{Envelope: task.Envelope{Version: 99, Load: "future", ID: 7}}))
	table.Workers[0].Await("the task has version 99")
	report := <-channel.Reports()
	report.Answer(task.No)
	if report.Task != 7 || report.Failure == nil {
		t.Fatalf("got the report %+v", report.Report)
	}
	storagetest.WantFailure(t, report.Failure.Err(), failure.Environment, "version 99", "same release")
	table.Run(table.Load(table.Input(0, fewRows)))
	wantEmptyQueue(table.Cluster)
}

func TestTaskThatKillsEveryWorkerFailsTheLoad(t *testing.T) {
	table := newTable(t, 0)
	rig := connect(table.Cluster)
	doomed := rig.Worker()
	defer doomed.Close()
	coordinator := loadFewRows(table)
	for i := range 10 {
		lease := rig.Next(doomed)
		work, err := lease.Task()
		table.Must(err)
		_, err = lease.Report(t.Context(), work.Load, task.Report{Task: work.ID, Attempt: strconv.Itoa(i), Worker: "doomed"})
		table.Must(err)
		lease.Release() // as its lapse would, but sooner
	}
	table.AddWorker()
	wantRefusal(table, coordinator, "10 workers died or froze", "--memory")
}

func TestResultsLargerThanThePayloadLimit(t *testing.T) {
	t.Parallel()
	c := testbed.Join(storagetest.Local(t), testbed.StartNATS(t, testbed.JetStream(t)+"max_payload: 256KB"))
	table := c.CreateTable("t", testbed.GlobalSort)
	c.AddWorker()
	// The sample of these rows takes over a megabyte.
	c.Run(table.Load(table.Input(0, manyRows)), "--timeout=1m")
	table.WantRows(manyRows)
	table.WantNoStrays()
}
