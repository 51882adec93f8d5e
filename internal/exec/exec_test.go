package exec_test

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/exec"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/rangepart"
	"github.com/carbonload/carbonload/pkg/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// bench is a plan that sorts one file by its one column, k, and the resources to run its tasks with.
type bench struct {
	t    *testing.T
	env  exec.Env
	plan task.Plan
	// saved counts the files that save has made.
	saved int
}

func newBench(t *testing.T, name string, content []byte) *bench {
	t.Helper()
	b := &bench{t: t, env: exec.Env{Store: stores.New(), Memory: memory.NewPool(64 << 20), Slots: 1, Scratch: t.TempDir(), Metrics: metrics.New("worker", "test")}}
	path := filepath.Join(t.TempDir(), name)
	b.must(os.WriteFile(path, content, 0o600))
	statements, err := ddl.Parse("CREATE TABLE t (k STRING) TBLPROPERTIES ('sort_columns'='k')", nil)
	b.must(err)
	definition := statements[0].(*ddl.CreateTable).Definition
	b.plan = task.Plan{
		Table: t.TempDir(), WorkDir: t.TempDir(), Definition: definition, Schema: table.BlockSchema{Columns: definition.Columns},
		Input: source.Spec{Columns: definition.Columns, CSV: schema.DefaultLoadOptions().CSV}, SortKey: []int{0}, RangeKey: []int{0},
	}
	b.plan.Settings, err = definition.Settings()
	b.must(err)
	reader, err := formats.NewReader(b.env.Store, b.plan.Input)
	b.must(err)
	files, _, err := source.List(t.Context(), b.env.Store, []string{path})
	b.must(err)
	b.plan.Files, _, err = reader.Inspect(t.Context(), files)
	b.must(err)
	return b
}

func (b *bench) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *bench) save(value any) string {
	b.saved++
	location := filepath.Join(b.plan.WorkDir, fmt.Sprint(b.saved, ".json"))
	b.must(task.Save(b.t.Context(), stores.New(), location, value))
	return location
}

func try[R any](b *bench, work task.Work[R]) (result R, err error) {
	encoded, err := json.Marshal(work)
	b.must(err)
	t := task.Task{Envelope: task.Envelope{Load: "test"}, Plan: b.save(&b.plan), Kind: work.Kind(), Work: encoded}
	made, err := exec.Run(b.t.Context(), b.env, new(exec.Cache), exec.NewAttempt(t))
	if err != nil {
		return result, err
	}
	data, err := made.JSON(b.t.Context(), b.env.Store)
	b.must(cmp.Or(err, json.Unmarshal(data, &result)))
	return result, nil
}

func run[R any](b *bench, work task.Work[R]) R {
	b.t.Helper()
	result, err := try(b, work)
	b.must(err)
	return result
}

func (b *bench) scan() task.Scan {
	return task.Scan{Input: task.Input{Split: b.plan.Files.Whole(), Proven: true}, Bounds: task.Bounds{Ranges: 1}}
}

// scanAndPlanWrite scans the input, and returns the task that would write it.
func (b *bench) scanAndPlanWrite() (task.Write, shuffle.Run) {
	made := run(b, b.scan()).Runs[0]
	return task.Write{Runs: task.Runs{List: b.save([]shuffle.Run{made}), End: 1}}, made
}

// keys returns a file of n distinct keys of 64 bytes, out of order.
func keys(n int) []byte {
	text := []byte("k\n")
	for i := range n {
		text = fmt.Appendf(text, "%064d\n", i*7919%n)
	}
	return text
}

func TestTasksTurnAFileIntoBlocksWithNoQueue(t *testing.T) {
	b := newBench(t, "in.csv", keys(1000))
	write, _ := b.scanAndPlanWrite()
	blocks := run(b, write).Blocks
	if len(blocks) != 1 || blocks[0].Rows != 1000 {
		t.Fatalf("blocks %+v", blocks)
	}
	if info, err := os.Stat(filepath.Join(b.plan.Table, blocks[0].Path)); err != nil || info.Size() != blocks[0].Size {
		t.Errorf("the block is not there at its size of %d: %v", blocks[0].Size, err)
	}
}

func TestASampleLargerThanMemoryGivesTheSameBounds(t *testing.T) {
	const rows, ranges, points = 60_000, 7, 40_000
	b := newBench(t, "in.csv", keys(rows))
	sampler := rangepart.NewSampler(points, 1<<30)
	for i := range rows {
		key := fmt.Appendf(nil, "\x01%064d\x00", i*7919%rows)
		sampler.Add(rangepart.Point{Value: key, Position: task.Position{Offset: int64(2 + 65*i)}})
	}
	want := rangepart.Cut(sampler.Samples(1), ranges)

	for _, budget := range []int64{1 << 20, 256 << 20} {
		b.env.Memory = memory.NewPool(budget)
		sampled := run(b, task.Sample{Split: b.plan.Files.Whole(), Stride: 1, Window: 1, MaxPoints: points, MaxBytes: 1 << 30})
		bounds := run(b, task.Cut{Samples: task.Runs{List: b.save([]shuffle.Run{sampled.Keys}), End: 1}, Ranges: ranges}).Bounds
		got, err := task.Read[rangepart.Bounds](t.Context(), b.env.Store, bounds.Location)
		if b.must(err); bounds.Ranges != ranges || !reflect.DeepEqual(*got, want) {
			t.Errorf("in %d bytes the bounds are %v, want %v", budget, *got, want)
		}
	}
}

// harmed is a store in which opening a run does something else.
type harmed struct {
	storage.Store
	open func() error
}

func (s harmed) Open(ctx context.Context, location string) (storage.File, error) {
	if strings.HasSuffix(location, ".run") {
		return nil, s.open()
	}
	return s.Store.Open(ctx, location)
}

func TestOnlyAMissingOrDamagedRunIsLost(t *testing.T) {
	b := newBench(t, "in.csv", keys(100))
	write, made := b.scanAndPlanWrite()

	b.env.Store = harmed{stores.New(), func() error { return failure.Transient.Errorf("connection reset") }}
	_, err := try(b, write)
	storagetest.WantFailure(t, err, failure.Transient, "connection reset")

	b.env.Store = stores.New()
	path := filepath.Join(b.plan.WorkDir, made.Name)
	for name, harm := range []func() error{
		func() error { return os.WriteFile(path, make([]byte, made.Info.Size), 0o600) },
		func() error { return os.Remove(path) },
	} {
		if b.must(harm()); run(b, write).Lost == nil {
			t.Errorf("harm %d was not reported as a lost run", name)
		}
	}
}

func TestAPanicFailsItsTaskAndFreesItsMemory(t *testing.T) {
	b := newBench(t, "in.csv", keys(100))
	write, _ := b.scanAndPlanWrite()
	b.env.Store = harmed{stores.New(), func() error { panic("boom") }}
	_, err := try(b, write)
	storagetest.WantFailure(t, err, failure.Internal, "boom")
	if _, ok := errors.AsType[*failure.Panic](err); !ok {
		t.Errorf("%v has no stack", err)
	}
	b.env.Store = stores.New()
	if blocks := run(b, write).Blocks; len(blocks) != 1 {
		t.Errorf("the next task wrote %+v", blocks)
	}
}

func TestAFailureOfScratchIsNotWorthAnotherAttempt(t *testing.T) {
	b := newBench(t, "in.csv", keys(60_000))
	b.env.Memory, b.env.Scratch = memory.NewPool(1<<20), filepath.Join(t.TempDir(), "missing")
	_, err := try(b, b.scan())
	storagetest.WantFailure(t, err, failure.Environment, b.env.Scratch)
}

func TestAZstdWindowCountsInMemory(t *testing.T) {
	const rows = 400_000
	var compressed bytes.Buffer
	w, err := zstd.NewWriter(&compressed, zstd.WithWindowSize(16<<20), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1))
	if err == nil {
		_, err = w.Write(keys(rows))
	}
	if err := cmp.Or(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	b := newBench(t, "in.csv.zst", compressed.Bytes())

	b.env.Memory = memory.NewPool(16 << 20)
	_, err = try(b, b.scan())
	storagetest.WantFailure(t, err, failure.Environment, "in.csv.zst", "zstd window of 16 MiB", "raise --memory from 16MiB")

	b.env.Memory, b.env.Slots = memory.NewPool(64<<20), 16
	if got := run(b, b.scan()).Tally.Rows; got != rows {
		t.Errorf("a slot that is smaller than the window read %d rows, want %d", got, rows)
	}
}

// awkwardKeys returns a file of several pieces. Many of its quoted keys hold lines that look like records, some of
// them more than a piece long, and it has bad records, in one place too many for a parser to keep.
func awkwardKeys(random *rand.Rand) []byte {
	text := []byte("k\n")
	for len(text) < 14<<20 {
		switch n := random.IntN(100_000); {
		case n == 0:
			text = fmt.Appendf(text, "\"%s\"\n", strings.Repeat("a line\n", 400_000))
		case n == 1:
			text = append(text, strings.Repeat("a,b\n", 10_000)...)
		case n < 100:
			text = append(text, "too,wide\n\n"...)
		case n < 500:
			text = fmt.Appendf(text, "\"%s\"\n", strings.Repeat("x\n", 5000))
		default:
			text = fmt.Appendf(text, "%d\n", n)
		}
	}
	return text
}

func TestParsersThatReadAheadChangeNothing(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for seed := range uint64(3) {
		b := newBench(t, "in.csv", awkwardKeys(rand.New(rand.NewPCG(seed, 0))))
		b.env.Memory, b.plan.MaxBadRecords, b.plan.KeepBadRecords, b.plan.Input.LongStrings = memory.NewPool(1<<30), -1, true, []int{0}
		var first string
		for _, cores := range []int{1, 8} {
			runtime.GOMAXPROCS(cores)
			made := run(b, task.Stream{Input: b.scan().Input})
			sum := sha256.New()
			for _, block := range made.Blocks {
				data, err := os.ReadFile(filepath.Join(b.plan.Table, block.Path))
				b.must(err)
				sum.Write(data)
			}
			b.must(made.Tally.ReadSpool(t.Context(), b.env.Store, func(r task.Rejection) error {
				_, err := fmt.Fprint(sum, r)
				return err
			}))
			tally := made.Tally
			got := fmt.Sprintf("%d of %d records up to %v, %v, with the hash %x", tally.Rows, tally.Records, tally.End, tally.Warnings.Texts(), sum.Sum(nil))
			if first = cmp.Or(first, got); got != first || tally.BadRecords == 0 || tally.End != b.plan.Files.Whole().To {
				t.Errorf("seed %d: %d cores gave %s, and one gave %s", seed, cores, got, first)
			}
		}
	}
}

func TestAScanMakesSeveralRunsRatherThanSpill(t *testing.T) {
	const rows = 100_000
	b := newBench(t, "in.csv", keys(rows))
	b.env.Memory = memory.NewPool(8 << 20)
	b.env.Held = shuffle.NewMemory(b.env.Memory)
	var blocks [][]byte
	for maxRuns, want := range map[int][2]int{1: {1, 1}, 2: {2, 2}, 100: {3, 10}} {
		scan := b.scan()
		scan.MaxRuns = maxRuns
		runs := run(b, scan).Runs
		if len(runs) < want[0] || len(runs) > want[1] {
			t.Errorf("with at most %d runs there are %d, want from %d to %d", maxRuns, len(runs), want[0], want[1])
		}
		written := run(b, task.Write{Runs: task.Runs{List: b.save(runs), End: len(runs)}}).Blocks[0]
		data, err := os.ReadFile(filepath.Join(b.plan.Table, written.Path))
		if blocks = append(blocks, data); err != nil || written.Rows != rows || !bytes.Equal(data, blocks[0]) {
			t.Errorf("%d runs gave another block, of %d rows; %v", len(runs), written.Rows, err)
		}
	}
}
