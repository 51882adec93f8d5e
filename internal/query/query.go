// Package query carries out SELECT on a snapshot of a table.
//
// It drops partitions and blocks by what the log says of them, and blocklets
// and pages by what their files say. What is left is cut into splits, which are
// read side by side and emitted in order. Of a file that another engine added,
// only the partition values are trusted.
//
// Values compare as in Spark: -0 equals 0, and NaN equals itself and is above every other number.
package query

import (
	"cmp"
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const defaultMemory = 512 << 20

// Options say what a query may use.
type Options struct {
	// Memory is in bytes. Zero means 512 MiB.
	Memory int64
	// Scratch is the local folder for what does not fit in memory. Empty means the system's.
	Scratch string
	// Cores is how many splits are read at once. Zero means GOMAXPROCS.
	Cores int
}

// Query is a checked SELECT. It may be run any number of times.
type Query struct {
	store    storage.Store
	snapshot *table.Snapshot
	options  Options
	// read holds the selected columns, and after them those that only conditions need.
	read     []schema.Column
	selected int
	// conditions are in the order of their columns in read.
	conditions []condition
	count      bool
	// limit is negative without a LIMIT.
	limit int64
}

// Prepare checks a statement against a table. It reads nothing.
func Prepare(store storage.Store, snapshot *table.Snapshot, statement *ddl.Select, options Options) (*Query, error) {
	options.Memory = cmp.Or(options.Memory, defaultMemory)
	options.Cores = cmp.Or(options.Cores, runtime.GOMAXPROCS(0))
	q := &Query{store: store, snapshot: snapshot, options: options, count: statement.Count, limit: statement.Limit}
	all := snapshot.Definition.AllColumns()
	if len(statement.Columns) == 0 && !q.count {
		q.read = slices.Clone(all)
	}
	for _, name := range statement.Columns {
		if err := q.addColumn(all, name); err != nil {
			return nil, err
		}
	}
	q.selected = len(q.read)
	for _, written := range statement.Where {
		if indexOf(q.read, written.Column) < 0 {
			if err := q.addColumn(all, written.Column); err != nil {
				return nil, err
			}
		}
		place := indexOf(q.read, written.Column)
		c, err := newCondition(written, place, q.read[place].Type)
		if err != nil {
			return nil, failure.Usage.Errorf("WHERE on column %q: %w", written.Column, err)
		}
		q.conditions = append(q.conditions, c)
	}
	slices.SortStableFunc(q.conditions, func(a, b condition) int { return cmp.Compare(a.column, b.column) })
	return q, nil
}

func (q *Query) addColumn(all []schema.Column, name string) error {
	place := indexOf(all, name)
	if place < 0 {
		return failure.Usage.Errorf("the table has no column %q; DESCRIBE lists its columns", name)
	}
	q.read = append(q.read, all[place])
	return nil
}

// indexOf ignores case, since a partition column keeps the capitals that another engine gave it.
func indexOf(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
}

// Columns returns the columns of the result. COUNT(*) is one BIGINT named "count".
func (q *Query) Columns() []schema.Column {
	if q.count {
		return []schema.Column{{Name: "count", Type: schema.Type{Kind: schema.Long}}}
	}
	return slices.Clone(q.read[:q.selected])
}

var errLimitReached = errors.New("the limit is reached")

// Run passes the result to emit as packed rows, in the table's order and from the calling goroutine.
// A batch is valid only during the call. An error from emit ends the query and comes back unchanged.
func (q *Query) Run(ctx context.Context, emit func(*row.Batch) error) error {
	if q.limit == 0 {
		return nil
	}
	splits, err := q.splits(ctx)
	if err != nil {
		return err
	}
	var rows int64
	err = q.readInOrder(ctx, splits, func(m *matches) error {
		rows += m.count
		switch {
		case q.count:
			return nil
		case q.limit < 0 || rows < q.limit:
			return emit(&m.rows)
		}
		ends := m.rows.Ends[:m.count-(rows-q.limit)]
		return cmp.Or(emit(&row.Batch{Data: m.rows.Data[:ends[len(ends)-1]], Ends: ends}), errLimitReached)
	})
	switch {
	case errors.Is(err, errLimitReached):
		return nil
	case err != nil || !q.count:
		return err
	}
	var result row.Batch
	result.Append(row.AppendInt(nil, rows))
	return emit(&result)
}
