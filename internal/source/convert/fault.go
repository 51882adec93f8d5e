package convert

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/carbonload/carbonload/pkg/schema"
)

// problem is what is wrong with a field.
type problem uint8

const (
	fine problem = iota
	malformed
	outOfRange
	empty
	tooLong
	undecodable
	textAfterQuote
	wrongMemberCount
	keyWithoutValue
	nullKey
	repeatedKey
)

func unless(ok bool, p problem) problem {
	if ok {
		return fine
	}
	return p
}

// Fault is the first thing wrong with a record.
type Fault struct {
	// Column is empty when no column is at fault.
	Column string
	Value  string
	// Reason comes from a small fixed set. Hint may be empty.
	Reason, Hint string
}

// Excerpt returns text, cut to a length that suits a message.
func Excerpt(text []byte) string {
	const most = 200
	end := 0
	for count := 0; count < most && end < len(text); count++ {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	if end < len(text) {
		return string(text[:end]) + "..."
	}
	return string(text)
}

// fail records a fault, unless the record already has one.
func (c *converter) fail(p problem, v *value, text []byte) {
	if c.fault != nil {
		return
	}
	if p == malformed && !c.decodable && !c.Decodable(text) {
		p = undecodable
	}
	excerpt := Excerpt(text)
	c.fault = &Fault{Value: excerpt, Reason: c.reason(p, v), Hint: c.hint(p, v, excerpt)}
}

func (r *Rules) reason(p problem, v *value) string {
	switch p {
	case outOfRange:
		return "out of range for " + v.typ.String()
	case empty:
		return "empty"
	case tooLong:
		return fmt.Sprintf("longer than %d characters", MaxStringLength)
	case undecodable:
		if r.options.Encoding != "" {
			return "not valid in the ENCODING given"
		}
		return "not valid UTF-8"
	case textAfterQuote:
		return "text after a closing quote"
	case wrongMemberCount:
		return "the wrong number of STRUCT members"
	case keyWithoutValue:
		return "a MAP key without a value"
	case nullKey:
		return "a NULL MAP key"
	case repeatedKey:
		return "a repeated MAP key"
	}
	switch name := v.kind.String(); {
	case v.kind == schema.Binary:
		return "not " + r.options.BinaryDecoder
	case strings.HasPrefix(name, "I"):
		return "not an " + name
	default:
		return "not a " + name
	}
}
