package ddl

import (
	"errors"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	byteOrderMark = '\uFEFF'
	numberPattern = `(\d+(\.\d+)?|\.\d+)([eE][+-]?\d+)?`
)

var (
	leadingNumber = regexp.MustCompile(`^` + numberPattern + `(?i:[ysldf]|bd)?\b`)
	wholeNumber   = regexp.MustCompile(`^[+-]?` + numberPattern + `$`)

	errEncoding = errors.New("this is not UTF-8 text; save the script as UTF-8")
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	// wordToken is a keyword, a name or a number: only its place tells which.
	wordToken
	// variableToken is a word with a ${NAME} in it. It is never a keyword.
	variableToken
	backtickToken
	stringToken
	symbolToken
	// invalidToken has the fault as its text.
	invalidToken
)

type token struct {
	kind tokenKind
	// text has no quotes or escapes, and its variables are replaced.
	text       string
	start, end int
}

// lexer cuts a script into tokens on demand. A copy of it is a bookmark.
type lexer struct {
	script string
	vars   map[string]string
	offset int
	// growth is how many bytes the variables so far have added to the script.
	growth int
	// raw selects the literals of LOAD DATA, which have no escapes.
	raw bool
}

func (l *lexer) rest() string { return l.script[l.offset:] }

func (l *lexer) next() token {
	l.skipBlanks()
	start := l.offset
	kind, text, err := l.scan()
	if err != nil {
		kind, text = invalidToken, err.Error()
	}
	return token{kind: kind, text: text, start: start, end: l.offset}
}

// skipBlanks passes spaces and comments. It stops before a comment that is never closed.
func (l *lexer) skipBlanks() {
	for {
		rest := strings.TrimLeftFunc(l.rest(), func(r rune) bool { return unicode.IsSpace(r) || r == byteOrderMark })
		l.offset = len(l.script) - len(rest)
		switch {
		case strings.HasPrefix(rest, "--"):
			l.offset += lineLength(rest)
		case strings.HasPrefix(rest, "/*"):
			length := strings.Index(rest[2:], "*/")
			if length < 0 {
				return
			}
			l.offset += length + len("/**/")
		default:
			return
		}
	}
}

func lineLength(text string) int {
	if length := strings.IndexAny(text, "\r\n"); length >= 0 {
		return length
	}
	return len(text)
}

func (l *lexer) scan() (tokenKind, string, error) {
	rest := l.rest()
	r, width := utf8.DecodeRuneInString(rest)
	switch {
	case rest == "":
		return endToken, "", nil
	case r == '\'' || r == '"':
		text, err := l.quoted(rest[0])
		return stringToken, text, err
	case r == '`':
		text, err := l.quoted(rest[0])
		return backtickToken, text, err
	case strings.HasPrefix(rest, "/*"):
		l.offset += lineLength(rest)
		return invalidToken, "", errors.New("this comment is never closed; end it with */")
	}
	if length := l.numberLength(); length > 0 {
		l.offset += length
		return wordToken, rest[:length], nil
	}
	if inWord(r) || l.atVariable() {
		return l.word()
	}
	switch rest[:min(len(rest), 2)] {
	case "<=", ">=", "<>", "!=", "==", "||", "::", "=>", "->":
		width = 2
	}
	if strings.HasPrefix(rest, "<=>") {
		width = 3
	}
	l.offset += width
	switch {
	case r == utf8.RuneError && width == 1:
		return invalidToken, "", errEncoding
	case strings.ContainsRune("‘’“”„", r):
		return invalidToken, "", errors.New(`this is a typographic quote; use a plain ' or "`)
	}
	return symbolToken, rest[:width], nil
}

// inWord admits every script's letters, so that a name with one is refused whole.
func inWord(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// numberLength measures the number that starts here, if one does and it is not part of a name.
func (l *lexer) numberLength() int {
	rest := l.rest()
	before, _ := utf8.DecodeLastRuneInString(l.script[:l.offset])
	afterName := inWord(before) || before == '`' || before == '}'
	if (rest[0] < '0' || rest[0] > '9') && (rest[0] != '.' || afterName) {
		return 0
	}
	length := len(leadingNumber.FindString(rest))
	if after, _ := utf8.DecodeRuneInString(rest[length:]); inWord(after) || after == '$' {
		return 0
	}
	return length
}

func (l *lexer) word() (tokenKind, string, error) {
	text := l.letters()
	if !l.atVariable() {
		return wordToken, text, nil
	}
	parts := []string{text}
	for l.atVariable() {
		value, err := l.variable()
		if err != nil {
			return invalidToken, "", err
		}
		parts = append(parts, value, l.letters())
	}
	text = strings.Join(parts, "")
	isName := text != "" && !strings.ContainsFunc(text, func(r rune) bool { return !inWord(r) && r != '.' })
	if !isName && !wholeNumber.MatchString(text) {
		return invalidToken, "", errors.New("outside quotes, a variable's value must be one name or one number; put text in quotes")
	}
	return variableToken, text, nil
}

func (l *lexer) letters() string {
	rest := l.rest()
	length := len(rest) - len(strings.TrimLeftFunc(rest, inWord))
	l.offset += length
	return rest[:length]
}
