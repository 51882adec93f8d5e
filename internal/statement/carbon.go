package statement

import (
	"cmp"
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/carbon/folder"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/carbon"
	"github.com/carbonload/carbonload/pkg/schema"
)

// openCarbon reads the definition of one of CarbonData's own tables.
func (s *script) openCarbon(ctx context.Context, path string, report *Report) (*folder.Table, error) {
	location, err := s.absolute("carbondata", path)
	if err != nil {
		return nil, err
	}
	table, err := folder.Open(ctx, s.Store, location, cmp.Or(s.Memory, source.DefaultMemory))
	if err == nil {
		s.warn(report, table.Warnings...)
	}
	return table, err
}

// carbonSource returns the rows that such a table has now.
func (s *script) carbonSource(ctx context.Context, path string, report *Report) (query.Source, error) {
	table, err := s.openCarbon(ctx, path, report)
	if err != nil {
		return query.Source{}, err
	}
	columns, partitionBy, longStrings := table.Columns()
	files := &query.Files{Options: schema.DefaultLoadOptions()}
	files.Options.FileFormat = carbon.Driver.Name
	files.Listed, files.Model, err = carbon.List(ctx, table)
	return query.Source{Columns: slices.Concat(columns, partitionBy), PartitionBy: partitionBy, LongStrings: longStrings, Files: files}, err
}

// carbonDefinition returns that of a table like it.
func (s *script) carbonDefinition(ctx context.Context, path string, report *Report) (schema.Table, error) {
	table, err := s.openCarbon(ctx, path, report)
	if err != nil {
		return schema.Table{}, err
	}
	definition, warnings := table.Definition()
	s.warn(report, warnings...)
	return definition, nil
}
