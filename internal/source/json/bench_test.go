package json_test

import (
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/loadtests/datagen"
)

// scanner returns a function that scans so many rows of a shape, and their size.
func scanner(tb testing.TB, shape datagen.Shape, rows int64) (scan func(), size int64) {
	var text strings.Builder
	if err := (datagen.Spec{Shape: shape, Rows: rows, JSON: true}).Write(&text); err != nil {
		tb.Fatal(err)
	}
	var columns []string
	for _, column := range shape.Columns {
		columns = append(columns, column.Name+" "+column.Type)
	}
	f := sourcetest.MustInspect(tb, sourcetest.Spec(tb, strings.Join(columns, ","), nil), "in.jsonl", text.String())
	return func() {
		report, err := f.Reader.Scan(tb.Context(), f.File, source.Request{End: f.File.Size}, sourcetest.Discard{})
		if err != nil || report.Records != rows || report.BadRecords > 0 {
			tb.Fatalf("%+v, %v", report, err)
		}
	}, f.File.Size
}

func TestRecordsCostNoAllocation(t *testing.T) {
	const rows = 5000
	for _, shape := range datagen.Shapes() {
		scan, _ := scanner(t, shape, rows)
		if allocations := testing.AllocsPerRun(1, scan); allocations > rows/10 {
			t.Errorf("%s: %v allocations for %d records", shape.Name, allocations, rows)
		}
	}
}

func BenchmarkScan(b *testing.B) {
	for _, shape := range datagen.Shapes() {
		b.Run(shape.Name, func(b *testing.B) {
			scan, size := scanner(b, shape, 100_000)
			b.SetBytes(size)
			for b.Loop() {
				scan()
			}
		})
	}
}
