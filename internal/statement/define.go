package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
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
	location := s.catalog.Folder(name)
	if create.Location != "" {
		var err error
		if location, err = s.locationOf(name, create.Location, report); err != nil {
			return err
		}
	}
	adopt := func(existing *table.Snapshot) error { return s.adopt(existing, create.Definition, report) }
	switch err := s.catalog.Create(ctx, name, location, create.Definition, adopt); {
	case errors.Is(err, table.ErrExists) && create.IfNotExists:
		report.Outcome = AlreadyExists(report.table())
		if existing, err := s.catalog.Open(ctx, name); err == nil {
			s.warnOfDifferences(existing.Definition, create.Definition, report)
		}
		return nil
	case errors.Is(err, table.ErrExists):
		return fmt.Errorf("%w; add IF NOT EXISTS to accept that, or DROP TABLE first", err)
	case err != nil:
		return err
	}
	s.Log.Info("created table", "table", report.Table, "location", location)
	report.commit(Created(report.table()))
	if _, err := s.catalog.AddDatabase(ctx, name.Database); err != nil {
		s.warn(report, fmt.Sprintf("the table is created, but its database will last only as long as it has tables: %v", err))
	}
	return nil
}

// locationOf resolves a LOCATION clause. A table in a folder of the warehouse has that folder's name too,
// and DROP TABLE of that name deletes it.
func (s *script) locationOf(name ddl.TableName, path string, report *Report) (string, error) {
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
