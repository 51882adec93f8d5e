package javatime

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Pattern is one of Spark's datetime patterns, compiled. It is safe for concurrent use.
type Pattern struct{ items []item }

// item is a run of one letter, literal text, or an optional section.
type item struct {
	letter  rune // 0 for text, and [ for a section
	count   int
	text    string
	section []item
	// reserved is the number of digits that the numbers right after this one need.
	reserved int
}

// longestRuns holds the letters, with the most times that each may be repeated.
var longestRuns = map[rune]int{
	'y': 6, 'M': 4, 'L': 4, 'd': 2, 'D': 3, 'Q': 4, 'q': 4, 'E': 4, 'a': 1,
	'H': 2, 'k': 2, 'K': 2, 'h': 2, 'm': 2, 's': 2, 'S': 9, 'X': 5, 'x': 5, 'Z': 5, 'V': 2, 'z': 3,
}

// CompileFormat reads a pattern for Pattern.Append.
func CompileFormat(pattern string) (*Pattern, error) { return compile(pattern, "Vz", "written") }

// CompileParser reads a pattern for Pattern.Parse.
func CompileParser(pattern string) (*Pattern, error) { return compile(pattern, "EQq", "parsed") }

// compile refuses the letters that cannot be used for its purpose.
func compile(pattern, refused, purpose string) (*Pattern, error) {
	const mostSections = 16
	sections := [][]item{nil} // those that are open, after the whole
	add := func(it item) { sections[len(sections)-1] = append(sections[len(sections)-1], it) }
	closeSection := func() {
		inner := reserve(sections[len(sections)-1])
		sections = sections[:len(sections)-1]
		add(item{letter: '[', section: inner})
	}
	for rest := pattern; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case r < utf8.RuneSelf && unicode.IsLetter(r):
			size = len(rest) - len(strings.TrimLeft(rest, string(r)))
			if strings.ContainsRune(refused, r) {
				return nil, fmt.Errorf("the letter %c cannot be %s; leave that part out", r, purpose)
			}
			if err := checkRun(r, size); err != nil {
				return nil, err
			}
			add(item{letter: r, count: size})
		case r == '\'':
			var text string
			if text, size = quoted(rest); size == 0 {
				return nil, errors.New("a quote is never closed")
			}
			add(item{text: text})
		case r == '[' && len(sections) <= mostSections:
			sections = append(sections, nil)
		case r == ']' && len(sections) > 1:
			closeSection()
		case strings.ContainsRune("[]{}#", r):
			return nil, fmt.Errorf("a %c is out of place; put it in quotes", r)
		default:
			add(item{text: rest[:size]})
		}
		rest = rest[size:]
	}
	for len(sections) > 1 {
		closeSection()
	}
	return &Pattern{reserve(sections[0])}, nil
}

func checkRun(letter rune, count int) error {
	switch most := longestRuns[letter]; {
	case letter == 'Y':
		return errors.New("the letter Y, for the year of the week, is not supported; write y for the year")
	case most == 0:
		return fmt.Errorf("the letter %c is not supported; if it is plain text, put it in quotes", letter)
	case count > most:
		return fmt.Errorf("the letter %c may stand at most %d times in a row", letter, most)
	case letter == 'Z' && count == 4, letter == 'V' && count == 1:
		return fmt.Errorf("%s is not supported; write XXX for an offset, or VV for a zone's name", strings.Repeat(string(letter), count))
	}
	return nil
}

// quoted reads the quoted text at the start of a pattern. Its size is 0 if it is never closed.
func quoted(pattern string) (text string, size int) {
	for i := 1; i < len(pattern); i++ {
		switch {
		case strings.HasPrefix(pattern[i:], "''"):
			i++
		case pattern[i] == '\'' && i == 1:
			return "'", 2
		case pattern[i] == '\'':
			return strings.ReplaceAll(pattern[1:i], "''", "'"), i + 1
		}
	}
	return "", 0
}

// widths returns the fewest and the most digits of a number, or zeros for any other item.
func (it *item) widths() (least, most int) {
	const unlimited = 18
	switch {
	case !strings.ContainsRune("yMLdDHkKhms", it.letter), it.count > 2 && (it.letter == 'M' || it.letter == 'L'):
		return 0, 0
	case it.count == 1, it.letter == 'y' && it.count == 3:
		return it.count, unlimited
	case it.letter == 'D':
		return it.count, 3
	}
	return it.count, it.count
}

// reserve lets a number of any width stand right before others of fixed width, as in Hmm.
func reserve(items []item) []item {
	for i := len(items) - 2; i >= 0; i-- {
		if least, most := items[i+1].widths(); least == most && most > 0 {
			items[i].reserved = most + items[i+1].reserved
		}
	}
	return items
}
