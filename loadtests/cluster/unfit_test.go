//go:build integration && linux

package cluster_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const setAside = "a worker is set aside for this load"

func TestMisconfiguredWorkerIsSetAsideForOneLoad(t *testing.T) {
	table := newTable(t, 1)
	other := table.CreateTable("other", testbed.NoSort)
	input := other.Input(0, fewRows)
	narrow := table.AddWorker("--slots=4", "--allow", other.Location, "--allow", filepath.Dir(input))
	coordinator := table.Coordinate(table.Load(table.Input(0, manyRows)), tinySplits)
	coordinator.WantExit(0, "leads outside")
	if coordinator.Count(setAside) != 1 || narrow.Count(testbed.TaskStarted) > 4 {
		t.Errorf("%d warnings; the worker started %d tasks", coordinator.Count(setAside), narrow.Count(testbed.TaskStarted))
	}
	table.WantRows(manyRows)
	table.WantNoStrays()

	table.Workers[0].Kill()
	table.Run(other.Load(input))
	other.WantRows(fewRows)
}

func TestWorkerThatLacksAPermissionIsSetAside(t *testing.T) {
	t.Parallel()
	for name, subject := range map[string]string{
		"pull": "$JS.API.CONSUMER.MSG.NEXT.>", "consumer": "$JS.API.CONSUMER.CREATE.>", "report": "carbonload.reports.>",
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuarded(t, `authorization { users: [{ user: full, password: `+secret+` },
				{ user: limited, password: `+secret+`, permissions: { publish: { deny: ["`+subject+`"] } } }] }`)
			g.Env = append(g.Env, "CARBONLOAD_NATS_USER=full", "CARBONLOAD_NATS_PASSWORD="+secret)
			g.AddWorker("--nats-user=limited")
			wantRefusal(g.Table, loadFewRows(g.Table, "--timeout=50s"), "cannot take tasks", "Permissions Violation")
			g.AddWorker()
			loadFewRows(g.Table).WantExit(0, setAside)
			g.WantRows(fewRows)
		})
	}
}

func TestChangedInputDoesNotWaitForABusyWorker(t *testing.T) {
	t.Parallel()
	table := testbed.New(storagetest.Local(t), 0).CreateTable("t", testbed.GlobalSort)
	defer connect(table.Cluster).Worker().Close()
	input := table.Input(0, fewRows)
	coordinator := table.Coordinate(table.Load(input), "--timeout=1m")
	testbed.Until(t, "a task", func() bool { return queuedLoads(table.Cluster) == 1 })
	table.Must(os.Truncate(input, 100))
	table.AddWorker()
	wantRefusal(table, coordinator, "changed during the load")
	if coordinator.Said("timeout") {
		t.Error("the load waited for the busy worker")
	}
}
