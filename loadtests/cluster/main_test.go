//go:build integration && linux

// Package cluster_test uses real coordinator, worker and nats-server processes as an operator would.
package cluster_test

import (
	"flag"
	"log/slog"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	natsclient "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/transport/nats"
	"github.com/carbonload/carbonload/internal/transport/transporttest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const (
	fewRows  = 1000
	manyRows = 200_000
	// tinySplits cuts manyRows into about 300 tasks.
	tinySplits = "--split-size=32KiB"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than there are cores run at once, unless -parallel is given.
	if err := flag.Set("test.parallel", "6"); err != nil {
		panic(err)
	}
	os.Exit(testbed.Main(m))
}

// newTable makes a sorted table on local disk, in a cluster of its own. The test runs in parallel.
func newTable(t *testing.T, workers int) testbed.Table {
	t.Helper()
	t.Parallel()
	return testbed.New(storagetest.Local(t), workers).CreateTable("t", testbed.GlobalSort)
}

// onEachStore runs a test with a warehouse on local disk, and with one on HDFS.
func onEachStore(t *testing.T, test func(t *testing.T, warehouse storagetest.Folder)) {
	t.Parallel()
	t.Run("local", func(t *testing.T) { test(t, storagetest.Local(t)) })
	t.Run("hdfs", func(t *testing.T) { test(t, storagetest.HDFS(t)) })
}

// freezeInMidTask stops a coordinator while a worker has one of its tasks, which therefore cannot end.
func freezeInMidTask(t *testing.T, coordinator, worker *testbed.Process) {
	t.Helper()
	busy := func() bool { return worker.Count(testbed.TaskStarted) > worker.Count(testbed.TaskEnded) }
	testbed.Until(t, "a worker in mid-task", func() bool {
		if !coordinator.Running() {
			t.Fatal("the load ended too soon")
		}
		if !busy() {
			return false
		}
		coordinator.Signal(syscall.SIGSTOP)
		time.Sleep(200 * time.Millisecond) // an answer may be on its way
		if !busy() {
			coordinator.Signal(syscall.SIGCONT)
			return false
		}
		return true
	})
}

// streamInfo describes the task queue as the server has it.
func streamInfo(t *testing.T, url string) (*jetstream.StreamInfo, error) {
	t.Helper()
	time.Sleep(20 * time.Millisecond) // callers poll, and each call takes a connection
	conn, err := natsclient.Connect(url)
	testbed.Must(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	testbed.Must(t, err)
	stream, err := js.Stream(t.Context(), "CARBONLOAD_TASKS")
	if err != nil {
		return nil, err
	}
	return stream.Info(t.Context(), jetstream.WithSubjectFilter(">"))
}

func queuedTasks(c *testbed.Cluster) jetstream.StreamState {
	c.T.Helper()
	info, err := streamInfo(c.T, c.NATS.URL)
	c.Must(err)
	return info.State
}

// queuedLoads counts the loads that have a task in the queue.
func queuedLoads(c *testbed.Cluster) int {
	c.T.Helper()
	loads := map[string]bool{}
	for subject := range queuedTasks(c).Subjects {
		loads[subject[:strings.LastIndexByte(subject, '.')]] = true
	}
	return len(loads)
}

func wantEmptyQueue(c *testbed.Cluster) {
	c.T.Helper()
	if state := queuedTasks(c); state.Msgs != 0 || state.LastSeq == 0 {
		c.T.Errorf("the stream holds %d of the %d tasks that it was given", state.Msgs, state.LastSeq)
	}
}

// connect lets a test play a coordinator or a worker.
func connect(c *testbed.Cluster) transporttest.Rig {
	c.T.Helper()
	conn, err := nats.Connect(c.T.Context(), nats.Config{URL: c.NATS.URL}, "test", slog.New(slog.DiscardHandler))
	c.Must(err)
	c.T.Cleanup(conn.Close)
	return transporttest.NewRig(c.T, conn)
}
