package parquet

import (
	"context"

	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/infer"
)

// Sample implements infer.Format. The footer has the types, so no row is read.
func (*format) Sample(_ context.Context, in *source.Input, sample *infer.Sample) error {
	columns, err := parquetread.Describe(in, in.File.Size, source.DefaultMemory)
	if err != nil {
		return explain(err)
	}
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	for i, spelling := range source.UniqueSpellings(names) {
		sample.Record.Column(spelling, names[i]).Declare(columns[i].Type, in.File.Location)
	}
	sample.Partial = false
	return nil
}

// inferredNames returns those that inference may give to a member of a struct.
func inferredNames(name string) []string {
	return []string{source.LegalName(name), source.DistinctName(name)}
}
