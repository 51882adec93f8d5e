package statement

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// openSource finds what a FROM names. The closing options of an INSERT may bear on how files are read.
func (s *script) openSource(ctx context.Context, from ddl.Source, closing map[string]string, report *Report) (query.Source, error) {
	switch from = s.tableOrPath(ctx, from); {
	case from.Files != nil:
		options, warnings, err := s.loadOptions(schema.Table{}, fileOptionsIn(closing), from.Files.Options)
		if err != nil {
			return query.Source{}, err
		}
		s.warn(report, warnings...)
		files := &query.Files{Options: options}
		if files.Paths, files.Stdin, err = s.inputs("read_files", from.Files.Paths); err != nil {
			return query.Source{}, err
		}
		return s.withColumns(ctx, files, from.Files, report)
	case from.Delta != "":
		return s.openDelta(ctx, from.Delta)
	case from.Table.Name == "":
		return query.Source{}, nil
	}
	if view, ok := s.view(from.Table); ok {
		return s.openStaging(ctx, from.Table, &catalog.Staging{Files: view}, closing, report)
	}
	name := s.qualified(from.Table)
	snapshot, err := s.catalog.Open(ctx, name)
	if errors.Is(err, catalog.ErrStaging) {
		if staging, err := s.catalog.Staging(ctx, name); err != nil {
			return query.Source{}, err
		} else if staging != nil {
			return s.openStaging(ctx, name, staging, closing, report)
		}
	}
	if err != nil {
		return query.Source{}, err
	}
	return query.Table(snapshot.Contents()), nil
}

// tableOrPath settles a source such as csv.`x`, which may be either.
func (s *script) tableOrPath(ctx context.Context, from ddl.Source) ddl.Source {
	switch {
	case from.Table.Name == "" || from.Files == nil && from.Delta == "":
		return from
	case s.catalog.CheckFree(ctx, from.Table) != nil: // If the warehouse cannot be read, opening the table says so.
		return ddl.Source{Table: from.Table}
	}
	return ddl.Source{Files: from.Files, Delta: from.Delta}
}

// fileOptionsIn returns those of an INSERT's closing options that concern its files.
func fileOptionsIn(closing map[string]string) map[string]string {
	options := maps.Clone(closing)
	maps.DeleteFunc(options, func(name, _ string) bool { return name != "timezone" && name != "is_empty_data_bad_record" })
	return options
}

func (s *script) openDelta(ctx context.Context, path string) (query.Source, error) {
	location, err := s.absolute("delta", path)
	if err != nil {
		return query.Source{}, err
	}
	contents, err := table.ReadContents(ctx, s.Store, location)
	if errors.Is(err, table.ErrNotFound) {
		return query.Source{}, failure.BadInput.Errorf("%q is not a Delta table; give the folder that holds _delta_log", location)
	}
	if err != nil {
		return query.Source{}, err
	}
	return query.Table(contents), nil
}

// openStaging reads the files as the table says. Of what SET has chosen, only the time zone concerns them, as in Spark.
func (s *script) openStaging(ctx context.Context, name ddl.TableName, staging *catalog.Staging, closing map[string]string, report *Report) (query.Source, error) {
	given := map[string]string{"timezone": s.defaults["timezone"]}
	maps.Copy(given, fileOptionsIn(closing))
	maps.Copy(given, staging.Files.Options)
	options, _, err := schema.ParseLoadOptions(given) // CREATE has given the warnings.
	if err != nil {
		return query.Source{}, failure.Usage.Mark(err)
	}
	files := &query.Files{Paths: staging.Files.Paths, Options: options}
	if staging.Copies != "" {
		if files.Paths, err = s.catalog.Copies(name, staging).Folders(ctx); err != nil {
			return query.Source{}, err
		}
	}
	return s.withColumns(ctx, files, &staging.Files, report)
}

// withColumns completes a source with the columns that were declared, or else with those that the files seem to have.
func (s *script) withColumns(ctx context.Context, files *query.Files, declared *ddl.Files, report *Report) (query.Source, error) {
	if len(declared.Columns) > 0 {
		return query.Source{Columns: slices.Concat(declared.Columns, declared.PartitionBy), Files: files}, nil
	}
	columns, err := s.infer(ctx, files, report)
	for i := range columns {
		if declared.SparkNames {
			columns[i].Name = fmt.Sprintf("_c%d", i)
		}
		if declared.AllStrings {
			columns[i].Type = schema.Type{Kind: schema.String}
		}
	}
	return query.Source{Columns: columns, Files: files}, err
}

// infer returns the columns of some files, and may add to the options what it takes to read them so.
func (s *script) infer(context.Context, *query.Files, *Report) ([]schema.Column, error) {
	return nil, failure.Usage.Errorf("the files' columns are not known; declare them, as in read_files('path', schema => 'id INT, name STRING')")
}
