// Package spell writes numbers, sizes, lists and users' text for people to read.
// It imports nothing of ours, so that errors and logs anywhere can spell things as results do.
package spell

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe makes text harmless on a terminal. Control characters (newlines too), invisible formatting
// and bytes that are not UTF-8 become Go escapes such as \x1b.
func Safe(text string) string {
	if IsPrintableASCII(text) {
		return text
	}
	var safe strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if Harmless(r) && (r != utf8.RuneError || size > 1) {
			safe.WriteString(text[:size])
		} else {
			quoted := strconv.QuoteToASCII(text[:size])
			safe.WriteString(quoted[1 : len(quoted)-1])
		}
		text = text[size:]
	}
	return safe.String()
}

// IsPrintableASCII holds for most text, which then needs no escaping and is one cell wide for each byte.
func IsPrintableASCII(text string) bool {
	for i := range len(text) {
		if text[i] < ' ' || text[i] > '~' {
			return false
		}
	}
	return true
}

// Harmless reports whether a terminal only shows a character. It admits the joiners,
// without which emoji and several scripts are misspelled.
func Harmless(r rune) bool { return unicode.IsGraphic(r) || unicode.Is(unicode.Join_Control, r) }
