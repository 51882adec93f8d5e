//go:build integration && linux

package cluster_test

import (
	"testing"

	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/transport/transporttest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

func onOldestServer(t *testing.T) *testbed.Cluster {
	t.Parallel()
	return testbed.Join(storagetest.Local(t), testbed.StartOldestNATS(t, testbed.JetStream(t)))
}

func TestTransportOnTheOldestServer(t *testing.T) {
	t.Parallel()
	for name, test := range transporttest.Suite {
		t.Run(name, func(t *testing.T) { test(connect(onOldestServer(t))) })
	}
}

func TestLoadsEndBesideAnotherOnTheOldestServer(t *testing.T) {
	c := onOldestServer(t)
	large, small := c.CreateTable("large", testbed.GlobalSort), c.CreateTable("small", testbed.NoSort)
	worker := c.AddWorker()
	coordinator := c.Coordinate(large.Load(large.Input(0, manyRows)), tinySplits, "--timeout=2m")
	worker.Await(testbed.TaskStarted + " kind=scan")
	for i := range int64(3) {
		c.Run(small.Load(small.Input(i*fewRows, (i+1)*fewRows)), "--timeout=2m")
	}
	coordinator.Succeeded()
	large.WantRows(manyRows)
	small.WantRows(3 * fewRows)
	testbed.Until(t, "an empty queue", func() bool { return queuedTasks(c).Msgs == 0 })
}
