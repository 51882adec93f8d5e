// Package blocktest makes rows and Parquet files for the tests of their readers.
package blocktest

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"math/big"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Check ends the test on an error.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Define parses what follows the name in a CREATE TABLE, such as "(a INT) PARTITIONED BY (b DATE)".
func Define(tb testing.TB, definition string) schema.Table {
	tb.Helper()
	statements, err := ddl.Parse("CREATE TABLE t "+definition, nil)
	Check(tb, err)
	return statements[0].(*ddl.CreateTable).Definition
}

// Pack packs a row. A value is nil, an int, a *big.Int, a float64, a string, or the []any of a complex type.
func Pack(values ...any) (packed []byte) {
	for _, value := range values {
		switch v := value.(type) {
		case nil:
			packed = row.AppendNull(packed)
		case int:
			packed = row.AppendInt(packed, int64(v))
		case *big.Int:
			packed = row.AppendInt128(packed, new(big.Int).Rsh(v, 64).Int64(), new(big.Int).And(v, new(big.Int).SetUint64(math.MaxUint64)).Uint64())
		case float64:
			packed = row.AppendFloat(packed, v)
		case string:
			packed = row.AppendBytes(packed, []byte(v))
		case []any:
			packed = row.AppendBytes(packed, Pack(v...))
		default:
			panic(fmt.Sprintf("blocktest: cannot pack a %T", value))
		}
	}
	return packed
}

// Rows packs count rows.
func Rows(count int, values func(i int) []any) [][]byte {
	rows := make([][]byte, count)
	for i := range rows {
		rows[i] = Pack(values(i)...)
	}
	return rows
}

// Copy appends a copy of each row of a batch.
func Copy(rows [][]byte, batch *row.Batch) [][]byte {
	for i := range batch.Len() {
		rows = append(rows, bytes.Clone(batch.Row(i)))
	}
	return rows
}

// Equal ends the test at the first row that differs.
func Equal(tb testing.TB, what string, got, want [][]byte) {
	tb.Helper()
	for i := range min(len(got), len(want)) {
		if !bytes.Equal(got[i], want[i]) {
			tb.Fatalf("%s: row %d is %.200q, want %.200q", what, i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		tb.Fatalf("%s: %d rows, want %d", what, len(got), len(want))
	}
}

type memoryFile struct{ bytes.Buffer }

func (*memoryFile) Close() error { return nil }

// Block writes rows that fit one block, as a load does.
func Block(tb testing.TB, columns []schema.Column, settings schema.Settings, rows [][]byte) ([]byte, blockwriter.Block) {
	tb.Helper()
	var file memoryFile
	writer, err := blockwriter.New(blockwriter.Options{
		Columns: columns, Settings: settings, Create: func(int64) (io.WriteCloser, error) { return &file, nil },
	})
	Check(tb, err)
	defer writer.Close()
	var batch row.Batch
	for _, values := range rows {
		batch.Append(values)
	}
	Check(tb, writer.Write(&batch))
	blocks, err := writer.Flush()
	if err != nil || len(blocks) != 1 {
		tb.Fatalf("wrote %d blocks, want 1: %v", len(blocks), err)
	}
	return file.Bytes(), blocks[0]
}

// Foreign writes records as another program would, through parquet-go.
func Foreign[T any](tb testing.TB, records []T, options ...parquet.WriterOption) []byte {
	tb.Helper()
	var file bytes.Buffer
	writer := parquet.NewGenericWriter[T](&file, options...)
	_, err := writer.Write(records)
	Check(tb, err)
	Check(tb, writer.Close())
	return file.Bytes()
}
