// Package source turns files into packed rows.
//
// List finds the files, Reader.Inspect reads their headers, and Reader.Scan reads one split of
// one file. A split may begin inside quotes, so where its first record starts is a guess until
// the scan before it is seen to end there. The caller compares each Report.End with the next
// Report.Start, and scans a split again, from the proven place, when they differ.
package source

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/convert"
	"github.com/carbonload/carbonload/internal/source/csv"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// File is one input file.
type File struct {
	Location string    `json:"location"`
	Size     int64     `json:"size"`
	ModTime  time.Time `json:"mod_time"`
	// Constants, when set, replaces Spec.Constants for this file.
	Constants map[string]*string `json:"constants,omitempty"`
	// DecoderMemory is the Request.Memory that decompressing the file takes, judged by its start. Inspect sets it.
	DecoderMemory int64 `json:"decoder_memory,omitempty"`
	// Layout is what Inspect learnt of a CSV file.
	Layout Layout `json:"layout,omitzero"`
}

// Layout says where a CSV file's records start and what they hold. Offsets are in its decoded text.
type Layout struct {
	Delimiter string `json:"delimiter"`
	// Fields is the number of fields in a record.
	Fields int `json:"fields"`
	// Places holds the field of each column that is read. It is empty when they are in order.
	Places []int `json:"places,omitempty"`
	// TrailingDelimiter says that records end with a delimiter that starts no field.
	TrailingDelimiter bool `json:"trailing_delimiter,omitempty"`
	// Encoded says that the text is not stored as UTF-8.
	Encoded bool `json:"encoded,omitempty"`
	// The header lies in [HeaderStart, DataStart), and DataLine line ends come before DataStart.
	HeaderStart int64 `json:"header_start,omitempty"`
	DataStart   int64 `json:"data_start,omitempty"`
	DataLine    int64 `json:"data_line,omitempty"`
}

// Splittable reports whether the file may be cut at any byte.
func (f File) Splittable() bool { return f.isParquet() || f.Probeable() }

// Probeable reports whether a small window of the file is cheap to read.
func (f File) Probeable() bool { return !f.isParquet() && f.codec() == nil && !f.Layout.Encoded }

func (f File) isParquet() bool { return f.hasExtension(".parquet") }

func (f File) hasExtension(extension string) bool {
	return strings.EqualFold(f.Location[max(0, len(f.Location)-len(extension)):], extension)
}

// Spec says what rows to make.
type Spec struct {
	// Columns are those of each packed row, in order.
	Columns []schema.Column
	// PartitionColumns counts the last of Columns, in which an empty string becomes NULL, as Delta reads it.
	PartitionColumns int
	// LongStrings holds places in Columns.
	LongStrings []int
	// Constants gives, by name, the columns that are not read from the input, as ParseValue takes them. Nil is NULL.
	Constants map[string]*string
	CSV       schema.CSVOptions
	// Force keeps a bad record as a row, with NULL for each bad field. It is still rejected.
	Force bool
	// TimeZone is that of timestamps that state none, in every format: an IANA name, an offset, or empty for UTC.
	TimeZone string
	// OwnBlocks says that the files are the table's own blocks, as in a compaction. Whatever they hold is
	// kept, with no limit on a value or a row, and a column that was added since is NULL.
	OwnBlocks bool
	// MissingIsNull makes a column that a Parquet file lacks NULL, rather than an error.
	MissingIsNull bool
}

// The limits of a record.
const (
	// MaxRecordSize is in bytes, without the line end.
	MaxRecordSize = 64 << 20
	maxFields     = 20000
)

// Reader reads files as rows of one Spec. It is safe for concurrent use.
type Reader struct {
	store    storage.Store
	spec     Spec
	rules    *convert.Rules
	encoding encoding.Encoding // nil for UTF-8
	// dialects holds one for each delimiter that a file may have, the likeliest first.
	dialects []*csv.Dialect
	batches  sync.Pool
}

// NewReader checks and compiles a Spec.
func NewReader(store storage.Store, spec Spec) (*Reader, error) {
	r := &Reader{store: store, spec: spec}
	r.batches.New = func() any { return new(batch) }
	if err := r.compile(); err != nil {
		return nil, failure.Usage.Mark(err)
	}
	return r, nil
}

func (r *Reader) compile() (err error) {
	options := &r.spec.CSV
	options.TimeZone = cmp.Or(r.spec.TimeZone, options.TimeZone)
	r.spec.MissingIsNull = r.spec.MissingIsNull || r.spec.OwnBlocks
	options.Quote = cmp.Or(options.Quote, `"`)
	options.MaxColumns = min(cmp.Or(options.MaxColumns, maxFields), maxFields)
	if r.encoding, err = findEncoding(options.Encoding); err != nil {
		return err
	}
	if r.encoding == nil {
		options.Encoding = ""
	}
	if r.rules, err = convert.NewRules(*options); err != nil {
		return err
	}
	delimiters := []string{cmp.Or(options.Delimiter, ",")}
	if options.Delimiter == "" && options.Header {
		delimiters = usualDelimiters
	}
	for _, delimiter := range delimiters {
		var dialect *csv.Dialect
		if dialect, err = csv.NewDialect(*options, delimiter); err == nil {
			r.dialects = append(r.dialects, dialect)
		}
	}
	if len(r.dialects) == 0 {
		return err
	}
	_, err = r.constants(File{})
	return err
}

// BadRecordsExtension returns the ending of the file that a file's bad records are redirected to.
func (r *Reader) BadRecordsExtension(File) string { return ".csv" }

// usualDelimiters are those that a header is tried with.
var usualDelimiters = []string{",", ";", "\t", "|"}

// ParseValue packs one scalar from its default text: a number, true or false, or ISO 8601 in UTC.
func ParseValue(dst []byte, t schema.Type, text string) ([]byte, error) {
	return convert.Literal(dst, t, text)
}

// constants returns the packed value of each constant column by its place, and nil for the others.
func (r *Reader) constants(file File) ([][]byte, error) {
	texts := file.Constants
	if texts == nil {
		texts = r.spec.Constants
	}
	packed := make([][]byte, len(r.spec.Columns))
	for i, column := range r.spec.Columns {
		var err error
		if text, ok := texts[column.Name]; text != nil {
			packed[i], err = ParseValue(nil, column.Type, *text)
		} else if ok {
			packed[i] = row.AppendNull(nil)
		}
		if err != nil {
			return nil, failure.Usage.Errorf("column %s: %w", column.Name, err)
		}
	}
	return packed, nil
}

// columns says where each column of a file's rows comes from.
func (r *Reader) columns(file File) ([]convert.Column, error) {
	constants, err := r.constants(file)
	if err != nil {
		return nil, err
	}
	columns := make([]convert.Column, len(constants))
	read := 0
	for i, column := range r.spec.Columns {
		columns[i] = convert.Column{
			Column: column, Constant: constants[i], Long: slices.Contains(r.spec.LongStrings, i),
			EmptyIsNull: i >= len(columns)-r.spec.PartitionColumns,
		}
		if constants[i] == nil {
			columns[i].Field = read
			if len(file.Layout.Places) > 0 {
				columns[i].Field = file.Layout.Places[read]
			}
			read++
		}
	}
	return columns, nil
}

// open opens a file, which must be as it was when it was listed.
func (r *Reader) open(ctx context.Context, file File) (storage.File, error) {
	opened, err := r.store.Open(ctx, file.Location)
	if err != nil {
		return nil, err
	}
	if info := opened.Info(); info.Size != file.Size || !info.ModTime.Equal(file.ModTime) {
		opened.Close()
		return nil, changedError(file)
	}
	return opened, nil
}

func changedError(file File) error {
	return failure.Environment.Errorf("the input %q changed during the load; load it again once nothing writes to it", file.Location)
}

// plural spells a count of things.
func plural(count int, thing string) string {
	if count == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", count, thing)
}
