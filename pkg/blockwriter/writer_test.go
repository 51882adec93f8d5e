package blockwriter_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"reflect"
	"slices"
	"testing"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var seeds = flag.Int("seeds", 20, "how many random tables to write")

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var compressors = []schema.Compressor{schema.Snappy, schema.Zstd, schema.Gzip}

func TestEveryScalarType(t *testing.T) {
	for i, compressor := range compressors {
		data := seeded(i).table(scalarTypes, 40_000)
		checkRows(t, write(t, data, blockwriter.Options{Settings: schema.Settings{Compressor: compressor}}), data)
	}
}

// load returns a table, and settings small enough for it to meet their limits.
func (r random) load() (table, schema.Settings) {
	data := r.table(r.types(1+r.IntN(4), 3), pick(r, 1, 1+r.IntN(300), 3000, 3000, 32_000, 70_000))
	size := int64(len(data.rows.Data))
	return data, schema.Settings{
		Compressor:          pick(r, compressors...),
		BlockSize:           pick(r, 0, size/3, size/10),
		BlockletSize:        pick(r, 0, size/8, size/30),
		PageSize:            pick(r, 0, size/20, size/100),
		DictionaryThreshold: pick(r, 0, 0, 10, 1000),
	}
}

// cut divides rows into batches of up to so many, with no spare capacity behind them.
func (r random) cut(rows *row.Batch, most int) (batches []*row.Batch) {
	for next := 0; next < rows.Len(); {
		batch := new(row.Batch)
		for range min(r.IntN(most+1), rows.Len()-next) {
			batch.Append(rows.Row(next))
			next++
		}
		batch.Data = slices.Clip(batch.Data)
		batches = append(batches, batch)
	}
	return batches
}

func TestRandomTables(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := seeded(seed)
			data, settings := r.load()
			blocks := write(t, data, blockwriter.Options{Settings: settings})
			checkRows(t, blocks, data)
			checkLimits(t, blocks, data, settings)
			checkNulls(t, blocks, data)
			for _, b := range blocks {
				checkStatistics(t, b)
			}

			other := blockwriter.Options{Settings: settings, Memory: pick[int64](r, 1, 1<<20, 1<<30), Concurrency: 1 + r.IntN(5)}
			checkSame(t, writeBatches(t, data.columns, other, r.cut(data.rows, pick(r, 2, 100, 5000))...), blocks)
		})
	}
}

func checkSame(t *testing.T, got, want []*block) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b *block) bool { return bytes.Equal(a.Bytes(), b.Bytes()) }) {
		t.Fatal("the blocks depend on Memory, Concurrency or batching")
	}
}

func TestFinishedComesBeforeFlush(t *testing.T) {
	data, told := seeded(1).table([]schema.Type{{Kind: schema.Long}}, 100_000), make(chan int64, 4)
	w, err := blockwriter.New(blockwriter.Options{
		Columns: data.columns, Settings: schema.Settings{BlockSize: 1}, Create: createDiscard, Finished: func(b blockwriter.Block) { told <- b.Rows },
	})
	must(t, err)
	defer w.Close()
	must(t, w.Write(data.rows))
	if <-told != 32000 {
		t.Error("the first block was not announced")
	}
}

// TestFlushStartsAfresh compares a writer that is used again and again with new ones.
func TestFlushStartsAfresh(t *testing.T) {
	r := seeded(1)
	types := append(r.types(4, 2), scalarTypes...)
	var last *block
	w, err := blockwriter.New(blockwriter.Options{Columns: named("c", types), Create: func(int64) (io.WriteCloser, error) {
		last = new(block)
		return last, nil
	}})
	must(t, err)
	defer w.Close()
	for _, rows := range []int{0, 5, 33_000, 0, 1, 500} {
		data := r.table(types, rows)
		must(t, w.Write(data.rows))
		got, err := w.Flush()
		must(t, err)
		want := write(t, data, blockwriter.Options{})
		if len(got) != min(rows, 1) || rows > 0 && (!reflect.DeepEqual(got[0], want[0].Block) || !bytes.Equal(last.Bytes(), want[0].Bytes())) {
			t.Fatalf("%d rows make other blocks after a Flush than in a new writer", rows)
		}
	}
}

func TestFurtherValuesAreIgnored(t *testing.T) {
	types := []schema.Type{of(schema.String), of(schema.Int)}
	long := seeded(1).table(types, 1000)
	short := oneColumn(types[0], 1000, func(dst []byte, i int) []byte {
		values := long.rows.Row(i)
		return append(dst, values[:len(values)-len(row.Skip(values, 1))]...)
	})
	checkRows(t, writeBatches(t, short.columns, blockwriter.Options{}, long.rows), short)
}
