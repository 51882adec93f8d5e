//go:build integration && linux

package model

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/loadtests/testbed"
)

var (
	firstSeed = flag.Uint64("seed", 0, "the first seed")
	seeds     = flag.Uint64("seeds", 4, "how many seeds to run")
	steps     = flag.Int("steps", 40, "the steps for each seed")
	released  = flag.String("released", "", "the coordinator of an earlier release, which then runs most of the statements that it knows")
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

func TestTableEqualsModel(t *testing.T) {
	deltalake := startEngine(t)
	// More run at once than t.Parallel would let, since a CLEAN FILES after a kill waits for seconds.
	var running sync.WaitGroup
	slots := make(chan struct{}, 4)
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		slots <- struct{}{}
		running.Go(func() {
			defer func() { <-slots }()
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				r := &run{
					t: t, Rand: rand.New(rand.NewPCG(seed, 0)), engine: deltalake, folder: t.TempDir(), partitioned: seed%2 == 1,
					landed: map[string]file{}, seen: map[string]int{},
				}
				r.all()
			})
		})
	}
	running.Wait()
}

// run is one seed's table.
type run struct {
	*rand.Rand
	t           *testing.T
	engine      *engine
	folder      string
	partitioned bool

	// landed holds the files of the landing folder, and stamp the last number that was given to a row or a file.
	landed map[string]file
	stamp  int64
	// past has the table after each step. The blocks of those before cleanedAt may have been deleted.
	past      []moment
	cleanedAt int
	// pace is how long a statement takes, which only aims the signals.
	pace time.Duration
	// seen counts what has happened, for the log.
	seen map[string]int
}

type moment struct {
	state
	version int64
}

func (r *run) location() string { return filepath.Join(r.folder, "warehouse", "default", "t") }

func (r *run) all() {
	r.step(r.alone(statement{sql: r.createTable(), effect: noEffect}))
	for range *steps {
		r.deliver()
		switch first, n := r.draw(), r.IntN(20); {
		case n < 4:
			r.step(r.alone(first))
		case n < 6:
			r.resume(first)
		case n < 10:
			r.step(r.race(first, r.rivalOf(first), r.rivalOf(first)))
		case n < 14:
			r.step(r.freeze(first, pick(r.Rand, milestones...), r.rivalOf(first)))
		case n < 19:
			if r.step(r.kill(first, pick(r.Rand, milestones...))); first.rerun {
				r.step(r.alone(first))
			}
		default:
			r.step(r.alone(first))
			r.maintainWithDeltalake()
		}
	}
	r.step(r.alone(statement{sql: "CLEAN FILES FOR TABLE t OPTIONS ('force'='true')", effect: noEffect}))
	r.wantOnlyLiveFiles()
	r.wantListings()
	r.t.Log(r.seen)
}

// resume stops a labelled load once it has some work to hand over. Another statement comes before its rerun.
func (r *run) resume(between statement) {
	load := r.resumableLoad()
	if r.oneIn(3) {
		r.step(r.freeze(load, journalPage, load))
		return
	}
	r.step(r.kill(load, journalPage))
	r.step(r.alone(between))
	r.step(r.alone(load))
}

// rivalOf often repeats a statement, as two schedulers would.
func (r *run) rivalOf(first statement) statement {
	if first.rerun && r.oneIn(2) {
		return first
	}
	return r.draw()
}

func (r *run) maintainWithDeltalake() {
	command := pick(r.Rand, "vacuum", "checkpoint")
	if r.t.Log("deltalake: ", command); command == "vacuum" {
		r.cleanedAt = len(r.past)
	}
	r.engine.do(r.t, command, r.location())
	r.step(nil)
}

// attempt is a statement that has been started, and then what it printed, which is nil if it was killed before that.
type attempt struct {
	statement
	process *testbed.Process
	killed  bool
	printed map[string]any
}

func (r *run) start(s statement) *attempt {
	command := testbed.Command("coordinator", "run", "--json", "--warehouse", filepath.Join(r.folder, "warehouse"),
		"--scratch", r.folder, "--split-size", "1KiB", "-e", s.sql)
	if s.inFirstRelease && *released != "" && !r.oneIn(4) {
		command.Path = *released
		r.seen["by the release"]++
	} else {
		s.inFirstRelease = false
	}
	return &attempt{statement: s, process: testbed.Start(r.t, command)}
}

func (r *run) finish(attempts ...*attempt) []*attempt {
	for _, a := range attempts {
		a.process.Wait()
		for line := range strings.Lines(a.process.Output()) {
			if decoder := json.NewDecoder(strings.NewReader(line)); strings.HasPrefix(line, `{"`) {
				decoder.UseNumber()
				testbed.Must(r.t, decoder.Decode(&a.printed))
			}
		}
		if a.inFirstRelease && strings.Contains(fmt.Sprint(a.printed["error"]), "conflict") {
			a.printed["error_code"] = "conflict" // It has no codes.
		}
		if a.printed == nil && !a.killed {
			r.t.Fatalf("%s printed no result:\n%s", a.sql, a.process.Output())
		}
	}
	return attempts
}

func (r *run) alone(s statement) []*attempt {
	started := time.Now()
	attempts := r.finish(r.start(s))
	if attempts[0].printed["segment"] != nil {
		r.pace = time.Since(started)
	}
	return attempts
}

func (r *run) race(statements ...statement) (attempts []*attempt) {
	for _, s := range statements {
		attempts = append(attempts, r.start(s))
	}
	if r.oneIn(4) {
		r.signal(attempts[0], pick(r.Rand, milestones...), syscall.SIGKILL)
	}
	return r.finish(attempts...)
}

// freeze runs the rival while the first statement stands still.
func (r *run) freeze(first statement, milestone string, rival statement) []*attempt {
	frozen := r.start(first)
	r.signal(frozen, milestone, syscall.SIGSTOP)
	attempts := r.alone(rival)
	frozen.process.Signal(syscall.SIGCONT)
	return append(r.finish(frozen), attempts...)
}

func (r *run) kill(s statement, milestone string) []*attempt {
	doomed := r.start(s)
	r.signal(doomed, milestone, syscall.SIGKILL)
	return r.finish(doomed)
}

// A milestone is a kind of file that a statement makes in the table's folder, or empty for a random time.
const journalPage = "_carbonload/*/journal/*.json"

var milestones = []string{"", "_carbonload/*/plan.json", journalPage, "load-*/*", "*/load-*/*", "_loaded_files/*", "_delta_log/*"}

// signal waits until the statement has passed a milestone, or has ended.
func (r *run) signal(a *attempt, milestone string, signal syscall.Signal) {
	count := func() int {
		found, _ := filepath.Glob(filepath.Join(r.location(), milestone))
		return len(found)
	}
	share := r.Float64()
	if milestone == "" {
		time.Sleep(time.Duration(share * float64(r.pace)))
	} else {
		for before := count(); a.process.Running() && count() <= before; {
			time.Sleep(200 * time.Microsecond)
		}
	}
	a.process.Signal(signal)
	a.killed = signal == syscall.SIGKILL
}

// step moves the model past some statements that ran at the same time.
func (r *run) step(attempts []*attempt) {
	for i, a := range attempts {
		ending := fmt.Sprint(a.printed["status"], " ", a.printed["error_code"])
		if a.printed == nil {
			ending = "killed"
		} else if reused := a.printed["tasks_reused"]; reused != nil && reused != json.Number("0") {
			r.seen["resumed"]++
		}
		r.seen[strings.TrimSuffix(ending, " <nil>")]++
		r.t.Logf("step %d, %d of %d: %s\n%v", len(r.past), i+1, len(attempts), strings.ReplaceAll(a.sql, r.folder, ""), a.printed)
	}
	var before state
	if len(r.past) > 0 {
		before = r.past[len(r.past)-1].state
	}
	observed := r.observe()
	after, ok := explain(before, attempts, len(attempts) > 1, observed.String())
	if !ok {
		for _, a := range attempts {
			var says report
			before, says = a.effect(before)
			r.t.Logf("in this order, the model reports %v", says)
		}
		r.t.Fatalf("no order of the step's statements explains their reports and the table:\n%s",
			diff.Diff("model", []byte(before.String()), "table", []byte(observed.String())))
	}
	r.past = append(r.past, moment{after, observed.version})
}

// explain finds an order of the attempts in which each does what it reported, and which ends as observed.
func explain(s state, attempts []*attempt, raced bool, observed string) (state, bool) {
	for i, a := range attempts {
		var outcomes []state
		after, says := a.effect(s)
		switch code := a.printed["error_code"]; {
		case a.printed == nil:
			outcomes = []state{s, after}
		case code == "conflict" && raced, code == "version_gone" && a.mayBeGone != nil && a.mayBeGone():
			outcomes = []state{s}
		case a.inFirstRelease && strings.Contains(fmt.Sprint(a.printed["error"]), "another compaction made"): // One that was undone, too.
			outcomes = []state{s}
		case a.hasPrinted(says):
			outcomes = []state{after}
		}
		for _, next := range outcomes {
			if final, ok := explain(next, slices.Delete(slices.Clone(attempts), i, i+1), raced, observed); ok {
				return final, true
			}
		}
	}
	return s, len(attempts) == 0 && s.String() == observed
}

func (a *attempt) hasPrinted(says report) bool {
	for field, value := range says {
		if fmt.Sprint(a.printed[field]) != fmt.Sprint(value) && (field != "rows_removed" || !a.inFirstRelease) {
			return false
		}
	}
	return true
}

func (r *run) open() *table.Snapshot {
	snapshot, err := table.Open(r.t.Context(), stores.New(), r.location())
	testbed.Must(r.t, err)
	return snapshot
}

// observe has deltalake read the rows. It knows nothing of labels or loaded files.
func (r *run) observe() moment {
	seen, snapshot := r.engine.do(r.t, "read", r.location()), r.open()
	seen.labels = slices.DeleteFunc(slices.Clone(labels), func(label string) bool { return snapshot.CheckLabel(label) == nil })
	testbed.Must(r.t, snapshot.FileRecord(false).Each(r.t.Context(), func(file table.LoadedFile) bool {
		seen.loaded = append(seen.loaded, fmt.Sprint(file.Path, " ", file.Size, " ", file.Rows))
		return true
	}))
	return seen
}

func (r *run) wantOnlyLiveFiles() {
	snapshot := r.open()
	testbed.Must(r.t, filepath.WalkDir(r.location(), func(path string, entry os.DirEntry, err error) error {
		relative, list := strings.TrimPrefix(path, r.location()+"/"), strings.Split(filepath.Base(path), ".")[0]
		if err == nil && !entry.IsDir() && !strings.HasPrefix(relative, "_delta_log/") && !slices.Contains(snapshot.FileRecord(false).Lists(), list) &&
			!slices.ContainsFunc(snapshot.Blocks, func(block table.Block) bool { return block.Path == relative }) {
			r.t.Errorf("CLEAN FILES left %s", relative)
		}
		return err
	}))
}

// wantListings compares DESCRIBE HISTORY with each step, and SHOW LOADED FILES with the last.
func (r *run) wantListings() {
	rowsOf := func(sql string) []any { return r.alone(statement{sql: sql})[0].printed["rows"].([]any) }
	history := rowsOf("DESCRIBE HISTORY t")
	for _, past := range r.past {
		if line := history[len(history)-1-int(past.version)].([]any); fmt.Sprint(line[0], " ", line[5]) != fmt.Sprint(past.version, len(past.rows)) {
			r.t.Errorf("version %d had %d rows, and its history says %v", past.version, len(past.rows), line)
		}
	}
	var listed []string
	for _, line := range rowsOf("SHOW LOADED FILES FOR TABLE t") {
		listed = append(listed, strings.TrimSpace(fmt.Sprintln(line.([]any)[:3]...)))
	}
	if want := r.past[len(r.past)-1].loaded; !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(want))) {
		r.t.Errorf("SHOW LOADED FILES gives %q, want %q", listed, want)
	}
}

// engine is a running testdata/engine.py.
type engine struct {
	busy     sync.Mutex
	requests *json.Encoder
	answers  *json.Decoder
}

func startEngine(t *testing.T) *engine {
	python := exec.Command(os.Getenv("CARBONLOAD_TEST_PYTHON"), "testdata/engine.py")
	python.Stderr = t.Output()
	in, inErr := python.StdinPipe()
	out, outErr := python.StdoutPipe()
	if err := errors.Join(inErr, outErr, python.Start()); err != nil {
		t.Fatalf("CARBONLOAD_TEST_PYTHON must name a Python with deltalake and pyarrow: %v", err)
	}
	t.Cleanup(func() { testbed.Must(t, errors.Join(in.Close(), python.Wait())) })
	return &engine{requests: json.NewEncoder(in), answers: json.NewDecoder(out)}
}

func (e *engine) do(t *testing.T, command, location string) moment {
	e.busy.Lock()
	defer e.busy.Unlock()
	var answer struct {
		Version int64
		Rows    []record
	}
	testbed.Must(t, e.requests.Encode(map[string]string{"do": command, "table": location}))
	testbed.Must(t, e.answers.Decode(&answer))
	return moment{state{rows: answer.Rows}, answer.Version}
}
