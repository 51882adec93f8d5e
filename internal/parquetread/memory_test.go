package parquetread_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/pkg/schema"
)

// text returns size letters that depend on seed alone.
func text(seed, size int) string {
	r := rand.New(rand.NewPCG(uint64(seed), 0))
	letters := make([]byte, size)
	for i := range letters {
		letters[i] = 'a' + byte(r.Uint32()&15)
	}
	return string(letters)
}

func columnsOfType(count int, sql string) string {
	columns := make([]string, count)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d %s", i, sql)
	}
	return "(" + strings.Join(columns, ", ") + ")"
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// expectRowsWithin checks the rows, and the live heap at some points of the scan.
func expectRowsWithin(t *testing.T, memory int64, leaves int, data []byte, definition string, want [][]byte) {
	t.Helper()
	before := liveHeap()
	reader := open(t, data, definition, parquetread.Options{Memory: memory, Scratch: t.TempDir()})
	var read, batches int
	_, err := reader.Scan(t.Context(), []parquetread.Range{{End: reader.Rows()}}, func(batch *parquetread.Batch) error {
		if batches++; batches&(batches-1) == 0 {
			if held := liveHeap() - before; held > memory+int64(leaves)<<10 {
				t.Errorf("at row %d the reader holds %d bytes of a budget of %d", read, held, memory)
			}
		}
		blocktest.Equal(t, fmt.Sprint("from row ", read), blocktest.Copy(nil, &batch.Batch), want[read:read+batch.Len()])
		read += batch.Len()
		return nil
	})
	if err != nil || read != len(want) {
		t.Fatalf("with %d bytes, read %d rows of %d: %v", memory, read, len(want), err)
	}
}

func TestMemoryFollowsTheLongestRow(t *testing.T) {
	long := func(seed int) string { return strings.Repeat(text(seed, 1<<10), 1<<10) }
	for _, c := range []struct {
		name, definition string
		settings         schema.Settings
		leaves, rows     int
		row              func(i int) []any
	}{
		{"a page of strings", "(k INT, v STRING)", schema.Settings{}, 2, 2000, func(i int) []any { return []any{i, text(i, 6000)} }},
		{"strings in zstd", "(v STRING)", schema.Settings{Compressor: schema.Zstd}, 1, 12, func(i int) []any { return []any{long(i)} }},
		{"strings in gzip", "(v STRING)", schema.Settings{Compressor: schema.Gzip}, 1, 12, func(i int) []any { return []any{long(i)} }},
		{"shared prefixes", "(v STRING)", schema.Settings{NoDictionary: []int{0}}, 1, 1300, func(i int) []any {
			return []any{text(i/100, 6000) + fmt.Sprint(i)}
		}},
		{"embeddings", "(v ARRAY<DOUBLE>)", schema.Settings{}, 1, 1500, func(i int) []any {
			vector := make([]any, 768)
			for j := range vector {
				vector[j] = float64(i*768+j) / 7
			}
			return []any{vector}
		}},
		{"levels alone", "(v ARRAY<ARRAY<INT>>)", schema.Settings{}, 1, 60, func(int) []any {
			return []any{slices.Repeat([]any{nil, []any{}}, 25_000)}
		}},
		{"a dictionary", "(v STRING)", schema.Settings{}, 1, 6000, func(i int) []any { return []any{text(i%1200, 3000)} }},
		{"a long value in each member by turns", "(s STRUCT<a:STRING,b:STRING,c:STRING,d:STRING,e:STRING,f:STRING,g:STRING,h:STRING>)",
			schema.Settings{Compressor: schema.Zstd}, 8, 16, func(i int) []any {
				members := make([]any, 8)
				members[i%8] = long(i)
				return []any{members}
			}},
		{"the most columns", columnsOfType(20_000, "STRING"), schema.Settings{}, 20_000, 2, func(i int) []any {
			return slices.Repeat([]any{text(i, 80)}, 20_000)
		}},
		{"many columns in many blocklets", columnsOfType(2000, "STRING"), schema.Settings{PageSize: 20, BlockletSize: 1}, 2000, 24, func(i int) []any {
			return slices.Repeat([]any{text(i, 30)}, 2000)
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			rows := blocktest.Rows(c.rows, c.row)
			longest := slices.MaxFunc(rows, func(a, b []byte) int { return len(a) - len(b) })
			expectRowsWithin(t, parquetread.MemoryFor(int64(len(longest))), c.leaves, block(t, c.definition, c.settings, rows), c.definition, rows)
		})
	}
}

// The least --memory lets rows of 3 MiB load, and leaves 8 MiB for reading them back.
func TestLongestRowsOfTheLeastBudget(t *testing.T) {
	const definition = "(id INT, v STRING)"
	rows := blocktest.Rows(6, func(i int) []any { return []any{i, strings.Repeat(text(i, 1<<10), 3<<10-100*(5-i))} })
	for _, compressor := range []schema.Compressor{schema.Snappy, schema.Zstd} {
		expectRowsWithin(t, 8<<20, 2, block(t, definition, schema.Settings{Compressor: compressor, PageSize: 4 << 20}, rows), definition, rows)
	}
}

// Matches here reach back past what a decompressor keeps in memory, where the codec allows that.
func TestLargePagesOfEveryCodec(t *testing.T) {
	type note struct {
		Text string `parquet:"v,plain"`
	}
	var written []note
	rows := blocktest.Rows(40, func(i int) []any {
		written = append(written, note{text(i%10, 25_000) + strings.Repeat("ab", i*100)})
		return []any{written[i].Text}
	})
	for _, codec := range codecs {
		t.Run(fmt.Sprint(codec.CompressionCodec()), func(t *testing.T) {
			expectRowsUnderAnyStrategy(t, blocktest.Foreign(t, written, parquet.Compression(codec), parquet.PageBufferSize(8<<20)), "(v STRING)", rows)
		})
	}
}

func TestARowTooLongNamesTheMemoryThatReadsIt(t *testing.T) {
	const definition = "(id INT, text STRING)"
	rows := blocktest.Rows(3, func(i int) []any { return []any{i, text(i, i<<20)} })
	data, memory := block(t, definition, schema.Settings{}, rows), int64(1<<20)
	for refusals := 0; ; refusals++ {
		got := scan(open(t, data, definition, parquetread.Options{Memory: memory, Scratch: t.TempDir()}))
		short, refused := errors.AsType[*parquetread.MemoryError](got.err)
		if !refused {
			blocktest.Check(t, got.err)
			blocktest.Equal(t, "rows", got.rows, rows)
			if refusals == 0 || refusals > 4 || memory > parquetread.MemoryFor(2<<20) {
				t.Errorf("a row of 2 MiB took %d refusals and %d bytes", refusals, memory)
			}
			return
		}
		memory = short.Need
	}
}

func BenchmarkScan(b *testing.B) {
	const definition = "(id BIGINT, n INT, price DOUBLE, city STRING, path STRING, note STRING, tags ARRAY<INT>)"
	r := rand.New(rand.NewPCG(1, 2))
	data := block(b, definition, schema.Settings{}, blocktest.Rows(100_000, func(i int) []any {
		values := []any{i, r.IntN(1 << 30), r.Float64(), text(r.IntN(50), 8), fmt.Sprint("/data/files/", i), text(i, 30), []any{i % 5, i}}
		values[1+r.IntN(6)] = nil
		return values
	}))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		reader := open(b, data, definition, parquetread.Options{})
		_, err := reader.Scan(b.Context(), []parquetread.Range{{End: reader.Rows()}}, func(*parquetread.Batch) error { return nil })
		blocktest.Check(b, err)
	}
}
