//go:build integration && linux

package cluster_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/loadtests/s3proxy"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

// bucket is a table whose programs reach S3 through a proxy. The test itself goes straight to the server.
type bucket struct {
	testbed.Table
	proxy *s3proxy.Proxy
}

func TestS3(t *testing.T) {
	t.Parallel()
	server := testbed.StartS3(t)
	for name, test := range map[string]func(bucket){
		"RacingCoordinators": testRacingCoordinators,
		"Workers":            testWorkersOnS3,
		"Alone":              testAloneOnS3,
		"Globs":              testGlobsOnS3,
		"Inference":          testInferenceOnS3,
		"ReplacedInput":      testReplacedInput,
		"DeadUploads":        testDeadUploads,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			proxy, address := server.Proxy(t)
			cluster := &testbed.Cluster{Folder: server.Folder(t), Env: address.Env()}
			test(bucket{cluster.CreateTable("t", testbed.Partitioned), proxy})
		})
	}
}

func (b bucket) python(args ...string) *exec.Cmd {
	command := exec.Command(os.Getenv("CARBONLOAD_TEST_PYTHON"), append([]string{"testdata/bucket.py"}, args...)...)
	command.Env = append(os.Environ(), b.Env...)
	return command
}

// watch returns a function that gives the requests so far, each as its method and its URL.
func (b bucket) watch() func() string {
	var log testbed.Transcript
	b.proxy.Set(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		fmt.Fprintln(&log, r.Method, r.URL)
		next.ServeHTTP(w, r)
	})
	return log.String
}

// testRacingCoordinators holds back the first commit of each writer until all nine want the same version.
func testRacingCoordinators(b bucket) {
	const coordinators = 8
	var arrived atomic.Int64
	var turns sync.Mutex // SeaweedFS would have them take turns too, of two seconds each.
	start := make(chan struct{})
	b.proxy.Set(s3proxy.When(s3proxy.IsCommit, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if arrived.Add(1) == coordinators+1 {
			close(start)
		}
		select {
		case <-start:
			turns.Lock()
			defer turns.Unlock()
			next.ServeHTTP(w, r)
		case <-b.T.Context().Done():
		}
	}))
	appending := b.python("append", b.Location, b.Input(coordinators*fewRows, (coordinators+1)*fewRows))
	signal, err := appending.StdinPipe()
	b.Must(err)
	racers := []*testbed.Process{testbed.Start(b.T, appending)}
	racers[0].Await("ready")
	for i := range int64(coordinators) {
		racers = append(racers, b.Coordinate(fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE t", b.Input(i*fewRows, (i+1)*fewRows))))
	}
	b.Must(signal.Close())
	for _, racer := range racers {
		racer.WantExit(0)
	}
	const rows = (coordinators + 1) * fewRows
	if b.WantRows(rows); b.Snapshot().Version != coordinators+1 {
		b.T.Errorf("the log is at version %d", b.Snapshot().Version)
	}
	b.Run("ALTER TABLE t COMPACT 'major'; CLEAN FILES FOR TABLE t OPTIONS ('force'='true')")
	line := fmt.Sprintln(rows, rows, rows*(rows-1)/2)
	testbed.Start(b.T, b.python("read", b.Location)).WantExit(0, line+line)
}

func testWorkersOnS3(b bucket) {
	nats := testbed.StartNATS(b.T, testbed.JetStream(b.T))
	b.Env = append(b.Env, "CARBONLOAD_NATS="+nats.URL)
	address := fmt.Sprint("127.0.0.1:", testbed.FreePorts(b.T, 1))
	worker := b.AddWorker("--metrics-addr", address, "--allow", strings.Replace(b.Root, "s3:", "s3a:", 1))
	input := b.StoredInput(0, manyRows)
	requests := b.watch()
	load := b.Coordinate(b.Load(input))
	load.WantExit(0)
	var counted int64
	var result struct{ S3 storage.Traffic }
	_, printed, _ := strings.Cut(load.Output(), `{"statement":"LOAD",`)
	b.Must(json.NewDecoder(strings.NewReader("{" + printed)).Decode(&result))
	for _, usage := range result.S3 {
		counted += usage.Requests
	}
	// A request may be given up on its way.
	if sent := int64(strings.Count(requests(), "\n")); (counted < sent || counted > sent+sent/20) && !load.Said(testbed.RunAgain) {
		b.T.Errorf("the result counts %d requests, and the proxy %d", counted, sent)
	}
	b.WantRows(manyRows)
	b.WantNoStrays()

	reply, err := http.Get("http://" + address + "/metrics")
	b.Must(err)
	defer reply.Body.Close()
	metrics, err := io.ReadAll(reply.Body)
	const reads = `carbonload_s3_requests_total{operation="GetObject"} `
	if b.Must(err); !bytes.Contains(metrics, []byte(reads)) || bytes.Contains(metrics, []byte(reads+"0\n")) {
		b.T.Errorf("the worker's metrics lack its reads:\n%s", metrics)
	}

	outside := b.Folder
	outside.Root += "-outside"
	outside.Put("rows.csv", []byte("id,word,part\n1,a,1\n"))
	b.Coordinate(b.Load(outside.Root)).WantExit(1, "--allow")
	if load.Said(testbed.SecretKey) || worker.Said(testbed.SecretKey) {
		b.T.Error("the secret key was logged")
	}
}

// testAloneOnS3 has too little memory for its runs, and mixes kinds of storage.
func testAloneOnS3(b bucket) {
	requests := b.watch()
	b.Run(b.Load(b.Input(0, 2*manyRows)), "--memory=32MiB")
	if b.WantRows(2 * manyRows); strings.Contains(requests(), ".run") || strings.Contains(requests(), ".keys") {
		b.T.Errorf("runs went to the bucket:\n%s", requests())
	}

	local := (&testbed.Cluster{Folder: storagetest.Local(b.T), Env: b.Env}).CreateTable("t", testbed.GlobalSort)
	b.Put("bad.csv", []byte("id,word,part\nseven,a,1\n"))
	local.Run(local.Load(b.StoredInput(0, fewRows)+","+b.At("bad.csv"), "'bad_records_action'='redirect'", "'bad_record_path'='"+b.At("rejects")+"'"))
	local.WantRows(fewRows)
	tree, err := storage.ListTree(b.T.Context(), b.Store.(storage.Objects), b.At("rejects"))
	if listed := fmt.Sprint(tree); err != nil || !strings.Contains(listed, "bad.csv") || strings.Contains(listed, "_temporary") {
		b.T.Errorf("the bad records are %s, %v", listed, err)
	}
}

func testGlobsOnS3(b bucket) {
	const files = 40
	for i := range int64(files) {
		rows, err := os.ReadFile(b.Input(i*10, i*10+10))
		b.Must(err)
		b.Put(fmt.Sprintf("in/day %d+é%%/hour-%d/part-%d.csv", i%2, i%3, i), rows)
	}
	b.Put("in/other/hour-0/part-0.csv", []byte("not rows"))
	b.Put("in/day 0+é%/hour-0/notes.txt", []byte("not rows"))
	requests := b.watch()
	b.Run(fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE t", strings.Replace(b.At("in/day */hour-{0,1,2}/*.csv"), "s3:", "s3a:", 1)))
	b.WantRows(files * 10)
	if log := requests(); !strings.Contains(log, "%2Fin%2Fday%20\n") || strings.Contains(log, "other") || strings.Count(log, ".csv?x-id=GetObject") != 2*files {
		b.T.Errorf("the glob's prefix must be listed, and each file be read once for its head and once for its rows:\n%s", log)
	}
}

func testInferenceOnS3(b bucket) {
	input := b.StoredInput(0, 2*manyRows) // too large to be read in full
	requests := b.watch()
	b.Coordinate(fmt.Sprintf("SELECT * FROM read_files('%s') LIMIT 1", input)).WantExit(0, `"word"`)
	if reads := strings.Count(requests(), "GetObject"); reads > 50 {
		b.T.Errorf("the windows of the sample took %d requests", reads)
	}
}

// testReplacedInput replaces the file with one of the same size, as soon as the load has been planned.
func testReplacedInput(b bucket) {
	input := b.StoredInput(0, fewRows)
	rows, err := storage.ReadFile(b.T.Context(), b.Store, input)
	b.Must(err)
	var once sync.Once
	b.proxy.Set(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "plan.json") {
			once.Do(func() {
				_ = b.Store.Remove(r.Context(), input) // If either fails, so does the test.
				_ = storage.WriteFile(r.Context(), b.Store, input, bytes.ReplaceAll(rows, []byte("a"), []byte("b")))
			})
		}
		next.ServeHTTP(w, r)
	})
	b.Coordinate(b.Load(input)).WantExit(1, `"error_code":"input_changed"`, "nothing was committed")
	b.WantRows(0)
	b.WantNoStrays()
}

// testDeadUploads kills a load while it uploads its copy of standard input.
func testDeadUploads(b bucket) {
	uploads := func() int {
		found, err := storage.Uploads(b.T.Context(), b.Store, b.Root)
		b.Must(err)
		return len(found)
	}
	command := b.CoordinatorCommand("LOAD DATA INPATH '-' INTO TABLE t")
	stdin, err := command.StdinPipe()
	b.Must(err)
	load := testbed.Start(b.T, command)
	_, err = stdin.Write(make([]byte, 11<<20))
	b.Must(err)
	testbed.Until(b.T, "an upload", func() bool { return uploads() > 0 })
	if b.Run("CLEAN FILES FOR TABLE t OPTIONS ('force'='true')"); uploads() != 1 {
		b.T.Error("CLEAN FILES has aborted the upload of a running load")
	}
	load.Kill()
	if b.Coordinate("CLEAN FILES FOR TABLE t").WantExit(0, "1 unfinished upload"); uploads() != 0 {
		b.T.Error("the upload of a killed load is still there")
	}
	b.WantNoStrays()
}
