//go:build integration && linux

// Package exports_test loads what real databases export, with DIALECT alone, and compares it with what they were given.
package exports_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/storage/storagetest"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/loadtests/testbed"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
)

func TestMain(m *testing.M) { os.Exit(testbed.Main(m)) }

// cell is a value as the database's SQL writes it, and as blocktest.Pack takes it.
type cell struct {
	sql   string
	value any
}

// column has a type in the database and one in our table.
type column struct {
	name, theirs, ours string
	draw               func(*rand.Rand) cell
}

// dataset is a table's columns and its rows, which are numbered in a first column, id.
type dataset struct {
	columns []column
	// tuples are the rows as VALUES lists them, and packed as our table should hold them.
	tuples []string
	packed [][]byte
}

// newDataset draws rows, of which the first is all NULL.
func newDataset(columns ...column) dataset {
	const rows = 1500
	d, random := dataset{columns: columns}, rand.New(rand.NewPCG(11, 11))
	for id := range rows {
		literals, values := []string{fmt.Sprint(id)}, []any{id}
		for _, column := range columns {
			c := null
			if id > 0 {
				c = orNull(column.draw)(random)
			}
			literals, values = append(literals, c.sql), append(values, c.value)
		}
		d.tuples, d.packed = append(d.tuples, "("+strings.Join(literals, ", ")+")"), append(d.packed, blocktest.Pack(values...))
	}
	return d
}

func (d dataset) definition(typeOf func(column) string) string {
	definitions := []string{"id INT"}
	for _, column := range d.columns {
		definitions = append(definitions, column.name+" "+typeOf(column))
	}
	return "(" + strings.Join(definitions, ", ") + ")"
}

// script makes the table t in a database.
func (d dataset) script() string {
	return fmt.Sprintf("CREATE TABLE t %s;\nINSERT INTO t VALUES %s;\n", d.definition(func(c column) string { return c.theirs }), strings.Join(d.tuples, ",\n"))
}

// load starts a coordinator that loads a path into a new table, in many splits.
func (d dataset) load(t *testing.T, warehouse, path, options string, stdin io.Reader) *testbed.Process {
	t.Helper()
	sql := fmt.Sprintf("CREATE TABLE t %s STORED AS carbondata; LOAD DATA INPATH '%s' INTO TABLE t OPTIONS (%s)",
		d.definition(func(c column) string { return c.ours }), path, options)
	command := testbed.Command("coordinator", "run", "--warehouse", warehouse, "--split-size=16KiB", "-e", sql)
	command.Stdin = stdin
	return testbed.Start(t, command)
}

// wantLoaded checks that an export loads under a dialect, without a warning, as the dataset's rows.
func (d dataset) wantLoaded(t *testing.T, path, dialect string, stdin io.Reader) {
	t.Helper()
	warehouse := storagetest.Local(t)
	coordinator := d.load(t, warehouse.Root, path, "'DIALECT'='"+dialect+"'", stdin)
	if coordinator.WantExit(0); strings.Contains(strings.ToLower(coordinator.Output()), "warn") {
		t.Error("the load warns")
	}
	got := readRows(warehouse)
	if len(got) != len(d.packed) {
		t.Fatalf("the table has %d rows, want %d", len(got), len(d.packed))
	}
	for id, want := range d.packed {
		gotRest, wantRest := row.Skip(got[id], 1), row.Skip(want, 1)
		for _, column := range d.columns {
			var gotValue, wantValue []byte
			gotValue, gotRest = row.Next(gotRest)
			wantValue, wantRest = row.Next(wantRest)
			if !bytes.Equal(gotValue, wantValue) || (gotValue == nil) != (wantValue == nil) {
				t.Fatalf("row %d, column %s: got %#v, want %#v, from %s", id, column.name, gotValue, wantValue, d.tuples[id])
			}
		}
	}
}

// readRows returns the rows of the table t in the order of their ids.
func readRows(warehouse storagetest.Folder) (rows [][]byte) {
	ctx := warehouse.T.Context()
	snapshot, err := table.Open(ctx, warehouse.Store, warehouse.At("default/t"))
	warehouse.Must(err)
	all, err := query.Prepare(warehouse.Store, query.Table(snapshot.Contents()), &ddl.Select{Limit: -1}, query.Options{Cores: 1})
	warehouse.Must(err)
	warehouse.Must(all.Run(ctx, func(batch *row.Batch) error {
		rows = blocktest.Copy(rows, batch)
		return nil
	}))
	id := func(packed []byte) int64 {
		payload, _ := row.Next(packed)
		return row.Int(payload)
	}
	slices.SortFunc(rows, func(a, b []byte) int { return cmp.Compare(id(a), id(b)) })
	return rows
}
