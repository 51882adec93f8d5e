// Package parquet loads Parquet files. Package parquetread decodes them; this one
// holds their values to the rules of a load.
package parquet

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value/datetime"
)

// Driver describes the format. A row has no bytes of its own, so its bad records are lines that say where it is.
var Driver = source.Driver{
	Name: "parquet", Extensions: []string{".parquet"}, Magic: "PAR1\x15", RandomAccess: true, BadRecordsExtension: ".csv", New: newFormat,
}

// largestInspected is the most memory that Inspect asks for.
const largestInspected = 256 << 20

type format struct {
	force, ownBlocks bool
	zone             *datetime.Zone
}

func newFormat(spec source.Spec) (source.Format, error) {
	zone, err := datetime.LoadZone(spec.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("TIMEZONE %w", err)
	}
	return &format{force: spec.Force, ownBlocks: spec.OwnBlocks, zone: zone}, nil
}

// Inspect checks that a file's columns fit the table's.
func (f *format) Inspect(_ context.Context, in *source.Input, memory int64) (source.Inspection, error) {
	found := source.Inspection{Access: source.Paged}
	reader, err := f.open(in, memory, "")
	if short, ok := errors.AsType[*parquetread.MemoryError](err); ok && short.Need > largestInspected {
		return found, nil // a scan may have that memory, and makes the same checks
	}
	if err != nil {
		return found, explain(withFolderHint(err, in.File))
	}
	if extra := reader.Unused(); len(extra) > 0 {
		found.Warnings = []string{source.ExtraColumnsWarning(extra)}
	}
	return found, nil
}

// Header implements source.Format.
func (*format) Header(context.Context, *source.Input, int64) ([]byte, error) { return nil, nil }

func (f *format) open(in *source.Input, memory int64, scratch string) (*parquetread.Reader, error) {
	wanted := make([]parquetread.Column, len(in.Columns))
	for i, column := range in.Columns {
		wanted[i] = parquetread.Column{Name: column.Name, Type: column.Type, Constant: column.Constant}
	}
	return parquetread.Open(in, in.File.Size, wanted, parquetread.Options{Memory: memory, Scratch: scratch, MissingIsNull: f.ownBlocks, Zone: f.zone})
}

// withFolderHint helps with the output of Spark or Hive, which keep a partition column only in folders' names.
func withFolderHint(err error, file source.File) error {
	missing, ok := errors.AsType[*parquetread.MissingColumnError](err)
	if !ok || !strings.Contains(strings.ToLower(filepath.ToSlash(file.Location)), "/"+missing.Column+"=") {
		return err
	}
	return fmt.Errorf("%w; values are not taken from folders' names, so load each folder with PARTITION (%s='...')", err, missing.Column)
}

// explain turns an error of package parquetread into one of package source.
func explain(err error) error {
	if short, ok := errors.AsType[*parquetread.MemoryError](err); ok {
		return &source.MemoryError{Need: short.Need, What: "a row of the Parquet file, with its schema and decompressor,"}
	}
	if err != nil && failure.ClassOf(err) == failure.BadInput {
		return source.FormatErrorf(0, "%v", err)
	}
	return err
}
