package parquet_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// parquetLoad is a Parquet file with a reader, and the Sink of its scans.
type parquetLoad struct {
	reader *source.Reader
	file   source.File

	rows     [][]byte
	offsets  []int64
	rejected []string
}

func (l *parquetLoad) Rows(batch *row.Batch, offsets []int64) error {
	l.rows, l.offsets = blocktest.Copy(l.rows, batch), append(l.offsets, offsets...)
	return nil
}

func (l *parquetLoad) Reject(bad source.BadRecord) error {
	l.rejected = append(l.rejected, fmt.Sprintf("%d %s: %.12q %s", bad.Line, bad.Column, bad.Value, bad.Reason))
	return nil
}

func newParquetLoad(t *testing.T, data []byte, definition string, spec source.Spec) *parquetLoad {
	t.Helper()
	path, store, defined := filepath.Join(t.TempDir(), "in.PARQUET"), stores.New(), blocktest.Define(t, definition)
	blocktest.Check(t, os.WriteFile(path, data, 0o600))
	files, _, err := source.List(t.Context(), store, []string{path})
	blocktest.Check(t, err)
	spec.Columns, spec.PartitionColumns = defined.AllColumns(), len(defined.PartitionBy)
	reader, err := formats.NewReader(store, spec)
	blocktest.Check(t, err)
	files[0].Format = "parquet" // as Inspect would, which some tests leave out
	return &parquetLoad{reader: reader, file: files[0]}
}

func (l *parquetLoad) scanWhole(t *testing.T) source.Report {
	t.Helper()
	report, err := l.reader.Scan(t.Context(), l.file, source.Request{End: l.file.Size}, l)
	blocktest.Check(t, err)
	return report
}

func parquetBlock(t *testing.T, definition string, rows ...[]byte) []byte {
	t.Helper()
	data, _ := blocktest.Block(t, blocktest.Define(t, definition).Columns, schema.Settings{BlockletSize: 300 << 10}, rows)
	return data
}

func TestChunksGiveEachRowOnce(t *testing.T) {
	type record struct {
		ID   int64  `parquet:"id"`
		Name string `parquet:"name"`
	}
	const definition = "(id BIGINT, name STRING)"
	var records []record
	want := blocktest.Rows(100_000, func(i int) []any {
		records = append(records, record{int64(i), fmt.Sprint(i * 7919)})
		return []any{i, records[i].Name}
	})
	r := rand.New(rand.NewPCG(5, 6))
	for _, data := range [][]byte{parquetBlock(t, definition, want...), blocktest.Foreign(t, records, parquet.MaxRowsPerRowGroup(70_001))} {
		for _, chunks := range []int64{1, 3, 100} {
			l := newParquetLoad(t, data, definition, source.Spec{})
			var lines, progress, busy int64
			for start := int64(0); start < l.file.Size; {
				request := source.Request{Start: start, End: start + 1 + r.Int64N(2*l.file.Size/chunks), Progress: func(n int64) { progress += n }}
				report, err := l.reader.Scan(t.Context(), l.file, request, l)
				if err != nil || report.Start != start || report.End != min(request.End, l.file.Size) || report.Records != report.Lines {
					t.Fatalf("bytes %d to %d: %+v, %v", start, request.End, report, err)
				}
				start, lines, busy = report.End, lines+report.Lines, busy+min(report.Lines, 1)
			}
			blocktest.Equal(t, fmt.Sprint(chunks, " chunks"), l.rows, want)
			if lines != int64(len(want)) || progress != l.file.Size || chunks == 100 && busy != 4 {
				t.Errorf("%d chunks: %d lines in %d chunks, and %d of %d bytes", chunks, lines, busy, progress, l.file.Size)
			}
			for i, offset := range l.offsets {
				if offset != int64(i) {
					t.Fatalf("row %d has the offset %d", i, offset)
				}
			}
		}
	}
}

func TestInspection(t *testing.T) {
	data := parquetBlock(t, "(id BIGINT, extra INT)", blocktest.Pack(1, 2))
	for _, c := range []struct {
		data                       []byte
		definition, warning, fault string
	}{
		{data, "(id BIGINT)", `not loading 1 column that the table does not take: "extra"`, ""},
		{data, "(id INT)", "", `in.PARQUET": column "id" is INT64`},
		{data, "(id BIGINT, absent INT)", "", `in.PARQUET": the Parquet file has no column "absent"`},
		{[]byte("id,name\n1,only text\n"), "(id INT)", "", `in.PARQUET": the file is not Parquet`},
	} {
		l := newParquetLoad(t, c.data, c.definition, source.Spec{})
		_, warnings, err := l.reader.Inspect(t.Context(), []source.File{l.file})
		if c.fault == "" && (err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], c.warning)) ||
			c.fault != "" && (failure.ClassOf(err) != failure.BadInput || !strings.Contains(err.Error(), c.fault)) {
			t.Errorf("%s: warnings %q, error %v", c.definition, warnings, err)
		}
	}
}

func TestBadRecords(t *testing.T) {
	const definition = "(name STRING, story STRING, born DATE, tags MAP<INT,STRING>)"
	full, long := strings.Repeat("é", 32000), strings.Repeat("x", 32001)
	rows := [][]byte{
		blocktest.Pack(full, long, -719162, []any{1, "a", 2, nil}),
		blocktest.Pack(long, "", -719163, nil),
		blocktest.Pack("", "\xff", 0, nil),
		blocktest.Pack("", "", 2932897, nil),
		blocktest.Pack("", "", 0, []any{1, "a", 1, "b"}),
		blocktest.Pack("", "", 0, []any{1, "\xfe"}),
		blocktest.Pack(nil, nil, 2932896, []any{}),
	}
	rejected := []string{
		`2 name: "xxxxxxxxxxxx" longer than 32000 characters`, `3 story: "\xff" not valid UTF-8`,
		`4 born: "10000-01-01" out of range for DATE`, `5 tags: "entry 2" a repeated MAP key`, `6 tags: "\xfe" not valid UTF-8`,
	}
	forced := [][]byte{
		rows[0], blocktest.Pack(nil, "", nil, nil), blocktest.Pack("", nil, 0, nil), blocktest.Pack("", "", nil, nil),
		blocktest.Pack("", "", 0, nil), blocktest.Pack("", "", 0, nil), rows[6],
	}
	for name, c := range map[string]struct {
		spec     source.Spec
		rows     [][]byte
		offsets  []int64
		rejected []string
	}{
		"dropped":                {source.Spec{LongStrings: []int{1}}, [][]byte{rows[0], rows[6]}, []int64{0, 6}, rejected},
		"forced":                 {source.Spec{LongStrings: []int{1}, Force: true}, forced, []int64{0, 1, 2, 3, 4, 5, 6}, rejected},
		"the table's own blocks": {source.Spec{OwnBlocks: true}, rows, []int64{0, 1, 2, 3, 4, 5, 6}, nil},
	} {
		l := newParquetLoad(t, parquetBlock(t, definition, rows...), definition, c.spec)
		report := l.scanWhole(t)
		blocktest.Equal(t, name, l.rows, c.rows)
		if !slices.Equal(l.rejected, c.rejected) || !slices.Equal(l.offsets, c.offsets) || report.Records != 7 || report.BadRecords != int64(len(c.rejected)) {
			t.Errorf("%s: rejected %q, offsets %v, report %+v", name, l.rejected, l.offsets, report)
		}
	}
}

func TestTimestampsFinerThanTheTableAreBadRecords(t *testing.T) {
	type record struct {
		A, B int64 `parquet:",timestamp(nanosecond:local)"`
	}
	data := blocktest.Foreign(t, []record{{1, 1}, {1000, 2000}, {0, 1}})
	l := newParquetLoad(t, data, "(a TIMESTAMP, b TIMESTAMP)", source.Spec{TimeZone: "America/Lima"})
	l.scanWhole(t)
	blocktest.Equal(t, "rows", l.rows, [][]byte{blocktest.Pack(5*3600_000_000+1, 5*3600_000_000+2)})
	want := []string{`1 a: "1970-01-01T0" finer than a microsecond`, `3 b: "1970-01-01T0" finer than a microsecond`}
	if !slices.Equal(l.rejected, want) {
		t.Errorf("rejected %q, want %q", l.rejected, want)
	}
}

func TestPartitionValues(t *testing.T) {
	data := parquetBlock(t, "(id INT, city STRING, n INT)", blocktest.Pack(1, "Oslo", 0), blocktest.Pack(2, "", 0))

	load := newParquetLoad(t, data, "(id BIGINT) PARTITIONED BY (n INT, city STRING)", source.Spec{Constants: map[string]*string{"n": new("9")}})
	if report := load.scanWhole(t); report.Warnings.Count(source.EmptyPartitionValue) != 1 {
		t.Errorf("report %+v, want one empty partition value", report)
	}
	blocktest.Equal(t, "a load", load.rows, [][]byte{blocktest.Pack(1, 9, "Oslo"), blocktest.Pack(2, 9, nil)})

	compaction := newParquetLoad(t, data, "(id INT, added DATE) PARTITIONED BY (n INT, city STRING, at TIMESTAMP, x DOUBLE)", source.Spec{OwnBlocks: true})
	compaction.file.Constants = map[string]*string{"n": new(""), "city": new(" a/b "), "at": new("1970-01-01T00:00:01.000002Z"), "x": new("1e+06")}
	compaction.scanWhole(t)
	blocktest.Equal(t, "a compaction", compaction.rows, blocktest.Rows(2, func(i int) []any { return []any{i + 1, nil, nil, " a/b ", 1_000_002, 1e6} }))
}

func TestARowTooLongAsksForMoreMemory(t *testing.T) {
	const definition = "(text STRING)"
	want := [][]byte{blocktest.Pack(strings.Repeat("x", 1<<20))}
	l := newParquetLoad(t, parquetBlock(t, definition, want...), definition, source.Spec{LongStrings: []int{0}})
	request := source.Request{End: l.file.Size, Memory: 512 << 10}
	for attempt := 1; ; attempt++ {
		l.rows = nil
		_, err := l.reader.Scan(t.Context(), l.file, request, l)
		if err == nil && attempt > 1 {
			break
		}
		short, ok := errors.AsType[*source.MemoryError](err)
		if !ok || short.Need <= request.Memory || attempt == 5 {
			t.Fatalf("attempt %d, in %d bytes: %v", attempt, request.Memory, err)
		}
		request.Memory = short.Need
	}
	blocktest.Equal(t, "rows", l.rows, want)
}

func TestTheFormatKeepsTheContract(t *testing.T) {
	write := func(tb testing.TB, records []sourcetest.Record) string {
		if len(records) == 0 { // we write no empty block, but others do
			return string(blocktest.Foreign(tb, records))
		}
		data, _ := blocktest.Block(tb, blocktest.Define(tb, "("+sourcetest.Columns+")").Columns, schema.Settings{BlockletSize: 100 << 10},
			blocktest.Rows(len(records), func(i int) []any { return []any{records[i].ID, records[i].Note} }))
		return string(data)
	}
	// Spark names the codec of the pages, which is not one of the whole file.
	sourcetest.Run(t, "part-0.snappy.parquet", nil, write)
}

func TestColumnsThatDoNotFitTogetherSpillToTheScratchFolder(t *testing.T) {
	const width = 40
	var columns []string
	for i := range width {
		columns = append(columns, fmt.Sprintf("c%d STRING", i))
	}
	definition := "(" + strings.Join(columns, ",") + ")"
	want := blocktest.Rows(2000, func(i int) []any { return slices.Repeat([]any{strings.Repeat(fmt.Sprint(i, ","), 20)}, width) })
	l := newParquetLoad(t, parquetBlock(t, definition, want...), definition, source.Spec{})
	request := source.Request{End: l.file.Size, Memory: 3 << 20, Scratch: t.TempDir()}
	unusable := filepath.Join(l.file.Location, "no folder")
	t.Setenv("TMPDIR", unusable)
	_, err := l.reader.Scan(t.Context(), l.file, request, l)
	blocktest.Check(t, err)
	blocktest.Equal(t, "rows", l.rows, want)

	request.Scratch = unusable
	if _, err := l.reader.Scan(t.Context(), l.file, request, l); err == nil || !strings.Contains(err.Error(), "no folder") {
		t.Errorf("got %v, so nothing was spilled", err)
	}
}

func TestColumnsThatAreNotNeededAreNotRead(t *testing.T) {
	const columns = "(id INT, city STRING, n INT)"
	load := newParquetLoad(t, parquetBlock(t, columns, blocktest.Pack(1, "Oslo", 5), blocktest.Pack(2, "Lyon", 6)), columns, source.Spec{})
	_, err := load.reader.Scan(t.Context(), load.file, source.Request{End: load.file.Size, Needed: []int{2, 0}}, load)
	blocktest.Check(t, err)
	blocktest.Equal(t, "the rows", load.rows, [][]byte{blocktest.Pack(1, nil, 5), blocktest.Pack(2, nil, 6)})
}
