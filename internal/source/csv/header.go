package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// candidate is the line that comes nearest to a header under one delimiter.
type candidate struct {
	layout         layout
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
func (f *format) findHeader(h *head, l *layout, needed []string) (names, notes []string, err error) {
	var best candidate
	var unreadable error // why some delimiter gave not even one line
	for i, dialect := range f.dialects {
		c := f.nearestHeader(h, *l, dialect, needed)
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
		return nil, nil, f.noHeaderError(&best, len(needed))
	}
	if best.titles > 0 {
		notes = append(notes, "skipping "+source.Plural(best.titles, "title line")+" above the header")
	}
	if best.spaced && !f.options.Trim {
		notes = append(notes, "the header has a space after each delimiter; strings keep such spaces unless TRIM='true'")
	}
	*l = best.layout
	return best.names, notes, nil
}

func (f *format) nearestHeader(h *head, l layout, dialect *lex.Dialect, needed []string) (best candidate) {
	origin := l.DataStart
	l.Delimiter, best.layout = dialect.Delimiter(), l
	scanner := f.scanHead(h, origin, dialect)
	defer scanner.Close()
	for titles := 0; scanner.Line() < headerLines || titles == 0; {
		record := scanner.Next()
		if record == nil {
			break
		}
		if record.IsComment() || record.IsBlank() {
			continue
		}
		c := candidate{layout: l, line: record.Line, titles: titles}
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
		best.err = source.FormatErrorf(scanner.Line()+1, "no header ends within the first %d MiB (and no record may be longer than %d MiB); check for an unclosed quote, or set LINE_SEPARATOR or HEADER='false'",
			headSize>>20, source.MaxRecordSize>>20)
	} else if scanner.Err() != nil {
		best.err = f.scannerError(scanner, scanner.Line()+1)
	}
	return best
}

// fieldNames reads a record as a header.
func fieldNames(record *lex.Record, dialect *lex.Dialect) (names []string, spaced bool) {
	var scratch []byte
	spaced = record.Len() > 1
	for i := range record.Len() {
		field := record.Field(i)
		spaced = spaced && (i == 0 || bytes.HasPrefix(field, []byte(" ")))
		name, _ := dialect.Unquote(lex.TrimSpace(field), &scratch)
		names = append(names, strings.ToLower(string(bytes.TrimSpace(name))))
	}
	return names, spaced
}

func (f *format) noHeaderError(nearest *candidate, needed int) error {
	advice := "rename them in the file, or set FILEHEADER if it has no header"
	switch {
	case strings.Contains(strings.Join(nearest.names, ""), "\uFFFD"):
		advice = "if the file is not UTF-8, name its encoding with ENCODING"
	case len(nearest.missing) == needed && f.encoding != nil:
		advice = "check ENCODING (without a byte order mark, UTF-16 is big-endian), or set HEADER='false', FILEHEADER or DELIMITER"
	case len(nearest.missing) == needed:
		advice = "set HEADER='false' or FILEHEADER if the file has no header, or DELIMITER if its fields are separated otherwise"
	}
	return source.FormatErrorf(0, "none of the first %d lines is a header that names every column: the nearest, line %d, has %s and lacks %s; %s",
		headerLines, nearest.line+1, source.QuoteSome(nearest.names), source.QuoteSome(nearest.missing), advice)
}

// Header returns a file's header line and, under ENCODING, its byte order mark.
func (f *format) Header(ctx context.Context, in *source.Input, memory int64) ([]byte, error) {
	l, err := layoutOf(in.File)
	if err != nil || l.HeaderStart == l.DataStart && f.encoding == nil {
		return nil, err
	}
	stream, err := in.Stream(ctx, headRead, memory)
	if err != nil {
		return nil, err
	}
	if f.encoding != nil {
		originals := f.originals(stream)
		line, err := originals.between(l.HeaderStart, l.DataStart)
		return append(originals.mark, line...), err
	}
	top := make([]byte, l.DataStart)
	_, err = io.ReadFull(stream, top)
	return top[l.HeaderStart:], err
}
