//go:build integration && linux

package hdfs_test

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const mib = storagetest.MiB

// Each step leaves the cluster worse off than the one before.
func TestThreeDataNodes(t *testing.T) {
	t.Setenv("HDFS_DATANODES", "3")
	t.Setenv("HDFS_HA", "")
	t.Setenv("HDFS_KERBEROS", "")
	c := startCluster(t)
	t.Run("OneIsFrozen", c.testFrozenDataNode)

	old, data := storagetest.HDFS(t), storagetest.Noise(12*mib)
	old.Put("file", data)
	reader := old.Open("file")
	old.WantRange(reader, data, 0, 1000)
	t.Run("OneDiesInMidLoad", c.testDeathInMidLoad)

	t.Run("Read", func(t *testing.T) {
		f := storagetest.Folder{T: t, Store: storagetest.NewRouter(t), Root: old.Root}
		f.WantRange(reader, data, 1000, len(data)-1000)
		f.WantFile("file", data)
	})
	t.Run("Write", func(t *testing.T) { writeFromNewProcesses(t, 4) })
	t.Run("WriteOneCopy", func(t *testing.T) {
		useSetting(t, "dfs.replication", "1")
		writeFromNewProcesses(t, 8)
	})
	t.Run("Suite", func(t *testing.T) {
		f := storagetest.HDFS(t)
		storagetest.Suite(t, f.Store, f.Root)
	})
	t.Run("Load", func(t *testing.T) {
		table := testbed.New(storagetest.HDFS(t), 1).CreateTable("t", testbed.GlobalSort)
		load := table.Coordinate(table.Load(table.Input(0, 50_000)))
		load.Succeeded()
		table.WantRows(50_000)
		if load.Said(testbed.RunAgain) {
			t.Errorf("a DataNode that was dead from the start failed a task:\n%s", load.Output())
		}
	})
	if report := c.MustRun(t, "dfsadmin", "-report"); !strings.Contains(report, "Live datanodes (3)") {
		t.Errorf("the NameNode has noticed the death, so these tests prove nothing:\n%s", report)
	}
	t.Run("TheLastReportsLate", c.testLateBlockReports)
}

// signal sends a signal to a server of this cluster.
func (c cluster) signal(t *testing.T, server string, signal syscall.Signal) {
	t.Helper()
	text, err := os.ReadFile(c.file(server + ".pid"))
	testbed.Must(t, err)
	pid, err := strconv.Atoi(strings.Fields(string(text))[0])
	testbed.Must(t, err)
	testbed.Must(t, syscall.Kill(pid, signal))
}

// useSetting gives new clients a Hadoop configuration with only this setting.
func useSetting(t *testing.T, key, value string) {
	conf := storagetest.Local(t)
	conf.Put("hdfs-site.xml", fmt.Appendf(nil, "<configuration><property><name>%s</name><value>%s</value></property></configuration>", key, value))
	t.Setenv("HADOOP_CONF_DIR", conf.Root)
}

// writeFromNewProcesses writes through stores that know nothing of a dead DataNode, several
// files at once in each. Nothing tries such a file again, so none may fail.
func writeFromNewProcesses(t *testing.T, stores int) {
	data := storagetest.Noise(3*mib + 1)
	var writers sync.WaitGroup
	for range stores {
		f := storagetest.HDFS(t)
		for _, name := range []string{"a", "b", "c"} {
			writers.Go(func() {
				file, err := f.Store.Create(t.Context(), f.At(name), storage.CreateOptions{BlockSize: mib})
				if err == nil {
					_, _ = file.Write(data) // Close has the error.
					err = file.Close()
				}
				if err != nil {
					t.Error(err)
				}
				f.WantFile(name, data)
			})
		}
	}
	writers.Wait()
}

// A frozen DataNode takes connections and never answers. With this timeout, waiting for it would hang the test.
func (c cluster) testFrozenDataNode(t *testing.T) {
	useSetting(t, "dfs.client.socket-timeout", "3600000")
	c.signal(t, "datanode3", syscall.SIGSTOP)
	defer c.signal(t, "datanode3", syscall.SIGCONT)
	writeFromNewProcesses(t, 2)
}

func (c cluster) testDeathInMidLoad(t *testing.T) {
	const rows = 400_000
	table := testbed.New(storagetest.HDFS(t), 2).CreateTable("t", testbed.GlobalSort)
	open := table.Create("open", storage.CreateOptions{})
	table.Write(open, storagetest.Noise(2*mib))
	load := table.Coordinate(table.Load(table.Input(0, rows)))
	testbed.Until(t, "some tasks to end", func() bool {
		return table.Workers[0].Count(testbed.TaskEnded)+table.Workers[1].Count(testbed.TaskEnded) >= 8 || !load.Running()
	})
	c.signal(t, "datanode2", syscall.SIGKILL)
	if !load.Running() {
		t.Fatalf("the load ended too soon:\n%s", load.Output())
	}
	load.Succeeded()
	table.WantRows(rows)
	table.WantNoStrays()

	// A block that was half sent to the dead DataNode must not pass for whole.
	storagetest.WantFailure(t, open.Close(), failure.Transient, table.At("open"))
}

// Until the NameNode has heard of a file's first block it adds no third, and does not take the second for the last.
func (c cluster) testLateBlockReports(t *testing.T) {
	c.signal(t, "datanode3", syscall.SIGKILL)
	c.MustRun(t, "restart-datanode", "-D", "dfs.blockreport.incremental.intervalMsec=1000")
	f, data := storagetest.HDFS(t), storagetest.Noise(6*mib)
	f.Put("file", data)
	f.WantFile("file", data)
	f.Put("short", data[:mib+1])
	f.WantFile("short", data[:mib+1])
	log, err := os.ReadFile(c.file("nn1.log"))
	f.Must(err)
	if !bytes.Contains(log, []byte("Not replicated yet: "+storage.ParseURL(f.At("file")).Path)) {
		t.Error("the NameNode never refused a block, so this test proves nothing")
	}
}
