package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/csv"
)

// A header must lie within the first headerLines lines and the first headSize bytes.
const (
	headerLines = 100
	headSize    = 4 << 20
	headRead    = 4 << 10
)

var errHeadEnds = errors.New("the head of the file ends")

// head remembers the start of a file's text, so that it can be parsed in several dialects.
type head struct {
	source io.Reader
	text   []byte
	err    error
}

// grow reads more of the text.
func (h *head) grow() {
	size := min(max(len(h.text), headRead), headSize-len(h.text))
	if size == 0 {
		h.err = errHeadEnds
		return
	}
	h.text = slices.Grow(h.text, size)
	for goal := len(h.text) + size; len(h.text) < goal && h.err == nil; {
		var n int
		n, h.err = h.source.Read(h.text[len(h.text):goal])
		h.text = h.text[:len(h.text)+n]
	}
}

// failure returns the error that kept the text from being read, if there was one.
func (h *head) failure() error {
	if errors.Is(h.err, io.EOF) || errors.Is(h.err, errHeadEnds) {
		return nil
	}
	return h.err
}

// headReader reads a head from some offset on.
type headReader struct {
	*head
	at int
}

func (r *headReader) Read(p []byte) (int, error) {
	for r.at >= len(r.text) {
		if r.err != nil {
			return 0, r.err
		}
		r.grow()
	}
	n := copy(p, r.text[r.at:])
	r.at += n
	return n, nil
}

func (r *Reader) scanHead(h *head, from int64, dialect *csv.Dialect) *csv.Scanner {
	return csv.NewScanner(&headReader{h, int(from)}, dialect, csv.Limits{Bytes: MaxRecordSize, Fields: r.spec.CSV.MaxColumns})
}

// inspectCSV learns a file's layout. Its notes do not name the file.
func (r *Reader) inspectCSV(ctx context.Context, file File) (_ File, notes []string, err error) {
	file.Layout = Layout{Delimiter: r.dialects[0].Delimiter(), Encoded: r.encoding != nil}
	needed, err := r.neededNames(file)
	if err != nil {
		return file, nil, err
	}
	opened, err := r.open(ctx, file)
	if err != nil {
		return file, nil, err
	}
	defer opened.Close()
	text, err := r.text(newStoredBytes(ctx, file, opened), headRead)
	if err != nil {
		return file, nil, err
	}
	defer text.Close()

	h, layout := &head{source: text}, &file.Layout
	if h.grow(); h.failure() != nil {
		return file, nil, h.failure()
	}
	if advice := r.notCSV(h.text); advice != "" {
		return file, nil, formatErrorf(0, "the file is not CSV text: %s", advice)
	}
	if bytes.HasPrefix(h.text, []byte(utf8Mark)) {
		layout.HeaderStart, layout.DataStart = int64(len(utf8Mark)), int64(len(utf8Mark))
	}
	names := r.spec.CSV.FileHeader
	if r.spec.CSV.Header {
		if names, notes, err = r.findHeader(h, layout, needed); err != nil {
			return file, nil, err
		}
	}
	if len(names) == 0 {
		names = needed
	}
	extra, err := layout.place(needed, names)
	if err != nil && r.spec.CSV.Header {
		return file, nil, formatErrorf(layout.DataLine, "the header %v", err)
	} else if err != nil {
		return file, nil, failure.Usage.Errorf("FILEHEADER %w", err)
	}
	if len(extra) > 0 {
		notes = append(notes, "not loading "+plural(len(extra), "column")+" that the table does not take: "+quoteSome(extra))
	}
	if layout.TrailingDelimiter = r.hasTrailingDelimiters(h, file); layout.TrailingDelimiter {
		notes = append(notes, "ignoring the delimiter at the end of each record")
	}
	return file, notes, h.failure()
}

// neededNames returns the columns that a file must hold, having checked that CSV can.
func (r *Reader) neededNames(file File) (names []string, err error) {
	columns, err := r.columns(file)
	if err != nil {
		return nil, err
	}
	if _, err := r.rules.NewPacker(r.dialects[0], columns); err != nil {
		return nil, failure.Usage.Mark(err)
	}
	for _, column := range columns {
		if column.Constant == nil {
			names = append(names, column.Name)
		}
	}
	return names, nil
}

// place finds the needed columns among the names of a file's fields, and returns the other names.
func (l *Layout) place(needed, names []string) (extra []string, err error) {
	if missing := missingFrom(names, needed); len(missing) > 0 {
		return nil, fmt.Errorf("lacks %s: %s", plural(len(missing), "column"), quoteSome(missing))
	}
	places := make(map[string]int, len(needed))
	for _, name := range needed {
		places[name] = -1
	}
	for field, name := range names {
		switch place, isNeeded := places[name]; {
		case place >= 0 && isNeeded:
			return nil, fmt.Errorf("names the column %q twice, as fields %d and %d; rename one", name, place+1, field+1)
		case isNeeded:
			places[name] = field
		case name != "" || field < len(names)-1: // a last field without a name is only a trailing delimiter
			extra = append(extra, name)
		}
	}
	if l.Fields = len(names); !slices.Equal(needed, names[:len(needed)]) {
		for _, name := range needed {
			l.Places = append(l.Places, places[name])
		}
	}
	return extra, nil
}

func missingFrom(names, needed []string) (missing []string) {
	present := make(map[string]bool, len(names))
	for _, name := range names {
		present[name] = true
	}
	for _, name := range needed {
		if !present[name] {
			missing = append(missing, name)
		}
	}
	return missing
}

// candidate is the line that comes nearest to a header under one delimiter.
type candidate struct {
	layout         Layout
	line           int64 // from 0
	names, missing []string
	titles         int  // the lines with text before it
	spaced         bool // each delimiter is followed by a space
	err            error
}

func (c *candidate) better(than *candidate) bool {
	switch {
	case c.names == nil || than.names == nil:
		return c.names != nil
	case len(c.missing) != len(than.missing):
		return len(c.missing) < len(than.missing)
	case c.line != than.line:
		return c.line < than.line
	}
	return len(c.missing) > 0 && len(c.names) > len(than.names)
}

// findHeader finds the first line that names every needed column, and completes the layout.
// A file of nothing but blank lines has no names and no error.
func (r *Reader) findHeader(h *head, layout *Layout, needed []string) (names, notes []string, err error) {
	var best candidate
	var unreadable error // why some delimiter gave not even one line
	for i, dialect := range r.dialects {
		c := r.nearestHeader(h, *layout, dialect, needed)
		if i == 0 || c.better(&best) {
			best = c
		}
		if c.names == nil && unreadable == nil {
			unreadable = c.err
		}
		if best.names != nil && len(best.missing) == 0 && best.titles == 0 {
			break
		}
	}
	namesNone := best.names == nil || len(best.missing) > 0 && len(best.missing) == len(needed)
	switch err := cmp.Or(unreadable, best.err); {
	case h.failure() != nil:
		return nil, nil, h.failure()
	case namesNone && err != nil:
		return nil, nil, err
	case len(best.missing) > 0:
		return nil, nil, r.noHeaderError(&best, len(needed))
	}
	if best.titles > 0 {
		notes = append(notes, "skipping "+plural(best.titles, "title line")+" above the header")
	}
	if best.spaced && !r.spec.CSV.Trim {
		notes = append(notes, "the header has a space after each delimiter; strings keep such spaces unless TRIM='true'")
	}
	*layout = best.layout
	return best.names, notes, nil
}

func (r *Reader) nearestHeader(h *head, layout Layout, dialect *csv.Dialect, needed []string) (best candidate) {
	origin := layout.DataStart
	layout.Delimiter, best.layout = dialect.Delimiter(), layout
	scanner := r.scanHead(h, origin, dialect)
	defer scanner.Close()
	for titles := 0; scanner.Line() < headerLines || titles == 0; {
		record := scanner.Next()
		if record == nil {
			break
		}
		if record.IsComment() || record.IsBlank() {
			continue
		}
		c := candidate{layout: layout, line: record.Line, titles: titles}
		c.layout.HeaderStart, c.layout.DataStart, c.layout.DataLine = origin+record.Offset, origin+scanner.Offset(), scanner.Line()
		c.names, c.spaced = fieldNames(record, dialect)
		if c.missing = missingFrom(c.names, needed); len(c.missing) == 0 {
			return c
		}
		if titles++; c.better(&best) {
			best = c
		}
	}
	if errors.Is(scanner.Err(), errHeadEnds) {
		best.err = formatErrorf(scanner.Line()+1, "no header ends within the first %d MiB (and no record may be longer than %d MiB); check for an unclosed quote, or set LINE_SEPARATOR or HEADER='false'",
			headSize>>20, MaxRecordSize>>20)
	} else if scanner.Err() != nil {
		best.err = r.scannerError(scanner, scanner.Line()+1)
	}
	return best
}

// fieldNames reads a record as a header.
func fieldNames(record *csv.Record, dialect *csv.Dialect) (names []string, spaced bool) {
	var scratch []byte
	spaced = record.Len() > 1
	for i := range record.Len() {
		field := record.Field(i)
		spaced = spaced && (i == 0 || bytes.HasPrefix(field, []byte(" ")))
		name, _ := dialect.Unquote(csv.TrimSpace(field), &scratch)
		names = append(names, strings.ToLower(string(bytes.TrimSpace(name))))
	}
	return names, spaced
}

func (r *Reader) noHeaderError(nearest *candidate, needed int) error {
	advice := "rename them in the file, or set FILEHEADER if it has no header"
	switch {
	case strings.Contains(strings.Join(nearest.names, ""), "\uFFFD"):
		advice = "if the file is not UTF-8, name its encoding with ENCODING"
	case len(nearest.missing) == needed && r.encoding != nil:
		advice = "check ENCODING (without a byte order mark, UTF-16 is big-endian), or set HEADER='false', FILEHEADER or DELIMITER"
	case len(nearest.missing) == needed:
		advice = "set HEADER='false' or FILEHEADER if the file has no header, or DELIMITER if its fields are separated otherwise"
	}
	return formatErrorf(0, "none of the first %d lines is a header that names every column: the nearest, line %d, has %s and lacks %s; %s",
		headerLines, nearest.line+1, quoteSome(nearest.names), quoteSome(nearest.missing), advice)
}

// hasTrailingDelimiters reports whether every one of a file's first records has one empty field too many.
// Only such a habit is excused: in a lone record, the surplus may come from a delimiter in a value.
func (r *Reader) hasTrailingDelimiters(h *head, file File) (found bool) {
	scanner := r.scanHead(h, file.Layout.DataStart, r.dialectOf(file))
	defer scanner.Close()
	for record := scanner.Next(); record != nil && record.Line < headerLines; record = scanner.Next() {
		if record.IsComment() || record.IsBlank() {
			continue
		}
		if fields := file.Layout.Fields; record.Len() != fields+1 || !endsInDelimiter(record) {
			return false
		}
		found = true
	}
	return found
}

// Header returns what must stand above a file's bad records for them to load again: its header
// line and, under ENCODING, its byte order mark. It is nil if there is nothing.
func (r *Reader) Header(ctx context.Context, file File) ([]byte, error) {
	layout := file.Layout
	if file.isParquet() || layout.HeaderStart == layout.DataStart && r.encoding == nil {
		return nil, nil
	}
	opened, err := r.open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	stored := newStoredBytes(ctx, file, opened)
	if r.encoding != nil {
		originals, err := r.originals(stored)
		if err != nil {
			return nil, err
		}
		defer originals.Close()
		line, err := originals.between(layout.HeaderStart, layout.DataStart)
		return append(originals.mark, line...), err
	}
	text, err := decompress(stored, headRead)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	top := make([]byte, layout.DataStart)
	_, err = io.ReadFull(text, top)
	return top[layout.HeaderStart:], err
}
