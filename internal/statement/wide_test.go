package statement_test

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/console"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// wideShape is a table whose page of 32,000 rows is far larger than a small budget.
type wideShape struct {
	name       string
	definition string
	rowBytes   int
	// values draws one row.
	values func(*rand.ChaCha8) []any
}

var wideShapes = []wideShape{
	{"strings of 6 KB", "(v STRING)", 6000, randomText(6000)},
	{"strings of 1 MB", "(v STRING) TBLPROPERTIES ('long_string_columns'='v')", 1e6, randomText(1e6)},
	{"arrays of 768 doubles", "(v ARRAY<DOUBLE>)", 768 * 8, func(r *rand.ChaCha8) []any { return []any{randomDoubles(r, 768)} }},
	{"2000 columns", "(" + numbered("c%d DOUBLE", 2000) + ")", 2000 * 8, func(r *rand.ChaCha8) []any { return randomDoubles(r, 2000) }},
}

func randomText(length int) func(*rand.ChaCha8) []any {
	return func(random *rand.ChaCha8) []any {
		noise := make([]byte, length/2)
		_, _ = random.Read(noise) // It never fails.
		return []any{hex.EncodeToString(noise)}
	}
}

func randomDoubles(random *rand.ChaCha8, count int) []any {
	values := make([]any, count)
	for i := range values {
		values[i] = float64(random.Uint64() >> 11)
	}
	return values
}

func numbered(format string, count int) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ",")
}

func csvText(values []any, separator string) string {
	fields := make([]string, len(values))
	for i, value := range values {
		switch value := value.(type) {
		case []any:
			fields[i] = csvText(value, "\x01")
		case float64:
			fields[i] = fmt.Sprint(int64(value))
		default:
			fields[i] = fmt.Sprint(value)
		}
	}
	return strings.Join(fields, separator)
}

// rowSum stands for rows in any order.
type rowSum struct{ rows, checksums uint64 }

func (s *rowSum) add(packed []byte) {
	s.rows++
	s.checksums += crc64.Checksum(packed, crc64.MakeTable(crc64.ECMA))
}

// summingOutput adds up the rows of a SELECT instead of printing them.
type summingOutput struct {
	statement.Output
	sum *rowSum
}

func (o summingOutput) PackedRows(_ []schema.Column, batch *row.Batch) error {
	for i := range batch.Len() {
		o.sum.add(batch.Row(i))
	}
	return nil
}

func TestWideTablesReadBackUnderTheBudgetThatLoadedThem(t *testing.T) {
	const memory = 16 << 20
	for _, shape := range wideShapes {
		t.Run(shape.name, func(t *testing.T) { shape.roundTrip(t, memory, 3*memory/2/shape.rowBytes) })
	}
}

// roundTrip loads, selects, compacts and reloads some rows, all under one budget.
func (s wideShape) roundTrip(t *testing.T, memory int64, rows int) {
	w, random := newWarehouseWith(t, t.TempDir(), memory), rand.NewChaCha8([32]byte{})
	var want rowSum
	wantAllRows := func(table, when string) {
		var got rowSum
		if err := w.print(summingOutput{console.NewText(io.Discard), &got}, "SELECT * FROM "+table); err != nil || got != want {
			t.Fatalf("%s: got %+v, want %+v: %v", when, got, want, err)
		}
	}
	w.run("CREATE TABLE t " + s.definition + "; CREATE TABLE again " + s.definition)
	for _, count := range []int{rows, 1} {
		file, err := os.Create(filepath.Join(w.inputs, "wide.csv"))
		check(t, err)
		out := bufio.NewWriter(file)
		for range count {
			values := s.values(random)
			want.add(blocktest.Pack(values...))
			out.WriteString(csvText(values, ",") + "\n")
		}
		check(t, errors.Join(out.Flush(), file.Close()))
		w.run("LOAD DATA INPATH '" + file.Name() + "' INTO TABLE t OPTIONS ('header'='false')")
	}
	wantAllRows("t", "after the loads")

	w.run("LOAD DATA INPATH '${root}/warehouse/default/t/load-*/*.parquet' INTO TABLE again")
	wantAllRows("again", "after a load of the blocks")

	w.run("ALTER TABLE t COMPACT 'CUSTOM' WHERE SEGMENT.ID IN (0, 1)")
	wantAllRows("t", "after a compaction")
}
