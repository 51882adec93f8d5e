package statement

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/formats"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// located is a source of which no file has been read yet.
type located struct {
	query.Source
	// files declares the source's Files, if it has any, with absolute paths and all their options.
	files *ddl.Files
}

func locatedFiles(files ddl.Files, stdin io.Reader) located {
	return located{query.Source{Columns: slices.Concat(files.Columns, files.PartitionBy), Files: &query.Files{Paths: files.Paths, Stdin: stdin}}, &files}
}

// openSource returns what a FROM names, with its columns.
func (s *script) openSource(ctx context.Context, from ddl.Source, report *Report) (query.Source, error) {
	found, err := s.locate(ctx, from, nil, report)
	if err != nil {
		return query.Source{}, err
	}
	return s.complete(ctx, found, report)
}

// locate finds what a FROM names. The closing options of an INSERT may bear on how files are read.
func (s *script) locate(ctx context.Context, from ddl.Source, closing map[string]string, report *Report) (located, error) {
	switch from = s.tableOrPath(ctx, from); {
	case from.Files != nil:
		return s.locateReadFiles(*from.Files, closing, report)
	case from.Delta != "":
		contents, err := s.openDelta(ctx, from.Delta)
		return located{Source: contents}, err
	case from.Carbon != "":
		rows, err := s.carbonSource(ctx, from.Carbon, report)
		return located{Source: rows}, err
	case from.Table.Name == "":
		return located{}, nil
	}
	if view, ok := s.view(from.Table); ok {
		return s.locateStaging(ctx, from.Table, &catalog.Staging{Files: view}, closing)
	}
	name := s.qualified(from.Table)
	snapshot, err := s.catalog.Open(ctx, name)
	if errors.Is(err, catalog.ErrStaging) {
		if staging, err := s.catalog.Staging(ctx, name); err != nil {
			return located{}, err
		} else if staging != nil {
			return s.locateStaging(ctx, name, staging, closing)
		}
	}
	if err != nil {
		return located{}, err
	}
	return located{Source: query.Table(snapshot.Contents())}, nil
}

// tableOrPath settles a source such as csv.`x`, which may be either.
func (s *script) tableOrPath(ctx context.Context, from ddl.Source) ddl.Source {
	switch {
	case from.Table.Name == "" || from == ddl.Source{Table: from.Table}:
		return from
	case s.catalog.CheckFree(ctx, from.Table) != nil: // If the warehouse cannot be read, opening the table says so.
		return ddl.Source{Table: from.Table}
	}
	from.Table = ddl.TableName{}
	return from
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

func (s *script) locateReadFiles(files ddl.Files, closing map[string]string, report *Report) (_ located, err error) {
	_, warnings, _ := schema.ParseLoadOptions(files.Options) // The parser has checked them.
	s.warn(report, warnings...)
	files.Options = merged(s.defaults, fileOptionsIn(closing), files.Options)
	var stdin io.Reader
	if files.Paths, stdin, err = s.inputs("read_files", files.Paths); err != nil {
		return located{}, err
	}
	return locatedFiles(files, stdin), nil
}

// locateStaging reads the files as the table says. Of what SET has chosen, only the time zone concerns them, as in Spark.
func (s *script) locateStaging(ctx context.Context, name ddl.TableName, staging *catalog.Staging, closing map[string]string) (_ located, err error) {
	files := staging.Files
	files.Options = merged(map[string]string{"timezone": s.defaults["timezone"]}, fileOptionsIn(closing), files.Options)
	if staging.Copies != "" {
		if files.Paths, err = s.catalog.Copies(name, staging).Folders(ctx); err != nil {
			return located{}, err
		}
	}
	return locatedFiles(files, nil), nil
}

// complete gives a source of files its options, and infers its columns unless they are declared.
func (s *script) complete(ctx context.Context, found located, report *Report) (query.Source, error) {
	if found.files == nil {
		return found.Source, nil
	}
	from, files := found.Source, *found.files
	if len(from.Columns) == 0 {
		if err := s.infer(ctx, &from, files, report); err != nil {
			return query.Source{}, err
		}
	}
	var err error
	from.Files.Options, _, err = schema.ParseLoadOptions(merged(files.Options, from.Files.Settled))
	return from, failure.Usage.Mark(err)
}

// infer completes a source from a sample of its files.
func (s *script) infer(ctx context.Context, from *query.Source, declared ddl.Files, report *Report) error {
	spooler, removeCopies := source.NewLocalSpooler(s.Store, s.Scratch)
	s.afterStatement = append(s.afterStatement, removeCopies)
	files := from.Files
	listed, _, err := files.List(ctx, s.Store, spooler) // Whoever reads the files gives these warnings.
	if err != nil {
		return err
	}
	if files.Stdin != nil { // It has been used up, so its copy takes its place.
		copied, err := s.Store.Open(ctx, listed[len(listed)-1].Holder.Location)
		if err != nil {
			return err
		}
		s.afterStatement = append(s.afterStatement, func() { _ = copied.Close() })
		files.Stdin = io.NewSectionReader(copied, 0, copied.Info().Size)
	}
	found, err := formats.Infer(ctx, s.Store, spooler, listed, declared.Options)
	if err != nil {
		return err
	}
	s.warn(report, found.Warnings...)
	from.Columns, from.LongStrings, files.Settled = found.Columns, found.LongStrings, found.Settled
	if declared.AllStrings {
		for i := range from.Columns {
			from.Columns[i].Type = schema.Type{Kind: schema.String}
		}
		return nil
	}
	files.Guess = found.Guess
	files.Untyped = !slices.ContainsFunc(found.Files, func(file source.File) bool { return file.Format == "parquet" })
	return nil
}
