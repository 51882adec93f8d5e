package coordinator_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/pkg/schema"
)

const itemsTable = "(id INT, item STRING) STORED AS carbondata TBLPROPERTIES ('sort_columns'='id', 'sort_scope'='global_sort', 'global_sort_partitions'='3')"

func (r *rig) loadStdin(ctx context.Context, stdin io.Reader, paths ...string) (coordinator.Result, error) {
	return r.Load(ctx, coordinator.Load{Name: "default.t", Table: r.snapshot(), Paths: paths, Stdin: stdin, Options: schema.DefaultLoadOptions()})
}

func TestStandardInputLoadsAsAFileDoes(t *testing.T) {
	text := "id,item\n" + strings.Repeat("1,\"a\nb\"\n", 2000)
	r := newRig(t, itemsTable, resources{splitSize: 1 << 10, workers: 2})
	other := save(t, t.TempDir(), "other.csv", "id,item\n2,c\n")
	for _, piped := range []string{text, sourcetest.Gzip(text), sourcetest.Gzip(sourcetest.Tar("a.csv", text))} {
		if result, err := r.loadStdin(t.Context(), strings.NewReader(piped), other); err != nil || result.RowsLoaded != 2001 {
			t.Errorf("%d rows, %v", result.RowsLoaded, err)
		}
	}
	_, err := r.loadStdin(t.Context(), strings.NewReader(text+"x,y\n"))
	sourcetest.RequireBadInput(t, err, `"standard input", line 4002`)
	_, err = r.loadStdin(t.Context(), strings.NewReader(""))
	sourcetest.RequireBadInput(t, err, "standard input is empty")
	_, err = r.loadStdin(t.Context(), io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrClosedPipe)))
	if failure.ClassOf(err) != failure.Environment || len(r.rows()) != 3*2001 {
		t.Errorf("a failed read gives %v", err)
	}
	r.wantNoStrays()
}

func TestWaitingForStandardInputCanBeInterrupted(t *testing.T) {
	r := newRig(t, itemsTable, resources{})
	stdin, producer := io.Pipe()
	defer producer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(producer, "id,item\n"+strings.Repeat("1,a\n", 200_000))
		cancel()
	}()
	if _, err := r.loadStdin(ctx, stdin); !errors.Is(err, context.Canceled) || len(r.rows()) > 0 {
		t.Errorf("got %v", err)
	}
	r.wantNoStrays()
}

func TestBadRecordsNameTheMemberAndLoadAgainWithTheirFolders(t *testing.T) {
	r := newRig(t, "(id INT, day INT) STORED AS carbondata", resources{})
	folder := t.TempDir()
	archive := save(t, folder, "in.tar.gz", sourcetest.Tar("day=1/a.csv", "id\n1\n", "day=2/b.csv", "id\n2\nx\n", "day=3/c.csv", "id,day\ny,4\n"))
	result := r.load(archive, "'bad_records_action'='redirect'", "'bad_record_path'='"+filepath.Join(folder, "bad")+"'")
	if first := result.BadRecords.First[0]; first.File != archive+"!/day=2/b.csv" || first.Line != 3 {
		t.Errorf("got %+v", first)
	}
	saved := []string{filepath.Join(result.BadRecords.Folder, "00002-c.csv"), filepath.Join(result.BadRecords.Folder, "day=2", "00001-b.csv")}
	if got := filesUnder(t, filepath.Join(folder, "bad")); !slices.Equal(got, saved) {
		t.Fatalf("got %q", got)
	}
	for _, path := range saved {
		must(t, os.WriteFile(path, []byte(strings.NewReplacer("x", "3", "\ny", "\n4").Replace(read(t, path))), 0o600))
	}
	r.load(result.BadRecords.Folder)
	if got := slices.Sorted(slices.Values(r.rows())); !slices.Equal(got, []string{"1|1", "2|2", "3|2", "4|4"}) {
		t.Errorf("got %q", got)
	}
	r.wantNoStrays()
}

func TestAnArchiveThatChangesFailsTheLoad(t *testing.T) {
	r := newRig(t, itemsTable, resources{})
	folder := t.TempDir()
	archive := save(t, folder, "in.tar.gz", sourcetest.Tar("a.csv", "id,item\n1,a\n"))
	r.onPhase = func(string) {
		save(t, folder, "in.tar.gz", sourcetest.Tar("a.csv", "id,item\n1,a\n", "b.csv", "id,item\n2,b\n"))
	}
	if _, err := r.tryLoad(t.Context(), archive); err == nil || !strings.Contains(err.Error(), "changed during the load") {
		t.Errorf("got %v", err)
	}
	r.wantNoStrays()
}
