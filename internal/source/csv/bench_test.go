package csv_test

import (
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/loadtests/datagen"
)

func generatedCSV(tb testing.TB, shape datagen.Shape, rows int64) (source.Spec, string) {
	var text strings.Builder
	if err := (datagen.Spec{Shape: shape, Rows: rows, Seed: 1}).Write(&text); err != nil {
		tb.Fatal(err)
	}
	var columns []string
	for _, column := range shape.Columns {
		columns = append(columns, column.Name+" "+column.Type)
	}
	return sourcetest.Spec(tb, strings.Join(columns, ","), nil), text.String()
}

func scanCleanly(tb testing.TB, f *sourcetest.File, rows int64) {
	report, err := f.Reader.Scan(tb.Context(), f.File, source.Request{End: f.File.Size}, sourcetest.Discard{})
	if err != nil || report.Records != rows || report.BadRecords > 0 {
		tb.Fatalf("%+v, %v", report, err)
	}
}

func TestScanningCSVAllocatesNothingPerRow(t *testing.T) {
	const rows = 5000
	check := func(name string, spec source.Spec, text string) {
		f := sourcetest.MustInspect(t, spec, "data.csv", text)
		if count := testing.AllocsPerRun(2, func() { scanCleanly(t, f, rows) }); count > rows/20 {
			t.Errorf("%s: %v allocations for %d rows", name, count, rows)
		}
	}
	for _, shape := range []datagen.Shape{datagen.Sales, datagen.Lineitem} {
		spec, text := generatedCSV(t, shape, rows)
		check(shape.Name, spec, text)
	}
	options := dollarLevels.With("header", "false").With("timestampformat", "d MMM yyyy HH:mm").With("timezone", "Europe/Oslo").With("binary_decoder", "base64")
	check("rarer spellings", sourcetest.Spec(t, "a STRING, b DOUBLE, c DECIMAL(38,2), d TIMESTAMP, e BOOLEAN, f BINARY, g MAP<STRING,ARRAY<INT>>", options),
		strings.Repeat(`"é""a", 1.2345678901234567e-8,123456789012345678901234.5,1 May 2024 10:00,True,AP8=,a:1@2$b:3`+"\n", rows))
}

// BenchmarkScanCSV goes from a file in the page cache to packed rows.
// Packages lex, convert and datetime time the stages alone.
func BenchmarkScanCSV(b *testing.B) {
	run := func(name, file string, shape datagen.Shape, store func(string) string) {
		b.Run(name, func(b *testing.B) {
			rows := max(1, shape.Rows/50)
			spec, text := generatedCSV(b, shape, rows)
			f := sourcetest.MustInspect(b, spec, file, store(text))
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				scanCleanly(b, f, rows)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(int64(b.N)*rows), "ns/row")
		})
	}
	for _, shape := range datagen.Shapes() {
		run(shape.Name, "data.csv", shape, strings.Clone)
	}
	run("sales.gz", "data.csv.gz", datagen.Sales, sourcetest.Gzip)
}
