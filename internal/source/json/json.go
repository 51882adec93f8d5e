// Package json reads JSON: objects one after another, as a rule one on each line, or in one array.
//
// One pass over a record checks its syntax, matches its keys and packs its row, with the help of
// package token. Only that pass finds where the record ends.
package json

import (
	"encoding/json"

	"golang.org/x/text/encoding"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Driver describes the format.
var Driver = source.Driver{
	Name: "json", Extensions: []string{".json", ".jsonl", ".ndjson"}, BadRecordsExtension: ".jsonl", New: newFormat,
}

// maxLevels is how deeply a record may nest: itself, and what a column's type may.
const maxLevels = 1 + schema.MaxNesting

// format is a load's options, compiled.
type format struct {
	options           schema.CSVOptions
	force, extraFails bool
	encoding          encoding.Encoding // nil for UTF-8
	// quoted reads strings, and bare all else: a JSON number has a decimal point in any LOCALE.
	quoted, bare *value.Notation
}

func newFormat(spec source.Spec) (_ source.Format, err error) {
	f := &format{options: spec.CSV, force: spec.Force, extraFails: spec.ExtraFails}
	f.options.TimeZone = spec.TimeZone
	if f.encoding, err = source.FindEncoding(f.options.Encoding); err != nil {
		return nil, err
	}
	if f.quoted, err = value.NewNotation(f.options); err != nil {
		return nil, err
	}
	bare := f.options
	bare.DecimalMark, bare.GroupMarks = ".", ""
	f.bare, err = f.quoted.With(bare)
	return f, err
}

// layout is what the start of a file shows.
type layout struct {
	// Array says that the records are the elements of one array.
	Array bool `json:"array,omitempty"`
	// Transcoded says that the text is not in UTF-8, by its byte order mark or else by ENCODING.
	Transcoded bool `json:"transcoded,omitempty"`
	// Exact has a bit for each member.id that a key names, case aside. No other spelling then stands for it.
	Exact []byte `json:"exact,omitempty"`
	// Own holds the places of the columns that a folder names, but that a record has too.
	Own []int `json:"own,omitempty"`
	// Extra holds the extra keys that Inspect has warned of. If there are more than it names, scans name none.
	Extra []string `json:"extra,omitempty"`
}

func (l *layout) isExact(id int) bool { return id/8 < len(l.Exact) && l.Exact[id/8]>>(id%8)&1 == 1 }

func (l *layout) setExact(id int) {
	l.Exact = append(l.Exact, make([]byte, max(0, id/8+1-len(l.Exact)))...)
	l.Exact[id/8] |= 1 << (id % 8)
}

func layoutOf(file source.File) (l layout, err error) {
	if err := json.Unmarshal(file.Layout, &l); err != nil {
		return l, failure.Internal.Errorf("%q was not inspected: %w", file.Location, err)
	}
	return l, nil
}
