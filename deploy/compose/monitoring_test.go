//go:build integration && linux

package compose

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/carbonload/carbonload/loadtests/datagen"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

const (
	workers  = 3
	goodRows = 200_000
	// A load of the input is cut into more tasks than the queue takes at once.
	inputFiles = 8

	loadSales = `LOAD DATA INPATH 'input' INTO TABLE shop.sales OPTIONS ('BAD_RECORDS_ACTION'='IGNORE'%s)`
	ofSales   = `{job="carbonload", table="shop.sales"}`
)

// watchedCluster is a stack under a real Prometheus. Its steps build on each other.
type watchedCluster struct {
	*stack
	prometheus prometheus
	alerts     map[string]string
}

func TestPrometheusWatchesRealLoads(t *testing.T) {
	input := t.TempDir()
	files, err := datagen.Spec{Shape: datagen.Sales, Rows: goodRows, Seed: 1}.WriteFiles(input, inputFiles)
	testbed.Must(t, err)
	testbed.Must(t, os.WriteFile(files[0], []byte(readFile(t, files[0])+"a,bad,record\n"), 0o644))

	s := newStack(t, baseFiles, "INPUT_DIR="+input)
	c := watchedCluster{s, startPrometheus(s, map[string]int{"worker": workers, "coordinator": 1}), readAlerts(t)}
	c.job("run", "-e", datagen.Sales.CreateTable("shop.sales", "'SORT_SCOPE'='GLOBAL_SORT'")).WantExit(0)
	c.prometheus.await(`up{job="pushgateway"}`, 1)

	c.loadThatWaitsForWorkers()
	c.failedLoad()
	c.skewedLoad()
	c.loadWithRetries()
	// A short task can fall between two scrapes.
	eventually(t, "a scrape to see a busy slot", func() bool {
		c.load("").WantExit(0)
		return c.prometheus.wasPositive("sum(carbonload_slots_busy)")
	})
	c.loadIntoS3()

	for _, query := range slices.Concat(readDashboard(t), documentedMetrics(t)) {
		eventually(t, query+" to be above zero", func() bool { return c.prometheus.wasPositive(query) })
	}
	for alert, expression := range c.alerts {
		if !c.prometheus.wasPositive(expression) {
			t.Errorf("no step of this test raises %s", alert)
		}
	}
}

func (c watchedCluster) load(moreOptions string) *testbed.Process {
	return c.job("run", "--json", "--split-size", "1MiB", "-e", fmt.Sprintf(loadSales, moreOptions))
}

// awaitAlerts waits until the expressions of these alerts return data, and no other does.
func (c watchedCluster) awaitAlerts(names ...string) {
	c.t.Helper()
	eventually(c.t, fmt.Sprint("exactly the alerts ", names), func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(c.alerts)), func(alert string) bool {
			return len(c.prometheus.values(c.alerts[alert])) > 0 != slices.Contains(names, alert)
		})
	})
}

// loadThatWaitsForWorkers also holds the metrics to the load's own report.
func (c watchedCluster) loadThatWaitsForWorkers() {
	job := c.load("")
	c.awaitAlerts("CarbonloadNoWorkers", "CarbonloadNoProgress")
	backlog := c.prometheus.values("sum(carbonload_queue_depth)")
	c.up("worker", workers)
	var report struct {
		Blocks   int64
		BytesIn  int64 `json:"bytes_in"`
		BytesOut int64 `json:"bytes_out"`
	}
	job.WantExit(0)
	testbed.Must(c.t, json.Unmarshal([]byte(regexp.MustCompile(`(?m)^\{.*`).FindString(job.Output())), &report))
	if len(backlog) != 1 || backlog[0] < inputFiles {
		c.t.Fatalf("the queue's depth was %v with no task done, want at least %d", backlog, inputFiles)
	}

	for query, want := range map[string]int64{
		`sum(up{job="carbonload-worker"})`:                                   workers,
		`sum(carbonload_rows_read_total)`:                                    goodRows,
		`sum(carbonload_rows_rejected_total)`:                                1,
		`sum(carbonload_rows_written_total)`:                                 goodRows,
		`sum(carbonload_read_bytes_total)`:                                   report.BytesIn,
		`sum(carbonload_written_bytes_total)`:                                report.BytesOut,
		`sum(carbonload_block_fill_ratio_count)`:                             report.Blocks,
		`sum(carbonload_tasks_total{kind="scan", outcome="success"})`:        int64(backlog[0]),
		`sum(carbonload_slots_busy)`:                                         0,
		`sum(carbonload_queue_depth)`:                                        0,
		`carbonload_last_load_rows` + ofSales:                                goodRows,
		`carbonload_last_load_rejected_rows` + ofSales:                       1,
		`carbonload_loads_total{status="partial_success", job="carbonload"}`: 1,
	} {
		c.prometheus.await(query, want)
	}
	c.awaitAlerts()
}

func (c watchedCluster) failedLoad() {
	c.job("run", "-e", "LOAD DATA INPATH 'input' INTO TABLE shop.sales").WantExit(3)
	c.prometheus.await(`ALERTS{alertname="CarbonloadLoadFailed", alertstate="firing", table="shop.sales"}`, 1)
	c.awaitAlerts("CarbonloadLoadFailed")
	// The push of a failure leaves the figures of the last success alone.
	c.prometheus.await("count(carbonload_last_success_timestamp_seconds"+ofSales+")", 1)
	c.prometheus.await("carbonload_last_load_rows"+ofSales, goodRows)
}

// skewedLoad gives a bound below every key, so that one of two partitions gets all the rows.
func (c watchedCluster) skewedLoad() {
	c.load(", 'SORT_COLUMN_BOUNDS'='A,A'").WantExit(0)
	c.prometheus.await("carbonload_partition_skew_ratio"+ofSales, 2)
	c.awaitAlerts("CarbonloadPartitionSkew")
}

// loadWithRetries has tasks fail for a while, by damaging their plan before any worker has read it.
func (c watchedCluster) loadWithRetries() {
	c.stop("worker")
	job := c.load("")
	var plans []string
	eventually(c.t, "the load's plan", func() bool {
		plans, _ = filepath.Glob(c.path("/warehouse/shop/sales/_carbonload/*/plan.json"))
		return len(plans) == 1 && json.Valid([]byte(readFile(c.t, plans[0])))
	})
	plan := readFile(c.t, plans[0])
	testbed.Must(c.t, os.WriteFile(plans[0], nil, 0o644))
	c.up("worker", workers)
	c.prometheus.await(`sum(increase(carbonload_task_retries_total{job="carbonload-coordinator"}[15m])) > bool 5`, 1)
	c.prometheus.await(`sum(carbonload_tasks_total{outcome="failed"}) > bool 6`, 1)
	testbed.Must(c.t, os.WriteFile(plans[0], []byte(plan), 0o644))
	job.WantExit(0)
	c.prometheus.await("sum(carbonload_task_retries_total"+ofSales+") > bool 5", 1)
	c.awaitAlerts("CarbonloadTaskRetries")
}

// loadIntoS3 has the workers put blocks into a bucket, and holds their counters to that.
func (c watchedCluster) loadIntoS3() {
	const warehouse = "s3://" + testbed.Bucket + "/warehouse"
	c.stop("worker")
	c.outside = testbed.StartS3(c.t).Env()
	worker := c.services["worker"]
	worker.Command = append(worker.Command, "--allow", warehouse)
	c.services["worker"] = worker
	c.up("worker", workers)

	c.job("run", "--warehouse", warehouse, "-e", datagen.Sales.CreateTable("shop.sales", "'SORT_SCOPE'='GLOBAL_SORT'")).WantExit(0)
	c.job("run", "--warehouse", warehouse, "-e", fmt.Sprintf(loadSales, "")).WantExit(0)
	c.prometheus.await(`sum(carbonload_rows_written_total)`, goodRows)
	c.prometheus.await(`sum(carbonload_s3_sent_bytes_total{job="carbonload-worker"}) > bool sum(carbonload_written_bytes_total)`, 1)
}

// documentedMetrics returns a query for each metric that the manual lists.
func documentedMetrics(t *testing.T) (queries []string) {
	row := regexp.MustCompile("\\| `(carbonload_\\w+)` \\| (\\w+) \\|")
	for _, match := range row.FindAllStringSubmatch(readFile(t, "../../docs/metrics.md"), -1) {
		name, kind := match[1], match[2]
		if kind == "histogram" {
			name += "_sum"
		}
		queries = append(queries, name)
	}
	if len(queries) == 0 {
		t.Fatal("docs/metrics.md lists no metrics")
	}
	return queries
}
