//go:build integration && linux

package cluster_test

import (
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

// These tests sit out long timeouts. They start their outage before t.Parallel, so that it runs while they wait their turn.

// midLoad is a load that one worker has begun to scan.
type midLoad struct {
	testbed.Table
	statement           string
	coordinator, worker *testbed.Process
}

func startLoad(t *testing.T) midLoad {
	table := testbed.New(storagetest.Local(t), 1).CreateTable("t", testbed.GlobalSort)
	statement := table.Load(table.Input(0, manyRows))
	load := midLoad{table, statement, table.Coordinate(statement, tinySplits), table.Workers[0]}
	load.worker.Await(testbed.TaskStarted + " kind=scan")
	return load
}

func TestNATSStaysAway(t *testing.T) {
	load := startLoad(t)
	load.NATS.Kill()
	t.Parallel()
	wantRefusal(load.Table, load.coordinator, "NATS has not taken tasks for 1m0s", "not connected to NATS")
	load.NATS.Revive()
	load.Run(load.statement) // the worker has waited
	load.WantRows(manyRows)
}

func TestLastWorkerDies(t *testing.T) {
	load := startLoad(t)
	load.worker.Kill()
	t.Parallel()
	wantRefusal(load.Table, load.coordinator, "no worker has answered for 30s")
	wantEmptyQueue(load.Cluster)
}

func TestFrozenCoordinatorGoesOnAfterItsTasksWereDropped(t *testing.T) {
	load := startLoad(t)
	freezeInMidTask(t, load.coordinator, load.worker)
	t.Parallel()
	testbed.Until(t, "an empty queue", func() bool { return queuedTasks(load.Cluster).Msgs == 0 })
	load.coordinator.Signal(syscall.SIGCONT)
	load.coordinator.Succeeded()
	load.WantRows(manyRows)
	load.WantNoStrays()
}

func TestFrozenCoordinatorSurvivesCleanFiles(t *testing.T) {
	load := startLoad(t)
	freezeInMidTask(t, load.coordinator, load.worker)
	t.Parallel()
	load.Run("CLEAN FILES FOR TABLE t")
	load.coordinator.Signal(syscall.SIGCONT)
	load.coordinator.Succeeded()
	load.WantRows(manyRows)
	load.WantNoStrays()
}
