package csv

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"regexp"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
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
	endOfData
)

func (k recordKind) isRow() bool { return k == dataRecord || k == markedRecord }

// endMarker is the line that ends PostgreSQL's text format.
const endMarker = `\.`

// sepLine matches the line with which a file tells Excel its delimiter.
var sepLine = regexp.MustCompile(`^(?i:sep=([^\r\n])|"sep=([^\r\n])")`)

// suspectStarts marks the bytes that a record other than a dataRecord can start with. One look at it clears most rows.
func (f *format) suspectStarts(l *layout) (suspect [256]bool) {
	starts := " \t\r\n" + f.options.LineSeparator + f.options.Comment + l.Delimiter[:1] + utf8Mark[:1]
	if l.Header != nil {
		starts += f.options.Quote + string(l.Header.Start[:min(1, len(l.Header.Start))])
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

func (f *format) kindOf(record *lex.Record, l *layout, d *lex.Dialect) recordKind {
	if record.IsComment() {
		return commentLine
	}
	if record.IsBlank() && f.options.SkipEmptyLines {
		return blankLine
	}
	text := bytes.TrimPrefix(record.Content(), []byte(utf8Mark))
	switch {
	case l.Header != nil && l.Header.starts(text, d) && bytes.Equal(f.digestUnmarked(record, d), l.Header.Digest):
		return repeatedHeader
	case l.Announced != "" && len(text) <= len(`"sep="`)+len(l.Announced) && announced(text, d) == l.Announced:
		return repeatedHeader
	case string(text) == endMarker && f.options.Dialect == schema.PostgresText:
		return endOfData
	case len(text) < len(record.Content()):
		return markedRecord
	}
	return dataRecord
}

// announced returns the delimiter that the first line of text names, if that is a sep= line.
func announced(text []byte, d *lex.Dialect) string {
	found := sepLine.FindSubmatch(text)
	if found == nil || len(found[0]) < len(text) && d.LineEnd(text[len(found[0]):]) == 0 {
		return ""
	}
	return string(found[1]) + string(found[2])
}

// digestUnmarked is digestOf for a record that may start with a byte order mark, which hides an opening quote from the lexer.
func (f *format) digestUnmarked(record *lex.Record, d *lex.Dialect) []byte {
	if text, marked := bytes.CutPrefix(record.Content(), []byte(utf8Mark)); marked {
		scanner := f.scanText(text, d)
		defer scanner.Close()
		if record = scanner.Next(); record == nil {
			return nil
		}
	}
	return digestOf(record, d)
}

// fingerprint identifies a header, however it is quoted, in little enough room for a plan of a million files.
type fingerprint struct {
	// Start holds its first bytes, quotes aside.
	Start  []byte `json:"start"`
	Digest []byte `json:"digest"`
}

func fingerprintOf(record *lex.Record, d *lex.Dialect) *fingerprint {
	const startSize = 12
	p := &fingerprint{Digest: digestOf(record, d)}
	for _, c := range record.Content() {
		if len(p.Start) < startSize && int(c) != d.OpeningQuote() {
			p.Start = append(p.Start, c)
		}
	}
	return p
}

func (p *fingerprint) starts(text []byte, d *lex.Dialect) bool {
	rest := p.Start
	for _, c := range text {
		switch {
		case len(rest) == 0:
			return true
		case c == rest[0]:
			rest = rest[1:]
		case int(c) != d.OpeningQuote():
			return false
		}
	}
	return len(rest) == 0
}

func digestOf(record *lex.Record, d *lex.Dialect) []byte {
	const size = 12
	var fields, scratch []byte
	for i := range record.Len() {
		text, _ := d.Unquote(record.Field(i), &scratch)
		fields = append(binary.AppendUvarint(fields, uint64(len(text))), text...)
	}
	sum := sha256.Sum256(fields)
	return sum[:size]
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
