//go:build integration && linux

package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"sync"
	"testing"
)

// ports lie below the range that the kernel hands out, so no connection takes that of a server while it restarts.
var ports = struct {
	sync.Mutex
	next int
}{next: 10_000 + rand.IntN(15_000)}

// FreePorts returns the first of n consecutive ports that nothing listens on.
func FreePorts(t *testing.T, n int) int {
	t.Helper()
	ports.Lock()
	defer ports.Unlock()
	for free := 0; free < n; ports.next++ {
		if ports.next > 32_000 {
			t.Fatal("no free ports")
		}
		if listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(ports.next)); err != nil {
			free = 0
		} else {
			free++
			Must(t, listener.Close())
		}
	}
	return ports.next - n
}

// NATS is a nats-server.
type NATS struct {
	*Process
	URL             string
	program, config string
}

// JetStream returns the configuration that turns JetStream on.
func JetStream(t *testing.T) string {
	return fmt.Sprintf("jetstream { store_dir: %q, max_memory_store: 64MB, max_file_store: 64MB }\n", t.TempDir())
}

// StartNATS starts a server with this configuration.
func StartNATS(t *testing.T, config string) *NATS {
	t.Helper()
	return startNATS(t, filepath.Join(programs, "nats-server"), config)
}

// StartOldestNATS is StartNATS for the oldest release that is supported.
func StartOldestNATS(t *testing.T, config string) *NATS {
	t.Helper()
	program := os.Getenv("CARBONLOAD_TEST_OLDEST_NATS")
	if program == "" {
		t.Fatal("set CARBONLOAD_TEST_OLDEST_NATS to the path of nats-server 2.9.10, which is Debian 12's")
	}
	return startNATS(t, program, config)
}

func startNATS(t *testing.T, program, config string) *NATS {
	t.Helper()
	address, file := "127.0.0.1:"+strconv.Itoa(FreePorts(t, 1)), filepath.Join(t.TempDir(), "nats.conf")
	Must(t, os.WriteFile(file, fmt.Appendf(nil, "listen: %q\n%s", address, config), 0o600))
	n := &NATS{URL: "nats://" + address, program: program, config: file}
	n.start(t)
	return n
}

// Revive starts a server that was killed, at the same address.
func (n *NATS) Revive() { n.start(n.t) }

func (n *NATS) start(t *testing.T) {
	t.Helper()
	n.Process = Start(t, exec.Command(n.program, "--config", n.config))
	n.Await("Server is ready")
}

var hdfsURL = regexp.MustCompile(`hdfs://\S+`)

// HDFS is the folder of a cluster of loadtests/hdfs/cluster.sh.
type HDFS string

// StartHDFS starts a cluster that the test is free to harm, and returns it with its URL.
func StartHDFS(t *testing.T) (cluster HDFS, url string) {
	t.Helper()
	const clusterPorts = 6
	cluster = HDFS(t.TempDir())
	t.Cleanup(func() { cluster.MustRun(t, "down") })
	out := cluster.MustRun(t, "up", strconv.Itoa(FreePorts(t, clusterPorts)))
	return cluster, hdfsURL.FindString(out)
}

// Run runs an action of cluster.sh, from a test in a folder of loadtests.
func (h HDFS) Run(action string, args ...string) (output string, err error) {
	out, err := exec.Command("../hdfs/cluster.sh", append([]string{action, string(h)}, args...)...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("cluster.sh %s: %w\n%s", action, err, out)
	}
	return string(out), err
}

// MustRun is Run, which must succeed.
func (h HDFS) MustRun(t *testing.T, action string, args ...string) string {
	t.Helper()
	output, err := h.Run(action, args...)
	Must(t, err)
	return output
}
