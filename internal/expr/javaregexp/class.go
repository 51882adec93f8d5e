package javaregexp

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	// escapedSets holds what stands for each escape inside one of Go's classes.
	escapedSets = map[rune]string{
		'd': `\d`, 'D': `\D`, 'w': `\w`, 'W': `\W`, 's': `[:space:]`, 'S': `[:^space:]`,
		'h': `\t\x{180e}\p{Zs}`, 'v': `\v\f` + lineBreaks,
	}
	escapedCharacters = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': 0x1b}
	posixClass        = regexp.MustCompile(`^(Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)$`)

	property  = regexp.MustCompile(`^([pP])(?:\{([\w=]{1,40})\}|([A-Z]))`)
	octal     = regexp.MustCompile(`^0([0-3]?[0-7]{1,2})`)
	codePoint = regexp.MustCompile(`^(?:u([dD][89abAB][[:xdigit:]]{2})\\u([[:xdigit:]]{4})|u([[:xdigit:]]{4})|x([[:xdigit:]]{2})|x\{([[:xdigit:]]{1,6})\})`)
)

// class reads what follows [.
func (t *translator) class() {
	var members strings.Builder
	if t.skip("^") {
		members.WriteString("^")
	}
	for first := true; first || !t.skip("]"); first = false {
		switch {
		case t.rest == "":
			t.fail(errors.New("missing closing ]"))
			return
		case t.skip("["):
			t.refuse(`a class within a class (write \\[ for the character)`)
		case t.skip("&&"):
			t.refuse("an intersection of classes (&&)")
		case t.skip(`\Q`):
			for _, r := range t.quoted() {
				members.WriteString(t.between(r, r))
			}
		default:
			members.WriteString(t.memberOrRange())
		}
	}
	if t.flags.ignoreCase && t.flags.unicodeCase {
		t.write("(?i:[" + members.String() + "])")
	} else {
		t.write("[" + members.String() + "]")
	}
}

func (t *translator) memberOrRange() string {
	set, low := t.member()
	if set != "" {
		return set
	}
	high := low
	if !strings.HasPrefix(t.rest, "-]") && t.skip("-") {
		if set, high = t.member(); set != "" {
			t.fail(errors.New("invalid character class range"))
		}
	}
	return t.between(low, high)
}

// between writes a range, and the other case of its ASCII letters if case is ignored.
func (t *translator) between(low, high rune) string {
	ranges := []string{quote(low) + "-" + quote(high)}
	for _, first := range "aA" {
		if from, to := max(low, first), min(high, first+25); t.flags.ignoreCase && from <= to {
			ranges = append(ranges, quote(from^0x20)+"-"+quote(to^0x20))
		}
	}
	return strings.Join(ranges, "")
}

// member reads a set of characters, or else one.
func (t *translator) member() (set string, r rune) {
	if t.skip(`\`) {
		return t.escapedMember()
	}
	return "", t.next()
}

func (t *translator) escapedMember() (set string, r rune) {
	code := func(digits string, base int) rune {
		n, _ := strconv.ParseInt(digits, base, 32) // the patterns admit digits only
		return rune(n)
	}
	if match := t.take(property); match != nil {
		return t.property(match[2]+match[3], match[1] == "P"), 0
	}
	if match := t.take(octal); match != nil {
		return "", code(match[1], 8)
	}
	if match := t.take(codePoint); match != nil && match[1] != "" {
		return "", utf16.DecodeRune(code(match[1], 16), code(match[2], 16))
	} else if match != nil {
		return "", code(cmp.Or(match[3:]...), 16)
	}
	if t.rest == "" {
		t.fail(errors.New(`it ends with a backslash; write \\\\ for one`))
	}
	switch r = t.next(); {
	case escapedSets[r] != "" || escapedCharacters[r] != 0:
		return escapedSets[r], escapedCharacters[r]
	case r == 'c':
		return "", t.next() ^ 0x40
	case r == 'k' || '1' <= r && r <= '9':
		t.refuse("a backreference")
	case r < utf8.RuneSelf && (unicode.IsLetter(r) || r == '0'):
		t.refuse(fmt.Sprintf(`\%c`, r))
	}
	return "", r
}

// property translates \p{name}: a POSIX class, a general category or a script.
func (t *translator) property(name string, negated bool) string {
	negation := ""
	if negated {
		negation = "^"
	}
	if posixClass.MatchString(name) {
		if t.flags.ignoreCase && (name == "Lower" || name == "Upper") {
			name = "Alpha"
		}
		return "[:" + negation + strings.ToLower(name) + ":]"
	}
	bare := name[strings.IndexByte(name, '=')+1:]
	bare = strings.TrimPrefix(bare, "Is")
	if unicode.Categories[bare] == nil && (unicode.Scripts[bare] == nil || bare == name || strings.HasPrefix(name, "b")) {
		t.refuse(`\p{` + name + `}`)
	}
	return `\p{` + negation + bare + `}`
}
