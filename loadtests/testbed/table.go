//go:build integration && linux

package testbed

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
)

// Shapes of table, which between them use every kind of task that makes files.
const (
	GlobalSort  = "(id BIGINT, word STRING, part INT) STORED AS carbondata TBLPROPERTIES ('sort_columns'='word', 'sort_scope'='global_sort')"
	LocalSort   = "(id BIGINT, word STRING, part INT) STORED AS carbondata TBLPROPERTIES ('sort_columns'='word', 'sort_scope'='local_sort')"
	NoSort      = "(id BIGINT, word STRING, part INT) STORED AS carbondata"
	Partitioned = "(id BIGINT, word STRING) PARTITIONED BY (part INT) STORED AS carbondata TBLPROPERTIES ('sort_columns'='word')"
)

// Table holds numbered rows, whose other values follow from their number.
type Table struct {
	*Cluster
	Name, Location string
}

// CreateTable makes an empty table.
func (c *Cluster) CreateTable(name, shape string) Table {
	c.T.Helper()
	c.Run("CREATE TABLE " + name + " " + shape)
	return Table{c, name, c.At("default/" + name)}
}

// appendWord appends a row's text, which sorts in no relation to its id.
func appendWord(text []byte, id int64) []byte {
	const scatter = 0x9e3779b97f4a7c15
	text = strconv.AppendUint(text, uint64(id)*scatter, 16)
	return strconv.AppendUint(append(text, '-'), ^uint64(id)*scatter, 10)
}

const parts = 3

// Input writes a local file of the rows from first up to end, about 47 bytes each, and returns its path.
func (t Table) Input(first, end int64) string {
	t.T.Helper()
	text := []byte("id,word,part\n")
	for id := first; id < end; id++ {
		text = appendWord(append(strconv.AppendInt(text, id, 10), ','), id)
		text = append(text, ',', byte('0'+id%parts), '\n')
	}
	path := filepath.Join(t.T.TempDir(), "rows.csv")
	t.Must(os.WriteFile(path, text, 0o644))
	return path
}

// StoredInput is Input for a file in the warehouse's store.
func (t Table) StoredInput(first, end int64) string {
	t.T.Helper()
	text, err := os.ReadFile(t.Input(first, end))
	t.Must(err)
	name := fmt.Sprintf("input/%d-%d.csv", first, end)
	t.Put(name, text)
	return t.At(name)
}

// Load returns the statement that loads a path into six partitions, with options as OPTIONS spells them.
func (t Table) Load(path string, options ...string) string {
	options = append([]string{"'global_sort_partitions'='6'"}, options...)
	return fmt.Sprintf("LOAD DATA INPATH '%s' INTO TABLE %s OPTIONS (%s)", path, t.Name, strings.Join(options, ", "))
}

// WrongRowsError means that a table could be read, and holds what it must not.
type WrongRowsError struct{ error }

// ReadRows reads every value, and returns n if the table holds each of the rows 0 to n-1 exactly once.
func (t Table) ReadRows(ctx context.Context) (n int64, err error) {
	snapshot, err := table.Open(ctx, t.Store, t.Location)
	if err != nil {
		return 0, err
	}
	all, err := query.Prepare(t.Store, query.Table(snapshot.Contents()), &ddl.Select{Plain: true, Limit: -1}, query.Options{Cores: 1})
	if err != nil {
		return 0, err
	}
	var ids []int64
	var want []byte
	err = all.Run(ctx, func(batch *row.Batch) error {
		for i := range batch.Len() {
			number, rest := row.Next(batch.Row(i))
			word, rest := row.Next(rest)
			part, _ := row.Next(rest)
			id := row.Int(number)
			if want = appendWord(want[:0], id); !slices.Equal(word, want) || row.Int(part) != id%parts {
				return WrongRowsError{fmt.Errorf("row %d holds %q and %d", id, word, row.Int(part))}
			}
			ids = append(ids, id)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	slices.Sort(ids)
	for place, id := range ids {
		if id != int64(place) {
			return 0, WrongRowsError{fmt.Errorf("of %d rows, the one in place %d is row %d", len(ids), place, id)}
		}
	}
	return int64(len(ids)), nil
}

// WantRows checks that the table holds each of the rows 0 to n-1 exactly once, and no other.
func (t Table) WantRows(n int64) {
	t.T.Helper()
	if got, err := t.ReadRows(t.T.Context()); err != nil || got != n {
		t.T.Fatalf("the table holds %d rows, want %d; error: %v", got, n, err)
	}
}

// Snapshot reads the table's log.
func (t Table) Snapshot() *table.Snapshot {
	t.T.Helper()
	snapshot, err := table.Open(t.T.Context(), t.Store, t.Location)
	t.Must(err)
	return snapshot
}

// WantNoStrays checks that the table's folder holds no file but its log and its live blocks.
func (t Table) WantNoStrays() {
	t.T.Helper()
	snapshot, live := t.Snapshot(), map[string]bool{}
	for _, block := range snapshot.Blocks {
		live[snapshot.Locate(block)] = true
	}
	for folders := []string{t.Location}; len(folders) > 0; folders = folders[1:] {
		entries, err := t.Store.List(t.T.Context(), folders[0])
		if !errors.Is(err, fs.ErrNotExist) { // SeaweedFS names an emptied folder for a while.
			t.Must(err)
		}
		for _, entry := range entries {
			switch location := storage.Join(folders[0], entry.Name); {
			case entry.Name == "_delta_log" || live[location]:
			case entry.IsDir:
				folders = append(folders, location)
			default:
				t.T.Errorf("%s was left behind", location)
			}
		}
	}
}
