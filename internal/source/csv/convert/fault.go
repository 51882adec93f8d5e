package convert

import (
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
)

// flaw is what is wrong with a field, other than what its type's parser finds.
type flaw uint8

const (
	empty flaw = iota
	undecodable
	textAfterQuote
	wrongMemberCount
	keyWithoutValue
	nullKey
	repeatedKey
)

// TrimHint is the fix for spaces outside a field's quotes.
const TrimHint = "TRIM='true' admits spaces before an opening quote and after a closing one"

// fail records a fault, unless the record already has one.
func (p *Packer) fail(f flaw, v *valueType, text []byte) {
	if p.fault == nil {
		p.fault = &source.BadRecord{Value: value.Excerpt(text)}
		p.fault.Reason, p.fault.Hint = p.rules.explain(f, v, p.fault.Value)
	}
}

// failToParse is fail for a problem that a parser found.
func (p *Packer) failToParse(problem value.Problem, v *valueType, text []byte) {
	if problem == value.Malformed && !p.decodable && !p.rules.Decodable(text) {
		p.fail(undecodable, v, text)
	}
	if p.fault != nil {
		return
	}
	excerpt, notation := value.Excerpt(text), p.rules.notation
	p.fault = &source.BadRecord{Value: excerpt, Reason: notation.Reason(problem, v.scalar.Type)}
	if problem == value.Malformed {
		p.fault.Hint = p.rules.punctuationHint(excerpt)
	}
	if p.fault.Hint == "" {
		p.fault.Hint = notation.Hint(problem, v.scalar.Type, excerpt)
	}
	if problem == value.Malformed && v.separator != nil {
		p.fault.Hint += fmt.Sprintf("; if it is several values, they must be separated by %q, or by what COMPLEX_DELIMITER_LEVEL_1 to _3 set", v.separator)
	}
}

// explain words a flaw, and says how to mend it. Hints only advise: no guess made here decides a value.
func (r *Rules) explain(f flaw, v *valueType, text string) (reason, hint string) {
	switch f {
	case empty:
		return "empty", "IS_EMPTY_DATA_BAD_RECORD='false' loads an empty field as NULL"
	case undecodable:
		if reason = "not valid UTF-8"; r.options.Encoding != "" {
			reason = "not valid in the ENCODING given"
		}
		return reason, "name the file's encoding with ENCODING, such as 'windows-1252', 'GBK' or 'UTF-16LE'"
	case textAfterQuote:
		hint = "write a quote inside a quoted field twice, or set QUOTECHAR to a character that the file does not use"
		if trimmed := strings.TrimRight(text, " \t"); trimmed != text && strings.HasSuffix(trimmed, r.options.Quote) && !r.options.Trim {
			hint = TrimHint
		}
		return "text after a closing quote", hint
	case wrongMemberCount:
		return "the wrong number of STRUCT members",
			fmt.Sprintf("it needs %d members separated by %q; COMPLEX_DELIMITER_LEVEL_1 to _3 set the separators", len(v.members), v.delimiter[0])
	case keyWithoutValue:
		return "a MAP key without a value",
			fmt.Sprintf("a key and its value are separated by %q; COMPLEX_DELIMITER_LEVEL_1 to _3 set the separators", v.delimiter[1])
	case nullKey:
		return "a NULL MAP key", "BAD_RECORDS_ACTION='FORCE' drops such entries"
	default:
		return "a repeated MAP key", "BAD_RECORDS_ACTION='FORCE' keeps the last value of each key"
	}
}

var nullWords = map[string]bool{"null": true, "nil": true, "none": true, "na": true, "n/a": true, "#n/a": true, "nan": true, "-": true, `\n`: true}

// punctuationHint looks for a marker of NULL, or for quotes, in text that is no value.
func (r *Rules) punctuationHint(text string) string {
	switch {
	case text == r.options.NullFormat:
		return "the marker of SERIALIZATION_NULL_FORMAT means NULL only without quotes"
	case nullWords[strings.ToLower(text)]:
		return fmt.Sprintf("if it means NULL, set SERIALIZATION_NULL_FORMAT='%s'", text)
	case enclosedBy(text, r.options.Quote) && !r.options.Trim:
		return TrimHint
	case enclosedBy(text, "'") && r.options.Quote != "'":
		return `if fields are quoted with apostrophes, set QUOTECHAR="'"`
	}
	return ""
}

func enclosedBy(text, quote string) bool {
	return len(text) > 1 && strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote)
}
