package statement

import (
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Output receives what statements produce. A statement that returns a table calls Header, and then Row
// or PackedRows for its rows. Every statement ends with Done, also when it fails among its rows.
type Output interface {
	Header(columns []string) error
	// Row takes one cell for each column. A cell is nil, bool, int64, string, time.Time,
	// time.Duration, Bytes, Fill, SQL, Names or KeyBounds.
	Row(cells []any) error
	// PackedRows takes rows as they are read from a table. The batch is valid only during the call.
	PackedRows(columns []schema.Column, batch *row.Batch) error
	Done(Report) error
}

// The cells whose Go type alone would not say what they mean.
type (
	// Bytes is a size.
	Bytes int64
	// Fill is how full something is, 1 being all of it.
	Fill float64
	// SQL is a statement of several lines.
	SQL string
	// Names is a list of names, which may be long.
	Names []string
)

// KeyBounds holds the payloads of a column's least and greatest value.
type KeyBounds struct {
	Column   schema.Column
	Min, Max []byte
}

// show outputs a table that is already in memory.
func (s *script) show(columns []string, rows [][]any) error {
	if err := s.Output.Header(columns); err != nil {
		return err
	}
	for _, cells := range rows {
		if err := s.Output.Row(cells); err != nil {
			return err
		}
	}
	return nil
}
