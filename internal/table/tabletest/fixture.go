// Package tabletest makes tables for the tests of package table and the packages around it.
// Their blocks hold one letter for each row, since none of those packages looks inside a block.
package tabletest

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/pkg/schema"
)

// CheckpointInterval is the number of versions from one checkpoint to the next.
const CheckpointInterval = 20

// Fixture is a table under test.
type Fixture struct {
	testing.TB
	Store    storage.Store
	Location string
}

// New creates a table on local disk.
func New(t testing.TB, definition schema.Table) Fixture {
	t.Helper()
	return NewIn(t, unsynced{stores.New()}, t.TempDir(), definition)
}

// NewIn creates a table below a folder.
func NewIn(t testing.TB, store storage.Store, folder string, definition schema.Table) Fixture {
	t.Helper()
	f := Fixture{t, store, storage.Join(folder, "t"+loaddir.NewID())}
	Must(t, table.Create(t.Context(), store, f.Location, definition))
	return f
}

// Through returns the same table, reached through another store.
func (f Fixture) Through(store storage.Store) Fixture { return Fixture{f.TB, store, f.Location} }

// DeltaLog returns the table's log.
func (f Fixture) DeltaLog() delta.Log { return delta.Log{Store: f.Store, Table: f.Location} }

// State returns the newest state of the log.
func (f Fixture) State() *delta.State {
	f.Helper()
	state, err := f.DeltaLog().Read(f.Context())
	Must(f, err)
	return state
}

// Open returns the newest snapshot.
func (f Fixture) Open() *table.Snapshot {
	f.Helper()
	snapshot, err := table.Open(f.Context(), f.Store, f.Location)
	Must(f, err)
	return snapshot
}

// Write makes a file in the table's folder.
func (f Fixture) Write(relative, content string) {
	f.Helper()
	Must(f, storage.WriteFile(f.Context(), f.Store, storage.Join(f.Location, relative), []byte(content)))
}

// Remove deletes a file from the table's folder.
func (f Fixture) Remove(relative string) {
	f.Helper()
	Must(f, f.Store.Remove(f.Context(), storage.Join(f.Location, relative)))
}

// CommitAsOther appends a commit as another engine would.
func (f Fixture) CommitAsOther(actions ...delta.Action) {
	f.Helper()
	f.CommitText(string(delta.EncodeCommit("OTHER", actions)))
}

// CommitText appends a commit with this very content.
func (f Fixture) CommitText(content string) {
	f.Helper()
	f.Write(path.Join(delta.LogFolder, delta.CommitName(f.State().Version+1)), content)
}

// ConfigureAsOther sets a key of the configuration as another engine would.
func (f Fixture) ConfigureAsOther(key, value string) {
	f.Helper()
	changed := *f.State().Metadata
	changed.Configuration[key] = value
	f.CommitAsOther(delta.Action{Metadata: &changed})
}

// ChangeSchemaAsOther replaces a part of the schema's JSON as another engine would.
func (f Fixture) ChangeSchemaAsOther(old, replacement string) {
	f.Helper()
	changed := f.State().Metadata
	if !strings.Contains(changed.SchemaString, old) {
		f.Fatalf("%s has no %s", changed.SchemaString, old)
	}
	changed.SchemaString = strings.Replace(changed.SchemaString, old, replacement, 1)
	f.CommitAsOther(delta.Action{Metadata: changed})
}

// ExpireCommitsBefore deletes old commits, as another engine's log cleanup does.
func (f Fixture) ExpireCommitsBefore(version int64) {
	f.Helper()
	for old := range version {
		f.Remove(path.Join(delta.LogFolder, delta.CommitName(old)))
	}
}

// FillToCheckpoint commits until a checkpoint is written, and returns its version.
func (f Fixture) FillToCheckpoint() int64 {
	f.Helper()
	for f.Run(Append()); f.Open().Version%CheckpointInterval != 0; {
		f.Run(Append())
	}
	return f.Open().Version
}

// Files returns the sorted paths of the files and links below a folder, leaving out a log that lies in it.
func (f Fixture) Files(folder string) []string {
	f.Helper()
	entries, err := f.Store.List(f.Context(), storage.Join(f.Location, folder))
	if !errors.Is(err, fs.ErrNotExist) {
		Must(f, err)
	}
	var files []string
	for _, entry := range entries {
		if file := path.Join(folder, entry.Name); !entry.IsDir {
			files = append(files, file)
		} else if file != delta.LogFolder {
			files = append(files, f.Files(file)...)
		}
	}
	slices.Sort(files)
	return files
}

// PathsOf returns the sorted paths of blocks.
func PathsOf(blocks []table.Block) []string {
	var paths []string
	for _, block := range blocks {
		paths = append(paths, block.Path)
	}
	slices.Sort(paths)
	return paths
}

// WantNoStrays checks that the table's folder holds its live blocks and nothing else.
func (f Fixture) WantNoStrays() {
	f.Helper()
	Equal(f, "files", f.Files(""), PathsOf(f.Open().Blocks))
}

// Contents reads every live block, and returns the letters in them, sorted.
func (f Fixture) Contents() string {
	f.Helper()
	snapshot := f.Open()
	var all []byte
	for _, block := range snapshot.Blocks {
		data, err := storage.ReadFile(f.Context(), f.Store, snapshot.Locate(block))
		Must(f, err)
		all = append(all, data...)
	}
	slices.Sort(all)
	return string(all)
}

// WantSegments checks the id and status of every segment, given as "0 Success".
func (f Fixture) WantSegments(want ...string) {
	f.Helper()
	var got []string
	for _, segment := range f.Open().Segments() {
		got = append(got, segment.ID+" "+segment.Status.String())
	}
	Equal(f, "segments", got, want)
}
