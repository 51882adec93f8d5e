package csv_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/internal/storage/stores"
)

func bytesAllocatedBy(do func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	do()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestEndlessRecordsAreRefusedInBoundedMemory(t *testing.T) {
	const size = 2 << 30
	unclosed := sourcetest.Save(t, filepath.Join(t.TempDir(), "data.csv"), "id,item\n1,nut\n2,\"bolt\n")
	if err := os.Truncate(unclosed, size); err != nil { // a hole takes no room on disk
		t.Fatal(err)
	}
	endless := func(start, unit string) string {
		members := sourcetest.Gzip(start) + strings.Repeat(sourcetest.Gzip(strings.Repeat(unit, 1<<20)), size>>20)
		return sourcetest.Save(t, filepath.Join(t.TempDir(), "data.gz"), members)
	}
	for name, c := range map[string]struct {
		path     string
		mentions []string
	}{
		"an unclosed quote": {unclosed, []string{"limit of 64 MiB", "quote is never closed"}},
		"a line":            {endless("id,item\n1,", "x"), []string{"limit of 64 MiB", "LINE_SEPARATOR"}},
		"a header":          {endless("", "x"), []string{"line 1", "4 MiB"}},
		"a wide line":       {endless("id,item\n", ","), []string{"20000 fields"}},
		"a wide header":     {endless("", ","), []string{"20000 fields"}},
	} {
		t.Run(name, func(t *testing.T) {
			store := &meteredStore{Store: stores.New()}
			var err error
			allocated := bytesAllocatedBy(func() {
				var f *sourcetest.File
				if f, err = sourcetest.InspectPath(t, store, sourcetest.Spec(t, itemColumns, nil), c.path); err == nil {
					_, err = f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, MaxRecord: 4 << 20}, sourcetest.Discard{})
				}
			})
			sourcetest.RequireBadInput(t, err, c.mentions...)
			if allocated > source.MaxRecordSize || store.read > 2*source.MaxRecordSize {
				t.Errorf("allocated %d MiB and read %d MiB", allocated>>20, store.read>>20)
			}
		})
	}
}

func TestARecordPastTheTasksMemoryGivesItsSize(t *testing.T) {
	const size = 3 << 20
	spec := sourcetest.Spec(t, itemColumns, nil)
	spec.LongStrings = []int{1}
	f := sourcetest.MustInspect(t, spec, "data.csv", "id,item\n1,"+strings.Repeat("x", size-2)+"\n2,bolt\n")
	_, err := f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, MaxRecord: 1 << 20}, sourcetest.Discard{})
	if large, ok := errors.AsType[*source.TooLargeError](err); !ok || large.Size != size {
		t.Fatalf("got %v", err)
	}
	all := sourcetest.Found{Columns: spec.Columns}
	_, err = f.Reader.Scan(t.Context(), f.File, source.Request{End: f.File.Size, MaxRecord: size}, &all)
	if err != nil || len(all.Kept) != 2 || all.Kept[0] != "1 <"+strings.Repeat("x", size-2)+">" {
		t.Errorf("%d rows, %v", len(all.Kept), err)
	}
}

func TestTheWidestTableLoads(t *testing.T) {
	const width = 20000
	var columns, names, values []string
	for i := range width {
		columns, names, values = append(columns, fmt.Sprintf("c%d INT", i)), append(names, fmt.Sprint("c", i)), append(values, fmt.Sprint(i))
	}
	text := strings.Join(names, ",") + "\n" + strings.Repeat(strings.Join(values, ",")+"\n", 3)
	all, _, err := sourcetest.Load(t, sourcetest.Spec(t, strings.Join(columns, ","), nil), "data.csv", text)
	if err != nil || len(all.Kept) != 3 || all.Kept[2] != strings.Join(values, " ") {
		t.Errorf("%d rows, %v", len(all.Kept), err)
	}
}
