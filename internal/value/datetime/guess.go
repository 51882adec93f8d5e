package datetime

import (
	"slices"
	"strings"
)

// fieldOrders are the orders in which people write the fields of a date and time.
var fieldOrders = [][]string{
	strings.Fields("dd MM yyyy HH mm ss SSS"),
	strings.Fields("MM dd yyyy HH mm ss SSS"),
	strings.Fields("yyyy MM dd HH mm ss SSS"),
	strings.Fields("MM dd HH mm ss yyyy"), // C's ctime
}

// longestGuessed is in bytes.
const longestGuessed = 64

// GuessPatterns returns patterns with the shape of text, for a hint to try. They need neither compile nor fit.
func GuessPatterns(text string) (patterns []string) {
	if len(text) > longestGuessed {
		return nil
	}
	for _, order := range fieldOrders {
		if pattern, ok := guessPattern(text, order); ok && !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

// guessPattern gives each number in text to the next of the fields, and each word the letter that reads it.
func guessPattern(text string, fields []string) (_ string, ok bool) {
	pattern := make([]byte, 0, longestGuessed)
	hasMinute := func() bool { return slices.Contains(pattern, 'm') }
	for c := (cursor{text: []byte(text)}); c.more(); {
		start, char := c.at, c.text[c.at]
		switch {
		case c.atDigit():
			for c.atDigit() {
				c.at++
			}
			if pattern, fields, ok = appendNumbers(pattern, fields, c.at-start); !ok {
				return "", false
			}
		case hasMinute() && c.tries(func(c *cursor) { c.offset() }):
			pattern = append(pattern, "XXX"...)
		case char|0x20 < 'a' || char|0x20 > 'z':
			if char < ' ' || char == '\'' || char == '"' || char == '|' || char == ':' && !slices.Contains(pattern, 'd') {
				return "", false
			}
			pattern, c.at = append(pattern, char), c.at+1
		case len(fields) > 0 && fields[0] == "MM" && c.tries(func(c *cursor) { c.name(monthNames) }):
			pattern, fields = append(pattern, "MMM"...), fields[1:]
		case c.tries(func(c *cursor) { c.name(weekdayNames) }):
			pattern = append(pattern, "EEE"...)
		case hasMinute() && c.tries(func(c *cursor) { c.name(halfDayNames) }):
			pattern = append([]byte(strings.Replace(string(pattern), "HH", "hh", 1)), 'a')
		case c.acceptWord("at") || c.acceptWord("t"):
			pattern = append(append(append(pattern, '\''), text[start:c.at]...), '\'')
		default: // perhaps a zone, which literal text would drop
			return "", false
		}
	}
	guess := string(pattern)
	return guess, strings.Contains(guess, "y") && strings.Contains(guess, "d") && !strings.Contains(guess, ":M")
}

// appendNumbers appends the letters of a run of so many digits: one field's, or several that abut, as in 20240131.
func appendNumbers(pattern []byte, fields []string, count int) (_ []byte, rest []string, ok bool) {
	switch {
	case len(fields) == 0:
		return nil, nil, false
	case fields[0] == "yyyy" && count == 2:
		return append(pattern, "yy"...), fields[1:], true
	case fields[0] == "SSS", fields[0] != "yyyy" && count <= 2:
		return append(pattern, fields[0]...), fields[1:], true
	case fields[0] != "yyyy" && fields[0] != "HH":
		return nil, nil, false
	}
	for count > 0 && len(fields) > 0 {
		pattern, count, fields = append(pattern, fields[0]...), count-len(fields[0]), fields[1:]
	}
	return pattern, fields, count == 0
}

// tries steps over what read takes, unless it fails.
func (c *cursor) tries(read func(*cursor)) bool {
	ahead := *c
	if read(&ahead); !ahead.failed {
		*c = ahead
	}
	return !ahead.failed
}
