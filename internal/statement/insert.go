package statement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) insert(ctx context.Context, insert *ddl.Insert, report *Report) error {
	s.keepStdin(insert.Options)
	return s.measureLoad(ctx, report, func() (*table.Snapshot, error) {
		target, err := s.open(ctx, insert.Table, report)
		if err != nil {
			return nil, err
		}
		s.warn(report, insert.Warnings...)
		request, err := s.insertRequest(insert, target, report)
		if err != nil {
			return nil, err
		}
		from, err := s.locateFor(ctx, insert, report)
		if from.Files != nil {
			request.Paths = from.Files.Paths
		}
		switch {
		case target.CheckLabel(request.Options.Label) != nil:
			// The source may be gone by now. The loader still has the earlier load's bad records to see to.
			return target, s.runLoad(ctx, request, report)
		case err != nil:
			return nil, err
		case insert.Query == nil:
			return target, s.insertValues(ctx, insert, request, report)
		case request.Options.SkipLoadedFiles: // Before inference, which must see only the files that are loaded.
			if err := s.chooseNewFiles(ctx, &request, report); err != nil {
				return nil, err
			}
			if from.Files.Listed = request.Listed; len(request.Listed) == 0 {
				return target, s.runLoad(ctx, request, report)
			}
		}
		selected, err := s.selectFor(ctx, insert, from, report)
		if err != nil {
			return nil, err
		}
		return target, s.insertRows(ctx, insert, selected, request, report)
	})
}

// insertRequest returns a load that lacks only its input.
func (s *script) insertRequest(insert *ddl.Insert, target *table.Snapshot, report *Report) (coordinator.Load, error) {
	options, warnings, err := s.loadOptions(target.Definition, insert.Options)
	if err != nil {
		return coordinator.Load{}, err
	}
	s.warn(report, warnings...)
	return s.requestOf(target, insert.Partition, insert.Overwrite, options, report)
}

// selection is a query with the source that it was prepared for.
type selection struct {
	query *query.Query
	from  query.Source
}

// locateFor finds an INSERT's source, if it has one. It is called after the target was opened: if the two are one
// table, the commit of an overwrite then fails if the rows that it read are not those that it replaces.
func (s *script) locateFor(ctx context.Context, insert *ddl.Insert, report *Report) (from located, err error) {
	if insert.Query != nil {
		if from, err = s.locate(ctx, insert.Query.From, insert.Options, report); err != nil {
			return located{}, s.blameSource(ctx, insert, err)
		}
	}
	return from, checkTakesWholeFiles(insert, from)
}

func (s *script) blameSource(ctx context.Context, insert *ddl.Insert, err error) error {
	if name := s.tableOrPath(ctx, insert.Query.From).Table; name.Name != "" {
		return fmt.Errorf("the source %s: %w", name, err)
	}
	return err
}

// selectFor prepares an INSERT's query.
func (s *script) selectFor(ctx context.Context, insert *ddl.Insert, found located, report *Report) (selection, error) {
	from, err := s.complete(ctx, found, report)
	if err != nil {
		return selection{}, s.blameSource(ctx, insert, err)
	}
	prepared, err := query.Prepare(s.Store, from, insert.Query, s.queryOptions(insert.Options, report))
	return selection{prepared, from}, err
}

// insertRows loads the rows of a query. Workers compute them, unless only reading in order can tell which they are.
func (s *script) insertRows(ctx context.Context, insert *ddl.Insert, selected selection, request coordinator.Load, report *Report) error {
	insert, selected, err := s.selectExtras(insert, selected, request, report)
	if err != nil {
		return err
	}
	q, from := selected.query, selected.from
	names := columnNames(q.Columns())
	target, err := targetWithExtras(insert, request, q.Columns())
	if err == nil {
		err = q.Into(target)
	}
	if err != nil {
		return err
	}
	if insert.Columns == nil && !insert.ByName {
		isExtra := func(name string) bool { return slices.Contains(request.ExtraNames(), name) }
		s.warnOfOrder(slices.DeleteFunc(names, isExtra), slices.DeleteFunc(columnNames(target.Columns), isExtra), report)
	}
	if insert.Query.Limit >= 0 || from.Table == nil && from.Files == nil {
		return s.loadComputed(ctx, request, target, q.Run, report)
	}
	request.Query = q.Spec()
	if from.Files != nil {
		request.Paths, request.Stdin, request.Guess = from.Files.Paths, from.Files.Stdin, q.Guess()
		request.Listed, request.Model = from.Files.Listed, from.Files.Model
		request.Options.FileFormat, request.Options.CSV = from.Files.Options.FileFormat, from.Files.Options.CSV
		return s.runLoad(ctx, request, report)
	}
	var pruned int64
	request.Blocks, pruned = q.Pruned()
	request.Options.FileFormat, request.Options.CSV = "parquet", schema.DefaultLoadOptions().CSV
	if err = s.runLoad(ctx, request, report); err == nil { // The counts are the same however the source is laid out.
		report.Load.RowsRead += pruned
		report.Load.RowsFiltered += pruned
	}
	return err
}

// targetOf sends values with these names to the table's columns that are not static: by position, unless the statement names them.
func targetOf(insert *ddl.Insert, request coordinator.Load, values []string) (target query.Target, err error) {
	definition := request.Table.Definition
	settings, err := definition.Settings()
	if err != nil {
		return target, failure.Usage.Mark(err)
	}
	target.Exists = !request.Table.IsDraft()
	for place, column := range definition.AllColumns() {
		if _, fixed := request.Static[column.Name]; fixed {
			continue
		}
		if slices.Contains(settings.LongStringColumns, place) {
			target.LongStrings = append(target.LongStrings, len(target.Columns))
		}
		target.Columns, target.Places = append(target.Columns, column), append(target.Places, -1)
	}
	names := insert.Columns
	if insert.ByName {
		names = values
	} else if names == nil {
		names = columnNames(target.Columns)
	}
	if len(values) != len(names) {
		remedy := ", or list the columns after the table's name"
		if request.Export != "" {
			remedy = ""
		}
		return target, failure.Usage.Errorf("%s: %s cannot fill %s (%s); values go to columns by position, so give one for each%s",
			valuesPos(insert), spell.Count(len(values), "value"), spell.Count(len(names), "column"), spell.List(names), remedy)
	}
	places := make(map[string]int, len(target.Columns))
	for place, column := range target.Columns {
		places[strings.ToLower(column.Name)] = place
	}
	for value, name := range names {
		switch place, found := places[strings.ToLower(name)]; {
		case !found:
			return target, failure.Usage.Errorf("%s: %.80q is not among the columns that take values (%s)", valuesPos(insert), name, spell.List(columnNames(target.Columns)))
		case target.Places[place] >= 0:
			return target, failure.Usage.Errorf("%s: two values are named %.80q; rename one with AS", valuesPos(insert), name)
		default:
			target.Places[place] = value
		}
	}
	return target, nil
}

// warnOfOrder speaks up if the values have the columns' names in another order, which is seldom meant.
func (s *script) warnOfOrder(values, columns []string, report *Report) {
	if !slices.Equal(values, columns) && slices.Equal(slices.Sorted(slices.Values(values)), slices.Sorted(slices.Values(columns))) {
		s.warn(report, fmt.Sprintf("values go to columns by position, so %s fill %s; to go by their names, write BY NAME before SELECT",
			spell.List(values), spell.List(columns)))
	}
}

func valuesPos(insert *ddl.Insert) ddl.Position {
	if insert.Query != nil {
		return insert.Query.Pos()
	}
	return insert.Values[0][0].Pos
}

// createTableAs makes the table and its first segment in one commit.
func (s *script) createTableAs(ctx context.Context, create *ddl.CreateTableAs, report *Report) error {
	name := s.resolve(create.Insert.Table, report)
	if err := s.catalog.CheckFree(ctx, name); err != nil {
		report.Load = nil
		return s.settleCreation(ctx, name, create.IfNotExists, err, report)
	}
	return s.measureLoad(ctx, report, func() (*table.Snapshot, error) {
		s.warn(report, create.Insert.Warnings...)
		from, err := s.locateFor(ctx, create.Insert, report)
		if err != nil {
			return nil, err
		}
		selected, err := s.selectFor(ctx, create.Insert, from, report)
		if err != nil {
			return nil, err
		}
		insert := *create.Insert
		draft, err := s.draftFor(ctx, create, &insert, selected.query, report)
		if err != nil {
			return nil, err
		}
		request, err := s.insertRequest(&insert, draft, report)
		if err == nil {
			err = s.insertRows(ctx, &insert, selected, request, report)
		}
		if err == nil && report.committed {
			err = s.catalog.Name(ctx, name, draft.Location)
		}
		if errors.Is(err, table.ErrExists) && !report.committed { // Another statement was quicker.
			report.Load = nil
		} else if err != nil || report.DryRun {
			return nil, err
		}
		return nil, s.settleCreation(ctx, name, create.IfNotExists, err, report)
	})
}

// draftFor defines the table that a query's columns make, and sets the names by which the insert fills it.
func (s *script) draftFor(ctx context.Context, create *ddl.CreateTableAs, insert *ddl.Insert, q *query.Query, report *Report) (*table.Snapshot, error) {
	definition, names, err := defineFrom(q.Columns(), create)
	var warnings []string
	if err == nil {
		definition, warnings, err = schema.Define(withLongStrings(definition, q.LongStrings()))
	}
	if err != nil {
		return nil, failure.Usage.Errorf("%s: %w", valuesPos(insert), err)
	}
	s.warn(report, warnings...)
	insert.Columns, insert.ByName = names, false
	location, err := s.locationOf(s.qualified(insert.Table), create.Location, report)
	if err != nil {
		return nil, err
	}
	draft, err := table.Draft(ctx, s.Store, location, definition)
	if errors.Is(err, table.ErrExists) {
		return nil, failure.Usage.Errorf("%q holds a table already; choose another LOCATION, or name that table with CREATE TABLE and INSERT into it", location)
	}
	return draft, err
}
