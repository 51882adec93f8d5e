package csv

import (
	"bytes"
	"regexp"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// recordKind tells rows from the records that are not.
type recordKind uint8

const (
	dataRecord recordKind = iota
	// markedRecord is a row that starts with a byte order mark, as where files without headers were joined.
	markedRecord
	commentLine
	blankLine
	repeatedHeader
	// reorderedHeader has the names of the header in another order, so the rows below it would fill the wrong columns.
	reorderedHeader
	endOfData
)

func (k recordKind) isRow() bool { return k == dataRecord || k == markedRecord }

// endMarker is the line that ends PostgreSQL's text format.
const endMarker = `\.`

// sepLine matches the line with which a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^(?i:sep=([^\r\n])|"sep=([^\r\n])")`)

// suspectStarts marks the bytes that a record other than a dataRecord can start with. One look at it clears most rows.
func (f *format) suspectStarts(l *layout, columns []source.Column) (suspect [256]bool) {
	starts := " \t\r\n" + f.options.LineSeparator + f.options.Comment + l.Delimiter[:1] + utf8Mark[:1]
	if l.Header != nil {
		starts += f.options.Quote + string(l.Header.Start[:min(1, len(l.Header.Start))])
		if !slices.ContainsFunc(columns, refusesNames) { // otherwise a reordered header is found among the bad records
			starts += string(l.Header.Initials)
		}
	}
	if l.Announced != "" {
		starts += `sS"`
	}
	if f.options.Dialect == schema.PostgresText {
		starts += endMarker[:1]
	}
	for _, c := range []byte(starts) {
		suspect[c] = true
	}
	return suspect
}

// refusesNames reports whether a column makes a bad record of any header.
func refusesNames(c source.Column) bool {
	kind := c.Type.Kind
	return c.Constant == nil && kind != schema.String && kind != schema.Binary && !kind.Complex()
}

func (f *format) kindOf(record *lex.Record, l *layout, d *lex.Dialect) recordKind {
	if record.IsComment() {
		return commentLine
	}
	if record.IsBlank() && f.options.SkipEmptyLines {
		return blankLine
	}
	text := bytes.TrimPrefix(record.Content(), []byte(utf8Mark))
	switch {
	case l.Header != nil && l.Header.starts(text, d) && bytes.Equal(digestOf(f.unmarkedFields(record, d)), l.Header.Digest):
		return repeatedHeader
	case l.Header != nil && l.Header.weighs(text, d) && l.Header.hasNames(f.unmarkedFields(record, d)):
		return reorderedHeader
	case l.Announced != "" && len(text) <= len(`"sep="`)+len(l.Announced)*(1+l.Fields) && announced(text, d) == l.Announced:
		return repeatedHeader
	case string(text) == endMarker && f.options.Dialect == schema.PostgresText:
		return endOfData
	case len(text) < len(record.Content()):
		return markedRecord
	}
	return dataRecord
}

// announced returns the delimiter that the first line of text names, if that is a sep= line.
// Empty fields may follow, as a spreadsheet leaves them.
func announced(text []byte, d *lex.Dialect) string {
	found := sepLine.FindSubmatch(text)
	if found == nil {
		return ""
	}
	delimiter := string(found[1]) + string(found[2])
	if rest := bytes.TrimLeft(text[len(found[0]):], delimiter+" "); len(rest) > 0 && d.LineEnd(rest) == 0 {
		return ""
	}
	return delimiter
}

// reorderedError fails a load under every action, since passing over the line would not mend the rows below it.
func (s *scan) reorderedError(record *lex.Record) error {
	return source.FormatErrorf(s.firstLine+record.Line+1, "the line %q has the header's names in another order, so the rows below it would fill the wrong columns; "+
		"load the joined files separately or, if it is a row, drop the header with SKIP_HEADER and name the fields with FILEHEADER", value.Excerpt(record.Content()))
}

// readPastEnd reads what follows PostgreSQL's end marker. Only the blank lines and comments of a dump may,
// since anything else could be rows.
func (s *scan) readPastEnd(scanner *lex.Scanner) error {
	for record := scanner.Next(); record != nil; record = scanner.Next() {
		if !record.IsBlank() && !bytes.HasPrefix(record.Content(), []byte("--")) {
			return source.FormatErrorf(s.firstLine+record.Line+1,
				`text follows the line \. that ends the data; remove that line if these are rows, and otherwise drop them with SKIP_FOOTER`)
		}
	}
	return nil
}
