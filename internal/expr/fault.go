package expr

import (
	"fmt"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Filter is the Output of a fault in Spec.Where.
const Filter = -1

// Fault says why an expression has no value for a row.
type Fault struct {
	// Output is the place in Spec.Select, or Filter.
	Output int
	// Reason is one of a small set of phrases, such as "not an INT". It holds none of the row's data.
	Reason string
	// Value is the offending value, cut short but not escaped. It may be empty.
	Value string
	// Hint says how to mend the statement or the data.
	Hint string
}

// problem is the part of a fault that does not depend on the row.
type problem struct{ reason, hint string }

var (
	divisionByZero = &problem{"division by zero", "divide by nullif(divisor, 0) to get NULL instead"}
	tooLarge       = &problem{"result too large", fmt.Sprintf("the values computed for one row may take %d MiB", MaxComputedBytes>>20)}
	tooLong        = &problem{new(value.Notation).Reason(value.TooLong, stringType), value.LongStringHint}
	memberTooLong  = &problem{tooLong.reason, value.LongMemberHint}
	notUTF8        = &problem{"not valid UTF-8", "keep the value as BINARY, or use TRY_CAST to get NULL instead"}
	noSuchElement  = &problem{"index out of range", "elements count from 0; test size(array) first"}
	nullKey        = &problem{"NULL as a map's key", "give the key a default with coalesce"}
	duplicateKey   = &problem{"duplicate key in a map", "the keys of one map must differ"}
	outsideYears   = &problem{"outside the years 1 to 9999", "a table holds no other dates and timestamps"}
)

func outOfRange(t schema.Type) *problem {
	return &problem{"out of range for " + t.String(), "cast to a wider type first, or give the column one"}
}

func malformed(t schema.Type) *problem {
	hint := "correct the value, or use TRY_CAST to get NULL instead"
	if isTime(t) {
		hint = "a cast reads 2024-01-31 12:30:00; give to_date or to_timestamp a pattern for anything else, or use TRY_CAST to get NULL instead"
	}
	return &problem{new(value.Notation).Reason(value.Malformed, t), hint}
}

// fail records a problem with a value, unless there is one already, and returns NULL.
func (e *Evaluator) fail(p *problem, culprit string) []byte {
	if e.problem == nil {
		e.problem, e.culprit = p, culprit
	}
	return nil
}

// failOn is fail for a value that is still a payload.
func (e *Evaluator) failOn(p *problem, t schema.Type, payload []byte) []byte {
	return e.fail(p, excerpt(t, payload))
}

func excerpt(t schema.Type, payload []byte) string {
	if t.Kind != schema.String {
		payload = speller{}.append(nil, &t, payload)
	}
	return value.Excerpt(payload)
}

func (e *Evaluator) takeFault(output int) Fault {
	fault := Fault{Output: output, Reason: e.problem.reason, Value: e.culprit, Hint: e.problem.hint}
	e.problem = nil
	return fault
}
