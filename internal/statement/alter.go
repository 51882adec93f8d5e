package statement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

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
		if !add.IfNotExists {
			return definition.AddColumns(add.Columns, add.Properties)
		}
		return addMissingColumns(definition, add)
	})
}

// errNothingToAlter ends an alteration that has no effect.
var errNothingToAlter = errors.New("nothing to alter")

func addMissingColumns(definition schema.Table, add *ddl.AddColumns) (_ schema.Table, warnings []string, err error) {
	all := definition.AllColumns()
	missing := slices.DeleteFunc(slices.Clone(add.Columns), func(column schema.Column) bool {
		place := slices.IndexFunc(all, func(c schema.Column) bool { return strings.EqualFold(c.Name, column.Name) })
		if place >= 0 && all[place].Type.String() != column.Type.String() {
			warnings = append(warnings, fmt.Sprintf("column %s exists already, and stays %s", column.Name, all[place].Type))
		}
		return place >= 0
	})
	if len(missing) == 0 {
		return definition, warnings, errNothingToAlter
	}
	definition, more, err := definition.AddColumns(missing, add.Properties)
	return definition, append(warnings, more...), err
}

// alteration returns a changed definition and its warnings.
type alteration func(schema.Table) (schema.Table, []string, error)

func (s *script) alter(ctx context.Context, name ddl.TableName, parsedWarnings []string, report *Report, change alteration) error {
	snapshot, err := s.open(ctx, name, report)
	if err != nil {
		return err
	}
	altered, warnings, err := change(snapshot.Definition)
	if err != nil && !errors.Is(err, errNothingToAlter) {
		return failure.Usage.Mark(err)
	}
	if s.warn(report, slices.Concat(parsedWarnings, warnings)...); err != nil {
		report.Outcome = Unchanged(report.table())
		return nil //nolint:nilerr // It is errNothingToAlter.
	}
	if err := snapshot.Alter(ctx, altered); err != nil {
		return err
	}
	report.commit(Altered(report.table()))
	return nil
}
