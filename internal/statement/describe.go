package statement

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

var formattedHeader = []string{"section", "name", "value", "comment"}

func (s *script) describe(ctx context.Context, describe *ddl.Describe, report *Report) error {
	snapshot, err := s.open(ctx, describe.Table, report)
	switch {
	case errors.Is(err, catalog.ErrStaging):
		return s.describeStaging(ctx, describe, report)
	case err != nil:
		return err
	case describe.Formatted:
		return s.describeFormatted(snapshot, report.Table)
	}
	return s.showColumns(snapshot.Definition.AllColumns(), snapshot.Definition.PartitionBy)
}

func (s *script) showColumns(all, partitionBy []schema.Column) error {
	var rows [][]any
	partitions := columnNames(partitionBy)
	for _, column := range all {
		rows = append(rows, []any{column.Name, column.Type.String(), slices.Contains(partitions, column.Name), column.Comment})
	}
	return s.show([]string{"name", "type", "partition", "comment"}, rows)
}

func columnSections(definition schema.Table) (rows [][]any) {
	for _, column := range definition.Columns {
		rows = append(rows, []any{"column", column.Name, column.Type.String(), column.Comment})
	}
	for _, column := range definition.PartitionBy {
		rows = append(rows, []any{"partition column", column.Name, column.Type.String(), column.Comment})
	}
	return rows
}

func (s *script) describeFormatted(snapshot *table.Snapshot, name string) error {
	definition := snapshot.Definition
	properties, err := definition.EffectiveProperties()
	if err != nil {
		return failure.Usage.Mark(err)
	}
	rows := columnSections(definition)
	var all tally
	for _, block := range snapshot.Blocks {
		all.add(block)
	}
	live := slices.DeleteFunc(snapshot.Segments(), func(segment table.Segment) bool { return !segment.Status.Live() })
	rows = append(rows,
		[]any{"table", "name", name, definition.Comment},
		[]any{"table", "location", snapshot.Location, ""},
		[]any{"table", "version", snapshot.Version, ""},
		[]any{"table", "segments", int64(len(live)), ""},
		[]any{"table", "blocks", all.blocks, ""},
		[]any{"table", "rows", knownCount(all.rows), ""},
		[]any{"table", "size", all.size, ""},
	)
	for _, property := range properties {
		comment := ""
		if property.Default {
			comment = "default"
		}
		rows = append(rows, []any{"property", property.Name, property.Value, comment})
	}
	return s.show(formattedHeader, rows)
}

func (s *script) describeStaging(ctx context.Context, describe *ddl.Describe, report *Report) error {
	definition, err := s.definitionOf(ctx, describe.Table, report)
	if err != nil {
		return err
	}
	staging, err := s.stagingOf(ctx, describe.Table)
	if err != nil {
		return err
	}
	if !describe.Formatted || staging == nil {
		return s.showColumns(definition.AllColumns(), definition.PartitionBy)
	}
	rows := append(columnSections(definition), []any{"table", "name", report.Table, "a staging table"})
	for _, path := range staging.Files.Paths {
		rows = append(rows, []any{"table", "location", path, ""})
	}
	for _, name := range slices.Sorted(maps.Keys(staging.Files.Options)) {
		rows = append(rows, []any{"option", name, staging.Files.Options[name], ""})
	}
	return s.show(formattedHeader, rows)
}

// describeSource shows the columns of files, or of another engine's table, and suggests a table for them.
func (s *script) describeSource(ctx context.Context, describe *ddl.DescribeSource, report *Report) error {
	if name := s.tableOrPath(ctx, describe.Source).Table; name.Name != "" {
		return s.describe(ctx, &ddl.Describe{Table: name}, report)
	}
	from, err := s.openSource(ctx, describe.Source, report)
	if err != nil {
		return err
	}
	// The columns keep their order, so that INSERT ... SELECT * fills the table.
	suggested := schema.Table{Columns: slices.Clone(from.Columns)}
	for i, column := range suggested.Columns {
		if suggested.Columns[i].Name = strings.ToLower(column.Name); !schema.ValidName(column.Name) {
			suggested.Columns[i].Name = source.LegalName(column.Name)
		}
	}
	name := ddl.TableName{Name: tableNameFor(describe.Source)}
	outcome := Suggested{CreateTable: ddl.FormatCreateTable(name, withLongStrings(suggested, from.LongStrings), "") + ";"}
	if from.Files != nil {
		outcome.Options = from.Files.Settled
	}
	report.Outcome = outcome
	return s.showColumns(from.Columns, from.PartitionBy)
}

// tableNameFor makes a name out of the last part of a path that can give one.
func tableNameFor(from ddl.Source) string {
	path := cmp.Or(from.Delta, from.Carbon)
	if from.Files != nil {
		path = from.Files.Paths[0]
	}
	for _, part := range slices.Backward(strings.Split(filepath.ToSlash(path), "/")) {
		stem, _, _ := strings.Cut(part, ".")
		if name := source.PlainName(stem); schema.ValidName(name) {
			return name
		}
	}
	return "t"
}
