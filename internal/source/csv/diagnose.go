package csv

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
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
	if s.format.options.Dialect == schema.CarbonData {
		if valueFault == nil {
			s.passed.reshaped++
		}
		return valueFault
	}
	fault := &source.BadRecord{Value: value.Excerpt(record.Content()), Reason: "too few fields"}
	fault.Hint = "BAD_RECORDS_ACTION='FORCE' loads missing fields as NULL"
	if count > wanted {
		fault.Reason, fault.Hint = "too many fields", "BAD_RECORDS_ACTION='FORCE' drops surplus fields"
		if !s.format.options.NoQuote {
			fault.Hint = fmt.Sprintf("a value that holds %q must be quoted, even a number with a decimal comma or a thousands separator", s.dialect.Delimiter())
		}
	}
	return fault
}

func (f *format) showsEscapes(text []byte) bool {
	return f.options.Escape == "" && !f.options.NoQuote && bytes.Contains(text, []byte(`\`+f.options.Quote))
}

// quoteHint advises on a record that starts with head and whose quote is never closed.
func (f *format) quoteHint(head []byte) string {
	switch {
	case f.showsEscapes(head):
		return escapeHint
	case f.options.Comment == "" && bytes.HasPrefix(head, []byte("#")):
		return commentHint
	}
	return "close it or, " + noQuoteHint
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
