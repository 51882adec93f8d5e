package convert

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/schema"
)

// TrimHint is the fix for spaces outside a field's quotes.
const TrimHint = "TRIM='true' admits spaces before an opening quote and after a closing one"

// hint says how to mend a bad field. Hints only advise: no guess made here decides a value.
func (r *Rules) hint(p problem, v *value, text string) string {
	switch p {
	case malformed:
		if v.separator != nil {
			return fmt.Sprintf("%s; if it is several values, they must be separated by %q, or by what COMPLEX_DELIMITER_LEVEL_1 to _3 set",
				r.malformedHint(v, text), v.separator)
		}
		return r.malformedHint(v, text)
	case outOfRange:
		if v.kind == schema.Timestamp {
			return "timestamps must lie in the years 1 to 9999 in UTC"
		}
		return "give the column a wider type"
	case empty:
		return "IS_EMPTY_DATA_BAD_RECORD='false' loads an empty field as NULL"
	case tooLong:
		return "name the column in the table property LONG_STRING_COLUMNS"
	case undecodable:
		return "name the file's encoding with ENCODING, such as 'windows-1252', 'GBK' or 'UTF-16LE'"
	case textAfterQuote:
		if trimmed := strings.TrimRight(text, " \t"); trimmed != text && strings.HasSuffix(trimmed, r.options.Quote) && !r.options.Trim {
			return TrimHint
		}
		return "write a quote inside a quoted field twice, or set QUOTECHAR to a character that the file does not use"
	case wrongMemberCount:
		return fmt.Sprintf("it needs %d members separated by %q; COMPLEX_DELIMITER_LEVEL_1 to _3 set the separators", len(v.members), v.delimiter[0])
	case keyWithoutValue:
		return fmt.Sprintf("a key and its value are separated by %q; COMPLEX_DELIMITER_LEVEL_1 to _3 set the separators", v.delimiter[1])
	case nullKey:
		return "BAD_RECORDS_ACTION='FORCE' drops such entries"
	case repeatedKey:
		return "BAD_RECORDS_ACTION='FORCE' keeps the last value of each key"
	}
	return ""
}

var (
	decimalComma  = regexp.MustCompile(`^[-+]?[\d.]*\d,\d+$`)
	groupedDigits = regexp.MustCompile(`^[-+]?\d{1,3}([,.' \x{a0}\x{202f}]\d{2,3})*[,.' \x{a0}\x{202f}]\d{3}([.,]\d+)?$`)
	hasDecimals   = regexp.MustCompile(`^[-+]?(\d*\.\d+|\d+\.|[\d.]+[eE][-+]?\d+)$`)
	nullWords     = map[string]bool{"null": true, "nil": true, "none": true, "na": true, "n/a": true, "#n/a": true, "nan": true, "-": true, `\n`: true}
)

func (r *Rules) malformedHint(v *value, text string) string {
	switch {
	case text == r.options.NullFormat:
		return "the marker of SERIALIZATION_NULL_FORMAT means NULL only without quotes"
	case nullWords[strings.ToLower(text)]:
		return fmt.Sprintf("if it means NULL, set SERIALIZATION_NULL_FORMAT='%s'", text)
	case enclosedBy(text, r.options.Quote) && !r.options.Trim:
		return TrimHint
	case enclosedBy(text, "'") && r.options.Quote != "'":
		return `if fields are quoted with apostrophes, set QUOTECHAR="'"`
	case v.kind == schema.Date:
		return dateHint("DATEFORMAT", r.options.DateFormat, text)
	case v.kind == schema.Timestamp:
		return dateHint("TIMESTAMPFORMAT", r.options.TimestampFormat, text)
	case v.kind == schema.Boolean:
		return "write true or false"
	case v.kind == schema.Binary:
		return "check BINARY_DECODER; without it the field's own bytes are stored"
	case v.largest > 0 && hasDecimals.MatchString(text):
		return "an integer has no point or exponent; make the column DECIMAL or DOUBLE"
	case groupedDigits.MatchString(text):
		return "write numbers without thousands separators, and with a point before any decimals"
	case decimalComma.MatchString(text):
		return "write numbers with a decimal point, not a comma"
	case strings.ContainsAny(text, "0123456789"):
		return "write the number alone, in ASCII, with any minus sign in front; or make the column STRING"
	}
	return "correct the value, or make the column STRING"
}

func enclosedBy(text, quote string) bool {
	return len(text) > 1 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote)
}

type namedPattern struct {
	text string
	*datetime.Pattern
}

// commonPatterns are those that a hint may propose.
var commonPatterns = sync.OnceValue(func() (patterns []namedPattern) {
	dates := []string{
		"yyyy-MM-dd", "yyyy/MM/dd", "yyyy.MM.dd", "yyyyMMdd", "dd/MM/yyyy", "MM/dd/yyyy", "dd-MM-yyyy", "MM-dd-yyyy", "dd.MM.yyyy",
		"dd/MM/yy", "MM/dd/yy", "dd.MM.yy", "dd-MMM-yyyy", "dd-MMM-yy", "dd MMM yyyy", "MMM dd, yyyy", "yyyy年MM月dd日",
	}
	for _, date := range dates {
		for _, clock := range []string{"", " HH:mm", " HH:mm:ss", " HH:mm:ss.SSS", " hh:mm a", " hh:mm:ss a"} {
			if pattern, err := datetime.Compile(date + clock); err == nil {
				patterns = append(patterns, namedPattern{date + clock, pattern})
			}
		}
	}
	return patterns
})

func dateHint(option, given, text string) string {
	var fitting []string
	for _, pattern := range commonPatterns() {
		if _, ok := pattern.Parse([]byte(text)); ok {
			fitting = append(fitting, fmt.Sprintf("%s='%s'", option, pattern.text))
		}
	}
	switch {
	case len(fitting) > 0:
		return "it would fit " + strings.Join(fitting, " or ")
	case given != "":
		return fmt.Sprintf("it must exist in the calendar and fit %s %q", option, given)
	}
	return "it must exist in the calendar and be in ISO 8601, such as 2024-01-31, unless " + option + " gives a pattern"
}
