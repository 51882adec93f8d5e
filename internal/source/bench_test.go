package source_test

import (
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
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
	return csvSpec(tb, strings.Join(columns, ","), nil), text.String()
}

func (f *csvFile) scanCleanly(tb testing.TB, rows int64) {
	report, err := f.reader.Scan(tb.Context(), f.file, source.Split{End: f.file.Size}, discardSink{})
	if err != nil || report.Records != rows || report.BadRecords > 0 {
		tb.Fatalf("%+v, %v", report, err)
	}
}

func TestScanningCSVAllocatesNothingPerRow(t *testing.T) {
	const rows = 5000
	check := func(name string, spec source.Spec, text string) {
		f := mustInspect(t, spec, "data.csv", text)
		if count := testing.AllocsPerRun(2, func() { f.scanCleanly(t, rows) }); count > rows/20 {
			t.Errorf("%s: %v allocations for %d rows", name, count, rows)
		}
	}
	for _, shape := range []datagen.Shape{datagen.Sales, datagen.Lineitem} {
		spec, text := generatedCSV(t, shape, rows)
		check(shape.Name, spec, text)
	}
	options := dollarLevels.with("header", "false").with("timestampformat", "d MMM yyyy HH:mm").with("timezone", "Europe/Oslo").with("binary_decoder", "base64")
	check("rarer spellings", csvSpec(t, "a STRING, b DOUBLE, c DECIMAL(38,2), d TIMESTAMP, e BOOLEAN, f BINARY, g MAP<STRING,ARRAY<INT>>", options),
		strings.Repeat(`"é""a", 1.2345678901234567e-8,123456789012345678901234.5,1 May 2024 10:00,True,AP8=,a:1@2$b:3`+"\n", rows))
}

// BenchmarkScanCSV goes from a file in the page cache to packed rows.
// Packages csv, convert and datetime time the stages alone.
func BenchmarkScanCSV(b *testing.B) {
	run := func(name, file string, shape datagen.Shape, store func(string) string) {
		b.Run(name, func(b *testing.B) {
			rows := max(1, shape.Rows/50)
			spec, text := generatedCSV(b, shape, rows)
			f := mustInspect(b, spec, file, store(text))
			b.SetBytes(int64(len(text)))
			b.ReportAllocs()
			for b.Loop() {
				f.scanCleanly(b, rows)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(int64(b.N)*rows), "ns/row")
		})
	}
	for _, shape := range datagen.Shapes() {
		run(shape.Name, "data.csv", shape, strings.Clone)
	}
	run("sales.gz", "data.csv.gz", datagen.Sales, gzipped)
}
