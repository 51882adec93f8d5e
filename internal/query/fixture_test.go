package query_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/stores"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/blockstats"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// fixture is a table on local disk.
type fixture struct {
	*testing.T
	store    storage.Store
	snapshot *table.Snapshot
}

func newTable(t *testing.T, definition string) *fixture {
	t.Helper()
	f := &fixture{T: t, store: stores.New(), snapshot: &table.Snapshot{Location: filepath.Join(t.TempDir(), "t")}}
	blocktest.Check(t, table.Create(t.Context(), f.store, f.snapshot.Location, blocktest.Define(t, definition)))
	f.refresh()
	return f
}

func (f *fixture) refresh() {
	var err error
	f.snapshot, err = table.Open(f.Context(), f.store, f.snapshot.Location)
	blocktest.Check(f, err)
}

// load commits a segment with a block for each list of rows. The first row of each decides its partition.
func (f *fixture) load(settings schema.Settings, blocks ...[][]byte) {
	f.Helper()
	load, err := f.snapshot.Begin(f.Context())
	blocktest.Check(f, err)
	definition, edit := f.snapshot.Definition, table.Edit{Started: time.Now()}
	for i, rows := range blocks {
		data, written := blocktest.Block(f, definition.Columns, settings, rows)
		_, values, err := table.PartitionOf(definition.PartitionBy, row.Skip(rows[0], len(definition.Columns)))
		blocktest.Check(f, err)
		block := table.Block{
			Path: fmt.Sprintf("load-%s/%d.parquet", load.ID(), i), Size: written.Size, Rows: written.Rows, Pages: written.Pages,
			PartitionValues: values, Stats: blockstats.JSON(definition.Columns, written), Index: i,
		}
		blocktest.Check(f, storage.WriteFile(f.Context(), f.store, f.snapshot.Locate(block), data))
		edit.Adds = append(edit.Adds, block)
	}
	_, err = load.Commit(f.Context(), edit)
	blocktest.Check(f, err)
	blocktest.Check(f, load.Close(f.Context()))
	f.refresh()
}

// addExternal commits a file as another engine would, without tags or statistics.
func (f *fixture) addExternal(data []byte, partitionValues string) {
	version := f.snapshot.Version + 1
	add := fmt.Appendf(nil, `{"add":{"path":"%d.parquet","partitionValues":%s,"size":%d,"modificationTime":1,"dataChange":true}}`+"\n",
		version, partitionValues, len(data))
	blocktest.Check(f, os.WriteFile(fmt.Sprintf("%s/%d.parquet", f.snapshot.Location, version), data, 0o600))
	blocktest.Check(f, os.WriteFile(fmt.Sprintf("%s/_delta_log/%020d.json", f.snapshot.Location, version), add, 0o600))
	f.refresh()
}

func (f *fixture) prepare(sql string, options query.Options) (*query.Query, error) {
	f.Helper()
	statements, err := ddl.Parse(sql, nil)
	blocktest.Check(f, err)
	return query.Prepare(f.store, query.Table(f.snapshot.Contents()), statements[0].(*ddl.Select), options)
}

func (f *fixture) run(sql string, options query.Options) (rows [][]byte, err error) {
	f.Helper()
	q, err := f.prepare(sql, options)
	if err != nil {
		return nil, err
	}
	err = q.Run(f.Context(), func(batch *row.Batch) error {
		rows = blocktest.Copy(rows, batch)
		return nil
	})
	return rows, err
}

func (f *fixture) expect(sql string, options query.Options, want ...[]byte) {
	f.Helper()
	got, err := f.run(sql, options)
	if err != nil {
		f.Fatalf("%s: %v", sql, err)
	}
	blocktest.Equal(f, fmt.Sprintf("%s with %+v", sql, options), got, want)
}

func (f *fixture) explain(sql string, cores int) query.Explanation {
	f.Helper()
	q, err := f.prepare(sql, query.Options{Cores: cores})
	blocktest.Check(f, err)
	plan, err := q.Explain(f.Context())
	blocktest.Check(f, err)
	return plan
}
