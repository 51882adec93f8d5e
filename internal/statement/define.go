package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) createTable(ctx context.Context, create *ddl.CreateTable, report *Report) error {
	name := s.resolve(create.Table, report)
	s.warn(report, create.Warnings...)
	location, err := s.locationOf(name, create.Location, report)
	if err != nil {
		return err
	}
	adopt := func(existing *table.Snapshot) error { return s.adopt(existing, create.Definition, report) }
	err = s.catalog.Create(ctx, name, location, create.Definition, adopt)
	if errors.Is(err, table.ErrExists) && create.IfNotExists {
		if existing, err := s.catalog.Open(ctx, name); err == nil {
			s.warnOfDifferences(existing.Definition, create.Definition, report)
		}
	}
	if err == nil {
		s.Log.Info("created table", "table", report.Table, "location", location)
	}
	return s.settleCreation(ctx, name, create.IfNotExists, err, report)
}

// settleCreation reports how an attempt to create a table of any kind has ended.
func (s *script) settleCreation(ctx context.Context, name ddl.TableName, ifNotExists bool, err error, report *Report) error {
	switch {
	case errors.Is(err, table.ErrExists) && ifNotExists:
		report.Outcome = AlreadyExists(report.table())
		return nil
	case errors.Is(err, table.ErrExists):
		return fmt.Errorf("%w; add IF NOT EXISTS to accept that, or DROP TABLE first", err)
	case err != nil:
		return err
	}
	report.commit(Created(report.table()))
	if _, err := s.catalog.AddDatabase(ctx, name.Database); err != nil {
		s.warn(report, fmt.Sprintf("the table is created, but its database will last only as long as it has tables: %v", err))
	}
	return nil
}

func (s *script) createTableLike(ctx context.Context, like *ddl.CreateTableLike, report *Report) error {
	s.resolve(like.Table, report)
	if path := s.tableOrPath(ctx, ddl.Source{Table: like.Model, Carbon: like.ModelPath}).Carbon; path != "" {
		definition, err := s.carbonDefinition(ctx, path, report)
		if err != nil {
			return err
		}
		return s.createAfter(ctx, definition, like, report)
	}
	model, err := s.stagingOf(ctx, like.Model)
	if err != nil {
		return err
	}
	if model != nil && !like.Carbon {
		return s.createStagingLike(ctx, like, model.Files, report)
	}
	definition, err := s.definitionOf(ctx, like.Model, report)
	if err != nil {
		return fmt.Errorf("the model %s: %w", like.Model, err)
	}
	return s.createAfter(ctx, definition, like, report)
}

// createAfter lays the statement's properties over a model's definition.
func (s *script) createAfter(ctx context.Context, definition schema.Table, like *ddl.CreateTableLike, report *Report) error {
	definition.Properties = merged(definition.Properties, like.Properties)
	definition, warnings, err := schema.Define(definition)
	if err != nil {
		return failure.Usage.Mark(err)
	}
	return s.createTable(ctx, &ddl.CreateTable{
		Table: like.Table, IfNotExists: like.IfNotExists, Definition: definition, Location: like.Location, Warnings: slices.Concat(like.Warnings, warnings),
	}, report)
}

func (s *script) createStagingLike(ctx context.Context, like *ddl.CreateTableLike, files ddl.Files, report *Report) error {
	if files.Paths = nil; like.Location != "" {
		files.Paths = []string{like.Location}
	}
	if len(like.Properties) > 0 || len(files.Columns) == 0 {
		return failure.Usage.Errorf("a staging table's copy takes no properties, and needs declared columns; for a table of rows, add STORED AS carbondata")
	}
	return s.createStaging(ctx, &ddl.CreateStaging{Table: like.Table, IfNotExists: like.IfNotExists, Files: files}, report)
}

// definitionOf returns that of a table, or the columns of a staging table.
func (s *script) definitionOf(ctx context.Context, name ddl.TableName, report *Report) (schema.Table, error) {
	staging, err := s.stagingOf(ctx, name)
	switch {
	case err != nil:
		return schema.Table{}, err
	case staging != nil && len(staging.Files.Columns) > 0:
		return schema.Table{Columns: staging.Files.Columns, PartitionBy: staging.Files.PartitionBy}, nil
	case staging != nil:
		found, err := s.locateStaging(ctx, name, staging, nil)
		if err != nil {
			return schema.Table{}, err
		}
		from, err := s.complete(ctx, found, report)
		return schema.Table{Columns: from.Columns}, err
	}
	snapshot, err := s.catalog.Open(ctx, s.qualified(name))
	if err != nil {
		return schema.Table{}, err
	}
	return snapshot.Definition, nil
}

// defineFrom makes a table of a query's columns, and returns their names in it, in the query's order.
func defineFrom(columns []schema.Column, create *ddl.CreateTableAs) (definition schema.Table, names []string, err error) {
	definition = schema.Table{PartitionBy: slices.Clone(create.PartitionBy), Properties: create.Properties}
	for i, column := range columns {
		if column.Name = strings.ToLower(column.Name); !schema.ValidName(column.Name) {
			return definition, nil, fmt.Errorf("column %d would be named %.80q; give it a name of ASCII letters, digits and underscores with AS", i+1, column.Name)
		}
		names = append(names, column.Name)
		switch place := slices.Index(columnNames(definition.PartitionBy), column.Name); {
		case place < 0:
			definition.Columns = append(definition.Columns, column)
		case definition.PartitionBy[place].Type.Kind == 0:
			definition.PartitionBy[place] = column
		}
	}
	for _, column := range definition.PartitionBy {
		if !slices.Contains(names, column.Name) {
			return definition, nil, fmt.Errorf("PARTITIONED BY names %s, which the query does not give", column.Name)
		}
	}
	return definition, names, nil
}

// withLongStrings lets these columns of a new table be long, unless its definition says otherwise.
func withLongStrings(definition schema.Table, names []string) schema.Table {
	if len(names) == 0 {
		return definition
	}
	long := definition
	long.Properties = merged(map[string]string{"long_string_columns": strings.Join(names, ",")}, definition.Properties)
	if _, _, err := schema.Define(long); err != nil { // One of them is to be sorted by, say.
		return definition
	}
	return long
}

// locationOf resolves a LOCATION clause, which may be absent. A table in a folder of the warehouse has that
// folder's name too, and DROP TABLE of that name deletes it.
func (s *script) locationOf(name ddl.TableName, path string, report *Report) (string, error) {
	if path == "" {
		return s.catalog.Folder(name), nil
	}
	location, err := s.absolute("LOCATION", path)
	if err != nil {
		return "", err
	}
	switch owner, owned := s.catalog.NameAt(location); {
	case owned && owner != name:
		return "", failure.Usage.Errorf("LOCATION %q is the warehouse's folder for the table %s; use that name, or choose a folder outside the warehouse", location, owner)
	case owned:
		s.warn(report, "LOCATION is the table's own folder in the warehouse, so DROP TABLE will delete its files")
	}
	return location, nil
}

// adopt accepts the table that a LOCATION already holds, if it has the declared columns.
func (s *script) adopt(existing *table.Snapshot, definition schema.Table, report *Report) error {
	if !sameShape(existing.Definition, definition) {
		return failure.Usage.Errorf("%q already holds a table with other columns; declare the same ones (%.500s), or choose another LOCATION",
			existing.Location, shape(existing.Definition))
	}
	s.warn(report, fmt.Sprintf("%q already holds this table, with %s, which are kept", existing.Location, spell.Count(len(existing.Blocks), "block")))
	s.warnOfDifferences(existing.Definition, definition, report)
	return nil
}

// warnOfDifferences tells the user who edits a CREATE TABLE that the table did not follow.
func (s *script) warnOfDifferences(existing, declared schema.Table, report *Report) {
	if !sameShape(existing, declared) {
		s.warn(report, "the existing table has other columns than this statement, and keeps its own; see SHOW CREATE TABLE")
	} else if !maps.Equal(existing.Properties, declared.Properties) {
		s.warn(report, "the existing table has other properties than this statement, and keeps its own; see SHOW CREATE TABLE")
	}
}

func sameShape(a, b schema.Table) bool { return shape(a) == shape(b) }

// shape spells a table's columns and their types.
func shape(definition schema.Table) string {
	list := func(columns []schema.Column) string {
		items := make([]string, len(columns))
		for i, column := range columns {
			items[i] = column.Name + " " + column.Type.String()
		}
		return strings.Join(items, ", ")
	}
	if len(definition.PartitionBy) == 0 {
		return list(definition.Columns)
	}
	return list(definition.Columns) + ", partitioned by " + list(definition.PartitionBy)
}

func (s *script) dropTable(ctx context.Context, drop *ddl.DropTable, report *Report) error {
	if _, isView := s.view(drop.Table); isView {
		return s.dropView(&ddl.DropView{View: drop.Table}, report)
	}
	name := s.resolve(drop.Table, report)
	keptAt, err := s.catalog.Drop(ctx, name)
	if errors.Is(err, table.ErrNotFound) && drop.IfExists {
		report.Outcome = NotFound(report.table())
		return nil
	}
	if err != nil {
		return err
	}
	report.commit(Dropped{Object: report.table(), KeptAt: keptAt})
	s.Log.Info("dropped table", "table", report.Table)
	return nil
}

// absolute resolves the path that a clause gives.
func (s *script) absolute(clause, path string) (string, error) {
	location, err := s.Store.Abs(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", clause, err)
	}
	return location, nil
}
