package statement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) createTable(ctx context.Context, create *ddl.CreateTable, report *Report) error {
	name := s.resolve(create.Table, report)
	s.warn(report, create.Warnings...)
	location := s.catalog.folder(name)
	if create.Location != "" {
		var err error
		if location, err = s.locationOf(name, create.Location, report); err != nil {
			return err
		}
	}
	switch err := s.createAt(ctx, name, location, create.Definition, report); {
	case errors.Is(err, table.ErrExists) && create.IfNotExists:
		report.say("Table %s already exists.", name)
		if existing, err := s.catalog.open(ctx, name); err == nil {
			s.warnOfDifferences(existing.Definition, create.Definition, report)
		}
		return nil
	case errors.Is(err, table.ErrExists):
		return fmt.Errorf("%w; add IF NOT EXISTS to accept that, or DROP TABLE first", err)
	case err != nil:
		return err
	}
	s.Log.Info("created table", "table", report.Table, "location", location)
	report.commit("Created table %s.", name)
	_, err := s.catalog.addDatabase(ctx, name.Database)
	return err
}

// locationOf resolves a LOCATION clause. A table in a folder of the warehouse has that folder's name too,
// and DROP TABLE of that name deletes it.
func (s *script) locationOf(name ddl.TableName, path string, report *Report) (string, error) {
	location, err := absolute("LOCATION", path)
	if err != nil {
		return "", err
	}
	switch owner, owned := s.catalog.nameAt(location); {
	case owned && owner != name:
		return "", failure.Usage.Errorf("LOCATION %q is the warehouse's folder for the table %s; use that name, or choose a folder outside the warehouse", location, owner)
	case owned:
		s.warn(report, "LOCATION is the table's own folder in the warehouse, so DROP TABLE will delete its files")
	}
	return location, nil
}

// createAt makes a table, or fails with table.ErrExists if the name is taken.
// Outside the warehouse it adopts a table with the same columns that is already there.
func (s *script) createAt(ctx context.Context, name ddl.TableName, location string, definition schema.Table, report *Report) error {
	if location == s.catalog.folder(name) {
		if linked, err := s.catalog.exists(ctx, s.catalog.link(name)); linked || err != nil {
			return cmp.Or(err, table.ErrExists)
		}
		return table.Create(ctx, s.Store, location, definition)
	}
	if taken, err := s.catalog.hasTable(ctx, name); taken || err != nil {
		return cmp.Or(err, table.ErrExists)
	}
	err := table.Create(ctx, s.Store, location, definition)
	if errors.Is(err, table.ErrExists) {
		err = s.adopt(ctx, location, definition, report)
	}
	if err != nil {
		return err
	}
	return s.catalog.addLink(ctx, name, location)
}

func (s *script) adopt(ctx context.Context, location string, definition schema.Table, report *Report) error {
	existing, err := table.Open(ctx, s.Store, location)
	if err != nil {
		return err
	}
	if !sameShape(existing.Definition, definition) {
		return failure.Usage.Errorf("%q already holds a table with other columns; declare the same ones (%.500s), or choose another LOCATION",
			location, shape(existing.Definition))
	}
	s.warn(report, fmt.Sprintf("%q already holds this table, with %s, which are kept", location, spell.Count(len(existing.Blocks), "block")))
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
	name := s.resolve(drop.Table, report)
	switch keptAt, err := s.catalog.drop(ctx, name); {
	case errors.Is(err, table.ErrNotFound) && drop.IfExists:
		report.say("Table %s does not exist.", name)
		return nil
	case err != nil:
		return withNotFoundHint(err)
	case keptAt != "":
		report.commit("Dropped table %s. It was made with LOCATION, so its files stay in %s", name, keptAt)
	default:
		report.commit("Dropped table %s.", name)
	}
	s.Log.Info("dropped table", "table", report.Table)
	return nil
}

func (s *script) setProperties(ctx context.Context, set *ddl.SetProperties, report *Report) error {
	return s.alter(ctx, set.Table, set.Warnings, report, func(definition schema.Table) (schema.Table, []string, error) {
		return definition.SetProperties(set.Properties)
	})
}

func (s *script) unsetProperties(ctx context.Context, unset *ddl.UnsetProperties, report *Report) error {
	return s.alter(ctx, unset.Table, nil, report, func(definition schema.Table) (schema.Table, []string, error) {
		return definition.UnsetProperties(unset.Names, unset.IfExists)
	})
}

func (s *script) addColumns(ctx context.Context, add *ddl.AddColumns, report *Report) error {
	return s.alter(ctx, add.Table, add.Warnings, report, func(definition schema.Table) (schema.Table, []string, error) {
		return definition.AddColumns(add.Columns, add.Properties)
	})
}

// alteration returns a changed definition and its warnings.
type alteration func(schema.Table) (schema.Table, []string, error)

func (s *script) alter(ctx context.Context, name ddl.TableName, parsedWarnings []string, report *Report, change alteration) error {
	snapshot, err := s.open(ctx, name, report)
	if err != nil {
		return err
	}
	altered, warnings, err := change(snapshot.Definition)
	if err != nil {
		return failure.Usage.Mark(err)
	}
	s.warn(report, slices.Concat(parsedWarnings, warnings)...)
	if err := snapshot.Alter(ctx, altered); err != nil {
		return err
	}
	report.commit("Altered table %s.", report.Table)
	return nil
}

// absolute resolves the path that a clause gives.
func absolute(clause, path string) (string, error) {
	location, err := storage.Abs(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", clause, err)
	}
	return location, nil
}
