//go:build integration && linux

package faults_test

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

// fault is a kind of harm.
type fault struct {
	name string
	// strike does the harm, and reports whether there is evidence that the load met it.
	strike                            func(*round) (landed bool)
	ofWorker, needsRuns, onHDFS, onS3 bool
}

var faults = []fault{
	{name: "kill a worker", strike: (*round).killWorker, ofWorker: true},
	{name: "freeze a worker", strike: (*round).freezeWorker, ofWorker: true},
	{name: "kill the coordinator", strike: (*round).killCoordinator},
	{name: "restart NATS", strike: (*round).restartNATS},
	{name: "delete a run", strike: (*round).deleteRun, needsRuns: true},
	{name: "corrupt a run", strike: (*round).corruptRun, needsRuns: true},
	{name: "restart the DataNode", strike: (*round).restartDataNode, onHDFS: true},
	{name: "throttle S3", strike: (*round).throttle, onS3: true},
	{name: "cut S3's replies short", strike: (*round).cutReplies, onS3: true},
	{name: "drop the reply to a commit", strike: (*round).dropCommitReply, onS3: true},
}

// coordinatorSays waits for the load to end, and reports whether its log has a text.
func (r *round) coordinatorSays(text string) bool {
	r.coordinator.Wait()
	return r.coordinator.Said(text)
}

func (r *round) killWorker() bool {
	r.worker.Kill()
	return r.coordinatorSays(testbed.RunAgain)
}

// freezeWorker thaws the worker either as another takes over its task, so that the two race, or after the commit.
func (r *round) freezeWorker() bool {
	race := r.random.IntN(2) == 0
	r.worker.Signal(syscall.SIGSTOP)
	testbed.Until(r.t, "the lease to lapse", func() bool {
		return !r.coordinator.Running() || race && r.coordinator.Said(testbed.RunAgain)
	})
	r.worker.Signal(syscall.SIGCONT)
	return r.coordinatorSays(testbed.RunAgain)
}

func (r *round) killCoordinator() bool {
	r.coordinator.Kill()
	return r.coordinator.Wait() < 0
}

// restartNATS keeps the server down for up to 4 s.
func (r *round) restartNATS() bool {
	r.table.NATS.Kill()
	time.Sleep(time.Duration(r.random.IntN(4000)) * time.Millisecond)
	r.table.NATS.Revive()
	failed := r.coordinator.Wait() != 0
	_, afterwards, _ := strings.Cut(r.coordinator.Output(), "connected to NATS again")
	return failed || strings.Contains(afterwards, "phase done")
}

func (r *round) deleteRun() bool { return r.harmRun(os.Remove) }

// corruptRun flips one bit.
func (r *round) corruptRun() bool {
	place, bit := r.random.Float64(), r.random.IntN(8)
	return r.harmRun(func(path string) error {
		data, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		defer file.Close()
		offset := int(place * float64(len(data)))
		_, err = file.WriteAt([]byte{data[offset] ^ 1<<bit}, int64(offset))
		return err
	})
}

func (r *round) harmRun(harm func(path string) error) bool {
	var runs []string
	testbed.Until(r.t, "a run", func() bool {
		found, _ := filepath.Glob(filepath.Join(r.table.Location, "_carbonload", "*", "*.run"))
		for _, path := range found {
			if info, err := os.Stat(path); err == nil && info.Size() > 0 {
				runs = append(runs, path)
			}
		}
		return len(runs) > 0 || !r.coordinator.Running()
	})
	return len(runs) > 0 && harm(pick(r.random, runs)) == nil && r.coordinatorSays("a run cannot be read")
}

// restartDataNode has landed if the load, which is over in less time than a DataNode takes to start, was held up or failed.
func (r *round) restartDataNode() bool {
	r.hdfs.MustRun(r.t, "restart-datanode")
	return r.coordinator.Running() || r.coordinator.Wait() != 0
}
