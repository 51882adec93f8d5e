package blockwriter_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/loadtests/datagen"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

type discard struct{}

func (discard) Write(data []byte) (int, error) { return len(data), nil }
func (discard) Close() error                   { return nil }

func createDiscard(int64) (io.WriteCloser, error) { return discard{}, nil }

// BenchmarkWrite writes sorted rows in batches, as a merge hands them over. With -cpu 1, its ns/row is CPU time.
func BenchmarkWrite(b *testing.B) {
	for _, c := range []struct {
		shape string
		rows  int64
	}{{"sales", 2_000_000}, {"lineitem", 1_000_000}, {"doubles", 1_000_000}, {"multiline", 400_000}} {
		b.Run(c.shape, func(b *testing.B) {
			data := generateShape(b, c.shape, c.rows)
			var size int64
			for b.Loop() {
				w, err := blockwriter.New(blockwriter.Options{Columns: data.columns, Create: createDiscard})
				must(b, err)
				takeAll(b, w, data.rows)
				blocks, err := w.Flush()
				must(b, cmp.Or(err, w.Close()))
				size = blocks[0].Size
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*data.rows.Len()), "ns/row")
			b.ReportMetric(float64(size)/float64(data.rows.Len()), "B/row")
		})
	}
}

// takeAll hands over copies of rows in batches of about 100 KiB.
func takeAll(b *testing.B, w *blockwriter.Writer, rows *row.Batch) {
	var batch row.Batch
	step := max(1, rows.Len()*(100<<10)/len(rows.Data))
	for first := 0; first < rows.Len(); first += step {
		copyRows(&batch, rows, first, min(first+step, rows.Len()))
		must(b, w.Take(&batch))
	}
}

// BenchmarkFlush writes a block of a few rows, as a load does for each of many small partitions.
func BenchmarkFlush(b *testing.B) {
	data := generate(b, datagen.Spec{Shape: datagen.Sales, Rows: 100})
	for _, compressor := range compressors {
		b.Run(string(compressor), func(b *testing.B) {
			w, err := blockwriter.New(blockwriter.Options{Columns: data.columns, Settings: schema.Settings{Compressor: compressor}, Create: createDiscard})
			must(b, err)
			b.ReportAllocs()
			for b.Loop() {
				must(b, w.Write(data.rows))
				_, err := w.Flush()
				must(b, err)
			}
			must(b, w.Close())
		})
	}
}

// BenchmarkMemory reports the peak of the live heap, less the input, for tables that strain a budget of 150 MiB.
func BenchmarkMemory(b *testing.B) {
	r := seeded(1)
	wide := func(t schema.Type, columns, rows int, values source) func() table {
		return func() table {
			return newTable(slices.Repeat([]schema.Type{t}, columns), slices.Repeat([]source{values}, columns), rows)
		}
	}
	shaped := func(name string, rows int64) func() table {
		return func() table { return generateShape(b, name, rows) }
	}
	number := func(dst []byte, _ int) []byte { return row.AppendInt(dst, r.Int64()) }
	word := func(dst []byte, _ int) []byte { return row.AppendBytes(dst, fmt.Append(nil, "word ", r.IntN(1000))) }
	list := func(dst []byte, _ int) []byte {
		return row.AppendBytes(dst, bytes.Repeat(row.AppendInt(nil, 1), 8<<20))
	}
	for _, c := range []struct {
		name    string
		batch   func() table
		batches int
	}{
		{"sales", shaped("sales", 400_000), 25},
		{"lineitem", shaped("lineitem", 200_000), 25},
		{"multiline", shaped("multiline", 100_000), 10},
		{"2000 numbers", wide(of(schema.Long), 2000, 5000, number), 14},
		{"2000 strings", wide(of(schema.String), 2000, 5000, word), 14},
		{"20000 strings", wide(of(schema.String), 20000, 200, word), 10},
		{"8 large dictionaries", wide(of(schema.String), 8, 150_000, noise(30)), 8},
		{"8 strings of 250 B", wide(of(schema.String), 8, 32_000, noise(250)), 6},
		{"strings of 1 MiB", wide(of(schema.String), 1, 20, noise(1<<20)), 30},
		{"strings of 64 MiB", wide(of(schema.String), 1, 1, noise(64<<20)), 8},
		{"arrays of 16 MiB", wide(schema.ArrayOf(of(schema.Long)), 1, 1, list), 10},
	} {
		b.Run(c.name, func(b *testing.B) {
			data := c.batch()
			stop := watchHeap()
			for b.Loop() {
				w, err := blockwriter.New(blockwriter.Options{Columns: data.columns, Memory: 150 << 20, Concurrency: 16, ScratchDir: b.TempDir(), Create: createDiscard})
				must(b, err)
				for range c.batches {
					takeAll(b, w, data.rows)
				}
				_, err = w.Flush()
				must(b, cmp.Or(err, w.Close()))
			}
			b.ReportMetric(float64(stop())/(1<<20), "peak-MiB")
			runtime.KeepAlive(data)
		})
	}
}

// watchHeap collects garbage again and again until stop, which returns the most that the live heap grew.
func watchHeap() (stop func() int64) {
	live := func() int64 {
		runtime.GC()
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	before, result := live(), make(chan int64)
	go func() {
		for peak := before; ; peak = max(peak, live()) {
			select {
			case result <- peak - before:
				return
			case <-time.After(30 * time.Millisecond):
			}
		}
	}()
	return func() int64 { return <-result }
}

func generateShape(t testing.TB, name string, rows int64) table {
	t.Helper()
	shape, err := datagen.ShapeNamed(name)
	must(t, err)
	return generate(t, datagen.Spec{Shape: shape, Rows: rows})
}

// generate packs and sorts the rows of a shape.
func generate(t testing.TB, spec datagen.Spec) table {
	t.Helper()
	types := map[string]schema.Type{
		"INT": of(schema.Int), "BIGINT": of(schema.Long), "DECIMAL(15,2)": decimal(15, 2), "STRING": of(schema.String), "DATE": of(schema.Date),
		"DOUBLE": of(schema.Double), "TIMESTAMP": of(schema.Timestamp),
	}
	data := table{rows: new(row.Batch)}
	for _, column := range spec.Shape.Columns {
		data.columns = append(data.columns, schema.Column{Name: column.Name, Type: types[column.Type]})
	}
	var text bytes.Buffer
	must(t, spec.Write(&text))
	records, err := csv.NewReader(&text).ReadAll()
	must(t, err)
	header, records := records[0], records[1:]
	var keys []int
	for _, name := range spec.Shape.SortColumns {
		keys = append(keys, slices.Index(header, name))
	}
	slices.SortFunc(records, func(a, b []string) (order int) {
		for _, i := range keys {
			if data.columns[i].Type.Kind != schema.String {
				order = cmp.Or(order, len(a[i])-len(b[i]))
			}
			order = cmp.Or(order, strings.Compare(a[i], b[i]))
		}
		return order
	})
	var packed []byte
	for _, record := range records {
		packed = packed[:0]
		for i, field := range record {
			if packed, err = appendField(packed, data.columns[i].Type.Kind, field); err != nil {
				t.Fatal(err)
			}
		}
		data.rows.Append(packed)
	}
	return data
}

func appendField(dst []byte, kind schema.Kind, field string) ([]byte, error) {
	switch kind {
	case schema.Double:
		if field == "" {
			return row.AppendNull(dst), nil
		}
		f, err := strconv.ParseFloat(field, 64)
		return row.AppendFloat(dst, f), err
	case schema.Timestamp:
		at, err := time.Parse(time.DateTime, field)
		return row.AppendInt(dst, at.UnixMicro()), err
	case schema.String:
		return row.AppendBytes(dst, []byte(field)), nil
	case schema.Date:
		day, err := time.Parse(time.DateOnly, field)
		return row.AppendInt(dst, day.Unix()/86400), err
	default:
		n, err := strconv.ParseInt(strings.Replace(field, ".", "", 1), 10, 64)
		return row.AppendInt(dst, n), err
	}
}
