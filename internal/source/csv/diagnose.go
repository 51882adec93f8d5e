package csv

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/convert"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
)

// checkShape returns the fault of a record as a whole, which goes before that of any one value.
func (s *scan) checkShape(record *lex.Record, valueFault *source.BadRecord) *source.BadRecord {
	count, wanted := s.layout.fieldCount(record), s.layout.Fields
	if count == wanted {
		for _, field := range s.unused {
			if valueFault == nil && !record.SimpleQuotes {
				valueFault = s.packer.CheckQuotes(record, field)
			}
		}
		return valueFault
	}
	fault := &source.BadRecord{Value: value.Excerpt(record.Content()), Reason: "too few fields"}
	advice := "BAD_RECORDS_ACTION='FORCE' loads missing fields as NULL"
	if count > wanted {
		fault.Reason = "too many fields"
		advice = fmt.Sprintf("a value that holds %q must be quoted, and numbers take no decimal comma or thousands separator", s.dialect.Delimiter())
	}
	for _, other := range usualDelimiters {
		if other != s.dialect.Delimiter() && wanted > 1 && count < wanted && bytes.Count(record.Content(), []byte(other)) >= wanted-1 {
			advice = fmt.Sprintf("if fields are separated by %q, set DELIMITER", other)
		}
	}
	if count > wanted && !s.format.options.Trim && bytes.Contains(record.Content(), []byte(s.dialect.Delimiter()+" "+s.format.options.Quote)) {
		advice = convert.TrimHint
	}
	fault.Hint = fmt.Sprintf("it has %s, not %d; %s", source.Plural(count, "field"), wanted, advice)
	return fault
}

const (
	escapeHint  = `if a backslash escapes the quote after it, as in CarbonData, set ESCAPECHAR='\'`
	commentHint = "if lines that start with # are comments, as in CarbonData, set COMMENTCHAR='#'"
)

var totalsLabel = regexp.MustCompile(`(?i)^["\s]*(((grand|sub)[ -]?)?totals?|sum|summe|gesamt|合计|总计|合計)["\s:]*$`)

// recordHint looks for a cause of a fault in the record around it.
func (s *scan) recordHint(record *lex.Record, fault *source.BadRecord) string {
	text := record.Content()
	switch {
	case s.format.options.Comment == "" && bytes.HasPrefix(text, []byte("#")) && !bytes.HasPrefix(text, []byte("#N/A")):
		return commentHint
	case (!record.SimpleQuotes || fault.Column == "") && s.format.showsEscapes(text):
		return escapeHint
	case s.format.options.LineSeparator != "" && fault.Column != "" && strings.Trim(fault.Value, "\r\n") != fault.Value:
		return "the value holds part of a line end; without LINE_SEPARATOR, lines may end in LF, CRLF or CR"
	case record.IsBlank():
		return "SKIP_EMPTY_LINE='true' skips blank lines"
	case fault.Column != "" && strings.EqualFold(strings.TrimPrefix(fault.Value, utf8Mark), fault.Column):
		if s.format.options.Header {
			return "the header seems to be repeated; remove the line, or drop it with BAD_RECORDS_ACTION='IGNORE'"
		}
		return "the line seems to be a header; set HEADER='true' and give no FILEHEADER"
	}
	for i := range min(record.Len(), 3) {
		if field := record.Field(i); len(field) < 20 && totalsLabel.Match(field) {
			return "it seems to be a totals row; remove it, or drop it with BAD_RECORDS_ACTION='IGNORE'"
		}
	}
	return ""
}

func (f *format) showsEscapes(text []byte) bool {
	return f.options.Escape == "" && bytes.Contains(text, []byte(`\`+f.options.Quote))
}

// quoteHint advises on a record that starts with head and whose quote is never closed.
func (f *format) quoteHint(head []byte) string {
	switch {
	case f.showsEscapes(head):
		return escapeHint
	case f.options.Comment == "" && bytes.HasPrefix(head, []byte("#")):
		return commentHint
	}
	return "close it, or set QUOTECHAR to a character that the file does not use"
}

// scannerError explains why a scanner stopped at a line.
func (f *format) scannerError(scanner *lex.Scanner, line int64) error {
	head, size, quoted := scanner.Unfinished()
	switch err := scanner.Err(); {
	case errors.Is(err, lex.ErrTooWide):
		return source.FormatErrorf(line, "the record has more than %d fields, the limit of MAXCOLUMNS (at most %d columns); check DELIMITER and LINE_SEPARATOR",
			f.options.MaxColumns, maxFields)
	case errors.Is(err, lex.ErrUnclosedQuote):
		return source.FormatErrorf(line, "a quote is never closed in the record that starts %q; %s", value.Excerpt(head), f.quoteHint(head))
	case !errors.Is(err, lex.ErrTooLong):
		return err
	case size <= source.MaxRecordSize:
		return &source.TooLargeError{Size: size}
	case quoted:
		return source.FormatErrorf(line, "the record is longer than the limit of %d MiB, perhaps because a quote is never closed; %s", source.MaxRecordSize>>20, f.quoteHint(head))
	}
	return source.FormatErrorf(line, "the record is longer than the limit of %d MiB; if lines end in something else, set LINE_SEPARATOR", source.MaxRecordSize>>20)
}
