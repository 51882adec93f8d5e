// Package csv reads delimited text.
//
// Package lex cuts it into records and fields, and package convert packs those. This one finds
// each file's header and each chunk's first record, and explains what goes wrong.
package csv

import (
	"bytes"
	"cmp"
	"sync"
	"unicode/utf8"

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
	// dialects holds one for each delimiter that the options allow, the likeliest first.
	dialects []*lex.Dialect
	// utf16 reads the files that start with that encoding's byte order mark. It is nil under ENCODING.
	utf16   *format
	batches sync.Pool
}

func newFormat(spec source.Spec) (source.Format, error) {
	f, err := compile(spec)
	if err == nil && f.encoding == nil {
		spec.CSV.Encoding = "UTF-16"
		f.utf16, err = compile(spec)
	}
	return f, err
}

func compile(spec source.Spec) (_ *format, err error) {
	f := &format{options: spec.CSV, force: spec.Force}
	f.batches.New = func() any { return new(batch) }
	options := &f.options
	options.TimeZone = spec.TimeZone
	if options.Quote = cmp.Or(options.Quote, `"`); options.NoQuote {
		options.Quote = ""
	}
	options.MaxColumns = min(cmp.Or(options.MaxColumns, maxFields), maxFields)
	if f.encoding, err = source.FindEncoding(options.Encoding); err != nil {
		return nil, err
	}
	if f.encoding == nil {
		options.Encoding = ""
	}
	if f.rules, err = convert.NewRules(*options); err != nil {
		return nil, err
	}
	if options.Delimiter == "" && options.Header {
		f.dialects = f.dialectsOf(usualDelimiters...)
	}
	if len(f.dialects) == 0 {
		dialect, err := lex.NewDialect(*options, cmp.Or(options.Delimiter, ","))
		if err != nil {
			return nil, err
		}
		f.dialects = append(f.dialects, dialect)
	}
	if first, size := utf8.DecodeRuneInString(options.Delimiter); size < len(options.Delimiter) {
		f.dialects = append(f.dialects, f.dialectsOf(string(first))...)
	}
	return f, nil
}

// dialectsOf leaves out the delimiters that the options give another meaning.
func (f *format) dialectsOf(delimiters ...string) (dialects []*lex.Dialect) {
	for _, delimiter := range delimiters {
		if dialect, err := lex.NewDialect(f.options, delimiter); err == nil {
			dialects = append(dialects, dialect)
		}
	}
	return dialects
}

// lines returns a dialect for work that concerns only line ends.
func (f *format) lines() *lex.Dialect { return f.dialects[0] }

// of returns the format that reads a file of this layout.
func (f *format) of(l *layout) *format {
	if l.UTF16 && f.utf16 != nil {
		return f.utf16
	}
	return f
}

// scanText returns a scanner of text that is at hand.
func (f *format) scanText(text []byte, d *lex.Dialect) *lex.Scanner {
	return lex.NewScanner(bytes.NewReader(text), d, lex.Limits{Bytes: len(text), Fields: f.options.MaxColumns})
}
