package csv

import (
	"encoding/json"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// layout says where a CSV file's records start and what they hold. Offsets are in its decoded text.
type layout struct {
	Delimiter string `json:"delimiter"`
	// Fields is the number of fields in a record.
	Fields int `json:"fields"`
	// Places holds the field of each column, or -1. It is empty when each field stands at its column's place.
	Places []int `json:"places,omitempty"`
	// TrailingDelimiter says that records end with a delimiter that starts no field.
	TrailingDelimiter bool `json:"trailing_delimiter,omitempty"`
	// The header lies in [HeaderStart, DataStart), and DataLine line ends come before DataStart.
	HeaderStart int64 `json:"header_start,omitempty"`
	DataStart   int64 `json:"data_start,omitempty"`
	DataLine    int64 `json:"data_line,omitempty"`
	// Header is nil if the file has none.
	Header *fingerprint `json:"header,omitempty"`
	// Announced is the delimiter that a sep= line names.
	Announced string `json:"announced,omitempty"`
	// FooterSize is the length of what SKIP_FOOTER drops, if the file is not a stream.
	FooterSize int64 `json:"footer_size,omitempty"`
	// UTF16 says that a byte order mark, and not ENCODING, selects that encoding.
	UTF16 bool `json:"utf16,omitempty"`
}

func layoutOf(file source.File) (l layout, err error) {
	if err := json.Unmarshal(file.Layout, &l); err != nil {
		return l, failure.Internal.Errorf("%q was not inspected: %w", file.Location, err)
	}
	return l, nil
}

// place records where the columns are among so many fields.
func (l *layout) place(m source.Match, fields int) {
	l.Fields = fields
	for column, field := range m.Fields {
		if field >= 0 && field != column {
			l.Places = m.Fields
		}
	}
}

func (l *layout) fieldOf(column int) int {
	if len(l.Places) == 0 {
		return column
	}
	return l.Places[column]
}

// divideFields returns the fields of the columns that are not constant, in the columns' order, and the other fields.
func (l *layout) divideFields(columns []source.Column) (read, unused []int) {
	used := make([]bool, l.Fields)
	for i, column := range columns {
		if column.Constant == nil {
			read, used[l.fieldOf(i)] = append(read, l.fieldOf(i)), true
		}
	}
	for field := range used {
		if !used[field] {
			unused = append(unused, field)
		}
	}
	return read, unused
}

// fieldCount returns the number of a record's fields, less the one that a trailing delimiter seems to start.
func (l *layout) fieldCount(record *lex.Record) int {
	if l.TrailingDelimiter && endsInDelimiter(record) {
		return record.Len() - 1
	}
	return record.Len()
}

func endsInDelimiter(record *lex.Record) bool {
	return record.Len() > 1 && len(lex.TrimSpace(record.Field(record.Len()-1))) == 0
}
