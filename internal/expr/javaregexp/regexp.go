// Package javaregexp runs Java's regular expressions on Go's engine. It rewrites what the two spell
// or mean differently, and refuses by name what needs backtracking.
package javaregexp

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// Regexp is a compiled pattern. It is safe for concurrent use.
type Regexp struct {
	// literal is the text of a pattern that matches nothing else, which needs no engine.
	literal []byte
	// engine has the whole match as its first group. So has resumed, which first passes one
	// character, to see what ^ and \b need of the text before. It is nil if the pattern has neither.
	engine, resumed *regexp.Regexp
	// groups holds the engine's number for each of Java's groups, and ends its number for each $.
	groups, ends []int
	names        map[string]int
}

// Compile reads a pattern of java.util.regex.
func Compile(pattern string) (*Regexp, error) {
	t := translate(pattern)
	if t.err != nil {
		return nil, t.err
	}
	re := &Regexp{groups: t.groups, ends: t.ends, names: t.names}
	translated := t.out.String()
	tree, err := syntax.Parse(translated, syntax.Perl)
	if err == nil && tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 {
		re.literal = []byte(string(tree.Rune))
		return re, nil
	}
	if err == nil {
		re.engine, err = regexp.Compile("(" + translated + ")")
	}
	if err == nil && t.looksBack {
		re.resumed, err = regexp.Compile("(?s:.)(" + translated + ")")
	}
	if invalid, ok := errors.AsType[*syntax.Error](err); ok { // without its text, which is the translation's
		err = errors.New(invalid.Code.String())
	}
	return re, err
}

// Groups returns the number of capturing groups.
func (re *Regexp) Groups() int { return len(re.groups) - 1 }

// Contains reports whether the pattern matches anywhere in text.
func (re *Regexp) Contains(text []byte) bool {
	if re.literal != nil {
		return bytes.Contains(text, re.literal)
	}
	return re.engine.Match(text)
}

// Match is a match in some text, by offsets in bytes.
type Match struct {
	Start, End int
	re         *Regexp
	// bounds holds the start and end of each of the engine's groups, or -1.
	bounds []int
	// gaveBack says that the match ends before a line break that the engine took for a $.
	gaveBack bool
}

// Find returns the first match that starts at from or later.
func (re *Regexp) Find(text []byte, from int) (Match, bool) {
	if re.literal != nil {
		at := bytes.Index(text[from:], re.literal)
		return Match{Start: from + at, End: from + at + len(re.literal), re: re}, at >= 0
	}
	match, found := re.search(text, from)
	// A last CRLF is one line break, so no $ matches inside it.
	for found && match.gaveBack && match.End == len(text)-1 && bytes.HasSuffix(text, []byte("\r\n")) {
		match, found = re.search(text, afterCharacter(text, match.Start))
	}
	return match, found
}

func afterCharacter(text []byte, at int) int {
	_, size := utf8.DecodeRune(text[at:])
	return at + size
}

func (re *Regexp) search(text []byte, from int) (Match, bool) {
	engine := re.engine
	if from > 0 && re.resumed != nil {
		_, size := utf8.DecodeLastRune(text[:from])
		engine, from = re.resumed, from-size
	}
	bounds := engine.FindSubmatchIndex(text[from:])
	if bounds == nil {
		return Match{}, false
	}
	end := bounds[1]
	for _, group := range re.ends {
		if at := bounds[2*group]; at >= 0 {
			end = min(end, at)
		}
	}
	gaveBack := end < bounds[1]
	for i, at := range bounds {
		if at >= 0 {
			bounds[i] = from + min(at, end)
		}
	}
	return Match{Start: bounds[2], End: bounds[3], re: re, bounds: bounds, gaveBack: gaveBack}, true
}

// Next returns the match after another. As in Java, and unlike in Go, an empty one may touch the one before.
func (re *Regexp) Next(text []byte, previous Match) (Match, bool) {
	switch {
	case previous.Start < previous.End:
		return re.Find(text, previous.End)
	case previous.End < len(text):
		return re.Find(text, afterCharacter(text, previous.End))
	}
	return Match{}, false
}

// Group returns the text of a group, which is empty if the group took no part.
func (m Match) Group(text []byte, group int) []byte {
	if group == 0 {
		return text[m.Start:m.End]
	}
	at := 2 * m.re.groups[group]
	return text[max(m.bounds[at], 0):max(m.bounds[at+1], 0)]
}

// Expand appends a replacement, in which $1 and ${name} are groups, and a backslash
// quotes the next character. It stops early once dst is longer than limit.
func (m Match) Expand(dst, text, replacement []byte, limit int) ([]byte, error) {
	for rest := replacement; len(rest) > 0 && len(dst) <= limit; {
		c := rest[0]
		switch rest = rest[1:]; {
		case c == '$':
			var group int
			if group, rest = m.re.reference(rest); group < 0 {
				return dst, fmt.Errorf(`a $ must name one of the pattern's %d groups; write \\$ for a dollar sign`, m.re.Groups())
			}
			dst = append(dst, m.Group(text, group)...)
		case c != '\\':
			dst = append(dst, c)
		case len(rest) == 0:
			return dst, errors.New(`it ends with a backslash; write \\\\ for one`)
		default:
			dst, rest = append(dst, rest[0]), rest[1:]
		}
	}
	return dst, nil
}

// reference reads what follows $, taking as many digits as still name a group. It returns -1 for no group.
func (re *Regexp) reference(text []byte) (group int, rest []byte) {
	if end := slices.Index(text, '}'); end > 0 && text[0] == '{' {
		if group, ok := re.names[string(text[1:end])]; ok {
			return group, text[end+1:]
		}
	}
	group = -1
	for ; len(text) > 0 && text[0]-'0' <= 9; text = text[1:] {
		longer := max(group, 0)*10 + int(text[0]-'0')
		if longer > re.Groups() {
			break
		}
		group = longer
	}
	return group, text
}
