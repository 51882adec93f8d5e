package metrics_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/carbonload/carbonload/pkg/metrics"
)

func get(handler http.Handler, path string) (status int, body string) {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, path, nil))
	return response.Code, response.Body.String()
}

func scrape(t *testing.T, m *metrics.Metrics) string {
	t.Helper()
	status, body := get(m.Handler(nil), "/metrics")
	if status != http.StatusOK {
		t.Fatalf("/metrics answered %d: %s", status, body)
	}
	return body
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line) {
			t.Errorf("no line starts with %q", line)
		}
	}
}

// exercised returns metrics on which every recording method has been called.
func exercised() *metrics.Metrics {
	m := metrics.New("coordinator", "1.2.3")
	m.AddRead(10, 700)
	m.AddWritten(9, 200)
	m.AddRejected(1)
	m.AddSpilled(650)
	m.BlockDone(0.97)
	m.TaskDone("scan", metrics.Failed, 2*time.Second)
	m.Retry("scan")
	m.PhaseDone("commit", time.Second)
	m.SetQueueDepth(5)
	m.SetSlots(4)
	m.AddBusySlots(3)
	m.AddBusySlots(-1)
	m.AddRunningLoads(1)
	m.LoadDone(metrics.Load{Table: "db.a", Status: metrics.LoadPartial, Rows: 9, Rejected: 1, Duration: time.Minute, Skew: 1.5})
	m.LoadDone(metrics.Load{Table: "db.a", Status: metrics.LoadAlreadyLoaded})
	m.LoadDone(metrics.Load{Table: "db.b", Status: metrics.LoadFailed})
	return m
}

func TestRecordedValuesAreServed(t *testing.T) {
	text := scrape(t, exercised())
	wantLines(t, text,
		"carbonload_read_bytes_total 700\n",
		"carbonload_written_bytes_total 200\n",
		"carbonload_spilled_bytes_total 650\n",
		"carbonload_block_fill_ratio_sum 0.97\n",
		`carbonload_tasks_total{kind="scan",outcome="failed"} 1`,
		`carbonload_tasks_total{kind="write",outcome="failed"} 0`,
		`carbonload_task_duration_seconds_sum{kind="scan"} 2`,
		`carbonload_task_retries_total{kind="scan"} 1`,
		`carbonload_phase_duration_seconds_sum{phase="commit"} 1`,
		"carbonload_queue_depth 5\n",
		"carbonload_slots 4\n",
		"carbonload_slots_busy 2\n",
		"carbonload_loads_running 1\n",
		`carbonload_loads_total{status="failed",table="db.b"} 1`,
		`carbonload_last_load_rows{table="db.a"} 9`,
		`carbonload_last_load_rejected_rows{table="db.a"} 1`,
		`carbonload_last_load_duration_seconds{table="db.a"} 60`,
		`carbonload_partition_skew_ratio{table="db.a"} 1.5`,
		`carbonload_last_success_timestamp_seconds{table="db.a"}`,
		`carbonload_last_failure_timestamp_seconds{table="db.b"}`,
	)
	if strings.Contains(text, `carbonload_last_success_timestamp_seconds{table="db.b"}`) {
		t.Error("a table that never loaded has a success time")
	}
}

func TestEveryKindOfTaskStartsAtZero(t *testing.T) {
	text := scrape(t, metrics.New("worker", "test"))
	for _, kind := range []string{"sample", "cut", "scan", "combine", "write", "stream", "check", "merge", "keys", "filter", "resolve"} {
		wantLines(t, text,
			fmt.Sprintf(`carbonload_tasks_total{kind=%q,outcome="success"} 0`, kind),
			fmt.Sprintf(`carbonload_task_retries_total{kind=%q} 0`, kind),
			fmt.Sprintf(`carbonload_task_duration_seconds_count{kind=%q} 0`, kind),
		)
	}
}

func TestMetricsFollowConventionsAndAreDocumented(t *testing.T) {
	text := scrape(t, exercised())
	problems, err := promlint.New(strings.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Errorf("lint: %v %v", problems, err)
	}
	manual, err := os.ReadFile("../../docs/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`# TYPE (carbonload_\w+) (\w+)`).FindAllStringSubmatch(text, -1) {
		if row := fmt.Sprintf("| `%s` | %s |", match[1], match[2]); !strings.Contains(string(manual), row) {
			t.Errorf("docs/metrics.md lacks the row %s", row)
		}
	}
}

func TestLabelsAreBounded(t *testing.T) {
	m := metrics.New("worker", "test")
	var callers sync.WaitGroup
	for caller := range 4 {
		callers.Go(func() {
			for i := range 300 {
				value := fmt.Sprintf("\xff\"\n%d-%d", caller, i)
				m.Retry(value)
				m.LoadDone(metrics.Load{Table: value, Status: metrics.LoadFailed})
			}
		})
	}
	callers.Wait()
	text := scrape(t, m)
	if kinds := strings.Count(text, "\ncarbonload_task_retries_total{"); kinds > 50 {
		t.Errorf("%d kinds have a series", kinds)
	}
	wantLines(t, text, `carbonload_loads_total{status="failed",table="other"} 200`)
}

func TestProbes(t *testing.T) {
	notReady := errors.New("not connected to NATS")
	handler := metrics.New("worker", "test").Handler(func() error { return notReady })
	if status, _ := get(handler, "/healthz"); status != http.StatusOK {
		t.Errorf("/healthz answered %d", status)
	}
	if status, body := get(handler, "/readyz"); status != http.StatusServiceUnavailable || body != "not connected to NATS\n" {
		t.Errorf("/readyz answered %d %q while not ready", status, body)
	}
	notReady = nil
	if status, _ := get(handler, "/readyz"); status != http.StatusOK {
		t.Errorf("/readyz answered %d while ready", status)
	}
}

func TestPushSendsThePasswordButNeverShowsIt(t *testing.T) {
	gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ops" || password != "secret-1" {
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer gateway.Close()
	m, host := exercised(), gateway.Listener.Addr().String()
	if err := m.Push(t.Context(), "http://ops:secret-1@"+host); err != nil {
		t.Error(err)
	}
	for _, url := range []string{"http://ops:secret-2@" + host, "ops:secret-1@" + host, "http://ops:secret%@" + host} {
		if err := m.Push(t.Context(), url); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: want an error without the password, got %v", url, err)
		}
	}
}
