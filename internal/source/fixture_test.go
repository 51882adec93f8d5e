package source_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// loadOptions are the OPTIONS of LOAD DATA, as a user writes them.
type loadOptions map[string]string

func (o loadOptions) with(name, value string) loadOptions {
	more := loadOptions{name: value}
	maps.Copy(more, o)
	return more
}

// csvSpec makes the Spec of a load into a table with these columns, as CREATE TABLE lists them.
func csvSpec(tb testing.TB, columns string, options loadOptions) source.Spec {
	tb.Helper()
	statements, err := ddl.Parse("CREATE TABLE t ("+columns+") STORED AS carbondata", nil)
	if err != nil {
		tb.Fatal(err)
	}
	parsed, _, err := schema.ParseLoadOptions(options)
	if err != nil {
		tb.Fatal(err)
	}
	return source.Spec{
		Columns: statements[0].(*ddl.CreateTable).Definition.Columns,
		CSV:     parsed.CSV, Force: parsed.BadRecordsAction == schema.Force,
	}
}

func saveText(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		tb.Fatal(err)
	}
	return path
}

func gzipped(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Name = "data.csv"
	_, _ = w.Write([]byte(text)) // a bytes.Buffer takes all
	_ = w.Close()
	return b.String()
}

// csvFile is one file that has been inspected.
type csvFile struct {
	reader   *source.Reader
	file     source.File
	columns  []schema.Column
	warnings []string
}

func inspectPath(tb testing.TB, store storage.Store, spec source.Spec, path string) (*csvFile, error) {
	tb.Helper()
	reader, err := source.NewReader(store, spec)
	if err != nil {
		return nil, err
	}
	files, _, err := source.List(tb.Context(), store, []string{path})
	if err != nil {
		return nil, err
	}
	files, warnings, err := reader.Inspect(tb.Context(), files)
	if err != nil {
		return nil, err
	}
	return &csvFile{reader, files[0], spec.Columns, warnings}, nil
}

func inspectText(tb testing.TB, spec source.Spec, name, text string) (*csvFile, error) {
	tb.Helper()
	return inspectPath(tb, stores.New(), spec, saveText(tb, filepath.Join(tb.TempDir(), name), text))
}

func mustInspect(tb testing.TB, spec source.Spec, name, text string) *csvFile {
	tb.Helper()
	f, err := inspectText(tb, spec, name, text)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

// scanned is all that was found in a file or a split. It is a Sink.
type scanned struct {
	columns []schema.Column
	rows    []string
	offsets []int64
	bad     []source.BadRecord
	report  source.Report
}

func (s *scanned) Rows(batch *row.Batch, offsets []int64) error {
	for i := range batch.Len() {
		s.rows = append(s.rows, spellValues(batch.Row(i), s.columns))
	}
	s.offsets = append(s.offsets, offsets...)
	return nil
}

func (s *scanned) Reject(bad source.BadRecord) error {
	bad.Raw = slices.Clone(bad.Raw)
	s.bad = append(s.bad, bad)
	return nil
}

// scanInSplits reads a file as a coordinator does: it guesses the start of each split,
// and scans again where the guess does not meet the end of the split before.
func (f *csvFile) scanInSplits(tb testing.TB, size int64) (all scanned, redone int, err error) {
	for start := int64(0); start < f.file.Size; start += size {
		part := scanned{columns: f.columns}
		report, err := f.reader.Scan(tb.Context(), f.file, source.Split{Start: start, End: start + size}, &part)
		if report.Start != all.report.End || errors.Is(err, source.ErrUnproven) {
			part, redone = scanned{columns: f.columns}, redone+1
			report, err = f.reader.Scan(tb.Context(), f.file, source.Split{Start: all.report.End, End: start + size, Proven: true}, &part)
		}
		for _, bad := range part.bad {
			bad.Line += all.report.Lines
			all.bad = append(all.bad, bad)
		}
		if fault, ok := errors.AsType[*source.FormatError](err); ok && fault.Line > 0 {
			err = fmt.Errorf("line %d: %w", fault.Line+all.report.Lines, err)
		}
		if err != nil {
			return scanned{bad: all.bad}, redone, err
		}
		all.rows, all.offsets = append(all.rows, part.rows...), append(all.offsets, part.offsets...)
		all.report.End = report.End
		all.report.Lines += report.Lines
		all.report.Records += report.Records
		all.report.BadRecords += report.BadRecords
		all.report.BlankLines += report.BlankLines
		all.report.EmptyPartitionValues += report.EmptyPartitionValues
	}
	return all, redone, nil
}

func (f *csvFile) scanWhole(tb testing.TB) (scanned, error) {
	all, _, err := f.scanInSplits(tb, f.file.Size)
	return all, err
}

// loadText inspects and scans a file.
func loadText(tb testing.TB, spec source.Spec, name, text string) (all scanned, warnings []string, err error) {
	tb.Helper()
	f, err := inspectText(tb, spec, name, text)
	if err != nil {
		return all, nil, err
	}
	all, err = f.scanWhole(tb)
	return all, f.warnings, err
}

// discardSink is a Sink that keeps nothing.
type discardSink struct{}

func (discardSink) Rows(*row.Batch, []int64) error { return nil }
func (discardSink) Reject(source.BadRecord) error  { return nil }

// spellValues writes packed values with spaces between them. The columns repeat as needed.
func spellValues(packed []byte, columns []schema.Column) string {
	var texts []string
	for i := 0; len(packed) > 0; i++ {
		var payload []byte
		payload, packed = row.Next(packed)
		texts = append(texts, spellValue(payload, columns[i%len(columns)].Type))
	}
	return strings.Join(texts, " ")
}

func spellValue(payload []byte, t schema.Type) string {
	if payload == nil {
		return "NULL"
	}
	switch t.Kind {
	case schema.Array, schema.Struct, schema.Map:
		return "[" + spellValues(payload, t.Fields) + "]"
	case schema.String:
		return "<" + string(payload) + ">"
	case schema.Binary:
		return fmt.Sprintf("0x%x", payload)
	case schema.Boolean:
		return strconv.FormatBool(row.Int(payload) == 1)
	case schema.Double:
		return fmt.Sprint(row.Float(payload))
	case schema.Date:
		return time.Unix(row.Int(payload)*86400, 0).UTC().Format(time.DateOnly)
	case schema.Timestamp:
		return time.UnixMicro(row.Int(payload)).UTC().Format("2006-01-02T15:04:05.999999")
	}
	high, low := row.Int128(payload)
	unscaled := new(big.Int).Lsh(big.NewInt(high), 64)
	unscaled.Add(unscaled, new(big.Int).SetUint64(low))
	return new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Scale)), nil)).FloatString(t.Scale)
}

func requireMentions(tb testing.TB, text string, words ...string) {
	tb.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			tb.Errorf("%.600q does not mention %q", text, word)
		}
	}
}

func requireBadInput(tb testing.TB, err error, mentions ...string) {
	tb.Helper()
	if err == nil || failure.ClassOf(err) != failure.BadInput {
		tb.Fatalf("got %v, want an error about the input", err)
	}
	requireMentions(tb, err.Error(), mentions...)
}
