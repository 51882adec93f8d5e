package parquetread_test

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/pkg/schema"
)

func wanted(tb testing.TB, definition string) (columns []parquetread.Column) {
	tb.Helper()
	for _, column := range blocktest.Define(tb, definition).Columns {
		columns = append(columns, parquetread.Column{Name: column.Name, Type: column.Type})
	}
	return columns
}

func block(tb testing.TB, definition string, settings schema.Settings, rows [][]byte) []byte {
	tb.Helper()
	data, _ := blocktest.Block(tb, blocktest.Define(tb, definition).Columns, settings, rows)
	return data
}

func open(tb testing.TB, data []byte, definition string, options parquetread.Options) *parquetread.Reader {
	tb.Helper()
	reader, err := parquetread.Open(bytes.NewReader(data), int64(len(data)), wanted(tb, definition), options)
	blocktest.Check(tb, err)
	return reader
}

type scanned struct {
	rows [][]byte
	// faults holds "row/column: value reason".
	faults []string
	pages  int64
	err    error
}

// scan reads some ranges, or with none the whole file.
func scan(reader *parquetread.Reader, ranges ...parquetread.Range) (s scanned) {
	if len(ranges) == 0 {
		ranges = []parquetread.Range{{End: reader.Rows()}}
	}
	s.pages, s.err = reader.Scan(context.Background(), ranges, func(batch *parquetread.Batch) error {
		s.rows = blocktest.Copy(s.rows, &batch.Batch)
		for _, f := range batch.Faults {
			s.faults = append(s.faults, fmt.Sprintf("%d/%d: %s %s", batch.First+int64(f.Row), f.Column, f.Value, f.Reason))
		}
		return nil
	})
	return s
}

// expectRows reads the file whole, and then random parts of it.
func expectRows(t *testing.T, reader *parquetread.Reader, want [][]byte) {
	t.Helper()
	whole := scan(reader)
	if whole.err != nil || whole.faults != nil {
		t.Fatalf("error %v, faults %.5q", whole.err, whole.faults)
	}
	blocktest.Equal(t, "the whole file", whole.rows, want)
	random := rand.New(rand.NewPCG(uint64(len(want)), 1))
	for range 3 {
		cuts := make([]int, 6)
		for i := range cuts {
			cuts[i] = random.IntN(len(want) + 1)
		}
		slices.Sort(cuts)
		var ranges []parquetread.Range
		var some [][]byte
		for pair := range slices.Chunk(cuts, 2) {
			ranges = append(ranges, parquetread.Range{Start: int64(pair[0]), End: int64(pair[1])})
			some = append(some, want[pair[0]:pair[1]]...)
		}
		parts := scan(reader, ranges...)
		blocktest.Check(t, parts.err)
		blocktest.Equal(t, fmt.Sprint(ranges), parts.rows, some)
	}
}

// expectRowsUnderAnyStrategy reads a file in each way that a scan may choose.
func expectRowsUnderAnyStrategy(t *testing.T, data []byte, definition string, want [][]byte) {
	t.Helper()
	expectRows(t, open(t, data, definition, parquetread.Options{}), want)
	for _, force := range parquetread.Strategies {
		reader := open(t, data, definition, parquetread.Options{Scratch: t.TempDir()})
		force(reader)
		expectRows(t, reader, want)
	}
}

var scalars = strings.Fields("BOOLEAN TINYINT SMALLINT INT BIGINT DOUBLE DECIMAL(9,2) DECIMAL(18,0) DECIMAL(38,9) STRING BINARY DATE TIMESTAMP")

func randomType(r *rand.Rand, depth int) string {
	switch r.IntN(3 + 3*depth*depth + 3) {
	case 0:
		return "ARRAY<" + randomType(r, depth+1) + ">"
	case 1:
		return "MAP<INT," + randomType(r, depth+1) + ">"
	case 2:
		return "STRUCT<a:" + randomType(r, depth+1) + ",b:" + randomType(r, depth+1) + ">"
	}
	return scalars[r.IntN(len(scalars))]
}

// randomValue makes scalars out of numbers from next, whose pattern decides their encoding.
func randomValue(r *rand.Rand, t schema.Type, next func() int) any {
	if r.IntN(8) == 0 {
		return nil
	}
	parts := []any{}
	switch n := next(); t.Kind {
	case schema.Boolean:
		return n & 1
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		unused := 64 - 8<<(t.Kind-schema.Byte)
		return n << unused >> unused
	case schema.Double:
		return math.Float64frombits(uint64(n))
	case schema.Decimal:
		cube := new(big.Int).Exp(big.NewInt(int64(n)), big.NewInt(3), nil)
		return cube.Rem(cube, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil))
	case schema.String, schema.Binary:
		return strings.Repeat(fmt.Sprint("é", n), n&3)
	case schema.Date, schema.Timestamp:
		return n % 700_000
	case schema.Struct:
		for _, member := range t.Fields {
			parts = append(parts, randomValue(r, member.Type, next))
		}
	default:
		for key := range r.IntN(4) {
			if t.Kind == schema.Map {
				parts = append(parts, key)
			}
			parts = append(parts, randomValue(r, t.Fields[len(t.Fields)-1].Type, next))
		}
	}
	return parts
}

func TestReadsWhatTheWriterWrote(t *testing.T) {
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 0))
			definition := fmt.Sprintf("(a %s, b %s, c %s)", randomType(r, 0), randomType(r, 0), randomType(r, 1))
			t.Log(definition)
			columns, counter := blocktest.Define(t, definition).Columns, -500
			next := []func() int{
				func() int { return r.IntN(20) - 10 },
				func() int { return int(r.Uint64()) },
				func() int { counter++; return counter },
			}[seed%3]
			rows := blocktest.Rows([]int{1, 300, 3000, 3000, 33000}[seed%5], func(int) (values []any) {
				for _, column := range columns {
					values = append(values, randomValue(r, column.Type, next))
				}
				return values
			})
			settings := schema.Settings{
				Compressor: []schema.Compressor{schema.Snappy, schema.Zstd, schema.Gzip}[r.IntN(3)],
				PageSize:   4 << 10 << r.IntN(10), BlockletSize: 16 << 10 << r.IntN(8),
			}
			reader := open(t, block(t, definition, settings, rows), definition, parquetread.Options{Scratch: t.TempDir()})
			expectRows(t, reader, rows)
			parquetread.Strategies[r.IntN(len(parquetread.Strategies))](reader)
			expectRows(t, reader, rows)
		})
	}
}

func TestDecodesOnlyThePagesOfTheRanges(t *testing.T) {
	const definition = "(id INT, tags ARRAY<STRING>)"
	rows := blocktest.Rows(130_000, func(i int) []any { return []any{i, []any{"x", fmt.Sprint(i % 7)}} })
	reader := open(t, block(t, definition, schema.Settings{}, rows), definition, parquetread.Options{})
	got := scan(reader, parquetread.Range{Start: 32_000, End: 64_000}, parquetread.Range{Start: 129_000, End: 129_001})
	if got.err != nil || got.pages != 4 {
		t.Errorf("decoded %d pages, want 2 in each column: %v", got.pages, got.err)
	}
	stats, err := reader.PageStats(0, 0)
	blocktest.Check(t, err)
	last := stats[4]
	if last.Rows != (parquetread.Range{Start: 128_000, End: 130_000}) || last.Nulls != 0 ||
		!bytes.Equal(last.Min, blocktest.Pack(128_000)[1:]) || !bytes.Equal(last.Max, blocktest.Pack(129_999)[1:]) {
		t.Errorf("the last page has the statistics %+v", last)
	}
}

func TestWideRowsGoThroughScratch(t *testing.T) {
	const width = 40
	columns := make([]string, width)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d BIGINT", i)
	}
	definition := "(tags ARRAY<INT>, " + strings.Join(columns, ", ") + ")"
	rows := blocktest.Rows(10_000, func(i int) []any {
		return append([]any{[]any{i, nil}}, slices.Repeat([]any{i * i}, width)...)
	})
	data, scratch := block(t, definition, schema.Settings{}, rows), t.TempDir()
	expectRows(t, open(t, data, definition, parquetread.Options{Memory: 1 << 20, Scratch: scratch}), rows)
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("scratch still holds %v", left)
	}
	err := scan(open(t, data, definition, parquetread.Options{Memory: 1 << 20, Scratch: scratch + "/absent"})).err
	if failure.ClassOf(err) != failure.Environment {
		t.Errorf("without scratch space: %v", err)
	}
}

func TestEveryCuttingCoversEachRowOnce(t *testing.T) {
	const definition = "(id BIGINT)"
	r := rand.New(rand.NewPCG(1, 2))
	data := block(t, definition, schema.Settings{BlockletSize: 100 << 10}, blocktest.Rows(200_000, func(int) []any { return []any{r.IntN(200)} }))
	reader := open(t, data, definition, parquetread.Options{})
	var starts []int64
	for offset := range int64(len(data)) + 1 {
		starts = append(starts, reader.RowAt(offset))
	}
	want := []int64{0, 32_000, 64_000, 96_000, 128_000, 160_000, 192_000, 200_000}
	if starts = slices.Compact(starts); !slices.Equal(starts, want) || len(reader.Blocklets()) < 2 {
		t.Errorf("splits of %d blocklets start at rows %v, want %v", len(reader.Blocklets()), starts, want)
	}
}
