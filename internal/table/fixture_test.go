package table

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func column(name string, kind schema.Kind, fields ...schema.Column) schema.Column {
	return schema.Column{Name: name, Type: schema.Type{Kind: kind, Fields: fields}}
}

func decimal(name string, precision, scale int) schema.Column {
	return schema.Column{Name: name, Type: schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}}
}

var (
	plain       = schema.Table{Columns: []schema.Column{column("id", schema.Long)}}
	partitioned = schema.Table{Columns: plain.Columns, PartitionBy: []schema.Column{column("p", schema.String)}}
)

// widened returns a definition with more columns.
func widened(definition schema.Table, added ...schema.Column) schema.Table {
	definition.Columns = slices.Concat(definition.Columns, added)
	return definition
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantError(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Fatalf("got the error %v, want %v", err, want)
	}
}

// wantRefusal checks an error's class and a part of its message.
func wantRefusal(t testing.TB, err error, class failure.Class, part string) {
	t.Helper()
	if err == nil || failure.ClassOf(err) != class || !strings.Contains(err.Error(), part) {
		t.Fatalf("got the error %v (%s), want one of class %s with %q", err, failure.ClassOf(err), class, part)
	}
}

// unsynced is local disk without the waits for the device, which no test here could observe.
type unsynced struct{ storage.Store }

func (s unsynced) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	temp := storage.Join(storage.Dir(location), "."+rand.Text()+".tmp")
	defer os.Remove(temp)
	if err := storage.WriteFile(ctx, s, temp, data); err != nil {
		return err
	}
	return os.Link(temp, location)
}

// fixture is a table under test.
type fixture struct {
	testing.TB
	store    storage.Store
	location string
}

func newFixture(t testing.TB, definition schema.Table) fixture {
	t.Helper()
	return newFixtureIn(t, unsynced{stores.New()}, t.TempDir(), definition)
}

func newFixtureIn(t testing.TB, store storage.Store, folder string, definition schema.Table) fixture {
	t.Helper()
	f := fixture{t, store, storage.Join(folder, "t"+newLoadID())}
	must(t, Create(t.Context(), store, f.location, definition))
	return f
}

// through returns the same table, reached through another store.
func (f fixture) through(store storage.Store) fixture { return fixture{f.TB, store, f.location} }

func (f fixture) log() deltaLog { return deltaLog{f.store, f.location} }

func (f fixture) open() *Snapshot {
	f.Helper()
	snapshot, err := Open(f.Context(), f.store, f.location)
	must(f, err)
	return snapshot
}

func (f fixture) write(relative, content string) {
	f.Helper()
	must(f, storage.WriteFile(f.Context(), f.store, storage.Join(f.location, relative), []byte(content)))
}

func (f fixture) remove(relative string) {
	f.Helper()
	must(f, f.store.Remove(f.Context(), storage.Join(f.location, relative)))
}

// commitAsOther appends a commit as another engine would.
func (f fixture) commitAsOther(actions ...action) {
	f.Helper()
	files, err := f.log().list(f.Context())
	must(f, err)
	f.write(path.Join(logFolder, commitName(files.newest+1)), string(encodeCommit("OTHER", actions)))
}

func (f fixture) configureAsOther(key, value string) {
	f.Helper()
	changed := *f.open().state.metadata
	changed.Configuration[key] = value
	f.commitAsOther(action{Metadata: &changed})
}

// files returns the sorted paths of the files and links below a folder, leaving out a log that lies in it.
func (f fixture) files(folder string) []string {
	f.Helper()
	entries, err := listFolder(f.Context(), f.store, storage.Join(f.location, folder))
	must(f, err)
	var files []string
	for _, entry := range entries {
		if file := path.Join(folder, entry.Name); !entry.IsDir {
			files = append(files, file)
		} else if file != logFolder {
			files = append(files, f.files(file)...)
		}
	}
	slices.Sort(files)
	return files
}

func pathsOf(blocks []Block) []string {
	var paths []string
	for _, block := range blocks {
		paths = append(paths, block.Path)
	}
	slices.Sort(paths)
	return paths
}

// wantTidy checks that the table's folder holds its live blocks and nothing else.
func (f fixture) wantTidy() {
	f.Helper()
	equal(f, "files", f.files(""), pathsOf(f.open().Blocks))
}

// contents reads every live block, and returns the letters in them, sorted.
func (f fixture) contents() string {
	f.Helper()
	snapshot := f.open()
	var all []byte
	for _, block := range snapshot.Blocks {
		data, err := storage.ReadFile(f.Context(), f.store, snapshot.Locate(block))
		must(f, err)
		all = append(all, data...)
	}
	slices.Sort(all)
	return string(all)
}

// wantSegments checks the id and status of every segment, given as "0 Success".
func (f fixture) wantSegments(want ...string) {
	f.Helper()
	var got []string
	for _, segment := range f.open().Segments() {
		got = append(got, segment.ID+" "+segment.Status.String())
	}
	equal(f, "segments", got, want)
}

// writeBlock writes a block with one letter for each row: this package never looks inside.
// The spec is "letters", or "partition:letters".
func writeBlock(ctx context.Context, load *Load, spec string) (Block, error) {
	cut := strings.LastIndexByte(spec, ':')
	letters := spec[cut+1:]
	folder, values, err := PartitionOf(load.base.Definition.PartitionBy, row.AppendBytes(nil, []byte(spec[:max(cut, 0)])))
	if err != nil {
		return Block{}, err
	}
	block := Block{
		Path: path.Join(folder, loadFolderPrefix+load.ID(), "part-00000-00000-"+strings.ToLower(rand.Text())+".parquet"),
		Size: int64(len(letters)), Rows: int64(len(letters)), Pages: 1, PartitionValues: values,
	}
	return block, storage.WriteFile(ctx, load.base.log.store, load.base.Locate(block), []byte(letters))
}

// runLoad does what a coordinator does with a snapshot.
func runLoad(ctx context.Context, snapshot *Snapshot, change Change, specs ...string) (segment string, err error) {
	load, err := snapshot.Begin(ctx)
	if err != nil {
		return "", err
	}
	defer load.Close(ctx)
	for i, spec := range specs {
		block, err := writeBlock(ctx, load, spec)
		if err != nil {
			return "", err
		}
		block.Index = i
		change.Blocks = append(change.Blocks, block)
	}
	return load.Commit(ctx, change)
}

// runCompaction merges segments by copying their blocks.
func runCompaction(ctx context.Context, snapshot *Snapshot, compaction *Compaction) error {
	var specs []string
	for _, block := range compaction.Blocks {
		letters, err := storage.ReadFile(ctx, snapshot.log.store, snapshot.Locate(block))
		if err != nil {
			return err
		}
		specs = append(specs, *cmp.Or(block.PartitionValues["p"], new(""))+":"+string(letters))
	}
	_, err := runLoad(ctx, snapshot, compaction.Change(nil, time.Now()), specs...)
	return err
}

// statement is a change that starts from a snapshot.
type statement func(context.Context, *Snapshot) error

func loading(change Change, specs ...string) statement {
	return func(ctx context.Context, s *Snapshot) error {
		_, err := runLoad(ctx, s, change, specs...)
		return err
	}
}

func appending(specs ...string) statement   { return loading(Change{}, specs...) }
func overwriting(specs ...string) statement { return loading(Change{Overwrite: true}, specs...) }

func deleting(ids ...string) statement {
	return func(ctx context.Context, s *Snapshot) error { return s.DeleteSegments(ctx, ids) }
}

func compacting(ids ...string) statement {
	return func(ctx context.Context, s *Snapshot) error {
		compaction, err := s.PickCustom(ids)
		if err != nil {
			return err
		}
		return runCompaction(ctx, s, compaction)
	}
}

func addingColumn(name string) statement {
	return func(ctx context.Context, s *Snapshot) error {
		return s.Alter(ctx, widened(s.Definition, column(name, schema.Int)))
	}
}

func cleaning(ctx context.Context, s *Snapshot) error {
	_, err := s.Clean(ctx, CleanOptions{Force: true})
	return err
}

func dropping(ctx context.Context, s *Snapshot) error { return Drop(ctx, s.log.store, s.Location) }

// run carries out statements in turn, each from the newest version.
func (f fixture) run(statements ...statement) {
	f.Helper()
	for _, statement := range statements {
		must(f, statement(f.Context(), f.open()))
	}
}

// begin starts a load and writes its blocks.
func (f fixture) begin(specs ...string) (*Load, Change) {
	f.Helper()
	load, err := f.open().Begin(f.Context())
	must(f, err)
	f.Cleanup(load.stopHeartbeat)
	var change Change
	for _, spec := range specs {
		block, err := writeBlock(f.Context(), load, spec)
		must(f, err)
		change.Blocks = append(change.Blocks, block)
	}
	return load, change
}
