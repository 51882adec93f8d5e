package schema

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// javaEscape matches a backslash and what it escapes in a Java string.
var javaEscape = regexp.MustCompile(`\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|[[:punct:]btnfr])`)

var javaControls = map[string]string{"b": "\b", "t": "\t", "n": "\n", "f": "\f", "r": "\r"}

// decode returns an option's value with Java's escapes decoded. A backslash
// alone stands for itself; one before any other letter is a mistake.
func (r *optionsReader) decode(name string) string {
	const longest = 64
	text := r.given[name]
	if len(text) > longest || text != `\` && strings.Contains(javaEscape.ReplaceAllString(text, ""), `\`) {
		r.refuse(name, `a character, or an escape such as \t, \001 or \u0001`)
		return ""
	}
	return unescape(text)
}

// unescape decodes Java's escapes, and leaves any other backslash as it is.
func unescape(text string) string {
	return javaEscape.ReplaceAllStringFunc(text, func(escape string) string {
		body := escape[1:]
		if control, ok := javaControls[body]; ok {
			return control
		}
		digits, base := body, 8
		if body[0] == 'u' {
			digits, base = body[1:], 16
		}
		if code, err := strconv.ParseUint(digits, base, 16); err == nil {
			return string(rune(code))
		}
		return body
	})
}

// firstCharacter decodes an option of which CarbonData uses only the first character.
func (r *optionsReader) firstCharacter(name string) string {
	text := r.decode(name)
	_, width := utf8.DecodeRuneInString(text)
	if width < len(text) {
		r.warn(name, "%q is longer than one character; only %q is used", text, text[:width])
	}
	return text[:width]
}

// ascii returns text if it is one ASCII character or none.
func (r *optionsReader) ascii(name, text string) string {
	switch {
	case text == `\\`:
		r.fail(name, `must be one character; literals in LOAD DATA have no escapes, so write '\' for a backslash`)
	case len(text) > 1 || text != "" && text[0] >= utf8.RuneSelf:
		r.refuse(name, "one ASCII character")
	}
	return text
}

func (r *optionsReader) readDelimiter(name string) {
	if r.CSV.Delimiter = r.decode(name); r.CSV.Delimiter == "" {
		r.refuse(name, "one character or more")
	}
}

func (r *optionsReader) readQuote(name string) {
	r.CSV.Quote = r.ascii(name, r.firstCharacter(name))
	r.CSV.NoQuote = r.CSV.Quote == ""
}

func (r *optionsReader) readEscape(name string) {
	text := r.given[name]
	switch text {
	case `\n`, `\r`, `\t`, `\b`:
		text = javaControls[text[1:]]
	}
	r.CSV.Escape = r.ascii(name, text)
}

func (r *optionsReader) readLineSeparator(name string) {
	r.CSV.LineSeparator = r.decode(name)
	if n := utf8.RuneCountInString(r.CSV.LineSeparator); n < 1 || n > 2 {
		r.refuse(name, `one or two characters, such as \n or \r\n`)
	}
}

func (r *optionsReader) readComplexDelimiter(name string) {
	level, text := name[len(name)-1]-'1', r.given[name]
	if text == "" {
		r.refuse(name, "one or more characters")
	}
	r.CSV.ComplexDelimiters[level] = unescape(text)
}

func levelOption(level int) string { return "complex_delimiter_level_" + strconv.Itoa(level+1) }

// separateLevels moves each default separator past those of the levels above it,
// so that giving byte 2 for level 1 makes the others 3, 4 and 5, as in Hive.
func (r *optionsReader) separateLevels() {
	levels := r.CSV.ComplexDelimiters[:]
	for level := range levels {
		for !r.has(levelOption(level)) && slices.Contains(levels[:level], levels[level]) {
			levels[level] = string(rune(levels[level][0] + 1))
		}
	}
}

// checkSeparators refuses a character that is given two meanings.
func (r *optionsReader) checkSeparators() {
	csv := &r.CSV
	if csv.Escape == csv.Quote {
		csv.Escape = "" // a doubled quote is always read as one
	}
	differ := func(name, text, otherName, other string) {
		if !r.has(name) {
			name, otherName = otherName, name
		}
		if text != "" && text == other {
			r.fail(name, "must differ from %s; both are %.80q", strings.ToUpper(otherName), text)
		}
	}
	differ("delimiter", csv.Delimiter, "quotechar", csv.Quote)
	differ("delimiter", csv.Delimiter, "escapechar", csv.Escape)
	differ("delimiter", csv.Delimiter, "commentchar", csv.Comment)
	differ("commentchar", csv.Comment, "quotechar", csv.Quote)
	differ("escape_unenclosed_field", csv.UnenclosedEscape, "delimiter", csv.Delimiter)
	differ("escape_unenclosed_field", csv.UnenclosedEscape, "quotechar", csv.Quote)
	differ("escape_unenclosed_field", csv.UnenclosedEscape, "commentchar", csv.Comment)
	differ("complex_delimiter_level_2", csv.ComplexDelimiters[1], "complex_delimiter_level_1", csv.ComplexDelimiters[0])
	for level := range csv.ComplexDelimiters {
		// Defaults and escapes are left out, because byte 1 is a common delimiter of flat files.
		differ(levelOption(level), r.given[levelOption(level)], "delimiter", csv.Delimiter)
	}

	lineEnds := csv.LineSeparator
	if lineEnds == "" {
		lineEnds = "\r\n"
	}
	for _, option := range [][2]string{{"delimiter", csv.Delimiter}, {"quotechar", csv.Quote}, {"commentchar", csv.Comment}, {"escape_unenclosed_field", csv.UnenclosedEscape}} {
		if name, text := option[0], option[1]; text != "" && strings.Contains(lineEnds, text) {
			r.fail(name, "cannot be %q, which ends a line; see LINE_SEPARATOR", text)
		}
	}
}
