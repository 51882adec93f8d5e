package csv_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/pkg/row"
)

// requireSameInParallel compares a scan on several goroutines with one on a single goroutine, and returns the error of both.
func requireSameInParallel(t *testing.T, f *sourcetest.File, memory int64) error {
	t.Helper()
	scan := func(concurrency int) (found sourcetest.Found, read int64, err error) {
		found.Columns = f.Spec.Columns
		request := source.Request{End: f.File.Size, Memory: memory, Concurrency: concurrency, Progress: func(bytes int64) { read += bytes }}
		found.Report, err = f.Reader.Scan(t.Context(), f.File, request, &found)
		if fault, ok := errors.AsType[*source.FormatError](err); ok {
			found.Report, read, err = source.Report{}, 0, fmt.Errorf("line %d: %w", fault.Line, err)
		}
		return found, read, err
	}
	want, wantRead, wantErr := scan(1)
	got, read, err := scan(5)
	if !reflect.DeepEqual(got, want) || read != wantRead || fmt.Sprint(err) != fmt.Sprint(wantErr) {
		t.Fatalf("in parallel %d rows of %d bytes, %+v, %v; want %d of %d, %+v, %v", len(got.Kept), read, got.Report, err, len(want.Kept), wantRead, want.Report, wantErr)
	}
	return err
}

func TestParallelParsersGiveTheSameAsOne(t *testing.T) {
	for seed, given := range seamOptions {
		random := rand.New(rand.NewPCG(uint64(seed), 1))
		text, _ := tangledCSV(random, 4000, []int{1000, 0, 30}[seed%3])
		long := "1,\"" + strings.Repeat("long\n", random.IntN(80_000)) + "\",tag\r\n"
		f := sourcetest.MustInspect(t, sourcetest.Spec(t, noteColumns, given), "data.csv.snappy", hadoopSnappy(text+long+text))
		_ = requireSameInParallel(t, f, 0) // damage may fail both
	}
}

func TestParallelParsersCountWarningsAboutValues(t *testing.T) {
	f := sourcetest.MustInspect(t, sourcetest.Spec(t, "b BINARY", nil), "data.gz", sourcetest.Gzip("b\n"+strings.Repeat("\\x6869\n", 60_000)))
	if err := requireSameInParallel(t, f, 0); err != nil {
		t.Error(err)
	}
}

func TestParallelParsersMeetAFaultInOrder(t *testing.T) {
	rows := strings.Repeat("1\tnut\n", 100_000)
	for want, stored := range map[string]string{
		"line 100001: text follows":   sourcetest.Gzip(rows[6:] + "\\.\n" + rows),
		"line 100001: the record has": sourcetest.Gzip(rows + "1\t2\t3\t4\n" + rows),
		"cut off":                     strings.TrimSuffix(sourcetest.Gzip(rows), "\x00"),
	} {
		f := sourcetest.MustInspect(t, sourcetest.Spec(t, itemColumns, options("dialect", "postgres_text", "maxcolumns", "3")), "data.gz", stored)
		sourcetest.RequireBadInput(t, requireSameInParallel(t, f, 0), want)
	}
}

func TestParallelParsersGiveTheirMemoryToALaterFrame(t *testing.T) {
	rows := strings.Repeat("1,nut\n", 100_000)
	small := []byte(longZstd("id,item\n" + rows))
	small[5] = 0
	large := []byte(longZstd(rows))
	large[5] = (24 - 10) << 3
	f := sourcetest.MustInspect(t, sourcetest.Spec(t, itemColumns, nil), "data.zst", string(small)+string(large))
	if err := requireSameInParallel(t, f, 20<<20); err != nil {
		t.Error(err)
	}
}

type failingSink struct {
	sourcetest.Discard
	err error
}

func (s failingSink) Rows(*row.Batch, []int64) error { return s.err }

func TestASinkStopsParallelParsers(t *testing.T) {
	f := sourcetest.MustInspect(t, sourcetest.Spec(t, itemColumns, nil), "data.gz", sourcetest.Gzip("id,item\n"+strings.Repeat("1,nut\n", 500_000)))
	sink := failingSink{err: errors.New("full")}
	if _, err := f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, Concurrency: 4}, sink); !errors.Is(err, sink.err) {
		t.Errorf("got %v", err)
	}
}
