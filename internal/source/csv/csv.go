// Package csv reads delimited text.
//
// Package lex cuts it into records and fields, and package convert packs those. This one finds
// each file's header and each chunk's first record, and explains what goes wrong.
package csv

import (
	"cmp"
	"sync"

	"golang.org/x/text/encoding"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/convert"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Driver describes the format.
var Driver = source.Driver{Name: "csv", Extensions: []string{".csv"}, BadRecordsExtension: ".csv", New: newFormat}

// maxFields is the limit of a record.
const maxFields = 20000

// usualDelimiters are those that a header is tried with.
var usualDelimiters = []string{",", ";", "\t", "|"}

// format is a load's options, compiled.
type format struct {
	options  schema.CSVOptions
	force    bool
	rules    *convert.Rules
	encoding encoding.Encoding // nil for UTF-8
	// dialects holds one for each delimiter that a file may have, the likeliest first.
	dialects []*lex.Dialect
	batches  sync.Pool
}

func newFormat(spec source.Spec) (_ source.Format, err error) {
	f := &format{options: spec.CSV, force: spec.Force}
	f.batches.New = func() any { return new(batch) }
	options := &f.options
	options.TimeZone = spec.TimeZone
	options.Quote = cmp.Or(options.Quote, `"`)
	options.MaxColumns = min(cmp.Or(options.MaxColumns, maxFields), maxFields)
	if f.encoding, err = findEncoding(options.Encoding); err != nil {
		return nil, err
	}
	if f.encoding == nil {
		options.Encoding = ""
	}
	if f.rules, err = convert.NewRules(*options); err != nil {
		return nil, err
	}
	delimiters := []string{cmp.Or(options.Delimiter, ",")}
	if options.Delimiter == "" && options.Header {
		delimiters = usualDelimiters
	}
	for _, delimiter := range delimiters {
		var dialect *lex.Dialect
		if dialect, err = lex.NewDialect(*options, delimiter); err == nil {
			f.dialects = append(f.dialects, dialect)
		}
	}
	if len(f.dialects) == 0 {
		return nil, err
	}
	return f, nil
}

func (f *format) dialectOf(delimiter string) *lex.Dialect {
	for _, dialect := range f.dialects {
		if dialect.Delimiter() == delimiter {
			return dialect
		}
	}
	return nil
}
