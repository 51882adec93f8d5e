// Package parquet loads Parquet files. Package parquetread decodes them; this one
// holds their values to the rules of a load.
package parquet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	force bool
	// keepsAll lifts the limits of values and rows, for rows that stay in their table.
	keepsAll            bool
	missingIsNull, cast bool
	zone                *datetime.Zone
}

func newFormat(spec source.Spec) (source.Format, error) {
	zone, err := datetime.LoadZone(spec.TimeZone)
	if err != nil {
		return nil, fmt.Errorf("TIMEZONE %w", err)
	}
	return &format{force: spec.Force, keepsAll: spec.KeepsAll(), missingIsNull: spec.MissingIsNull || spec.OwnBlocks, cast: spec.CSV.Cast, zone: zone}, nil
}

// Inspect checks that a file's columns fit the table's.
func (f *format) Inspect(_ context.Context, in *source.Input, memory int64) (source.Inspection, error) {
	found := source.Inspection{Access: source.Paged}
	reader, err := f.open(in, memory, "")
	if short, ok := errors.AsType[*parquetread.MemoryError](err); ok && short.Need > largestInspected {
		found.Layout = layout{Unchecked: true} // a scan may have that memory
		return found, nil
	}
	if err != nil {
		return found, explain(err)
	}
	if f.keepsAll {
		found.SortedBy = reader.SortedBy()
	}
	found.Warnings, err = in.JudgeExtra(reader.Unused())
	return found, err
}

// layout is absent unless Inspect left its checks to the scans.
type layout struct {
	Unchecked bool `json:"unchecked"`
}

// Header implements source.Format.
func (*format) Header(context.Context, *source.Input, int64) ([]byte, error) { return nil, nil }

func (f *format) open(in *source.Input, memory int64, scratch string) (*parquetread.Reader, error) {
	options := parquetread.Options{Memory: memory, Scratch: scratch, MissingIsNull: f.missingIsNull, Cast: f.cast, Zone: f.zone, Aliases: inferredNames}
	choose := func(names []string) ([]parquetread.Column, error) { return chooseColumns(in, names) }
	reader, err := parquetread.OpenChoosing(in, in.File.Size, choose, options)
	if _, ok := errors.AsType[*parquetread.MissingColumnError](err); ok {
		err = fmt.Errorf("%w; %s", err, missingHint)
	}
	return reader, err
}

const missingHint = "MISSING_COLUMNS='NULL' loads what a file lacks as NULL"

// chooseColumns binds the input's columns to the names that a file has.
func chooseColumns(in *source.Input, names []string) ([]parquetread.Column, error) {
	match := in.Match(names)
	if len(match.Missing) > 0 && match.Ambiguous == nil {
		message := fmt.Sprintf("the Parquet file has no column %s (columns are matched by name; it has %s)",
			source.QuoteSome(match.Missing), cmp.Or(source.QuoteSome(names), "none"))
		if match.Found > 0 {
			message += "; " + missingHint
		}
		return nil, source.FormatErrorf(0, "%s", message)
	}
	match.Extra = nil // they are judged later, together with the members of structs
	if _, err := in.Bind(match); err != nil {
		return nil, err
	}
	wanted := make([]parquetread.Column, len(in.Columns))
	for i, column := range in.Columns {
		wanted[i] = parquetread.Column{Name: column.Name, Type: column.Type, Constant: column.Constant}
		if field := match.Fields[i]; field >= 0 && strings.ToLower(names[field]) != column.Name {
			wanted[i].Name = names[field]
		}
	}
	return wanted, nil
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
