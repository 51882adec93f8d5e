// Package query binds a SELECT to its source, for a load to run or to run it here.
//
// Of a table, it drops partitions and blocks by what the log says of them, and blocklets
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
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/source"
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
	// Now is the value of current_timestamp.
	Now time.Time
	// TimeZone is that of expressions: an IANA name, an offset, or empty for UTC.
	TimeZone string
	// Warn, if set, is told what was passed over in files.
	Warn func(warnings ...string)
}

// Query is a checked SELECT. It may be run any number of times.
type Query struct {
	store     storage.Store
	from      Source
	statement *ddl.Select
	options   Options
	// columns are those of each match.
	columns []schema.Column

	// program is spec, compiled. It is nil if a table's columns and the conditions say all.
	spec    expr.Spec
	program *expr.Program
	// retyped names the inferred columns that are read as their targets' types.
	retyped []string

	// read holds the table's columns that are passed on, and after them those that only conditions need.
	read     []schema.Column
	selected int
	// conditions are in the order of their columns in read.
	conditions []condition
}

// Prepare checks a statement against its source. It reads nothing.
func Prepare(store storage.Store, from Source, statement *ddl.Select, options Options) (*Query, error) {
	options.Memory = cmp.Or(options.Memory, defaultMemory)
	options.Cores = cmp.Or(options.Cores, runtime.GOMAXPROCS(0))
	q := &Query{store: store, from: from, statement: statement, options: options}
	var plainErr error
	if from.Table != nil && statement.Plain && inUTC(options.TimeZone) {
		if plainErr = q.bindPlain(); plainErr == nil {
			return q, nil
		}
	}
	err := q.bindExpressions()
	if placed, ok := errors.AsType[*ddl.Error](err); ok && plainErr != nil {
		return nil, fmt.Errorf("%s: %w", placed.Pos, plainErr) // which has the more exact advice
	}
	if err != nil {
		return nil, err
	}
	return q, nil
}

// Columns returns the columns of the result. COUNT(*) is one BIGINT, by default named "count".
func (q *Query) Columns() []schema.Column {
	if q.statement.Count {
		return []schema.Column{{Name: cmp.Or(q.statement.CountAlias, "count"), Type: schema.Type{Kind: schema.Long}}}
	}
	return slices.Clone(q.columns)
}

// Spec returns what a load must compute to give the rows of a query that went Into a target.
func (q *Query) Spec() *expr.Spec { return new(q.spec) }

// Guess returns what a load of files must know of their inferred types, or nil.
func (q *Query) Guess() *source.Guess {
	if q.from.Files.Guess == nil {
		return nil
	}
	guess := *q.from.Files.Guess
	guess.Exempt = q.retyped
	return &guess
}

// LongStrings names the columns of the result that are, unchanged, among the source's LongStrings. The query must not be Plain.
func (q *Query) LongStrings() (names []string) {
	for i, result := range q.program.Results() {
		if result.Column >= 0 && slices.Contains(q.from.LongStrings, q.spec.Input[result.Column].Name) {
			names = append(names, q.columns[i].Name)
		}
	}
	return names
}

// Pruned returns the table without the blocks that the log rules out, and how many rows it knows those to have.
func (q *Query) Pruned() (kept *table.Contents, droppedRows int64) {
	kept = new(*q.from.Table)
	kept.Blocks = slices.DeleteFunc(slices.Clone(kept.Blocks), func(block table.Block) bool {
		dropped := !q.mayMatch(&block)
		if dropped {
			droppedRows += max(block.Rows, 0)
		}
		return dropped
	})
	return kept, droppedRows
}

var errLimitReached = errors.New("the limit is reached")

// Run passes the result to emit as packed rows, in the source's order and from the calling goroutine.
// A batch is valid only during the call. An error from emit ends the query and comes back unchanged.
func (q *Query) Run(ctx context.Context, emit func(*row.Batch) error) error {
	limit := q.statement.Limit
	if limit == 0 {
		return nil
	}
	var rows int64
	err := q.eachMatch(ctx, func(m *matches) error {
		rows += m.count
		switch {
		case q.statement.Count:
			return nil
		case limit < 0 || rows < limit:
			return emit(&m.rows)
		}
		return cmp.Or(emit(new(firstRows(&m.rows, int(m.count-(rows-limit))))), errLimitReached)
	})
	switch {
	case errors.Is(err, errLimitReached):
		return nil
	case err != nil || !q.statement.Count:
		return err
	}
	var result row.Batch
	result.Append(row.AppendInt(nil, rows))
	return emit(&result)
}

func (q *Query) eachMatch(ctx context.Context, take func(*matches) error) error {
	switch {
	case q.from.Files != nil:
		return q.readFiles(ctx, take)
	case q.from.Table == nil:
		return q.evaluateOnce(take)
	}
	splits, err := q.splits(ctx)
	if err != nil {
		return err
	}
	return q.readInOrder(ctx, splits, take)
}

// firstRows returns the start of a batch, at least one row, without copying it.
func firstRows(batch *row.Batch, count int) row.Batch {
	return row.Batch{Data: batch.Data[:batch.Ends[count-1]], Ends: batch.Ends[:count]}
}
