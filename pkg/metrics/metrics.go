// Package metrics holds every Prometheus collector of the coordinator and the
// worker, serves them over HTTP, and pushes them to a Pushgateway.
//
// All methods are safe for concurrent use. No label can grow without bound:
// past a fixed number of distinct values, further ones are recorded as "other".
package metrics

import (
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// Outcome is how one attempt at a task ended.
type Outcome string

// The outcomes of an attempt.
const (
	Succeeded Outcome = "success"
	Failed    Outcome = "failed"
	// Canceled is for an attempt dropped because its load ended or its worker stopped.
	Canceled Outcome = "canceled"
)

// Metrics is the set of collectors of one process.
type Metrics struct {
	program, version string

	totals  *prometheus.Registry // scraped and pushed
	runtime *prometheus.Registry // scraped only: it says nothing once the process has ended
	tables  *tables
	words   *boundedLabel // kinds, outcomes and phases

	operations *boundedLabel

	rowsRead, rowsWritten, rowsRejected   prometheus.Counter
	bytesRead, bytesWritten, bytesSpilled prometheus.Counter
	tasks, retries                        *prometheus.CounterVec
	taskDuration, phaseDuration           *prometheus.HistogramVec
	blockFill                             prometheus.Observer

	s3Requests, s3Sent, s3Received *prometheus.CounterVec

	queueDepth, slots, busySlots, loadsRunning prometheus.Gauge
}

// New returns the collectors of a program ("coordinator" or "worker"), all at zero.
func New(program, version string) *Metrics {
	totalsRegistry, runtimeRegistry := prometheus.NewRegistry(), prometheus.NewRegistry()
	runtimeRegistry.MustRegister(
		collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	totals, live := factory{promauto.With(totalsRegistry)}, factory{promauto.With(runtimeRegistry)}
	seconds := prometheus.ExponentialBuckets(0.01, 3, 14) // 10 ms to over 4 hours

	m := &Metrics{
		program: program,
		version: version,
		totals:  totalsRegistry,
		runtime: runtimeRegistry,
		tables:  newTables(),
		words:   newBoundedLabel(maxWords),

		operations: newBoundedLabel(maxWords),

		rowsRead:     totals.counter("rows_read_total", "Rows read from input.").WithLabelValues(),
		rowsWritten:  totals.counter("rows_written_total", "Rows written into blocks.").WithLabelValues(),
		rowsRejected: totals.counter("rows_rejected_total", "Bad records found in input.").WithLabelValues(),
		bytesRead:    totals.counter("read_bytes_total", "Bytes read from input.").WithLabelValues(),
		bytesWritten: totals.counter("written_bytes_total", "Bytes written into blocks.").WithLabelValues(),
		bytesSpilled: totals.counter("spilled_bytes_total", "Bytes written into sorted runs.").WithLabelValues(),
		tasks:        totals.counter("tasks_total", "Attempts at tasks that have ended.", "kind", "outcome"),
		retries:      totals.counter("task_retries_total", "Attempts at tasks after the first.", "kind"),

		s3Requests: totals.counter("s3_requests_total", "Requests sent to S3, with every retry.", "operation"),
		s3Sent:     totals.counter("s3_sent_bytes_total", "Bytes in the bodies of requests to S3.", "operation"),
		s3Received: totals.counter("s3_received_bytes_total", "Bytes read from the replies of S3.", "operation"),

		taskDuration:  totals.histogram("task_duration_seconds", "Time taken by an attempt at a task.", seconds, "kind"),
		phaseDuration: totals.histogram("phase_duration_seconds", "Time taken by a phase of a load.", seconds, "phase"),
		blockFill: totals.histogram("block_fill_ratio", "Size of a finished block over TABLE_BLOCKSIZE.",
			[]float64{0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 1}).WithLabelValues(),

		queueDepth:   live.gauge("queue_depth", "Tasks of the current phase that are waiting or running.").WithLabelValues(),
		slots:        live.gauge("slots", "Tasks that this process can run at once.").WithLabelValues(),
		busySlots:    live.gauge("slots_busy", "Tasks that this process is running.").WithLabelValues(),
		loadsRunning: live.gauge("loads_running", "Loads that this process is driving.").WithLabelValues(),
	}
	totals.gauge("build_info", "Always 1; the labels describe the binary.", "program", "version", "goversion").
		WithLabelValues(program, version, runtime.Version()).Set(1)

	// Prometheus sees the first increase of a series only if it saw the zero before it.
	// And a Pushgateway keeps the old value of a metric that a push has no series of.
	for _, phase := range []string{"plan", "rescan", "verify", "commit"} {
		m.phaseDuration.WithLabelValues(phase)
	}
	for _, kind := range []string{"sample", "cut", "scan", "combine", "write", "stream", "check", "merge", "keys", "filter", "resolve"} {
		m.phaseDuration.WithLabelValues(kind)
		m.retries.WithLabelValues(kind)
		m.taskDuration.WithLabelValues(kind)
		for _, outcome := range []Outcome{Succeeded, Failed, Canceled} {
			m.tasks.WithLabelValues(kind, string(outcome))
		}
	}
	for _, operation := range []string{
		"GetObject", "HeadObject", "ListObjects", "PutObject", "CopyObject", "DeleteObject", "DeleteObjects",
		"CreateMultipartUpload", "UploadPart", "CompleteMultipartUpload", "AbortMultipartUpload", "ListMultipartUploads",
	} {
		m.AddS3(operation, 0, 0, 0)
	}
	return m
}

// AddS3 counts requests to S3, and the bytes sent and received, for an operation such as "GetObject".
func (m *Metrics) AddS3(operation string, requests, sent, received int64) {
	operation = m.operations.admit(operation)
	m.s3Requests.WithLabelValues(operation).Add(float64(requests))
	m.s3Sent.WithLabelValues(operation).Add(float64(sent))
	m.s3Received.WithLabelValues(operation).Add(float64(received))
}

// AddRead counts rows and bytes read from input.
func (m *Metrics) AddRead(rows, bytes int64) {
	m.rowsRead.Add(float64(rows))
	m.bytesRead.Add(float64(bytes))
}

// AddWritten counts rows and bytes written into blocks.
func (m *Metrics) AddWritten(rows, bytes int64) {
	m.rowsWritten.Add(float64(rows))
	m.bytesWritten.Add(float64(bytes))
}

// AddRejected counts bad records.
func (m *Metrics) AddRejected(rows int64) { m.rowsRejected.Add(float64(rows)) }

// AddSpilled counts bytes written into sorted runs.
func (m *Metrics) AddSpilled(bytes int64) { m.bytesSpilled.Add(float64(bytes)) }

// BlockDone records a finished block's size as a share of the table's block size.
func (m *Metrics) BlockDone(fill float64) { m.blockFill.Observe(fill) }

// TaskDone records the end of one attempt at a task, such as a "scan" or a "write".
func (m *Metrics) TaskDone(kind string, outcome Outcome, took time.Duration) {
	kind = m.words.admit(kind)
	m.tasks.WithLabelValues(kind, m.words.admit(string(outcome))).Inc()
	m.taskDuration.WithLabelValues(kind).Observe(took.Seconds())
}

// Retry counts an attempt at a task other than its first.
func (m *Metrics) Retry(kind string) { m.retries.WithLabelValues(m.words.admit(kind)).Inc() }

// PhaseDone records the time that one phase of a load took.
func (m *Metrics) PhaseDone(phase string, took time.Duration) {
	m.phaseDuration.WithLabelValues(m.words.admit(phase)).Observe(took.Seconds())
}

// SetQueueDepth records how many tasks are waiting or running.
func (m *Metrics) SetQueueDepth(tasks int) { m.queueDepth.Set(float64(tasks)) }

// SetSlots records how many tasks the process can run at once.
func (m *Metrics) SetSlots(slots int) { m.slots.Set(float64(slots)) }

// AddBusySlots takes +1 when a task starts and -1 when it ends.
func (m *Metrics) AddBusySlots(delta int) { m.busySlots.Add(float64(delta)) }

// AddRunningLoads takes +1 when a load starts and -1 when it ends.
func (m *Metrics) AddRunningLoads(delta int) { m.loadsRunning.Add(float64(delta)) }

// factory registers collectors named carbonload_*.
type factory struct{ promauto.Factory }

const namespace = "carbonload"

func (f factory) counter(name, help string, labels ...string) *prometheus.CounterVec {
	return f.NewCounterVec(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help}, labels)
}

func (f factory) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	return f.NewGaugeVec(prometheus.GaugeOpts{Namespace: namespace, Name: name, Help: help}, labels)
}

func (f factory) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	return f.NewHistogramVec(prometheus.HistogramOpts{Namespace: namespace, Name: name, Help: help, Buckets: buckets}, labels)
}
