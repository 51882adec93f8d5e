package value

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Reason words a problem with a value of the type, as one of a small fixed set of phrases.
func (n *Notation) Reason(p Problem, t schema.Type) string {
	switch name := t.Kind.String(); {
	case p == OutOfRange:
		return "out of range for " + t.String()
	case p == Inexact:
		return "not exact as " + t.String()
	case p == TooLong:
		return fmt.Sprintf("longer than %d characters", MaxStringLength)
	case t.Kind == schema.Binary:
		return "not " + cmp.Or(n.options.BinaryDecoder, "bytea")
	case strings.HasPrefix(name, "I"):
		return "not an " + name
	default:
		return "not a " + name
	}
}

// The hints for a string that is TooLong: a column's, and one inside a nested value, which no option admits.
const (
	LongStringHint = "name the column in the table property LONG_STRING_COLUMNS"
	LongMemberHint = "shorten it: only a column of its own can hold a longer string"
)

// Hint says how to mend text that has a problem. It names an option only if the text
// was read under it, and it only advises: no guess made here decides a value.
func (n *Notation) Hint(p Problem, t schema.Type, text string) string {
	if p == TooLong {
		return LongStringHint
	}
	if p == Inexact {
		return "make the column STRING"
	}
	if fitting := n.fittingOptions(t, text); len(fitting) > 0 {
		hint := "it would fit " + strings.Join(fitting, " or ")
		if t.Kind == schema.Date && n.date != nil || t.Kind == schema.Timestamp && n.timestamp != nil {
			hint += "; for a file that mixes formats, list them with || between"
		}
		return hint
	}
	switch isTime := t.Kind == schema.Date || t.Kind == schema.Timestamp; {
	case isTime && p == OutOfRange:
		return "dates and timestamps must lie in the years 1 to 9999 in UTC"
	case isTime:
		return n.timeAdvice(t.Kind, text)
	case p == OutOfRange:
		return "give the column a wider type"
	case t.Kind == schema.Boolean:
		return "write true or false"
	case t.Kind == schema.Binary && n.options.BinaryDecoder != "" && strings.HasPrefix(text, `\x`):
		return "it looks like PostgreSQL's bytea, which a DIALECT for PostgreSQL reads in place of BINARY_DECODER"
	case t.Kind == schema.Binary:
		return "correct the value; with no decoder and no dialect, the field's own bytes are stored"
	case largestInteger[t.Kind] > 0 && n.reads(schema.Type{Kind: schema.Double}, text):
		return "an integer has no decimals; make the column DECIMAL or DOUBLE"
	case strings.HasPrefix(text, "["):
		return "no option reads a list in brackets from text; export it as a JSON array, or make the column STRING"
	case strings.ContainsAny(text, "0123456789"):
		return "write the number alone, with no unit and any groups in threes; or make the column STRING"
	}
	return "correct the value, or make the column STRING"
}

func (n *Notation) reads(t schema.Type, text string) bool {
	scalar := NewScalar(t)
	_, p := n.Append(nil, &scalar, []byte(text))
	return p == Fine
}

// fittingOptions words the remedies under which text is a value. Of those for a number,
// it gives the first for each value that they make of it, and that value if they differ.
func (n *Notation) fittingOptions(t schema.Type, text string) (fitting []string) {
	trials := n.trials
	if trials == nil {
		trials = NewTrials(n.options, n.With)
	}
	scalar, field, room := NewScalar(t), []byte(text), make([]byte, 0, 32)
	isNumber := scalar.Largest > 0 || t.Kind == schema.Decimal || t.Kind == schema.Double
	var numbers []string
	for remedy, changed := range trials.Under(remediesFor(t.Kind, text)) {
		packed, p := changed.Append(room, &scalar, field)
		if p != Fine {
			continue
		}
		if payload, _ := row.Next(packed); isNumber {
			number := Text(t, payload)
			if slices.Contains(numbers, number) {
				continue
			}
			numbers = append(numbers, number)
		}
		fitting = append(fitting, remedy.String())
	}
	for i := 0; len(numbers) > 1 && i < len(numbers); i++ {
		fitting[i] += " (as " + numbers[i] + ")"
	}
	return fitting
}

var (
	castRemedy     = Set("CAST", "true")
	binaryRemedies = []Remedy{Set("BINARY_DECODER", "hex"), Set("BINARY_DECODER", "base64")}
	numberRemedies = []Remedy{
		castRemedy, Set("LOCALE", "en"), Set("LOCALE", "de"), Set("LOCALE", "fr"),
		castRemedy.And("LOCALE", "en"), castRemedy.And("LOCALE", "de"), castRemedy.And("LOCALE", "fr"),
	}
	// epochByDigits holds the unit that puts a count of so many digits between 1973 and 2286.
	// Any unit reads any count, but one that makes a spreadsheet's 45322 a time in 1970 is no remedy.
	epochByDigits = map[int]string{
		9: "unix_seconds", 10: "unix_seconds", 12: "unix_millis", 13: "unix_millis", 15: "unix_micros", 16: "unix_micros",
	}
)

// remediesFor lists what is worth a trial.
func remediesFor(kind schema.Kind, text string) (remedies []Remedy) {
	switch kind {
	case schema.Boolean:
		return []Remedy{castRemedy}
	case schema.Binary:
		return binaryRemedies
	case schema.Date, schema.Timestamp:
		for _, pattern := range datetime.GuessPatterns(text) {
			remedies = append(remedies, Set(formatOption(kind), pattern))
		}
		if count, _ := cutDigits([]byte(strings.TrimPrefix(text, "-"))); epochByDigits[len(count)] != "" {
			remedies = append(remedies, Set(formatOption(kind), epochByDigits[len(count)]))
			if len(count) > 10 && strings.Contains(text, ".") { // only seconds take decimals by themselves
				remedies = append(remedies, castRemedy.And(formatOption(kind), epochByDigits[len(count)]))
			}
		}
		return remedies
	}
	return numberRemedies
}

// timeAdvice is for text that no format was found for.
func (n *Notation) timeAdvice(kind schema.Kind, text string) string {
	given := n.options.DateFormat
	if kind == schema.Timestamp {
		given = n.options.TimestampFormat
	}
	switch days, rest := cutDigits([]byte(text)); {
	case len(days) == 5 && (len(rest) == 0 || rest[0] == '.' || rest[0] == ','):
		return "it may be a spreadsheet's count of days, which no option reads; format the cells as dates and export them again"
	case len(days) == 0 && !strings.ContainsAny(text, "0123456789"):
		return "correct the value, or make the column STRING"
	case given != "":
		return fmt.Sprintf("it must exist in the calendar and fit %q", given)
	}
	return "it must exist in the calendar; write it as in 2024-01-31 or 2024-01-31 10:20:30+08:00"
}
