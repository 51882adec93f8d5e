package export_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/carbonload/carbonload/internal/carbon/export"
	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/carbon/writer"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var definition = schema.Table{
	Columns:     []schema.Column{{Name: "id", Type: schema.Type{Kind: schema.Int}}},
	PartitionBy: []schema.Column{{Name: "p", Type: schema.Type{Kind: schema.String}}},
}

// whole is what exportTo leaves, with N for each long number.
var whole = []string{
	"Metadata/schema", "Metadata/segments/0_N.segment", "Metadata/tablestatus",
	"p=a%2Fb c/0_N.carbonindexmerge", "p=a%2Fb c/part-0-N_batchno0-0-0-N.snappy.carbondata", "p=a%2Fb c/part-0-N_batchno0-0-0-N.snappy.carbondata",
	"p=x/N_batchno0-0-0-N.carbonindex", "p=x/part-0-N_batchno0-0-0-N.snappy.carbondata",
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeBlocks does what workers do. It also leaves the block of an attempt that was not accepted.
func writeBlocks(t *testing.T, folder *export.Folder, location string) (edit table.Edit) {
	for i, partition := range []string{"a/b c", "a/b c", "x", "lost"} {
		values := map[string]*string{"p": &partition}
		name := path.Join(export.BlockFolder(definition.PartitionBy, values), export.Task{Stamp: folder.Stamp(), Range: i}.BlockName(0, schema.Snappy))
		must(t, os.MkdirAll(filepath.Join(location, path.Dir(name)), 0o700))
		w, err := writer.New(writer.Options{Table: definition, Memory: 1 << 20, Finished: func(writer.Block) {}, Create: func(int64) (io.WriteCloser, error) {
			return os.Create(filepath.Join(location, name))
		}})
		must(t, err)
		var rows row.Batch
		rows.Append(row.AppendBytes(row.AppendInt(nil, 1), []byte(partition)))
		must(t, w.Take(&rows))
		written, err := w.Flush()
		must(t, err)
		must(t, w.Close())
		block := export.Describe(written[0])
		block.Path, block.PartitionValues = name, values
		edit.Adds = append(edit.Adds, block)
	}
	return table.Edit{Adds: edit.Adds[:3]}
}

func exportTo(t *testing.T, store storage.Store, location string) error {
	folder, err := export.Begin(t.Context(), store, location, definition)
	if err != nil {
		return err
	}
	defer folder.Close(t.Context())
	_, err = folder.Commit(t.Context(), writeBlocks(t, folder, location))
	return err
}

var longNumber = regexp.MustCompile(`\d{9,}`)

// filesIn leaves out the work folder.
func filesIn(location string) (files []string) {
	_ = fs.WalkDir(os.DirFS(location), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(name, "_carbonload") {
			files = append(files, longNumber.ReplaceAllString(name, "N"))
		}
		return nil
	})
	return files
}

func wantFiles(t *testing.T, when, location string, want []string) {
	t.Helper()
	if got := filesIn(location); !slices.Equal(got, want) {
		t.Fatalf("%s, the folder holds %q, want %q", when, got, want)
	}
}

// wantWholeOrRepeatable takes a folder in which an export has stopped.
func wantWholeOrRepeatable(t *testing.T, when, location string) {
	t.Helper()
	if !slices.Contains(filesIn(location), format.SchemaFile) {
		if err := exportTo(t, storagetest.NewRouter(t), location); err != nil {
			t.Fatalf("%s, the next export fails: %v", when, err)
		}
		if _, err := os.Stat(filepath.Join(location, "_carbonload")); err == nil {
			t.Errorf("%s, the next export leaves work folders", when)
		}
	}
	wantFiles(t, when, location, whole)
}

// stopHeartbeats makes a folder look as if its export had run in a process that has ended.
func stopHeartbeats(t *testing.T, location string) {
	beats, _ := filepath.Glob(filepath.Join(location, "_carbonload/*/heartbeat/*"))
	for _, beat := range beats {
		parts := strings.Split(filepath.Base(beat), "-")
		must(t, os.Rename(beat, filepath.Join(filepath.Dir(beat), strings.Join(parts[:2], "-")+"-2147483647-0")))
	}
}

func TestTheSegmentFileNamesIndexesAndPartitions(t *testing.T) {
	location := t.TempDir()
	must(t, exportTo(t, storagetest.NewRouter(t), location))
	wantFiles(t, "at the end", location, whole)
	names, _ := filepath.Glob(filepath.Join(location, format.SegmentsFolder, "*"))
	data, err := os.ReadFile(names[0])
	must(t, err)
	var segment format.Segment
	must(t, json.Unmarshal(data, &segment))
	const want = "map[/p=a%2Fb c:{[] [p=a/b c] Success 0_N.carbonindexmerge true} /p=x:{[N_batchno0-0-0-N.carbonindex] [p=x] Success  true}]"
	if got := longNumber.ReplaceAllString(fmt.Sprint(segment.Locations), "N"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAFailedCallLeavesAWholeTableOrNone(t *testing.T) {
	t.Parallel()
	for _, moment := range []storagetest.Moment{storagetest.Before, storagetest.After} {
		for call := 1; ; call++ {
			store, location := &storagetest.Faulty{Store: storagetest.NewRouter(t), FailAt: call, Moment: moment}, filepath.Join(t.TempDir(), "out")
			err := exportTo(t, store, location)
			if store.Fault() == nil {
				break
			}
			when := store.Fault().Error()
			if err == nil {
				wantFiles(t, when, location, whole)
			} else if failure.ClassOf(err) != failure.UnknownOutcome {
				wantFiles(t, when, location, nil)
			}
			stopHeartbeats(t, location)
			wantWholeOrRepeatable(t, when, location)
		}
	}
}

// watched calls a function after each change, while no other is under way.
type watched struct {
	storage.Store
	mutex   sync.Mutex
	changed func()
}

func (w *watched) change(do func() error) error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	defer w.changed()
	return do()
}

func (w *watched) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	return w.change(func() error { return w.Store.PutIfAbsent(ctx, location, data) })
}

func (w *watched) Remove(ctx context.Context, location string) error {
	return w.change(func() error { return w.Store.Remove(ctx, location) })
}

func TestAKilledExportCanBeRunAgain(t *testing.T) {
	t.Parallel()
	// The export that is killed is itself clearing up after one that was.
	location := t.TempDir()
	first, err := export.Begin(t.Context(), storagetest.NewRouter(t), t.TempDir(), definition)
	must(t, err)
	origin := filepath.Dir(filepath.Dir(first.WorkDir()))
	writeBlocks(t, first, origin)
	must(t, os.CopyFS(location, os.DirFS(origin)))
	must(t, first.Close(t.Context()))
	stopHeartbeats(t, location)

	var copies []string
	must(t, exportTo(t, &watched{Store: storagetest.NewRouter(t), changed: func() {
		copies = append(copies, t.TempDir())
		if err := os.CopyFS(copies[len(copies)-1], os.DirFS(location)); err != nil {
			t.Error(err)
		}
	}}, location))
	for i, left := range copies {
		stopHeartbeats(t, left)
		wantWholeOrRepeatable(t, fmt.Sprint("after change ", i), left)
	}
}

func TestNothingOfTheUsersIsDeleted(t *testing.T) {
	t.Parallel()
	store := storagetest.NewRouter(t)
	for _, name := range []string{"notes.txt", ".hidden", "p=x/mine", "Metadata/tablestatus", "_carbonload/mine", "Fact/Part0/Segment_0/part-0-0_batchno0-0-0-5.snappy.carbondata"} {
		location := t.TempDir()
		must(t, os.MkdirAll(filepath.Join(location, path.Dir(name)), 0o700))
		must(t, os.WriteFile(filepath.Join(location, name), nil, 0o600))
		storagetest.WantFailure(t, exportTo(t, store, location), failure.Usage, "is not empty", name)
		if _, err := os.Stat(filepath.Join(location, name)); err != nil {
			t.Error(err)
		}
	}

	// A file that arrives meanwhile outlasts the export's failure, and so does an empty folder that was there.
	for _, arrivals := range [][]string{{"p=x/mine"}, nil} {
		location := t.TempDir()
		folder, err := export.Begin(t.Context(), store, location, definition)
		must(t, err)
		writeBlocks(t, folder, location)
		for _, name := range arrivals {
			must(t, os.WriteFile(filepath.Join(location, name), nil, 0o600))
		}
		must(t, folder.Close(t.Context()))
		wantFiles(t, "after a failure", location, arrivals)
		if entries, err := os.ReadDir(location); err != nil || len(entries) != len(arrivals) {
			t.Errorf("the folder holds %v: %v", entries, err)
		}
	}
}

func TestOneExportAtATime(t *testing.T) {
	t.Parallel()
	store, location := storagetest.NewRouter(t), t.TempDir()
	first, err := export.Begin(t.Context(), store, location, definition)
	must(t, err)
	edit := writeBlocks(t, first, location)
	storagetest.WantFailure(t, exportTo(t, store, location), failure.Transient, "another statement is writing")

	// Out of sight, it counts as dead. If it then goes on, it must not harm the one that took over.
	work, hidden := first.WorkDir(), filepath.Join(t.TempDir(), "work")
	must(t, os.Rename(work, hidden))
	second, err := export.Begin(t.Context(), store, location, definition)
	must(t, err)
	secondEdit := writeBlocks(t, second, location)
	_, err = first.Commit(t.Context(), edit)
	storagetest.WantFailure(t, err, failure.Transient, "took over")
	must(t, first.Close(t.Context()))
	_, err = second.Commit(t.Context(), secondEdit)
	must(t, err)
	must(t, second.Close(t.Context()))
	wantFiles(t, "at the end", location, whole)
}
