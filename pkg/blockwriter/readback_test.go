package blockwriter_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// block is a file in memory, with what the writer said about it.
type block struct {
	blockwriter.Block
	bytes.Buffer
	maxSize int64
	closes  int
}

func (b *block) Close() error {
	b.closes++
	return nil
}

func (b *block) open(t testing.TB, options ...parquet.FileOption) *parquet.File {
	t.Helper()
	file, err := parquet.OpenFile(bytes.NewReader(b.Bytes()), int64(b.Len()), options...)
	must(t, err)
	return file
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// write writes a table in one batch.
func write(t testing.TB, data table, options blockwriter.Options) []*block {
	t.Helper()
	return writeBatches(t, data.columns, options, data.rows)
}

func writeBatches(t testing.TB, columns []schema.Column, options blockwriter.Options, batches ...*row.Batch) []*block {
	t.Helper()
	return writeWith(t, columns, options, func(w *blockwriter.Writer) {
		for _, batch := range batches {
			must(t, w.Write(batch))
		}
	})
}

// writeWith returns the blocks of the rows that feed gives to a writer.
func writeWith(t testing.TB, columns []schema.Column, options blockwriter.Options, feed func(*blockwriter.Writer)) (blocks []*block) {
	t.Helper()
	options.Columns, options.ScratchDir = columns, t.TempDir()
	options.Create = func(maxSize int64) (io.WriteCloser, error) {
		blocks = append(blocks, &block{maxSize: maxSize})
		return blocks[len(blocks)-1], nil
	}
	w, err := blockwriter.New(options)
	must(t, err)
	feed(w)
	reported, err := w.Flush()
	must(t, errors.Join(err, w.Close()))
	if len(reported) != len(blocks) {
		t.Fatalf("%d blocks were reported and %d created", len(reported), len(blocks))
	}
	for i, b := range blocks {
		if b.Block = reported[i]; b.Size != int64(b.Len()) || b.closes != 1 {
			t.Fatalf("block %d has %d bytes, was reported with %d and closed %d times", i, b.Len(), b.Size, b.closes)
		}
	}
	return blocks
}

// checkRows reads blocks with parquet-go, which also verifies the checksums, and compares them with a table.
func checkRows(t testing.TB, blocks []*block, want table) {
	t.Helper()
	next := 0
	var got []byte
	for _, b := range blocks {
		first := next
		for _, group := range b.open(t).RowGroups() {
			var leaves leafValues
			for _, chunk := range group.ColumnChunks() {
				var values []parquet.Value
				for _, page := range readPages(t, chunk) {
					values = append(values, page...)
				}
				leaves = append(leaves, values)
			}
			for range group.NumRows() {
				if got = leaves.appendFields(got[:0], want.columns, 0, 0); !bytes.Equal(got, want.rows.Row(next)) {
					t.Fatalf("row %d of %v is %.200x, want %.200x", next, want.columns, got, want.rows.Row(next))
				}
				next++
			}
		}
		if int64(next-first) != b.Rows {
			t.Fatalf("a block has %d rows and was reported with %d", next-first, b.Rows)
		}
	}
	if next != want.rows.Len() {
		t.Fatalf("read %d rows, want %d", next, want.rows.Len())
	}
}

func readPages(t testing.TB, chunk parquet.ColumnChunk) (pages [][]parquet.Value) {
	t.Helper()
	reader := chunk.Pages()
	defer reader.Close()
	for {
		page, err := reader.ReadPage()
		if errors.Is(err, io.EOF) {
			return pages
		}
		must(t, err)
		values := make([]parquet.Value, page.NumValues())
		if n, err := page.Values().ReadValues(values); n != len(values) {
			t.Fatalf("read %d of a page's %d values: %v", n, len(values), err)
		}
		pages = append(pages, values)
	}
}

// leafValues holds the unread entries of some neighbouring Parquet columns.
type leafValues [][]parquet.Value

func countLeaves(t schema.Type) (n int) {
	for _, field := range t.Fields {
		n += countLeaves(field.Type)
	}
	return max(n, 1)
}

// appendFields puts together a value of each field. def and rep are the levels of their parent.
func (l leafValues) appendFields(dst []byte, fields []schema.Column, def, rep int) []byte {
	for _, field := range fields {
		n := countLeaves(field.Type)
		dst, l = l[:n].appendValue(dst, field.Type, def+1, rep), l[n:]
	}
	return dst
}

func (l leafValues) appendValue(dst []byte, t schema.Type, def, rep int) []byte {
	first := l[0][0]
	switch {
	case first.DefinitionLevel() < def:
		dst = row.AppendNull(dst)
	case !t.Kind.Complex():
		dst = appendScalar(dst, first)
	case t.Kind == schema.Struct:
		return row.AppendBytes(dst, l.appendFields(nil, t.Fields, def, rep))
	case first.DefinitionLevel() == def:
		dst = row.AppendBytes(dst, nil)
	default:
		var payload []byte
		for more := true; more; more = len(l[0]) > 0 && l[0][0].RepetitionLevel() == rep+1 {
			if t.Kind == schema.Map {
				payload = l[:1].appendFields(payload, t.Fields[:1], def, rep+1) // a key has no level of its own
			}
			last := len(t.Fields) - 1
			payload = l[last:].appendFields(payload, t.Fields[last:], def+1, rep+1)
		}
		return row.AppendBytes(dst, payload)
	}
	for i := range l {
		l[i] = l[i][1:]
	}
	return dst
}

func appendScalar(dst []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Int32:
		return row.AppendInt(dst, int64(v.Int32()))
	case parquet.Double:
		return row.AppendFloat(dst, v.Double())
	case parquet.ByteArray:
		return row.AppendBytes(dst, v.ByteArray())
	case parquet.FixedLenByteArray:
		return row.AppendInt128(dst, int64(binary.BigEndian.Uint64(v.ByteArray())), binary.BigEndian.Uint64(v.ByteArray()[8:]))
	default:
		return row.AppendInt(dst, v.Int64())
	}
}
