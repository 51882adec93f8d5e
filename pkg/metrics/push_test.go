//go:build integration

package metrics_test

import (
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/pkg/metrics"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startPushgateway runs Debian's Pushgateway for the length of a test, and returns its URL.
func startPushgateway(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	address := listener.Addr().String()
	check(t, listener.Close())
	gateway := exec.CommandContext(t.Context(), "prometheus-pushgateway", "--web.listen-address", address, "--persistence.file", "")
	check(t, gateway.Start())
	t.Cleanup(func() { _ = gateway.Wait() }) // It was killed.
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		if _, err := fetch("http://" + address + "/-/ready"); err == nil {
			return "http://" + address
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func fetch(url string) (string, error) {
	response, err := http.Get(url)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func TestPushLeavesNoCountOfAnEarlierRun(t *testing.T) {
	for name, loads := range map[string][]metrics.Load{
		"the run has no phase":         {{Table: "db.b", Status: metrics.LoadAlreadyLoaded}},
		"another table is loaded last": {{Table: "db.b", Status: metrics.LoadAlreadyLoaded}, {Table: "db.c", Status: metrics.LoadFailed}},
	} {
		t.Run(name, func(t *testing.T) {
			gateway := startPushgateway(t)
			check(t, exercised().Push(t.Context(), gateway)) // Its totals go to db.b.
			second := metrics.New("coordinator", "1.2.4")
			second.AddRead(0, 55)
			for _, load := range loads {
				second.LoadDone(load)
			}
			check(t, second.Push(t.Context(), gateway))

			text, err := fetch(gateway + "/metrics")
			check(t, err)
			const group = `instance="",job="carbonload",`
			wantLines(t, text,
				"carbonload_read_bytes_total{"+group+`table="`+loads[len(loads)-1].Table+`"} 55`,
				"carbonload_last_failure_timestamp_seconds{"+group+`table="db.b"}`,
				"carbonload_last_load_rows{"+group+`table="db.a"} 9`,
			)
			if strings.Count(text, "} 55\n") != 1 {
				t.Error("the totals are in several groups")
			}
			for line := range strings.Lines(text) {
				if !strings.HasPrefix(line, "carbonload_") || !strings.Contains(line, `table="db.b"`) {
					continue
				}
				ofSecondRun := strings.HasSuffix(line, " 0\n") || strings.HasSuffix(line, " 55\n") ||
					strings.Contains(line, `status="already_loaded"`) || strings.Contains(line, `version="1.2.4"`)
				if !ofSecondRun && !strings.HasPrefix(line, "carbonload_last_") {
					t.Errorf("left from the first run: %s", line)
				}
			}
		})
	}
}
