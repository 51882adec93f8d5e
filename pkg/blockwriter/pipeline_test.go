package blockwriter_test

import (
	"bytes"
	"fmt"
	"io"
	"runtime"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// copyRows appends the rows from first up to end to an empty batch.
func copyRows(batch, rows *row.Batch, first, end int) {
	var start uint32
	if first > 0 {
		start = rows.Ends[first-1]
	}
	for _, rowEnd := range rows.Ends[first:end] {
		batch.Ends = append(batch.Ends, rowEnd-start)
	}
	batch.Data = append(batch.Data, rows.Data[start:rows.Ends[end-1]]...)
}

// feed gives a writer rows in batches of up to so many, a percentage of them through Write and the rest through Take.
func (r random) feed(t *testing.T, w *blockwriter.Writer, rows *row.Batch, most, percentWritten int) {
	t.Helper()
	var batch row.Batch
	for first := 0; first < rows.Len(); {
		end := min(first+1+r.IntN(most), rows.Len())
		copyRows(&batch, rows, first, end)
		if first = end; r.IntN(100) < percentWritten {
			must(t, w.Write(&batch))
			batch.Reset()
		} else if must(t, w.Take(&batch)); batch.Len() > 0 || len(batch.Data) > 0 {
			t.Fatal("Take left rows in the batch")
		}
		clear(batch.Data[:cap(batch.Data)]) // the writer must have finished with it
	}
}

// longLoad returns a table of many pages, and settings that end blocklets and blocks among them.
func (r random) longLoad() (table, schema.Settings) {
	types, count := r.types(1+r.IntN(3), pick(r, 0, 0, 2)), pick(r, 20_000, 200_000)
	var sources []source
	for _, t := range types {
		sources = append(sources, r.nullable(t))
	}
	// One dictionary keeps growing while later pages look values up in it, and a few of its values are huge.
	vocabulary, padding, hugeEvery := pick(r, 300, 20_000), strings.Repeat("-", pick(r, 0, 12, 27)), pick(r, count, count, count/3)
	types, sources = append(types, of(schema.String)), append(sources, func(dst []byte, i int) []byte {
		if i%hugeEvery == hugeEvery-2 && hugeEvery < count {
			return row.AppendBytes(dst, bytes.Repeat([]byte{byte(i)}, pick(r, 300<<10, 9<<20)))
		}
		return row.AppendBytes(dst, fmt.Append([]byte(padding), r.IntN(vocabulary)+i/500))
	})
	return newTable(types, sources, count), schema.Settings{
		Compressor:          pick(r, schema.Snappy, schema.Snappy, schema.Zstd),
		BlockSize:           int64(pick(r, 0, 3, 10) * count),
		BlockletSize:        int64(pick(r, 0, 1, 4) * count),
		PageSize:            pick[int64](r, 0, 0, 20_000, 400_000),
		DictionaryThreshold: pick(r, 0, 0, 0, 500),
	}
}

func TestResourcesChangeNoByte(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	for seed := range *seeds / 2 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := seeded(seed)
			data, settings := r.longLoad()
			want := write(t, data, blockwriter.Options{Settings: settings, Concurrency: 1})
			for _, memory := range []int64{pick[int64](r, 1, 8<<20, 40<<20), 1 << 30} {
				options := blockwriter.Options{Settings: settings, Memory: memory, Concurrency: pick(r, 2, 5, 16)}
				checkSame(t, writeWith(t, data.columns, options, func(w *blockwriter.Writer) {
					r.feed(t, w, data.rows, pick(r, 50, 2000, 100_000), pick(r, 0, 0, 5))
				}), want)
			}
		})
	}
}

func TestATakenRowCanFailALaterCall(t *testing.T) {
	nullKey := row.AppendBytes(nil, []byte{0, 0})
	data := oneColumn(schema.MapOf(of(schema.Int), of(schema.Int)), schema.PageRows, func(dst []byte, _ int) []byte { return append(dst, nullKey...) })
	w, err := blockwriter.New(blockwriter.Options{Columns: data.columns, Concurrency: 4, Create: createDiscard})
	must(t, err)
	_ = w.Take(data.rows) // Flush repeats any error
	if _, err := w.Flush(); err == nil || !strings.Contains(err.Error(), "NULL key") {
		t.Errorf("got %v", err)
	}
	must(t, w.Close())
}

// stalledFile takes no bytes until resume is closed.
type stalledFile struct {
	discard
	resume chan struct{}
}

func (f stalledFile) Write(data []byte) (int, error) {
	<-f.resume
	return len(data), nil
}

func TestEncodingGoesOnWhileABlockletIsWritten(t *testing.T) {
	// The first blocklet ends at the 10th page, and the second at the 19th.
	data, file := oneColumn(of(schema.Binary), 17*200, noise(1020)), stalledFile{resume: make(chan struct{})}
	w, err := blockwriter.New(blockwriter.Options{
		Columns: data.columns, Concurrency: 2, Settings: schema.Settings{PageSize: 200 << 10, BlockletSize: 1900 << 10},
		Create: func(int64) (io.WriteCloser, error) { return file, nil },
	})
	must(t, err)
	must(t, w.Write(data.rows))
	close(file.resume)
	if blocks, err := w.Flush(); err != nil || blocks[0].Blocklets != 2 {
		t.Errorf("got %+v and %v", blocks, err)
	}
	must(t, w.Close())
}

func TestEndBlockMakesTheBlocksOfFlush(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(8))
	for seed := range *seeds / 4 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			r := seeded(seed)
			data, settings := r.longLoad()
			var parts []*row.Batch
			var want []*block
			for first := 0; first < data.rows.Len(); {
				part, end := new(row.Batch), min(first+pick(r, 0, 1, 900, schema.PageRows, 70_000), data.rows.Len())
				if end > first {
					copyRows(part, data.rows, first, end)
				}
				parts, first = append(parts, part), end
				want = append(want, writeBatches(t, data.columns, blockwriter.Options{Settings: settings}, part)...)
			}
			options := blockwriter.Options{Settings: settings, Memory: pick[int64](r, 1, 40<<20, 1<<30), Concurrency: pick(r, 1, 2, 16)}
			checkSame(t, writeWith(t, data.columns, options, func(w *blockwriter.Writer) {
				for _, part := range parts {
					r.feed(t, w, part, 2000, 5)
					must(t, w.EndBlock())
				}
			}), want)
		})
	}
}

func TestEndBlockDoesNotWaitForTheFile(t *testing.T) {
	data, file := oneColumn(of(schema.Binary), 10, noise(100)), stalledFile{resume: make(chan struct{})}
	w, err := blockwriter.New(blockwriter.Options{Columns: data.columns, Concurrency: 2, Create: func(int64) (io.WriteCloser, error) { return file, nil }})
	must(t, err)
	for range 2 {
		must(t, w.Write(data.rows))
		must(t, w.EndBlock())
	}
	close(file.resume)
	if blocks, err := w.Flush(); err != nil || len(blocks) != 2 {
		t.Errorf("got %d blocks and %v", len(blocks), err)
	}
	must(t, w.Close())
}
