package statement

import (
	"context"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// The outcomes of the statements that change rows.
type (
	// RowsDeleted is the outcome of DELETE, TRUNCATE and DROP PARTITION.
	RowsDeleted coordinator.Changes
	// RowsUpdated is the outcome of UPDATE.
	RowsUpdated coordinator.Changes
)

// rowChange is what the statements that change rows have in common.
type rowChange struct {
	table     ddl.TableName
	operation string
	alias     string
	where     *ddl.Expr
	// refine, if set, completes the change for a version of the table.
	refine func(*coordinator.Change) error
}

func (s *script) deleteRows(ctx context.Context, remove *ddl.Delete, report *Report) error {
	return s.changeRows(ctx, rowChange{table: remove.Table, operation: "DELETE", alias: remove.Alias, where: remove.Where}, report)
}

func (s *script) update(ctx context.Context, update *ddl.Update, report *Report) error {
	assign := func(change *coordinator.Change) error {
		names := columnNames(change.Table.Definition.AllColumns())
		change.Set = map[int]ddl.Expr{}
		for _, set := range update.Set {
			place := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, set.Column) })
			if place < 0 {
				return failure.Usage.Errorf("SET names %q, which is not a column of the table; DESCRIBE lists its columns", set.Column)
			}
			change.Set[place] = set.Value
		}
		return nil
	}
	return s.changeRows(ctx, rowChange{table: update.Table, operation: "UPDATE", alias: update.Alias, where: update.Where, refine: assign}, report)
}

func (s *script) truncate(ctx context.Context, truncate *ddl.Truncate, report *Report) error {
	change := rowChange{table: truncate.Table, operation: "TRUNCATE"}
	if len(truncate.Partition) > 0 {
		change.refine = func(change *coordinator.Change) error {
			return limitToPartitions(change, [][]ddl.PartitionValue{truncate.Partition}, false)
		}
	}
	return s.changeRows(ctx, change, report)
}

func (s *script) dropPartitions(ctx context.Context, drop *ddl.DropPartitions, report *Report) error {
	limit := func(change *coordinator.Change) error {
		return limitToPartitions(change, drop.Partitions, !drop.IfExists)
	}
	return s.changeRows(ctx, rowChange{table: drop.Table, operation: "DELETE", refine: limit}, report)
}

func (s *script) changeRows(ctx context.Context, asked rowChange, report *Report) error {
	return s.redoIfOvertaken(ctx, report, func() error {
		snapshot, err := s.open(ctx, asked.table, report)
		if err != nil {
			return err
		}
		count := &ddl.Select{Count: true, Alias: asked.alias, Filter: asked.where, Limit: -1}
		matching, err := query.Prepare(s.Store, query.Table(snapshot.Contents()), count, s.queryOptions(nil, report))
		if err != nil {
			return err
		}
		change := coordinator.Change{Name: report.Table, Table: snapshot, Operation: asked.operation, Match: matching.Matcher(), Filter: *matching.Spec()}
		if asked.refine != nil {
			if err := asked.refine(&change); err != nil {
				return err
			}
		}
		result, err := s.Loader.Change(ctx, change)
		if s.warn(report, result.Warnings...); err != nil {
			return err
		}
		changes := *result.Changes
		report.committed = changes.BlocksDropped+changes.BlocksRewritten > 0
		if report.Outcome = RowsDeleted(changes); len(change.Set) > 0 {
			report.Outcome = RowsUpdated(changes)
		}
		return nil
	})
}

// limitToPartitions narrows a change of every row to the partitions that any of the clauses names.
func limitToPartitions(change *coordinator.Change, clauses [][]ddl.PartitionValue, mustExist bool) error {
	var tests []func(table.Block) bool
	for _, clause := range clauses {
		columns, name, err := partitionNamed(clause, change.Table.Definition.PartitionBy)
		if err != nil {
			return err
		}
		holds := func(block table.Block) bool { return table.PartitionName(columns, block.PartitionValues) == name }
		if mustExist && !slices.ContainsFunc(change.Table.Blocks, holds) {
			return failure.Usage.Errorf("the table has no partition %.200q; SHOW PARTITIONS lists them, and DROP IF EXISTS PARTITION accepts a missing one", name)
		}
		tests = append(tests, holds)
	}
	change.Match = func(block table.Block) (some, all bool) {
		all = slices.ContainsFunc(tests, func(holds func(table.Block) bool) bool { return holds(block) })
		return all, all
	}
	return nil
}

// partitionNamed returns the columns that a clause has values for, and the table.PartitionName of those.
func partitionNamed(clause []ddl.PartitionValue, all []schema.Column) (columns []schema.Column, name string, err error) {
	static, err := staticValues(clause, all)
	if err != nil {
		return nil, "", err
	}
	var packed []byte
	for _, column := range all {
		text, given := static[column.Name]
		if !given {
			continue
		}
		if columns = append(columns, column); text == nil {
			packed = row.AppendNull(packed)
		} else {
			packed, _ = value.Parse(packed, column.Type, *text) // staticValues has done so too.
		}
	}
	name, _, err = table.PartitionOf(columns, packed)
	return columns, name, err
}
