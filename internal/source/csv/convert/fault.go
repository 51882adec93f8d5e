package convert

import (
	"fmt"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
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
	notPostgres
)

// TrimHint is the fix for spaces outside a field's quotes.
const TrimHint = "TRIM='true' admits spaces before an opening quote and after a closing one"

// unexplained is every fault of a trial. Nothing writes to it.
var unexplained = new(source.BadRecord)

// startFault reports whether a fault is the record's first, and needs words.
func (p *Packer) startFault(text []byte) bool {
	switch {
	case p.fault != nil:
		return false
	case p.trials == nil:
		p.fault = unexplained
		return false
	}
	p.fault = &source.BadRecord{Value: value.Excerpt(text)}
	return true
}

// fail records a fault, unless the record already has one.
func (p *Packer) fail(f flaw, v *valueType, text []byte) {
	if p.startFault(text) {
		p.fault.Reason, p.fault.Hint = p.rules.explain(f, v)
	}
}

// failToParse is fail for a problem that a parser found.
func (p *Packer) failToParse(problem value.Problem, v *valueType, text []byte) {
	if problem == value.Malformed && !p.decodable && !p.rules.Decodable(text) {
		p.fail(undecodable, v, text)
	}
	if !p.startFault(text) {
		return
	}
	notation := p.rules.notation
	p.fault.Reason, p.fault.Hint = notation.Reason(problem, v.scalar.Type), value.LongMemberHint
	if problem != value.TooLong || v.level == 0 {
		const longestTried = 1000 // a longer text is cut to one that no option reads
		tried := string(text[:min(len(text), longestTried)])
		if len(text) > longestTried {
			tried += "..."
		}
		p.fault.Hint = notation.Hint(problem, v.scalar.Type, tried)
	}
}

var postgresExamples = map[schema.Kind]string{
	schema.Array: `{1,"a b",NULL}, with as many levels of braces as the type has`, schema.Struct: `(1,"a b",), with one item for each member`,
	schema.Map: `"a"=>"1", "b"=>NULL`,
}

// explain words a flaw, and says how to mend it if no option is found to.
func (r *Rules) explain(f flaw, v *valueType) (reason, hint string) {
	switch f {
	case empty:
		return "empty", "give it a value"
	case undecodable:
		if reason = "not valid UTF-8"; r.options.Encoding != "" {
			reason = "not valid in the ENCODING given"
		}
		return reason, "name the file's encoding with ENCODING, such as 'windows-1252', 'GBK' or 'UTF-16LE'"
	case textAfterQuote:
		return "text after a closing quote", "write a quote inside a quoted field twice"
	case wrongMemberCount:
		return "the wrong number of STRUCT members", fmt.Sprintf("it needs %d members separated by %q", len(v.members), r.complexDelimiters[v.level])
	case keyWithoutValue:
		return "a MAP key without a value", fmt.Sprintf("a key and its value are separated by %q", r.complexDelimiters[v.level+1])
	case nullKey:
		return "a NULL MAP key", "BAD_RECORDS_ACTION='FORCE' drops such entries"
	case repeatedKey:
		return "a repeated MAP key", "BAD_RECORDS_ACTION='FORCE' keeps the last value of each key"
	default:
		kind := v.scalar.Type.Kind
		return "not PostgreSQL's text for " + kind.String(), "write it as in " + postgresExamples[kind]
	}
}
