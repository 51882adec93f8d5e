//go:build integration && linux

package compose

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/loadtests/testbed"
)

const (
	exampleRows = 1000
	harmedRows  = 2_000_000
	// maxMisses is how often a load may end before two workers are caught with a task.
	maxMisses = 10
)

func TestUnderDocker(t *testing.T) {
	input := numbers(t, harmedRows)
	e := newEngine(t, slices.Concat(baseFiles, []string{"testdata/verbose.yaml"}), "INPUT_DIR="+input)
	containers := e.up("prometheus", "pushgateway")

	t.Log("three workers load the example, and Prometheus finds them and counts the rows")
	e.job().WantExit(0)
	e.wantRows("SELECT count(*) FROM "+exampleTable, fmt.Sprintf("[[%d]]", exampleRows))
	e.await(`sum(up{job="carbonload-worker"})`, workers)
	e.await(`sum(carbonload_rows_written_total{job="carbonload-worker"})`, exampleRows)
	e.await(`carbonload_last_load_rows`, exampleRows)

	t.Log("a load survives one worker killed and one cut off from the network")
	for range maxMisses {
		if e.loadAndHarm(containers[0], containers[1]) {
			return
		}
	}
	t.Errorf("the faults missed the load %d times", maxMisses)
}

func TestUnderDockerOnS3(t *testing.T) {
	const rows = 300_000
	e := newEngine(t, slices.Concat(s3Files, []string{"testdata/s3-loopback.yaml"}), "INPUT_DIR="+numbers(t, rows))
	e.aliases = false
	containers := e.up("pushgateway")
	for _, worker := range containers {
		if mounts := strings.TrimSpace(e.docker("inspect", "--format", "{{json .Mounts}}", worker)); mounts != "[]" {
			t.Errorf("a worker mounts %s", mounts)
		}
		eventually(t, "a worker to be ready", func() bool { return e.count(worker, "worker ready") > 0 })
	}
	e.compose("exec", "--no-TTY", "s3", "weed", "filer.copy", "-c=1", "-concurrentChunks=1", "/jobs/examples", "/jobs/input", "http://127.0.0.1:8888/buckets/carbonload/")

	e.job().WantExit(0)
	e.wantRows("SELECT count(*) FROM "+exampleTable, fmt.Sprintf("[[%d]]", exampleRows))

	t.Log("runs pass from worker to worker through the bucket")
	e.job("run", "--split-size", "256KiB", "-e", loadNumbers("s3://carbonload/input")).WantExit(0)
	e.wantNumbers(rows)
	if busy := slices.DeleteFunc(containers, func(worker string) bool { return e.count(worker, "kind=scan") == 0 }); len(busy) < 2 {
		t.Errorf("%d workers have scanned", len(busy))
	}
}

// loadNumbers sorts what numbers wrote into a new table.
func loadNumbers(path string) string {
	return `DROP TABLE IF EXISTS n;
		CREATE TABLE n (n BIGINT, digits STRING) TBLPROPERTIES ('sort_columns'='digits', 'sort_scope'='global_sort', 'global_sort_partitions'='6');
		LOAD DATA INPATH '` + path + `' INTO TABLE n`
}

// numbers returns a folder that any user can read, with a file of the numbers below n in a scattered order.
func numbers(t *testing.T, n int) string {
	const prime = 7919
	text := []byte("n,digits\n")
	for i := range n {
		text = fmt.Appendf(text, "%d,%020[1]d\n", i*prime%n)
	}
	folder := t.TempDir()
	testbed.Must(t, os.Chmod(folder, 0o755))
	testbed.Must(t, os.WriteFile(filepath.Join(folder, "numbers.csv"), text, 0o644))
	return folder
}

// loadAndHarm reports whether both workers lost a task. It leaves them as it found them.
func (e engine) loadAndHarm(killed, cutOff string) (landed bool) {
	const network = "carbonload-test_default"
	job := e.job("run", "--split-size", "1MiB", "-e", loadNumbers("input"))
	unfinished := func(worker string) int {
		return e.count(worker, testbed.TaskStarted) - e.count(worker, testbed.TaskEnded)
	}
	idle := [2]int{unfinished(killed), unfinished(cutOff)}
	caught := false
	eventually(e.t, "two workers to be busy", func() bool {
		e.docker("pause", killed, cutOff)
		if caught = unfinished(killed) > idle[0] && unfinished(cutOff) > idle[1]; !caught {
			e.docker("unpause", killed, cutOff)
		}
		return caught || !job.Running()
	})
	if caught {
		e.docker("network", "disconnect", network, cutOff)
		e.docker("kill", killed)
		e.docker("unpause", cutOff)
	}
	job.WantExit(0)
	if caught {
		e.docker("network", "connect", "--alias", "worker", network, cutOff)
		e.docker("start", killed)
	}
	e.wantNumbers(harmedRows)
	return caught && job.Count(testbed.RunAgain) >= 2
}

// wantNumbers checks that the table of loadNumbers holds each of the numbers below n once.
func (e engine) wantNumbers(n int) {
	e.t.Helper()
	job := e.job("run", "--json", "-e", "SELECT n FROM n")
	job.WantExit(0)
	var want []byte
	for i := range n {
		want = fmt.Appendf(want, ",[%d]", i)
	}
	if !strings.Contains(job.Output(), `"rows":[`+string(want[1:])+"]") {
		e.t.Errorf("the table does not hold each of the numbers below %d once", n)
	}
}
