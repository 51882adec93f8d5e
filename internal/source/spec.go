package source

import (
	"encoding/json"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Spec says what rows to make.
type Spec struct {
	// Columns are those of each packed row, in order.
	Columns []schema.Column
	// PartitionColumns counts the last of Columns, in which an empty string becomes NULL, as Delta reads it.
	PartitionColumns int
	// LongStrings holds places in Columns.
	LongStrings []int
	// Guess is set if the types of the input were inferred from a part of it.
	Guess *Guess
	// Constants gives, by name, the columns that are not read from the input, as value.Parse takes them. Nil is NULL.
	Constants map[string]*string
	// FileFormat is the name of the Driver of every file, or empty to go by each one's name and first bytes.
	FileFormat string
	// Model is what the files' own table says of them all. It means something to their format alone.
	Model json.RawMessage `json:",omitempty"`
	// MissingIsNull reads a column that a file lacks, and that no folder supplies, as NULL.
	MissingIsNull bool
	// ExtraFails refuses a file that has a column which the table lacks.
	ExtraFails bool
	// CSV is read by that format alone, which takes its time zone from TimeZone too.
	CSV schema.CSVOptions
	// Force keeps a bad record as a row, with NULL for each bad field. It is still rejected.
	Force bool
	// TimeZone is that of timestamps that state none, in every format: an IANA name, an offset, or empty for UTC.
	TimeZone string
	// OwnBlocks says that the files are a table's blocks, as in a compaction. Whatever they hold is
	// kept, with no limit on a value or a row, and a column that was added since is NULL.
	OwnBlocks bool
	// Query, if set, makes the columns that are not Constants out of its Input, which is then what the files hold.
	// A table's blocks are held to the limits if a query reads them, since its rows may go to another table.
	Query *expr.Spec `json:",omitempty"`
	// ForExport rejects the values that CarbonData's own files cannot hold.
	ForExport bool `json:",omitempty"`
	// Upsert, if set, is applied last.
	Upsert *Upsert `json:",omitempty"`

	// extraColumns counts those that have been put behind the partition columns, for Upsert.DeleteOn.
	extraColumns int
}

// KeepsAll reports whether the rows are a table's own and stay in it, so that no limit applies to what it holds already.
func (s *Spec) KeepsAll() bool {
	return s.OwnBlocks && (s.Query == nil || s.Query.Target == nil || s.Query.KeepOthers)
}

// SpecOf returns what a load's options say of reading files. The caller adds the columns.
func SpecOf(options schema.LoadOptions) Spec {
	csv := options.CSV
	return Spec{
		FileFormat: options.FileFormat, MissingIsNull: csv.MissingColumnsAreNull, ExtraFails: csv.ExtraColumnsFail,
		CSV: csv, TimeZone: csv.TimeZone, Force: options.BadRecordsAction == schema.Force,
	}
}

// Column is one column of the rows that are made of a file.
type Column struct {
	Name string
	Type schema.Type
	// Constant is the packed value of a column that is not read from the file, and otherwise nil.
	Constant []byte
	// Unused says that the column is Constant only because nothing reads it, so its field is not an extra one.
	Unused bool
	// Long admits strings of any length.
	Long bool
	// Guessed rejects a value that the type would alter, such as 007 in a BIGINT.
	Guessed bool
	// EmptyIsNull turns an empty string into NULL.
	EmptyIsNull bool
}

func (s *Spec) columnsOf(file File) ([]Column, error) {
	columns, end := make([]Column, len(s.Columns)), len(s.Columns)-s.extraColumns
	for i, column := range s.Columns {
		constant, err := s.constant(file, column)
		if err != nil {
			return nil, failure.Usage.Errorf("column %s: %w", column.Name, err)
		}
		columns[i] = Column{Name: column.Name, Type: column.Type, Constant: constant, EmptyIsNull: end-s.PartitionColumns <= i && i < end}
	}
	s.Guess.mark(columns)
	for _, place := range s.LongStrings {
		columns[place].Long = true
	}
	return columns, nil
}

// constant returns the packed value of a column, or nil if the file must give it.
func (s *Spec) constant(file File, column schema.Column) ([]byte, error) {
	texts, fromLog := s.Constants, file.Constants != nil
	if fromLog {
		texts = file.Constants
	}
	switch text, given := texts[column.Name]; {
	case !given:
		return nil, nil
	case text == nil || fromLog && *text == "": // Delta's other spelling of NULL, in every type
		return row.AppendNull(nil), nil
	case fromLog:
		return value.ParseStored(nil, column.Type, *text)
	default:
		return value.Parse(nil, column.Type, *text)
	}
}
