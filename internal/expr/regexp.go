package expr

import (
	"strconv"

	"github.com/carbonload/carbonload/internal/expr/javaregexp"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

var noSuchGroup = &problem{"no such group in the pattern", "groups count from 1, by their opening brackets, and 0 is the whole match"}

func rlike(s site, args []node) node {
	return withPattern(s, booleanType, args[0], args[1], javaregexp.Compile, func(_ *Evaluator, text []byte, re *javaregexp.Regexp) []byte {
		return boolean(re.Contains(text))
	})
}

// withRegexp makes a function whose second argument is a regular expression.
func (s site) withRegexp(t schema.Type, args []node, op func(e *Evaluator, re *javaregexp.Regexp, args [][]byte) []byte) node {
	prepared := prepare(s, args[1], javaregexp.Compile)
	return variadic(t, args, func(e *Evaluator, v [][]byte) []byte {
		if re := prepared(e, v[1]); re != nil {
			return op(e, re, v)
		}
		return nil
	})
}

// regexpExtract gives the empty string where there is no match.
func regexpExtract(s site, args []node) node {
	return s.withRegexp(stringType, args, func(e *Evaluator, re *javaregexp.Regexp, v [][]byte) []byte {
		text, group := v[0], int(row.Int(v[2]))
		match, found := re.Find(text, 0)
		switch {
		case !found:
			return text[:0]
		case group < 0 || group > re.Groups():
			return e.fail(noSuchGroup, strconv.Itoa(group))
		}
		return match.Group(text, group)
	})
}

func regexpReplace(s site, args []node) node {
	if args[3].value == nil || row.Int(args[3].value) < 1 {
		return s.fail("the position must be a constant of 1 or more")
	}
	skipped := int(row.Int(args[3].value)) - 1
	return s.withRegexp(stringType, args[:3], func(e *Evaluator, re *javaregexp.Regexp, v [][]byte) []byte {
		start := characters.offset(v[0], skipped)
		text, copied := v[0][start:], 0
		match, found := re.Find(text, 0)
		if !found || skipped > 0 && len(text) == 0 {
			return v[0]
		}
		out := e.buffer
		out = append(out, v[0][:start]...)
		for ; found && !overfull(out); match, found = re.Next(text, match) {
			var err error
			if out, err = match.Expand(append(out, text[copied:match.Start]...), text, v[2], MaxComputedBytes); err != nil {
				return e.fail(&problem{"invalid replacement", err.Error()}, value.Excerpt(v[2]))
			}
			copied = match.End
		}
		return e.keep(append(out, text[copied:]...))
	})
}

// split keeps empty parts. A positive limit is the most parts, of which the last takes the rest.
func split(s site, args []node) node {
	return s.withRegexp(schema.ArrayOf(stringType), args, func(e *Evaluator, re *javaregexp.Regexp, v [][]byte) []byte {
		text, limit := v[0], row.Int(v[2])
		out, start, parts := e.buffer, 0, int64(1)
		for match, found := re.Find(text, 0); found && parts != limit && !overfull(out); match, found = re.Next(text, match) {
			if match.End == 0 || len(v[1]) == 0 && match.End == len(text) { // these cut nothing off
				continue
			}
			out, start = row.AppendBytes(out, text[start:match.Start]), match.End
			parts++
		}
		return e.keep(row.AppendBytes(out, text[start:]))
	})
}
