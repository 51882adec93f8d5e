package javaregexp

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// lineBreaks are the characters that end a line in Java. In Go only \n does.
const lineBreaks = `\n\r\x{85}\x{2028}\x{2029}`

// flags are those of (?isum).
type flags struct{ ignoreCase, dotAll, unicodeCase, multiline bool }

// translator rewrites a pattern in Go's syntax. It keeps its first error, and then sees no more of the pattern.
type translator struct {
	rest string
	out  strings.Builder
	err  error

	flags flags
	// outer holds the flags around each open group.
	outer []flags
	// captures counts the engine's groups. See Regexp for the others.
	captures     int
	groups, ends []int
	names        map[string]int
	looksBack    bool
}

func translate(pattern string) *translator {
	t := &translator{rest: pattern, captures: 1, groups: []int{1}, names: map[string]int{}}
	for t.rest != "" {
		t.item()
	}
	return t
}

func (t *translator) fail(err error) {
	if t.rest = ""; t.err == nil {
		t.err = err
	}
}

func (t *translator) refuse(feature string) {
	t.fail(fmt.Errorf("%s is not supported; write the pattern without it", feature))
}

func (t *translator) write(text string) { t.out.WriteString(text) }

func (t *translator) next() rune {
	r, size := utf8.DecodeRuneInString(t.rest)
	t.rest = t.rest[size:]
	return r
}

func (t *translator) skip(prefix string) (found bool) {
	t.rest, found = strings.CutPrefix(t.rest, prefix)
	return found
}

// take passes what a pattern anchored at the start matches, and returns its groups.
func (t *translator) take(pattern *regexp.Regexp) []string {
	match := pattern.FindStringSubmatch(t.rest)
	if match != nil {
		t.rest = t.rest[len(match[0]):]
	}
	return match
}

var (
	quantifier = regexp.MustCompile(`^(?:[*+?]|\{\d+(?:,\d*)?\})([?+]?)`)
	groupName  = regexp.MustCompile(`^\?<([a-zA-Z][a-zA-Z0-9]*)>`)
	groupFlags = regexp.MustCompile(`^\?([a-zA-Z]*)(?:-([a-zA-Z]*))?([:)])`)
)

func (t *translator) item() {
	if match := t.take(quantifier); match != nil {
		if t.write(match[0]); match[1] == "+" {
			t.refuse("a possessive quantifier")
		}
		return
	}
	switch r := t.next(); {
	case r == '\\':
		t.escape()
	case r == '[':
		t.class()
	case r == '(':
		t.group()
	case r == ')' && len(t.outer) > 0:
		t.flags, t.outer = t.outer[len(t.outer)-1], t.outer[:len(t.outer)-1]
		t.write(")")
	case r == ')' || r == '{':
		t.fail(fmt.Errorf(`a %c is out of place; write \\%[1]c for the character`, r))
	case r == '|':
		t.write("|")
	case r == '.' && t.flags.dotAll:
		t.write("(?s:.)")
	case r == '.':
		t.write("[^" + lineBreaks + "]")
	case r == '^' && t.flags.multiline:
		t.lookBack("(?m:^)")
	case r == '^':
		t.lookBack(`\A`)
	case r == '$' && t.flags.multiline:
		t.write("(?m:$)")
	case r == '$':
		t.end()
	default:
		t.literal(r)
	}
}

func (t *translator) lookBack(assertion string) {
	t.looksBack = true
	t.write(assertion)
}

// end writes $, which also matches before a last line break. The engine cannot look ahead,
// so it takes the line break, and an empty group marks where the match really ends.
func (t *translator) end() {
	t.captures++
	t.ends = append(t.ends, t.captures)
	t.write(`(?:()(?:\r\n|[` + lineBreaks + `])?\z)`)
}

func (t *translator) literal(r rune) {
	switch {
	case t.flags.ignoreCase && t.flags.unicodeCase:
		t.write("(?i:" + quote(r) + ")")
	case t.flags.ignoreCase && r < utf8.RuneSelf && unicode.IsLetter(r):
		t.write("[" + quote(r) + quote(r^0x20) + "]")
	default:
		t.write(quote(r))
	}
}

func quote(r rune) string { return fmt.Sprintf(`\x{%x}`, r) }

// group reads what follows an opening bracket.
func (t *translator) group() {
	before := t.flags
	if match := t.take(groupFlags); match != nil {
		t.setFlags(match[1], true)
		if t.setFlags(match[2], false); match[3] == ":" {
			t.outer = append(t.outer, before)
			t.write("(?:")
		}
		return
	}
	switch name := t.take(groupName); {
	case name != nil:
		t.names[name[1]] = len(t.groups)
	case t.skip("?=") || t.skip("?!"):
		t.refuse("lookahead")
	case t.skip("?<=") || t.skip("?<!"):
		t.refuse("lookbehind")
	case t.skip("?>"):
		t.refuse("an atomic group")
	case t.skip("?"):
		t.fail(errors.New("Java has no such group; a named one is (?<name>...)")) //nolint:staticcheck // a proper noun
	}
	t.captures++
	t.groups, t.outer = append(t.groups, t.captures), append(t.outer, before)
	t.write("(")
}

func (t *translator) setFlags(letters string, on bool) {
	for _, letter := range letters {
		switch letter {
		case 'i':
			t.flags.ignoreCase = on
		case 's':
			t.flags.dotAll = on
		case 'u':
			t.flags.unicodeCase = on
		case 'm':
			t.flags.multiline = on
		default:
			t.refuse(fmt.Sprintf("the flag (?%c)", letter))
		}
	}
}

// escape reads what follows a backslash outside a class.
func (t *translator) escape() {
	switch {
	case t.skip("Q"):
		for _, r := range t.quoted() {
			t.literal(r)
		}
	case t.skip("A"):
		t.lookBack(`\A`)
	case t.skip("b"):
		t.lookBack(`\b`)
	case t.skip("B"):
		t.lookBack(`\B`)
	case t.skip("Z"):
		t.end()
	case t.skip("z"):
		t.write(`\z`)
	case t.skip("R"):
		t.write(`(?:\r\n|[\v\f` + lineBreaks + `])`)
	default:
		if set, r := t.escapedMember(); set != "" {
			t.write("[" + set + "]")
		} else {
			t.literal(r)
		}
	}
}

// quoted reads what follows \Q.
func (t *translator) quoted() (text string) {
	text, t.rest, _ = strings.Cut(t.rest, `\E`)
	return text
}
