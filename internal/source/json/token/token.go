// Package token finds and checks the tokens of JSON text (RFC 8259) in place.
//
// It knows nothing of tables. Its caller descends through the text and keeps the position: each method
// takes that of a token and returns the one just past it. After a syntax error they return the end of the
// text, where no token starts, so a descent unwinds by itself and needs to check for an error only once.
package token

import "encoding/binary"

// Slack is how many bytes past the text may be read. The first of them must be zero.
const Slack = 64

// Problem is something that JSON does not allow.
type Problem uint8

// The syntax errors, which end a descent, and then the flaws, which spoil only one string.
const (
	None Problem = iota
	WantValue
	WantKey
	WantColon
	WantCommaOrBrace
	WantCommaOrBracket
	WantDigit
	WantEnd
	BadEscape
	ControlInString
	TooDeep

	InvalidUTF8
	UnpairedSurrogate
)

var problemTexts = [...]string{
	WantValue:          "expected a value",
	WantKey:            "expected a key in double quotes",
	WantColon:          "expected a colon",
	WantCommaOrBrace:   "expected a comma or }",
	WantCommaOrBracket: "expected a comma or ]",
	WantDigit:          "expected a digit",
	WantEnd:            "expected nothing more",
	BadEscape:          `expected an escape such as \\, \n or \u00e9`,
	ControlInString:    "expected a closing quote, or an escape in place of a control character",
	TooDeep:            "nested too deeply",
	InvalidUTF8:        "not valid UTF-8",
	UnpairedSurrogate:  "an unpaired surrogate",
}

func (p Problem) String() string { return problemTexts[p] }

// Scanner reads one text.
type Scanner struct {
	// Text is the text, then Slack more bytes.
	Text []byte
	// Transcoded says that the text was decoded into UTF-8, so that U+FFFD marks what could not be.
	Transcoded bool

	// Error is the first syntax error, and ErrorAt the first byte that does not fit.
	// If that is the end of the text, more text may mend it.
	Error   Problem
	ErrorAt int
	// Flaw is that of a string which was passed. It stays until the caller clears it.
	Flaw Problem
}

// End returns the position at which the text ends.
func (s *Scanner) End() int { return len(s.Text) - Slack }

// Fail notes a syntax error, unless there is one already, and returns the end of the text.
func (s *Scanner) Fail(problem Problem, at int) int {
	if s.Error == None {
		s.Error, s.ErrorAt = problem, at
	}
	return s.End()
}

// Space passes any white space.
func (s *Scanner) Space(at int) int {
	for c := s.Text[at]; c <= ' ' && 1<<c&(uint64(1)<<' '|1<<'\n'|1<<'\r'|1<<'\t') != 0; c = s.Text[at] {
		at++
	}
	return at
}

// Open passes the { or [ at a position. If the container is not empty, it returns the position of its
// first member and true. The container may nest so many levels, itself included.
func (s *Scanner) Open(at, levels int) (next int, more bool) {
	if levels <= 0 {
		return s.Fail(TooDeep, at), false
	}
	closer := s.Text[at] + 2 // as ASCII has it for both
	if at = s.Space(at + 1); s.Text[at] == closer {
		return at + 1, false
	}
	return at, true
}

// Next passes what follows a member: a comma, and then there is more, or the closer, which is } or ].
func (s *Scanner) Next(at int, closer byte) (next int, more bool) {
	switch at = s.Space(at); {
	case s.Text[at] == ',':
		return s.Space(at + 1), true
	case s.Text[at] == closer:
		return at + 1, false
	case closer == '}':
		return s.Fail(WantCommaOrBrace, at), false
	}
	return s.Fail(WantCommaOrBracket, at), false
}

// Key passes a key and its colon. It returns what stands between the quotes, and the position of the value.
func (s *Scanner) Key(at int) (key []byte, escaped bool, next int) {
	if s.Text[at] != '"' {
		return nil, false, s.Fail(WantKey, at)
	}
	end, escaped := s.String(at)
	if next = s.Space(end); s.Text[next] != ':' {
		return nil, false, s.Fail(WantColon, next)
	}
	return s.Text[at+1 : end-1], escaped, s.Space(next + 1)
}

// Value passes any value, which may nest so many levels, and checks all of it.
func (s *Scanner) Value(at, levels int) int {
	var more bool
	switch s.Text[at] {
	case '"':
		at, _ = s.String(at)
	case '{':
		for at, more = s.Open(at, levels); more; at, more = s.Next(at, '}') {
			_, _, at = s.Key(at)
			at = s.Value(at, levels-1)
		}
	case '[':
		for at, more = s.Open(at, levels); more; at, more = s.Next(at, ']') {
			at = s.Value(at, levels-1)
		}
	case 't':
		at = s.word(at, "true")
	case 'f':
		at = s.word(at, "false")
	case 'n':
		at = s.word(at, "null")
	default:
		at = s.number(at)
	}
	return at
}

// IsNull reports whether null stands at a position.
func (s *Scanner) IsNull(at int) bool { return string(s.Text[at:at+4]) == "null" }

func (s *Scanner) word(at int, word string) int {
	for i := range len(word) {
		if s.Text[at+i] == word[i] {
			continue
		}
		if at+i == s.End() {
			at += i
		}
		return s.Fail(WantValue, at)
	}
	return at + len(word)
}

func (s *Scanner) number(at int) int {
	if c := s.Text[at]; c == '-' {
		at++
	} else if c-'0' > 9 {
		return s.Fail(WantValue, at)
	}
	if s.Text[at] == '0' {
		at++
	} else {
		at = s.digits(at)
	}
	if s.Text[at] == '.' {
		at = s.digits(at + 1)
	}
	if s.Text[at]|0x20 == 'e' {
		if at++; s.Text[at] == '+' || s.Text[at] == '-' {
			at++
		}
		at = s.digits(at)
	}
	return at
}

// digits passes one or more.
func (s *Scanner) digits(at int) int {
	if end := DigitsEnd(s.Text, at); end > at {
		return end
	}
	return s.Fail(WantDigit, at)
}

func wordAt(text []byte, at int) uint64 { return binary.LittleEndian.Uint64(text[at : at+8]) }
