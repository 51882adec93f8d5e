package json

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/json/token"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	cutHint    = "fetch or write the file again"
	unwrapHint = "if the records lie under a key of one object, take them out first, as jq -c '.key[]' does"
)

// fail records a fault in a value of a type, unless the record already has one.
func (p *packer) fail(v *valueType, text []byte, reason, hint string) {
	if p.fault == nil {
		p.fault = &source.BadRecord{Column: v.column, Value: value.Excerpt(text), Reason: reason, Hint: hint}
	}
}

// failToParse is fail for a problem that a parser found.
func (p *packer) failToParse(v *valueType, notation *value.Notation, problem value.Problem, text []byte) {
	if p.fault != nil {
		return
	}
	t, excerpt := v.scalar.Type, value.Excerpt(text)
	hint := notation.Hint(problem, t, excerpt)
	switch isMember := v.levels < maxLevels-1; {
	case problem == value.TooLong && isMember:
		hint = value.LongMemberHint
	case notation == p.format.bare && strings.Contains(hint, "LOCALE"): // which has no effect on a JSON number
		hint = "make the column DECIMAL or DOUBLE"
	}
	p.fail(v, text, notation.Reason(problem, t), hint)
}

// failFlaw records and clears the flaw that the tokens have found in some text.
func (p *packer) failFlaw(v *valueType, text []byte) {
	switch t := p.tokens; {
	case t.Flaw == token.UnpairedSurrogate:
		p.fail(v, text, t.Flaw.String(), `an escape from \ud800 to \udfff is half a character; add the other half, or remove it`)
	case t.Transcoded:
		p.fail(v, text, "not valid in the file's encoding", `check ENCODING, convert the file to UTF-8, or write U+FFFD as \ufffd`)
	default:
		p.fail(v, text, t.Flaw.String(), "name the file's encoding with ENCODING")
	}
	p.tokens.Flaw = token.None
}

// failShape records that a value is of another kind than its type takes.
func (p *packer) failShape(v *valueType, text []byte) {
	if p.fault != nil {
		return
	}
	found := kindOf(text[0])
	switch kind := v.scalar.Type.Kind; {
	case v == p.record:
		p.fail(v, text, "not a JSON object", "it is "+found+"; a file may hold one object on each line, or one array of objects")
	case kind == schema.Array:
		p.fail(v, text, "not a JSON array", "it is "+found+"; a STRING would take any value")
	case kind.Complex():
		p.fail(v, text, "not a JSON object", "it is "+found+"; a STRING would take any value")
	default:
		p.fail(v, text, found+" in place of "+kind.String(), "a STRING would take any value")
	}
}

func kindOf(first byte) string {
	switch first {
	case '{':
		return "an object"
	case '[':
		return "an array"
	case '"':
		return "a string"
	case 't', 'f':
		return "a boolean"
	case 'n':
		return "null"
	}
	return "a number"
}

// lineFault explains the syntax error of the record that starts on the line in [start, end).
func lineFault(t *token.Scanner, start, end int) *source.BadRecord {
	line := trimLineEnd(t.Text[start:end])
	bad := &source.BadRecord{Value: value.Excerpt(line), Reason: "a cut line", Hint: "the line ends before its value does; complete it, or " + cutHint}
	if t.ErrorAt < start+len(line) {
		bad.Reason, bad.Hint = "not valid JSON", fmt.Sprintf("at byte %d of the record, %s", t.ErrorAt-start+1, explainSyntax(t, end))
	}
	switch first := bytes.TrimSpace(line); {
	case bytes.HasPrefix(first, []byte("```")):
		bad.Hint = "it is a Markdown fence; SKIP_HEADER and SKIP_FOOTER drop a file's first and last lines"
	case !bytes.ContainsAny(first, "{}[]") && bytes.ContainsAny(first, ",;\t"):
		bad.Hint += "; if the file is CSV, set FILEFORMAT='csv'"
	}
	return bad
}

// syntaxError words a syntax error past which the file cannot be read.
func (s *scan) syntaxError() error {
	w, t := &s.window, &s.window.tokens
	switch {
	case t.Error == token.TooDeep:
		return source.FormatErrorf(s.line(t.ErrorAt), "a value is nested past the limit of %d levels", schema.MaxNesting)
	case t.ErrorAt == t.End():
		return source.FormatErrorf(s.line(w.at), "the file ends inside the record that starts here; %s", cutHint)
	}
	return source.FormatErrorf(s.line(t.ErrorAt), "not valid JSON: %s; mend it, since a bad record can be passed over only in a file with one on each line",
		explainSyntax(t, w.lineEnd(t.ErrorAt)))
}

// explainSyntax says what was expected and what was found, in a line that ends at a position.
func explainSyntax(t *token.Scanner, lineEnd int) string {
	found := string(bytes.TrimRight(t.Text[t.ErrorAt:min(lineEnd, t.ErrorAt+100)], "\r"))
	text := fmt.Sprintf("%s, but found %.20q", t.Error, found)
	switch {
	case found == "":
		return fmt.Sprintf("%s, but the line ends", t.Error)
	case strings.HasPrefix(found, "NaN") || strings.HasPrefix(found, "Infinity"):
		return text + " (JSON has no such number; put it in quotes, or write null)"
	case t.Error == token.WantEnd && found[0] == ',':
		return text + " (records are separated by commas only inside [ and ])"
	}
	return text
}
