package statement

import (
	"context"
	"errors"
	"slices"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
)

// view returns the temporary view that a name stands for. It hides a table of the current database.
func (s *script) view(name ddl.TableName) (ddl.Files, bool) {
	files, ok := s.views[name.Name]
	return files, ok && name.Database == ""
}

func temporaryView(name ddl.TableName) Object { return Object{Kind: "temporary view", Name: name.Name} }

func (s *script) createStaging(ctx context.Context, create *ddl.CreateStaging, report *Report) (err error) {
	if report.Table = create.Table.Name; !create.Temporary {
		s.resolve(create.Table, report)
	}
	s.warn(report, create.Warnings...)
	files := create.Files
	files.Paths = slices.Clone(files.Paths)
	for i, path := range files.Paths {
		if files.Paths[i], err = s.absolute("LOCATION", path); err != nil {
			return err
		}
	}
	if !create.Temporary {
		name := s.qualified(create.Table)
		return s.settleCreation(ctx, name, create.IfNotExists, s.catalog.CreateStaging(ctx, name, files), report)
	}
	switch _, exists := s.view(create.Table); {
	case exists && create.IfNotExists:
		report.Outcome = AlreadyExists(temporaryView(create.Table))
	case exists && !create.Replace:
		return failure.Usage.Errorf("the temporary view already exists; write CREATE OR REPLACE TEMPORARY VIEW")
	default:
		s.views[create.Table.Name], report.Outcome = files, Created(temporaryView(create.Table))
	}
	return nil
}

func (s *script) dropView(drop *ddl.DropView, report *Report) error {
	report.Table = drop.View.String()
	switch _, exists := s.view(drop.View); {
	case exists:
		delete(s.views, drop.View.Name)
		report.Outcome = Dropped{Object: temporaryView(drop.View)}
	case drop.IfExists:
		report.Outcome = NotFound(temporaryView(drop.View))
	default:
		return failure.Usage.Errorf("there is no such temporary view; one lasts only as long as its script, and DROP TABLE drops a table")
	}
	return nil
}

// stagingOf returns the staging table or the temporary view with this name, or nil.
func (s *script) stagingOf(ctx context.Context, name ddl.TableName) (*catalog.Staging, error) {
	if view, ok := s.view(name); ok {
		return &catalog.Staging{Files: view}, nil
	}
	return s.catalog.Staging(ctx, s.qualified(name))
}

// stage carries out LOAD DATA for a staging table. As in Hive it takes files as they are, unread, but it always copies them.
func (s *script) stage(ctx context.Context, load *ddl.Load, staging *catalog.Staging, report *Report) error {
	report.Load = nil
	switch {
	case staging.Copies == "":
		return failure.Usage.Errorf("this staging table reads the files in %q, and carbonload does not write there; put the files there yourself, or declare the table without LOCATION",
			staging.Files.Paths[0])
	case len(load.Given) > 0:
		return failure.Usage.Errorf("LOAD DATA into a staging table takes no OPTIONS, since it only copies files; the table's own definition says how they are read")
	}
	partition, err := partitionFolder(load.Partition, &staging.Files)
	if err != nil {
		return err
	}
	paths, stdin, err := s.inputs("INPATH", load.Paths)
	if err == nil && stdin != nil {
		err = failure.Usage.Errorf("a staging table cannot keep standard input; use INSERT ... SELECT ... FROM read_files('-')")
	}
	if err != nil {
		return err
	}
	files, warnings, err := source.List(ctx, s.Store, paths)
	if err != nil {
		return err
	}
	s.warn(report, warnings...)
	staged, locations := Staged{Files: len(files)}, make([]string, len(files))
	for i, file := range files {
		locations[i], staged.Bytes = file.Location, staged.Bytes+file.Size
	}
	if err := s.catalog.Copies(s.qualified(load.Table), staging).Add(ctx, locations, partition, load.Overwrite); err != nil {
		return err
	}
	report.commit(staged)
	return nil
}

// partitionFolder returns the col=value folders that a PARTITION clause names.
func partitionFolder(clause []ddl.PartitionValue, files *ddl.Files) (string, error) {
	static, err := staticValues(clause, files.PartitionBy)
	if err != nil {
		return "", err
	}
	var packed []byte
	for _, column := range files.PartitionBy {
		switch text, given := static[column.Name]; {
		case !given:
			return "", failure.Usage.Errorf("a staging table's files are not read when they are loaded, so PARTITION must give the value of %s", column.Name)
		case text == nil:
			packed = row.AppendNull(packed)
		default:
			packed, _ = value.Parse(packed, column.Type, *text) // staticValues has checked it.
		}
	}
	folder, _, err := table.PartitionOf(files.PartitionBy, packed)
	return folder, err
}

// refreshTable only checks the name, since nothing is cached.
func (s *script) refreshTable(ctx context.Context, refresh *ddl.RefreshTable, report *Report) error {
	if _, err := s.open(ctx, refresh.Table, report); err != nil && !errors.Is(err, catalog.ErrStaging) {
		return err
	}
	report.Outcome = Refreshed(report.table())
	return nil
}
