package csv

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/convert"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	escapeHint     = `if a backslash escapes the quote after it, as in CarbonData, set ESCAPECHAR='\'`
	bareEscapeHint = `if a backslash escapes what follows it, as in MySQL's exports, set ESCAPE_UNENCLOSED_FIELD='\'`
	commentHint    = "if lines that start with # are comments, as in CarbonData, set COMMENTCHAR='#'"
	noQuoteHint    = "if no field is quoted, set QUOTECHAR=''"
	jsonHint       = "it seems to be JSON; set FILEFORMAT='json'"
	hiveHint       = `if it is a Hive text table, set DIALECT='hive', and otherwise DELIMITER='\001'`
	footerAdvice   = "if it is among the file's last lines, SKIP_FOOTER drops them"
)

// advise returns the hint for a bad record: a cause in the record as a whole if there is one, and otherwise the fault's own.
func (s *scan) advise(record *lex.Record, fault *source.BadRecord) string {
	hint := s.notARowHint(record, fault)
	count := s.layout.fieldCount(record)
	if hint == "" && fault.Column == "" { // for a column, the packer has tried options on the value itself
		hint = s.punctuationHint(record)
	}
	if hint == "" && s.format.options.LineSeparator != "" && fault.Column != "" && strings.Trim(fault.Value, "\r\n") != fault.Value {
		hint = `the value holds part of a line end; set LINE_SEPARATOR to the file's own, such as '\r\n'`
	}
	if hint = cmp.Or(hint, fault.Hint); count != s.layout.Fields && s.format.options.Dialect != schema.CarbonData {
		return fmt.Sprintf("it has %s, not %d; %s", source.Plural(count, "field"), s.layout.Fields, hint)
	}
	return hint
}

var (
	totalsLabel      = regexp.MustCompile(`(?i)^["\s]*(((grand|sub)[ -]?)?totals?|sum|summe|gesamt|合计|总计|合計)["\s:]*$`)
	rowCount         = regexp.MustCompile(`^\(\d+ rows?( affected)?\)$`)
	spreadsheetError = regexp.MustCompile(`^#(N/A|[A-Z/0]+[!?])`)
	jsonStart        = regexp.MustCompile(`^\s*(\[\s*)?\{\s*"[^"\n]*"\s*:`)
	// unit matches what may stand below a name, and plainUnit what is hardly anything else: kg, (m2), °C, a rule of dashes.
	plainUnit = regexp.MustCompile(`[°%/(\[²³]|^-{2,}$|^([kcmµnMG]?([gmslLWVAJNB]|Wh|Pa|Hz)[23]?|h|min|deg[CF]?|lbs?|pp[mb]|pcs|EUR|USD|GBP|[$€£])$`)
	unit      = regexp.MustCompile(`^\D*(\pL\^?-?[123]\D*)*$`)
	nullWord  = regexp.MustCompile(`(?i)^(null|nil|none|#?n/?a|nan|\\n|[-.?])$`)
)

// notARowHint recognises the lines that are no rows, but that only the user can say so of.
func (s *scan) notARowHint(record *lex.Record, fault *source.BadRecord) string {
	text, options := record.Content(), &s.format.options
	atTop, lines := s.origin+record.Offset == s.layout.DataStart, s.layout.DataLine+1
	switch fence := bytes.HasPrefix(text, []byte("```")); {
	case fence && atTop && s.layout.Header == nil:
		return fmt.Sprintf("it is a Markdown fence; drop it with SKIP_HEADER='%d', and the closing one with SKIP_FOOTER", lines)
	case fence:
		return "it is a Markdown fence; " + footerAdvice
	case s.layout.Header == nil && jsonStart.Match(text):
		return jsonHint
	case rowCount.Match(text):
		return "it seems to be a count of rows; " + footerAdvice
	case atTop && s.layout.Header != nil && s.holdsUnits(record):
		hint := fmt.Sprintf("it seems to be a row of units; drop it and the header with SKIP_HEADER='%d', and name the fields with FILEHEADER", lines)
		if delimiter := s.layout.Delimiter; options.Delimiter == "" && s.layout.Announced == "" && delimiter != "," {
			hint += fmt.Sprintf(", beside DELIMITER='%s'", strings.ReplaceAll(delimiter, "\t", `\t`))
		}
		return hint
	case options.Comment == "" && bytes.HasPrefix(text, []byte("#")) && !spreadsheetError.Match(text) &&
		(fault.Column == "" || strings.HasPrefix(fault.Value, "#") || bytes.HasPrefix(text, []byte("# "))):
		return commentHint
	case record.IsBlank():
		return "SKIP_EMPTY_LINE='true' skips blank lines"
	case fault.Column != "" && strings.EqualFold(strings.TrimPrefix(fault.Value, utf8Mark), fault.Column):
		if atTop && s.layout.Header == nil {
			return fmt.Sprintf("the line seems to be a header; drop it with SKIP_HEADER='%d', or set HEADER='true' and give no FILEHEADER", lines)
		}
		return "the line seems to be the header of another export; load that as a file of its own"
	case atTop && s.layout.Header == nil && fault.Column != "" && !strings.Contains(fault.Hint, "=") && len(s.wordsForNumbers(record)) > 0:
		return fmt.Sprintf("if the line is a header, drop it with SKIP_HEADER='%d'; otherwise %s", lines, fault.Hint)
	}
	for i := range min(record.Len(), 3) {
		if field := record.Field(i); len(field) < 20 && totalsLabel.Match(field) {
			return "it seems to be a totals row; " + footerAdvice + ", and BAD_RECORDS_ACTION='IGNORE' drops it anywhere"
		}
	}
	return ""
}

// holdsUnits reports whether a record has a unit, or nothing, wherever a number or a time should be.
func (s *scan) holdsUnits(record *lex.Record) bool {
	words := s.wordsForNumbers(record)
	return len(words) > 1 || slices.ContainsFunc(words, plainUnit.MatchString)
}

// wordsForNumbers returns the words that a record has where numbers and times should be, or nil if any such field holds more than a word.
func (s *scan) wordsForNumbers(record *lex.Record) (words []string) {
	var scratch []byte
	for i, column := range s.in.Columns {
		field, kind := s.layout.fieldOf(i), column.Type.Kind
		if column.Constant != nil || field >= record.Len() || kind == schema.String || kind == schema.Binary || kind == schema.Boolean || kind.Complex() {
			continue
		}
		text, _ := s.dialect.Unquote(record.Field(field), &scratch)
		if text = lex.TrimSpace(text); len(text) > 40 || !unit.Match(text) {
			return nil
		}
		if len(text) > 0 && !nullWord.Match(text) {
			words = append(words, string(text))
		}
	}
	return words
}

// punctuationHint names an option under which the record has the right fields. It tries each before it says so.
func (s *scan) punctuationHint(record *lex.Record) string {
	text, options, delimiter := record.Content(), s.format.options, s.layout.Delimiter
	has := func(part string) bool { return bytes.Contains(text, []byte(part)) }
	fits := func(delimiter string, change func(*schema.CSVOptions)) bool {
		changed := options
		change(&changed)
		dialect, err := lex.NewDialect(changed, delimiter)
		return err == nil && s.hasShapeUnder(dialect, text)
	}
	const longest = 1 << 20 // a trial holds the record again
	if len(text) > longest || s.hasShapeUnder(s.dialect, text) {
		return ""
	}
	switch {
	case s.format.showsEscapes(text) && fits(delimiter, func(o *schema.CSVOptions) { o.Escape = `\` }):
		return escapeHint
	case options.UnenclosedEscape == "" && has(`\`) &&
		(bytes.HasSuffix(text, []byte(`\`)) && record.Len() < s.layout.Fields || fits(delimiter, func(o *schema.CSVOptions) { o.UnenclosedEscape = `\` })):
		return bareEscapeHint
	case !options.NoQuote && has(options.Quote) && fits(delimiter, func(o *schema.CSVOptions) { o.Trim = true }):
		return convert.TrimHint
	case !options.NoQuote && has(options.Quote) && fits(delimiter, func(o *schema.CSVOptions) { o.NoQuote = true }):
		return "write a quote inside a quoted field twice; " + noQuoteHint
	case has(`"`) && fits(delimiter, func(o *schema.CSVOptions) { o.Quote, o.NoQuote = `"`, false }):
		return `if fields are quoted, set QUOTECHAR='"'`
	case has("'") && fits(delimiter, func(o *schema.CSVOptions) { o.Quote, o.NoQuote = "'", false }):
		return `if fields are quoted with apostrophes, set QUOTECHAR="'"`
	}
	for _, other := range append([]string{"\x01"}, usualDelimiters...) {
		switch {
		case !has(other) || !fits(other, func(*schema.CSVOptions) {}):
		case s.layout.Header != nil:
			return fmt.Sprintf("its fields are separated by %q, and the header's by %q", other, delimiter)
		case other == "\x01":
			return hiveHint
		default:
			return fmt.Sprintf("if fields are separated by %q, set DELIMITER", other)
		}
	}
	return ""
}

// hasShapeUnder reports whether text is well-formed records of the file's width under a dialect.
func (s *scan) hasShapeUnder(d *lex.Dialect, text []byte) bool {
	scanner := s.format.scanText(text, d)
	defer scanner.Close()
	var scratch []byte
	for record := scanner.Next(); record != nil; record = scanner.Next() {
		if s.layout.fieldCount(record) != s.layout.Fields {
			return false
		}
		for i := range record.Len() {
			if _, quoting := d.Unquote(record.Field(i), &scratch); quoting == lex.Malformed {
				return false
			}
		}
	}
	return scanner.Err() == nil
}
