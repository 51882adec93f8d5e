package globalsort

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/carbonload/carbonload/pkg/row"
)

type record struct {
	partition int
	key, row  []byte
}

// randomRecords draws keys with long shared prefixes and many repeats, and now and then a row larger than a slab.
func randomRecords(random *rand.Rand, n, partitions int) []record {
	prefix := strings.Repeat("p", random.IntN(3)*random.IntN(90))
	letters, length := 1+random.IntN(200), 1+random.IntN(20)
	records := make([]record, n)
	for i := range records {
		key := []byte(prefix)
		for range random.IntN(length) {
			key = append(key, byte(1+random.IntN(letters)))
		}
		size := random.IntN(200)
		if random.IntN(5000) == 0 {
			size = slabSize + random.IntN(100) - 150
		}
		records[i] = record{random.IntN(partitions), append(key, 0), numberedRow(random, i, size)}
	}
	return records
}

// numberedRow has its number anywhere amid some bytes, so that rows share tails of every size.
func numberedRow(random *rand.Rand, number, size int) []byte {
	values := make([]byte, size+4)
	for i := range min(size, 300) {
		values[len(values)-1-i] = byte(i + number/50)
	}
	binary.BigEndian.PutUint32(values[random.IntN(size+1):], uint32(number))
	return values
}

func TestARunHoldsARepeatedTailOnceInAFrame(t *testing.T) {
	records := make([]record, 10_000)
	for i := range records {
		key := binary.BigEndian.AppendUint32(nil, uint32(i))
		records[i] = record{key: key, row: append(slices.Clone(key), strings.Repeat("the/name/of/the/source/file/", 8)...)}
	}
	if run, _ := sortRun(t, records, 1, Options{Memory: 64 << 20}); run.Size > 20*run.Rows {
		t.Fatalf("%d rows take %d bytes", run.Rows, run.Size)
	}
}

func sourceOf(run Run, data []byte) Source {
	return Source{Run: run, Open: func() (File, error) { return sharedFile{bytes.NewReader(data)}, nil }}
}

func sortRun(t testing.TB, records []record, partitions int, options Options) (Run, []byte) {
	t.Helper()
	sorter := NewSorter(partitions, options)
	defer sorter.Close()
	for _, r := range records {
		if err := sorter.Add(r.partition, r.key, r.row); err != nil {
			t.Fatal(err)
		}
	}
	var data bytes.Buffer
	run, err := sorter.Finish(t.Context(), &data)
	if err != nil {
		t.Fatal(err)
	}
	return run, data.Bytes()
}

func mergeAll(ctx context.Context, sources []Source, partition int, options Options, emit func([]byte)) error {
	merger, err := NewMerger(ctx, sources, partition, options)
	if err != nil {
		return err
	}
	defer merger.Close()
	for batch := new(row.Batch); ; {
		if err := merger.Read(batch); err != nil || batch.Len() == 0 {
			return err
		}
		for i := range batch.Len() {
			emit(batch.Row(i))
		}
	}
}

func TestAnyBudgetGivesAStableSort(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		partitions := 1 + random.IntN(4)
		records := randomRecords(random, random.IntN(8000), partitions)
		options := Options{Memory: 8 << 10 << random.IntN(12), ScratchDir: t.TempDir(), Compress: random.IntN(2) == 0}
		checkStableSort(t, seed, records, partitions, 1+random.IntN(40), options)
	}
}

// checkStableSort sorts records into about so many runs, and merges those.
func checkStableSort(t *testing.T, seed uint64, records []record, partitions, runs int, options Options) {
	t.Helper()
	var sources []Source
	for part := range slices.Chunk(records, 1+len(records)/runs) {
		sources = append(sources, sourceOf(sortRun(t, part, partitions, options)))
	}
	var got [][]byte
	for partition := range partitions {
		err := mergeAll(t.Context(), sources, partition, options, func(r []byte) { got = append(got, bytes.Clone(r)) })
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
	}

	slices.SortStableFunc(records, func(a, b record) int { return bytes.Compare(a.key, b.key) })
	slices.SortStableFunc(records, func(a, b record) int { return a.partition - b.partition })
	if !slices.EqualFunc(got, records, func(row []byte, r record) bool { return bytes.Equal(row, r.row) }) {
		t.Fatalf("seed %d: the rows are not in stable order", seed)
	}
	if left, _ := os.ReadDir(options.ScratchDir); len(left) > 0 {
		t.Fatalf("seed %d: scratch still holds %v", seed, left)
	}
}

func TestEmptyKeysKeepInputOrder(t *testing.T) {
	options := Options{Memory: 1 << 20}
	first := sourceOf(sortRun(t, []record{{row: []byte("b")}, {row: []byte("a")}}, 1, options))
	second := sourceOf(sortRun(t, []record{{row: []byte("c")}}, 1, options))
	var got []byte
	err := mergeAll(t.Context(), []Source{first, second}, 0, options, func(r []byte) { got = append(got, r...) })
	if err != nil || string(got) != "bac" {
		t.Fatalf("got %q, %v", got, err)
	}
}

func TestAnyDamageNamesItsRun(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, options := range []Options{{Memory: 1 << 20}, {Memory: 1, Compress: true}} {
		run, data := sortRun(t, randomRecords(random, 6, 1), 1, options)
		good := sourceOf(run, data)
		for at := range data {
			flipped := bytes.Clone(data)
			flipped[at] ^= 1 << random.IntN(8)
			for _, damaged := range [][]byte{flipped, data[:at]} {
				err := mergeAll(t.Context(), []Source{good, good, good, sourceOf(run, damaged)}, 0, options, func([]byte) {})
				if bad, ok := errors.AsType[*SourceError](err); !ok || bad.Source != 3 || !bad.MissingOrDamaged() {
					t.Fatalf("damage at byte %d: got %v", at, err)
				}
			}
		}
	}
}

// streamed returns a source like one on a remote store, which counts its requests.
func streamed(run Run, data []byte, requests *atomic.Int64) Source {
	return Source{Run: run, Stream: func(offset, length int64) (io.ReadCloser, error) {
		requests.Add(1)
		return io.NopCloser(iotest.HalfReader(io.NewSectionReader(bytes.NewReader(data), offset, length))), nil
	}}
}

func TestCombinedRunsMergeAsTheirSourcesWould(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 1))
		partitions := 1 + random.IntN(9)
		records := randomRecords(random, 1+random.IntN(20_000), partitions)
		options := Options{Memory: 256 << 10 << random.IntN(9), ScratchDir: t.TempDir(), Compress: random.IntN(2) == 0}
		var requests atomic.Int64
		var sources []Source
		for part := range slices.Chunk(records, 1+len(records)/(1+random.IntN(12))) {
			run, data := sortRun(t, part, partitions, options)
			sources = append(sources, streamed(run, data, &requests))
		}
		first := random.IntN(partitions)
		end := first + 1 + random.IntN(partitions-first)
		var data bytes.Buffer
		run, err := Combine(t.Context(), &data, sources, first, end, options)
		if err != nil || requests.Load() > int64(2*len(sources)) {
			t.Fatalf("seed %d: %d requests to %d runs, and %v", seed, requests.Load(), len(sources), err)
		}
		for partition := first; partition < end; partition++ {
			var got, want [][]byte
			err := errors.Join(
				mergeAll(t.Context(), []Source{sourceOf(run, data.Bytes())}, partition-first, options, func(r []byte) { got = append(got, bytes.Clone(r)) }),
				mergeAll(t.Context(), sources, partition, options, func(r []byte) { want = append(want, bytes.Clone(r)) }))
			if err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
				t.Fatalf("seed %d: partition %d has %d rows, which are not the %d wanted; %v", seed, partition, len(got), len(want), err)
			}
		}
	}
}

// manyRecords fill several frames of each run. Their keys are random, all alike, few, ascending or descending.
func manyRecords(random *rand.Rand, n, order int) []record {
	records := make([]record, n)
	for i := range records {
		key := [...]int{random.IntN(n), 0, random.IntN(3), i / 7, n - i}[order]
		records[i] = record{0, binary.BigEndian.AppendUint32(nil, uint32(key)), numberedRow(random, i, random.IntN(300))}
	}
	return records
}

func TestAMergeOnManyGoroutinesIsAStableSort(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 2))
		records := manyRecords(random, 40_000, int(seed%5))
		options := Options{Memory: 256 << 20, Compress: seed >= 15, Concurrency: 2 + random.IntN(6)}
		var sources []Source
		for part := range slices.Chunk(records, 1+len(records)/(1+random.IntN(6))) {
			sources = append(sources, sourceOf(sortRun(t, part, 1, options)))
		}
		merger, err := NewMerger(t.Context(), sources, 0, options)
		if err != nil {
			t.Fatal(err)
		}
		if _, divided := merger.rows.(*parallelMerge); !divided && !options.Compress {
			t.Errorf("seed %d: %d runs are merged on one goroutine", seed, len(sources))
		}
		merger.Close()

		var got [][]byte
		err = mergeAll(t.Context(), sources, 0, options, func(r []byte) { got = append(got, bytes.Clone(r)) })
		slices.SortStableFunc(records, func(a, b record) int { return bytes.Compare(a.key, b.key) })
		if err != nil || !slices.EqualFunc(got, records, func(row []byte, r record) bool { return bytes.Equal(row, r.row) }) {
			t.Fatalf("seed %d: the rows are not in stable order; %v", seed, err)
		}
	}
}

func TestAMergeOnManyGoroutinesNamesADamagedRun(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	options := Options{Memory: 256 << 20, Concurrency: 4}
	run, data := sortRun(t, manyRecords(random, 10_000, 0), 1, options)
	marks := len(data) - indexEntrySize - 1
	for _, at := range []int{0, len(data) / 3, len(data) / 2, marks} {
		flipped := bytes.Clone(data)
		flipped[at]++
		err := mergeAll(t.Context(), []Source{sourceOf(run, data), sourceOf(run, flipped)}, 0, options, func([]byte) {})
		if bad, ok := errors.AsType[*SourceError](err); !ok || bad.Source != 1 || !bad.MissingOrDamaged() {
			t.Errorf("damage at byte %d: got %v", at, err)
		}
	}
}

// failingReader fails every read.
type failingReader struct{ err error }

func (r failingReader) ReadAt([]byte, int64) (int, error) { return 0, r.err }

func TestOnlyAMissingOrDamagedRunMustBeMadeAgain(t *testing.T) {
	options := Options{Memory: 1 << 20}
	run, _ := sortRun(t, []record{{row: []byte("a")}}, 1, options)
	for cause, want := range map[error]bool{
		&fs.PathError{Op: "open", Path: "run", Err: fs.ErrNotExist}: true,
		fs.ErrPermission:                                false,
		context.DeadlineExceeded:                        false,
		io.ErrUnexpectedEOF:                             false,
		fmt.Errorf("the connection closed: %w", io.EOF): false,
	} {
		for _, open := range []func() (File, error){
			func() (File, error) { return nil, cause },
			func() (File, error) { return sharedFile{failingReader{cause}}, nil },
		} {
			err := mergeAll(t.Context(), []Source{{Run: run, Open: open}}, 0, options, func([]byte) {})
			if bad, ok := errors.AsType[*SourceError](err); !ok || bad.MissingOrDamaged() != want || !errors.Is(err, cause) {
				t.Errorf("%v: got %v, want a SourceError whose MissingOrDamaged is %v", cause, err, want)
			}
		}
	}
}

func TestAMissingScratchFolderBlamesNoRun(t *testing.T) {
	options := Options{Memory: 1, ScratchDir: filepath.Join(t.TempDir(), "missing")}
	good := sourceOf(sortRun(t, []record{{row: []byte("a")}}, 1, options))
	err := mergeAll(t.Context(), []Source{good, good, good}, 0, options, func([]byte) {})
	if _, blamed := errors.AsType[*SourceError](err); blamed || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestAKeyThatIsAPrefixIsRefused(t *testing.T) {
	sorter := NewSorter(1, Options{Memory: 1 << 20})
	defer sorter.Close()
	err := errors.Join(sorter.Add(0, []byte("ab"), nil), sorter.Add(0, []byte("a"), nil))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := sorter.Finish(t.Context(), io.Discard); err == nil || !strings.Contains(err.Error(), "prefix") {
		t.Fatalf("got %v", err)
	}
}

func BenchmarkSortFewKeys(b *testing.B) {
	for _, keys := range []int{1, 30, 1000, 5000} {
		random, records := rand.New(rand.NewPCG(1, 2)), make([]record, 300_000)
		for i := range records {
			records[i] = record{key: binary.BigEndian.AppendUint32(nil, uint32(random.IntN(keys))), row: binary.BigEndian.AppendUint64(make([]byte, 60), random.Uint64())}
		}
		b.Run(fmt.Sprint(keys), func(b *testing.B) { benchmarkSort(b, records) })
	}
}

func benchmarkSort(b *testing.B, records []record) {
	for b.Loop() {
		sorter := NewSorter(1, Options{Memory: 256 << 20})
		for _, r := range records {
			if err := sorter.Add(0, r.key, r.row); err != nil {
				b.Fatal(err)
			}
		}
		if _, err := sorter.Finish(b.Context(), io.Discard); err != nil {
			b.Fatal(err)
		}
		sorter.Close()
	}
}

func benchmarkRecords(n int) []record {
	random := rand.New(rand.NewPCG(1, 2))
	records := make([]record, n)
	for i := range records {
		key := fmt.Appendf(nil, "\x01batch-%05d\x00\x01product %06d\x00", random.IntN(20000), random.IntN(50000))
		records[i] = record{key: key, row: make([]byte, 70)}
	}
	return records
}

func BenchmarkSort(b *testing.B) {
	records := benchmarkRecords(450_000)
	b.Run("radix", func(b *testing.B) { benchmarkSort(b, records) })
	b.Run("comparison sort alone", func(b *testing.B) {
		for b.Loop() {
			slices.SortFunc(slices.Clone(records), func(a, b record) int { return bytes.Compare(a.key, b.key) })
		}
	})
}

func BenchmarkMerge(b *testing.B) {
	options, records := Options{Memory: 256 << 20}, benchmarkRecords(3_000_000)
	for _, runs := range []int{20, 200} {
		b.Run(fmt.Sprint(runs, " runs"), func(b *testing.B) {
			var sources []Source
			for part := range slices.Chunk(records, len(records)/runs) {
				sources = append(sources, sourceOf(sortRun(b, part, 1, options)))
			}
			for b.Loop() {
				if err := mergeAll(b.Context(), sources, 0, options, func([]byte) {}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
