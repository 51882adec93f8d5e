package value

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Reason words a problem with a value of the type, as one of a small fixed set of phrases.
func (n *Notation) Reason(p Problem, t schema.Type) string {
	switch name := t.Kind.String(); {
	case p == OutOfRange:
		return "out of range for " + t.String()
	case p == TooLong:
		return fmt.Sprintf("longer than %d characters", MaxStringLength)
	case t.Kind == schema.Binary:
		return "not " + n.options.BinaryDecoder
	case strings.HasPrefix(name, "I"):
		return "not an " + name
	default:
		return "not a " + name
	}
}

var (
	decimalComma  = regexp.MustCompile(`^[-+]?[\d.]*\d,\d+$`)
	groupedDigits = regexp.MustCompile(`^[-+]?\d{1,3}([,.' \x{a0}\x{202f}]\d{2,3})*[,.' \x{a0}\x{202f}]\d{3}([.,]\d+)?$`)
	hasDecimals   = regexp.MustCompile(`^[-+]?(\d*\.\d+|\d+\.|[\d.]+[eE][-+]?\d+)$`)
)

// Hint says how to mend text that has a problem. It only advises: no guess made here decides a value.
func (n *Notation) Hint(p Problem, t schema.Type, text string) string {
	switch {
	case p == TooLong:
		return "name the column in the table property LONG_STRING_COLUMNS"
	case p == OutOfRange && t.Kind == schema.Timestamp:
		return "timestamps must lie in the years 1 to 9999 in UTC"
	case p == OutOfRange:
		return "give the column a wider type"
	case t.Kind == schema.Date:
		return dateHint("DATEFORMAT", n.options.DateFormat, text)
	case t.Kind == schema.Timestamp:
		return dateHint("TIMESTAMPFORMAT", n.options.TimestampFormat, text)
	case t.Kind == schema.Boolean:
		return "write true or false"
	case t.Kind == schema.Binary:
		return "check BINARY_DECODER; without it the field's own bytes are stored"
	case largestInteger[t.Kind] > 0 && hasDecimals.MatchString(text):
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
