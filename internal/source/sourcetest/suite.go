package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
)

// Columns are those of a Record, as CREATE TABLE lists them.
const Columns = "id BIGINT, note STRING"

// Record is a row that a format's Writer must store as it is.
type Record struct {
	ID   int
	Note string
}

// Writer returns the bytes of a file that holds some records.
type Writer func(tb testing.TB, records []Record) string

// Run holds a format to the contract of source.Format, on files of this name that are loaded with these options.
func Run(t *testing.T, name string, options Options, write Writer) {
	records := makeRecords()
	s := suite{name: name, options: options, records: records, stored: write(t, records)}
	t.Run("every row comes once, in order", s.testRows)
	t.Run("any cut into chunks gives the same", s.testChunks)
	t.Run("FORCE keeps bad records", s.testForce)
	t.Run("constants and columns in another order", s.testColumns)
	t.Run("progress adds up", s.testProgress)
	t.Run("a changed file is noticed", s.testChange)
	t.Run("a scan can be stopped", s.testStop)
	t.Run("the stated memory is enough", s.testMemory)
	t.Run("no records", func(t *testing.T) {
		if all, _, err := Load(t, Spec(t, Columns, options), name, write(t, nil)); err != nil || all.Report.Records != 0 {
			t.Errorf("%+v, %v", all.Report, err)
		}
	})
}

type suite struct {
	name    string
	options Options
	records []Record
	stored  string
}

// makeRecords returns enough for several batches and pages, with notes that look like the start of other records.
func makeRecords() []Record {
	random := rand.New(rand.NewPCG(1, 2))
	words := []string{"word", "é", " ", ",", "\n", "\r\n", `"`, `\`, "\n7,a\n", `}` + "\n" + `{"id":7`}
	records := make([]Record, 40_000)
	for i := range records {
		records[i].ID = i
		for range random.IntN(4) {
			records[i].Note += words[random.IntN(len(words))]
		}
		if i%15_000 == 77 {
			records[i].Note = strings.Repeat("x", value.MaxStringLength+1)
		}
	}
	return records
}

func (r Record) isBad() bool { return len(r.Note) > value.MaxStringLength }

func (s suite) inspect(t *testing.T) *File {
	return MustInspect(t, Spec(t, Columns, s.options), s.name, s.stored)
}

// requireRows loads the file, and compares its rows with what spell makes of each record. "" stands for none.
func (s suite) requireRows(t *testing.T, spec source.Spec, spell func(Record) string) Found {
	t.Helper()
	var want []string
	for _, record := range s.records {
		if text := spell(record); text != "" {
			want = append(want, text)
		}
	}
	all, _, err := Load(t, spec, s.name, s.stored)
	if err != nil || !slices.Equal(all.Kept, want) || all.Report.Records != int64(len(s.records)) {
		t.Fatalf("%d rows, want %d; %+v, %v", len(all.Kept), len(want), all.Report, err)
	}
	return all
}

func (s suite) testRows(t *testing.T) {
	all := s.requireRows(t, Spec(t, Columns, s.options), func(r Record) string {
		if r.isBad() {
			return ""
		}
		return fmt.Sprintf("%d <%s>", r.ID, r.Note)
	})
	if len(all.Offsets) != len(all.Kept) || !slices.IsSorted(all.Offsets) || len(slices.Compact(all.Offsets)) != len(all.Kept) {
		t.Error("the offsets do not rise with each row")
	}
	if bad := len(s.records) - len(all.Kept); len(all.Bad) != bad || all.Report.BadRecords != int64(bad) {
		t.Errorf("%d bad records, of which %d are counted, want %d", len(all.Bad), all.Report.BadRecords, bad)
	}
	for _, bad := range all.Bad {
		if bad.Column != "note" || bad.Line < 78 || len(bad.Value) > 1000 || len(bad.Raw) == 0 || !strings.Contains(bad.Hint, "LONG_STRING_COLUMNS") {
			t.Errorf("got %.300v", bad)
		}
	}
}

func (s suite) testChunks(t *testing.T) {
	f := s.inspect(t)
	if f.File.Splittable() {
		RequireSameInChunks(t, f, f.File.Size/2, f.File.Size/7, f.File.Size/100)
	} else if _, err := f.Reader.Scan(t.Context(), f.File, source.Request{Start: 1, End: f.File.Size}, Discard{}); err == nil {
		t.Error("a sequential file was read from the middle")
	}
}

func (s suite) testForce(t *testing.T) {
	all := s.requireRows(t, Spec(t, Columns, s.options.With("bad_records_action", "force")), func(r Record) string {
		if r.isBad() {
			return fmt.Sprintf("%d NULL", r.ID)
		}
		return fmt.Sprintf("%d <%s>", r.ID, r.Note)
	})
	if len(all.Bad) == 0 {
		t.Error("nothing was rejected")
	}
}

func (s suite) testColumns(t *testing.T) {
	spec := Spec(t, "day DATE, note STRING, gone INT, id BIGINT", s.options)
	spec.Constants, spec.LongStrings = map[string]*string{"day": new("2024-01-31"), "gone": nil}, []int{1}
	s.requireRows(t, spec, func(r Record) string { return fmt.Sprintf("2024-01-31 <%s> NULL %d", r.Note, r.ID) })
}

func (s suite) testProgress(t *testing.T) {
	f := s.inspect(t)
	size, total := f.File.Size, int64(0)
	if f.File.Splittable() {
		size /= 30
	}
	for start := int64(0); start < f.File.Size; start += size {
		// A wrong guess may end in an error, which counts for nothing.
		_, _ = f.Reader.Scan(t.Context(), f.File, source.Request{Start: start, End: start + size, Progress: func(n int64) { total += n }}, Discard{})
	}
	if total != f.File.Size {
		t.Errorf("%d of %d bytes were reported", total, f.File.Size)
	}
}

func (s suite) testChange(t *testing.T) {
	for name, change := range map[string]func(path string) error{
		"touched": func(path string) error { return os.Chtimes(path, time.Time{}, time.Unix(1, 0)) },
		"cut":     func(path string) error { return os.Truncate(path, 10) },
	} {
		f := s.inspect(t)
		if err := change(f.File.Location); err != nil {
			t.Fatal(err)
		}
		if _, err := f.ScanWhole(t); failure.ClassOf(err) != failure.Environment || !strings.Contains(err.Error(), "changed during the load") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// stopper is a Sink that answers each batch with a function.
type stopper func() error

func (s stopper) Rows(*row.Batch, []int64) error { return s() }
func (stopper) Reject(source.BadRecord) error    { return nil }

func (s suite) testStop(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	f := s.inspect(t)
	// The class must not make it pass for a fault of the file.
	full := failure.BadInput.Errorf("the sink is full")
	if _, err := f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size}, stopper(func() error { return full })); !errors.Is(err, full) {
		t.Errorf("after an error of the sink: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	request := source.Request{End: f.File.Size, Progress: func(int64) { cancel() }}
	if _, err := f.Reader.Scan(ctx, f.File, request, Discard{}); !errors.Is(err, context.Canceled) {
		t.Errorf("after a cancel: %v", err)
	}
}

func (s suite) testMemory(t *testing.T) {
	f := s.inspect(t)
	request := source.Request{End: f.File.Size, Memory: max(f.File.DecoderMemory, 4<<20), Scratch: t.TempDir()}
	if report, err := f.Reader.Scan(t.Context(), f.File, request, Discard{}); err != nil || report.Records != int64(len(s.records)) {
		t.Errorf("%+v, %v", report, err)
	}
	request.MaxRecord = value.MaxStringLength / 2
	_, err := f.Reader.Scan(t.Context(), f.File, request, Discard{})
	if large, ok := errors.AsType[*source.TooLargeError](err); !ok || large.Size <= request.MaxRecord {
		t.Errorf("with a record past MaxRecord: %v", err)
	}
}
