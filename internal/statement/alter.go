package statement

import (
	"context"
	"slices"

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
	report.commit(Altered(report.table()))
	return nil
}
