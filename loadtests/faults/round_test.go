//go:build integration && linux

package faults_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/s3proxy"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const (
	rowsPerLoad = 200_000
	workers     = 2
	// workerFaultCost is the most that a dead or frozen worker may add to a load.
	workerFaultCost = 30 * time.Second
)

// round is two loads into a new table on a new cluster: one left in peace, and one that meets the fault.
type round struct {
	t      *testing.T
	fault  *fault
	random *rand.Rand
	hdfs   testbed.HDFS
	// proxy stands between the programs and S3, and env tells them so.
	proxy *s3proxy.Proxy
	env   []string

	table       testbed.Table
	coordinator *testbed.Process
	// worker has just started a task when the fault strikes.
	worker *testbed.Process
}

type outcome struct {
	// landed says that the fault touched the load.
	landed, rerun bool
	// extra is how much longer the load took, with its rerun, than the one left in peace.
	extra time.Duration
}

func (r *round) play(warehouse storagetest.Folder) (played outcome) {
	shapes := []string{testbed.GlobalSort, testbed.LocalSort, testbed.Partitioned}
	if !r.fault.needsRuns {
		shapes = append(shapes, testbed.NoSort)
	}
	shape := pick(r.random, shapes)
	cluster := testbed.New(warehouse, 0)
	cluster.Env = append(cluster.Env, r.env...)
	for range workers {
		cluster.AddWorker()
	}
	r.table = cluster.CreateTable("t", shape)
	if r.random.IntN(2) == 0 { // a load with several ranges then combines its runs
		r.table.Env = append(r.table.Env, "CARBONLOAD_COMBINE_ABOVE=1")
	}
	input := r.table.Input
	if r.fault.onS3 {
		input = r.table.StoredInput
	}
	first, second := input(0, rowsPerLoad), input(rowsPerLoad, 2*rowsPerLoad)
	load := r.table.Load(second, "'label'='second'")

	started := time.Now()
	r.table.Run(r.table.Load(first))
	usual := time.Since(started)
	defer r.poll()()

	kind, reached := r.chooseMoment()
	started = time.Now()
	r.coordinator = r.table.Coordinate(load)
	testbed.Until(r.t, "the moment of the fault", func() bool { return reached() || !r.coordinator.Running() })
	if r.worker != nil {
		played.landed = r.fault.strike(r)
	}
	if played.rerun = r.coordinator.Wait() != 0; played.rerun {
		r.checkFailure()
		r.table.Run(load)
	}
	played.extra = time.Since(started) - usual
	r.t.Logf("%+v, at a %s task of %s", played, kind, shape)
	if r.fault.ofWorker && (played.rerun || played.extra >= workerFaultCost) {
		r.t.Errorf("a worker's fault must not fail a load, nor cost %s", workerFaultCost)
	}
	if r.fault.onS3 && played.rerun {
		r.t.Error("a fault that passes must not fail a load on S3")
	}
	r.checkEnd()
	return played
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// chooseMoment picks a task by its kind and its turn, among those that the first load had.
// reached sets r.worker once the next load has started that task.
func (r *round) chooseMoment() (kind string, reached func() bool) {
	starts := func(kind string) (byWorker [workers]int) {
		for i, worker := range r.table.Workers {
			byWorker[i] = worker.Count(testbed.TaskStarted + " kind=" + kind)
		}
		return byWorker
	}
	sum := func(counts [workers]int) (total int) {
		for _, count := range counts {
			total += count
		}
		return total
	}
	kinds := []string{"scan", "combine", "write", "stream"}
	kind = pick(r.random, slices.DeleteFunc(kinds, func(kind string) bool { return sum(starts(kind)) == 0 }))
	before := starts(kind)
	target := sum(before) + 1 + r.random.IntN(sum(before))
	return kind, func() bool {
		now := starts(kind)
		for i := range now {
			if now[i] > before[i] && sum(now) >= target {
				r.worker = r.table.Workers[i]
			}
		}
		before = now
		return r.worker != nil
	}
}

// poll reads the whole table again and again until stop is called. It must see the second load whole or not at all.
func (r *round) poll() (stop func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for seen := int64(rowsPerLoad); ctx.Err() == nil; time.Sleep(250 * time.Millisecond) {
			rows, err := r.table.ReadRows(ctx)
			_, wrong := errors.AsType[testbed.WrongRowsError](err)
			if err != nil && !wrong && (ctx.Err() != nil || r.fault.onHDFS) {
				continue // without its DataNode, the table cannot be read
			}
			if err != nil || rows != seen && rows != 2*rowsPerLoad {
				r.t.Errorf("after %d rows, a reader saw %d; error: %v", seen, rows, err)
				return
			}
			seen = rows
		}
	}()
	return func() { cancel(); <-stopped }
}

// checkFailure requires a coordinator that failed to have said why, and to have left the table as it was.
func (r *round) checkFailure() {
	if r.coordinator.Wait() < 0 {
		return // killed, perhaps after its commit; the label is there for that
	}
	r.coordinator.WantExit(1, "nothing was committed")
	r.t.Log("the load failed:", r.coordinator.Report().Error)
	r.table.WantRows(rowsPerLoad)
}

// checkEnd looks at the table once no worker can touch it any more.
func (r *round) checkEnd() {
	r.table.Drain()
	if version := r.table.Snapshot().Version; version != 2 {
		r.t.Errorf("the log is at version %d after CREATE TABLE and two loads", version)
	}
	if r.coordinator.Wait() < 0 {
		r.table.Run("CLEAN FILES FOR TABLE t")
	}
	r.table.WantRows(2 * rowsPerLoad)
	r.table.WantNoStrays()
}
