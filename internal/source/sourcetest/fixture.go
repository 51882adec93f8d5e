// Package sourcetest holds the tests that every format must pass, and helpers for a format's own.
package sourcetest

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Options are the OPTIONS of LOAD DATA, as a user writes them.
type Options map[string]string

// With returns the options and one more.
func (o Options) With(name, value string) Options {
	more := Options{name: value}
	maps.Copy(more, o)
	return more
}

// Spec makes the Spec of a load into a table with these columns, as CREATE TABLE lists them.
func Spec(tb testing.TB, columns string, options Options) source.Spec {
	tb.Helper()
	statements, err := ddl.Parse("CREATE TABLE t ("+columns+") STORED AS carbondata", nil)
	if err != nil {
		tb.Fatal(err)
	}
	options, fileFormat := maps.Clone(options), strings.ToLower(options["fileformat"])
	delete(options, "fileformat") // Not every format can be named by a user.
	parsed, _, err := schema.ParseLoadOptions(options)
	if err != nil {
		tb.Fatal(err)
	}
	return source.Spec{
		Columns: statements[0].(*ddl.CreateTable).Definition.Columns,
		CSV:     parsed.CSV, TimeZone: parsed.CSV.TimeZone, Force: parsed.BadRecordsAction == schema.Force,
		FileFormat: fileFormat, MissingIsNull: parsed.CSV.MissingColumnsAreNull, ExtraFails: parsed.CSV.ExtraColumnsFail,
	}
}

// Save writes a file, and returns its path.
func Save(tb testing.TB, path, text string) string {
	tb.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		tb.Fatal(err)
	}
	return path
}

// Gzip compresses text.
func Gzip(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Name = "data.csv"
	_, _ = w.Write([]byte(text)) // a bytes.Buffer takes all
	_ = w.Close()
	return b.String()
}

// Tar archives files, given as names and texts in turn.
func Tar(namesAndTexts ...string) string {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for file := range slices.Chunk(namesAndTexts, 2) {
		_ = w.WriteHeader(&tar.Header{Name: file[0], Size: int64(len(file[1])), Mode: 0o644})
		_, _ = w.Write([]byte(file[1]))
	}
	_ = w.Close()
	return b.String()
}

// Zip is Tar for a ZIP archive, whose members are stored or deflated as the method says.
func Zip(method uint16, namesAndTexts ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for file := range slices.Chunk(namesAndTexts, 2) {
		member, _ := w.CreateHeader(&zip.FileHeader{Name: file[0], Method: method})
		_, _ = member.Write([]byte(file[1]))
	}
	_ = w.Close()
	return b.String()
}

// File is one file that has been inspected.
type File struct {
	Spec     source.Spec
	Reader   *source.Reader
	File     source.File
	Warnings []string
}

// InspectPath inspects a file, and returns it as a worker gets it: through JSON, for another Reader.
func InspectPath(tb testing.TB, store storage.Store, spec source.Spec, path string) (*File, error) {
	tb.Helper()
	reader, err := formats.NewReader(store, spec)
	if err != nil {
		return nil, err
	}
	files, _, err := source.List(tb.Context(), store, []string{path})
	if err != nil {
		return nil, err
	}
	reader.Spooler = Spooler(tb, store)
	files, warnings, err := reader.Inspect(tb.Context(), files)
	if err != nil {
		return nil, err
	}
	if reader, err = formats.NewReader(store, throughJSON(tb, spec)); err != nil {
		return nil, err
	}
	return &File{spec, reader, throughJSON(tb, files[0]), warnings}, nil
}

// Spooler keeps its copies in a folder of the test's.
func Spooler(tb testing.TB, store storage.Store) *source.Spooler {
	return &source.Spooler{Store: store, Folder: func() (string, error) { return tb.TempDir(), nil }}
}

func throughJSON[T any](tb testing.TB, sent T) (received T) {
	tb.Helper()
	data, err := json.Marshal(sent)
	if err := errors.Join(err, json.Unmarshal(data, &received)); err != nil {
		tb.Fatal(err)
	}
	return received
}

// Inspect saves and inspects a file.
func Inspect(tb testing.TB, spec source.Spec, name, text string) (*File, error) {
	tb.Helper()
	return InspectPath(tb, stores.New(), spec, Save(tb, filepath.Join(tb.TempDir(), name), text))
}

// MustInspect is Inspect for a file that is sound.
func MustInspect(tb testing.TB, spec source.Spec, name, text string) *File {
	tb.Helper()
	f, err := Inspect(tb, spec, name, text)
	if err != nil {
		tb.Fatal(err)
	}
	return f
}

// Found is all that was found in a file or a chunk. It is a Sink.
type Found struct {
	Columns []schema.Column
	// Kept spells each row, with spaces between its values: 1 <text> NULL [2 3].
	Kept    []string
	Offsets []int64
	Bad     []source.BadRecord
	Report  source.Report
}

// Rows implements source.Sink.
func (s *Found) Rows(batch *row.Batch, offsets []int64) error {
	for i := range batch.Len() {
		s.Kept = append(s.Kept, spellValues(batch.Row(i), s.Columns))
	}
	s.Offsets = append(s.Offsets, offsets...)
	// As a sink may, take the storage and use it for something else.
	clear(batch.Data)
	clear(batch.Ends)
	*batch = row.Batch{}
	return nil
}

// Reject implements source.Sink.
func (s *Found) Reject(bad source.BadRecord) error {
	bad.Raw = slices.Clone(bad.Raw)
	s.Bad = append(s.Bad, bad)
	return nil
}

// ScanInChunks reads a file as a coordinator does: it guesses the start of each chunk,
// and scans again where the guess does not meet the end of the chunk before.
func (f *File) ScanInChunks(tb testing.TB, size int64) (all Found, redone int, err error) {
	for start := int64(0); start < f.File.Size; start += size {
		part := Found{Columns: f.Spec.Columns}
		report, err := f.Reader.Scan(tb.Context(), f.File, source.Request{Start: start, End: start + size}, &part)
		if report.Start != all.Report.End || errors.Is(err, source.ErrUnproven) {
			part, redone = Found{Columns: f.Spec.Columns}, redone+1
			report, err = f.Reader.Scan(tb.Context(), f.File, source.Request{Start: all.Report.End, End: start + size, Proven: true}, &part)
		}
		for _, bad := range part.Bad {
			bad.Line += all.Report.Lines
			all.Bad = append(all.Bad, bad)
		}
		if fault, ok := errors.AsType[*source.FormatError](err); ok && fault.Line > 0 {
			err = fmt.Errorf("line %d: %w", fault.Line+all.Report.Lines, err)
		}
		if err != nil {
			return Found{Bad: all.Bad}, redone, err
		}
		all.Kept, all.Offsets = append(all.Kept, part.Kept...), append(all.Offsets, part.Offsets...)
		all.Report.End = report.End
		all.Report.Lines += report.Lines
		all.Report.Records += report.Records
		all.Report.BadRecords += report.BadRecords
		all.Report.Warnings.Merge(report.Warnings)
	}
	return all, redone, nil
}

// ScanWhole reads a file as one chunk.
func (f *File) ScanWhole(tb testing.TB) (Found, error) {
	all, _, err := f.ScanInChunks(tb, f.File.Size)
	return all, err
}

// RequireSameInChunks fails a test unless chunks of each size give all that one pass does, its error included.
func RequireSameInChunks(t *testing.T, f *File, sizes ...int64) {
	t.Helper()
	want, wantErr := f.ScanWhole(t)
	if wantErr == nil && want.Report.End != f.File.Size {
		t.Fatalf("the scan ends at %d of %d", want.Report.End, f.File.Size)
	}
	for _, size := range sizes {
		if got, _, err := f.ScanInChunks(t, size); !reflect.DeepEqual(got, want) || fmt.Sprint(err) != fmt.Sprint(wantErr) {
			t.Fatalf("in chunks of %d bytes:\n%+v, %v\nin one pass:\n%+v, %v", size, got.Report, err, want.Report, wantErr)
		}
	}
}

// Load inspects and scans a file.
func Load(tb testing.TB, spec source.Spec, name, text string) (all Found, warnings []string, err error) {
	tb.Helper()
	f, err := Inspect(tb, spec, name, text)
	if err != nil {
		return all, nil, err
	}
	all, err = f.ScanWhole(tb)
	return all, f.Warnings, err
}

// Discard is a Sink that keeps nothing.
type Discard struct{}

// Rows implements source.Sink.
func (Discard) Rows(*row.Batch, []int64) error { return nil }

// Reject implements source.Sink.
func (Discard) Reject(source.BadRecord) error { return nil }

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

// RequireMentions fails a test unless text holds all the words.
func RequireMentions(tb testing.TB, text string, words ...string) {
	tb.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			tb.Errorf("%.600q does not mention %q", text, word)
		}
	}
}

// RequireBadInput fails a test unless err blames the input, and holds all the mentions.
func RequireBadInput(tb testing.TB, err error, mentions ...string) {
	tb.Helper()
	if err == nil || failure.ClassOf(err) != failure.BadInput {
		tb.Fatalf("got %v, want an error about the input", err)
	}
	RequireMentions(tb, err.Error(), mentions...)
}
