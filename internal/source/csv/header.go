package csv

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/pkg/schema"
)

// line is a record that may be a header, under one dialect.
type line struct {
	dialect                 *lex.Dialect
	start, end              int64
	linesBefore, linesAfter int64
	names                   []string
	fingerprint             *fingerprint
	spaced                  bool // each delimiter is followed by a space
	holdsDelimiter          bool // the whole of DELIMITER is in it

	match  source.Match
	exact  bool // it names every column as the table spells it
	titles int  // the lines with text before it
}

func (i *inspection) lineOf(record *lex.Record, scanner *lex.Scanner, d *lex.Dialect) *line {
	h := i.head
	l := &line{
		dialect: d, start: h.offset + record.Offset, end: h.offset + scanner.Offset(),
		linesBefore: h.line + record.Line, linesAfter: h.line + scanner.Line(),
		fingerprint: fingerprintOf(record, d), spaced: record.Len() > 1,
		holdsDelimiter: bytes.Contains(record.Content(), []byte(i.format.options.Delimiter)),
	}
	var unquoted, unescaped []byte
	for place := range record.Len() {
		field := record.Field(place)
		l.spaced = l.spaced && (place == 0 || bytes.HasPrefix(field, []byte(" ")))
		name, quoting := d.Unquote(lex.TrimSpace(field), &unquoted)
		if quoting == lex.Bare {
			name = d.Unescape(name, &unescaped)
		}
		l.names = append(l.names, strings.ToLower(string(bytes.TrimSpace(name))))
	}
	return l
}

func (l *line) filledFields() (count int) {
	for _, name := range l.names {
		if name != "" {
			count++
		}
	}
	return count
}

func (l *line) better(than *line) bool {
	switch {
	case than == nil:
		return true
	case l.exact != than.exact:
		return l.exact
	case l.match.Found != than.match.Found:
		return l.match.Found > than.match.Found
	case l.linesBefore != than.linesBefore:
		return l.linesBefore < than.linesBefore
	}
	return !l.exact && len(l.names) > len(than.names)
}

// findHeader finds the first line that names every column or, if the rest can be supplied, the most.
// A file of nothing but blank lines has no header and no error.
func (i *inspection) findHeader(dialects []*lex.Dialect) (*line, error) {
	needed := namesRead(i.in.Columns)
	var best *line
	var bestErr, unreadable error // why the scan of the best stopped, and why some dialect gave not even one line
	for _, dialect := range dialects {
		nearest, err := i.nearestHeader(dialect, needed)
		if nearest == nil {
			unreadable = cmp.Or(unreadable, err)
		} else if nearest.better(best) {
			best, bestErr = nearest, err
		}
		if best != nil && best.titles == 0 && (best.exact || best.isSettled(len(needed))) {
			break
		}
	}
	switch err := cmp.Or(unreadable, bestErr); {
	case (best == nil || !best.exact) && jsonStart.Match(i.head.text):
		return nil, source.FormatErrorf(0, "the file has no CSV header, and %s", jsonHint)
	case best == nil:
		return nil, err
	case len(best.match.Missing) > 0 && best.match.Found == 0 && err != nil:
		return nil, err
	case len(best.match.Missing) > 0:
		return nil, i.noHeaderError(best)
	}
	if err := i.checkMarks(best); err != nil {
		return nil, err
	}
	if best.titles > 0 {
		i.warn("skipping %s above the header", source.Plural(best.titles, "title line"))
	}
	if best.spaced && !i.format.options.Trim {
		i.warn("the header has a space after each delimiter; strings keep such spaces unless TRIM='true'")
	}
	return best, nil
}

// isSettled reports whether a line is so plainly a header that only an exact one can be better.
func (l *line) isSettled(needed int) bool {
	m := &l.match
	return len(l.names) > 1 && len(m.Missing) == 0 && (m.Found == needed || m.Found > 1 && len(m.Extra) == 0)
}

// nearestHeader returns the line that comes nearest to a header under one dialect, and what cut the search short.
func (i *inspection) nearestHeader(dialect *lex.Dialect, needed []string) (best *line, err error) {
	scanner := i.format.scanHead(i.head, i.head.offset, dialect)
	defer scanner.Close()
	widest := 0 // the most fields with text in a line so far
	for titles := 0; scanner.Line() < headerLines || titles == 0; {
		record := scanner.Next()
		if record == nil {
			break
		}
		if record.IsComment() || record.IsBlank() {
			continue
		}
		l := i.lineOf(record, scanner, dialect)
		l.titles, l.exact = titles, containsAll(l.names, needed)
		titles++
		belowRows := widest >= len(l.names)
		widest = max(widest, l.filledFields())
		if i.isCutShort(dialect.Delimiter()) && l.holdsDelimiter || !l.exact && best != nil && best.match.Found >= min(len(needed), len(l.names)) {
			continue
		}
		l.match = i.in.Match(l.names)
		if m := &l.match; len(m.Missing) == 0 && m.Found < len(needed) && l.titles > 0 && (belowRows || m.Found == 1 && len(l.names) > 1) {
			continue // more likely a row whose values spell some columns
		}
		if l.better(best) {
			best = l
		}
		// Above a fuller header, one that lacks columns heads rows of its own, which must not pass for titles.
		if best.exact || best.match.Found < len(needed) && best.isSettled(len(needed)) {
			return best, nil
		}
	}
	switch number := i.head.line + scanner.Line() + 1; {
	case errors.Is(scanner.Err(), errHeadEnds):
		err = source.FormatErrorf(number, "no header ends within the first %d MiB (and no record may be longer than %d MiB); check for an unclosed quote, or set LINE_SEPARATOR or HEADER='false'",
			headSize>>20, source.MaxRecordSize>>20)
	case scanner.Err() != nil:
		err = i.format.scannerError(scanner, number)
	}
	return best, err
}

func containsAll(names, needed []string) bool {
	if len(names) < len(needed) {
		return false
	}
	present := make(map[string]bool, len(names))
	for _, name := range names {
		present[name] = true
	}
	return !slices.ContainsFunc(needed, func(name string) bool { return !present[strings.ToLower(name)] })
}

func (i *inspection) noHeaderError(nearest *line) error {
	m := nearest.match
	advice := "; to name the fields yourself, drop the header with SKIP_HEADER and set FILEHEADER" + missingAdvice(m)
	switch {
	case strings.Contains(strings.Join(nearest.names, ""), "\uFFFD"):
		advice = "; if the file is not UTF-8, name its encoding with ENCODING"
	case m.Found == 0 && strings.Contains(nearest.names[0], "\x01"):
		advice = "; " + hiveHint
	case m.Found == 0 && i.format.encoding != nil && !i.layout.UTF16:
		advice = "; check ENCODING (without a byte order mark, UTF-16 is big-endian), or set HEADER='false', FILEHEADER or DELIMITER"
	case m.Found == 0:
		advice = "; set HEADER='false' or FILEHEADER if the file has no header, SKIP_HEADER too if it has one with other names, or DELIMITER if its fields are separated otherwise"
	}
	return source.FormatErrorf(0, "none of the first %d lines is a header that names every column: the nearest, line %d, has %s and lacks %s%s",
		headerLines, nearest.linesBefore+1, source.QuoteSome(nearest.names), source.QuoteSome(m.Missing), advice)
}

func missingAdvice(m source.Match) string {
	if m.Found == 0 {
		return ""
	}
	return "; MISSING_COLUMNS='NULL' loads the columns that a file lacks as NULL"
}

// firstLine returns the first record that would be a row, or nil. A fault in it is left to the scan.
func (i *inspection) firstLine(dialect *lex.Dialect) *line {
	scanner := i.format.scanHead(i.head, i.head.offset, dialect)
	defer scanner.Close()
	for record := scanner.Next(); record != nil; record = scanner.Next() {
		if i.format.kindOf(record, &i.layout, dialect).isRow() {
			return i.lineOf(record, scanner, dialect)
		}
	}
	return nil
}

// judgeFirstLine returns the first line of a file that need not have a header, if it is one all the same.
func (i *inspection) judgeFirstLine(dialect *lex.Dialect) *line {
	options, first := &i.format.options, i.firstLine(dialect)
	if first == nil {
		return nil
	}
	found, needed := i.in.Match(first.names).Found, len(namesRead(i.in.Columns))
	switch {
	case spellsNames(first.names, options.FileHeader):
		i.warn("skipping the first line, a header that repeats FILEHEADER")
		return first
	case options.HeaderOptional && 2*found > min(needed, len(first.names)):
		if !slices.ContainsFunc(i.in.Columns, func(c source.Column) bool { return c.Constant == nil && c.Type.Kind != schema.String }) {
			i.warn("taking the first line as a header, since it names the columns; HEADER='false' makes it a row")
		}
		return first
	case found > 0 && found == needed:
		i.warn("the first line seems to be a header, but is read as a record; SKIP_HEADER='%d' drops it", first.linesAfter)
	}
	return nil
}

// spellsNames reports whether a line's names are the given ones, a trailing delimiter aside.
func spellsNames(names, given []string) bool {
	if len(names) == len(given)+1 && names[len(given)] == "" {
		names = names[:len(given)]
	}
	return len(given) > 0 && slices.EqualFunc(names, given, func(name, other string) bool {
		return name == other || len(given) > 1 && source.PlainName(name) == source.PlainName(other)
	})
}
