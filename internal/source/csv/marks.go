package csv

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// checkMarks looks at a header that matches only by its plain names. The marks that those drop
// may really be quotes or part of the delimiter, and every value would then keep them.
func (i *inspection) checkMarks(header *line) error {
	if header.exact {
		return nil
	}
	if slices.ContainsFunc(header.names, func(name string) bool { return strings.Contains(name, "\x00") }) {
		return source.FormatErrorf(header.linesBefore+1, "the header holds zero bytes; if the file is UTF-16, set ENCODING='UTF-16LE' or 'UTF-16BE'")
	}
	name, found := i.nameMarkedLikeItsValues(header)
	if !found {
		return nil
	}
	if option := optionForMarks(header); option != "" {
		return source.FormatErrorf(header.linesBefore+1, "the header has the same mark on both sides of each delimiter, and values have it too; set %s or, "+
			"to keep the marks, drop the header with SKIP_HEADER and set FILEHEADER", option)
	}
	i.warn("the first values under %.100q start or end with the same marks as that name, and keep them; check DELIMITER and QUOTECHAR", name)
	return nil
}

// marksOf returns what a name has before its first letter or digit, and after its last.
func marksOf(name string) (before, after string) {
	isMark := func(r rune) bool { return r != '_' && (unicode.IsPunct(r) || unicode.IsSymbol(r)) }
	return name[:len(name)-len(strings.TrimLeftFunc(name, isMark))], name[len(strings.TrimRightFunc(name, isMark)):]
}

// optionForMarks returns the option that reads a header such as 'a','b' or a~|~b, or "".
func optionForMarks(header *line) string {
	names, last := header.names, len(header.names)-1
	if last == 0 {
		return ""
	}
	mark, _ := marksOf(names[1])
	for place := range last {
		if mark == "" || !strings.HasSuffix(names[place], mark) || !strings.HasPrefix(names[place+1], mark) {
			return ""
		}
	}
	switch enclosed := strings.HasPrefix(names[0], mark) && strings.HasSuffix(names[last], mark); {
	case strings.ContainsAny(mark, `"\`): // QUOTECHAR='' asks for such names
		return ""
	case enclosed && len(mark) == 1:
		return fmt.Sprintf("QUOTECHAR=%q", mark)
	case enclosed || mark == "'":
		return ""
	}
	return fmt.Sprintf("DELIMITER=%q", mark+header.dialect.Delimiter()+mark)
}

// nameMarkedLikeItsValues finds a loaded field whose first values all start or end with the marks that its name does.
func (i *inspection) nameMarkedLikeItsValues(header *line) (name string, found bool) {
	type marks struct {
		field         int
		before, after []byte
	}
	var shared []marks
	for _, field := range header.match.Fields {
		if field >= 0 {
			before, after := marksOf(header.names[field])
			shared = append(shared, marks{field: field, before: []byte(before)}, marks{field: field, after: []byte(after)})
		}
	}
	shared = slices.DeleteFunc(shared, func(m marks) bool { return len(m.before)+len(m.after) == 0 })
	scanner := i.format.scanHead(i.head, header.end, header.dialect)
	defer scanner.Close()
	for record := scanner.Next(); record != nil && record.Line < headerLines && len(shared) > 0; record = scanner.Next() {
		if record.Len() != len(header.names) || record.IsBlank() {
			continue
		}
		found = true
		shared = slices.DeleteFunc(shared, func(m marks) bool {
			text := lex.TrimSpace(record.Field(m.field))
			return !bytes.HasPrefix(text, m.before) || !bytes.HasSuffix(text, m.after)
		})
	}
	if !found || len(shared) == 0 {
		return "", false
	}
	return header.names[shared[0].field], true
}
