package expr

import (
	"bytes"
	"errors"
	"unicode/utf8"
)

// anyCharacter stands for _ in a likePattern. UTF-8 never has this byte.
const anyCharacter = 0xFF

// likePattern holds the parts of a pattern between its % signs.
type likePattern struct {
	parts [][]byte
	// plain says that there is no _, so that each part is one run of bytes.
	plain bool
}

func compileLike(text string, escape rune) (*likePattern, error) {
	p := &likePattern{plain: true}
	var part []byte
	escaped := false
	for _, r := range text {
		switch special := r == '%' || r == '_' || r == escape; {
		case escaped && !special:
			return nil, errEscape
		case escaped || !special:
			part, escaped = utf8.AppendRune(part, r), false
		case r == escape:
			escaped = true
		case r == '_':
			part, p.plain = append(part, anyCharacter), false
		default:
			p.parts, part = append(p.parts, part), nil
		}
	}
	if escaped {
		return nil, errEscape
	}
	p.parts = append(p.parts, part)
	return p, nil
}

var errEscape = errors.New("the escape character may stand only before %, _ or itself; double it, or choose another with ESCAPE")

// matches takes each part at its first place, which leaves the most room for the rest.
func (p *likePattern) matches(text []byte) bool {
	last := len(p.parts) - 1
	text, ok := cutPrefix(text, p.parts[0])
	if !ok || last == 0 {
		return ok && len(text) == 0
	}
	for _, part := range p.parts[1:last] {
		if text, ok = p.cutThrough(text, part); !ok {
			return false
		}
	}
	if p.plain {
		return bytes.HasSuffix(text, p.parts[last])
	}
	_, ok = cutPrefix(text[characters.offset(text, utf8.RuneCount(text)-utf8.RuneCount(p.parts[last])):], p.parts[last])
	return ok
}

func cutPrefix(text, part []byte) (rest []byte, ok bool) {
	for _, b := range part {
		switch {
		case len(text) == 0:
			return nil, false
		case b == text[0]:
			text = text[1:]
		case b == anyCharacter:
			text = text[characters.offset(text, 1):]
		default:
			return nil, false
		}
	}
	return text, true
}

// cutThrough returns what follows the first match of a part.
func (p *likePattern) cutThrough(text, part []byte) (rest []byte, ok bool) {
	if p.plain {
		_, rest, ok = bytes.Cut(text, part)
		return rest, ok
	}
	for {
		if rest, ok = cutPrefix(text, part); ok || len(text) == 0 {
			return rest, ok
		}
		text = text[characters.offset(text, 1):]
	}
}

// shortcut returns the operation for a plain pattern of one of the usual forms 'a%', '%a' and '%a%', and nil for any other.
func (p *likePattern) shortcut() unaryOp {
	switch parts, first, last := len(p.parts), p.parts[0], p.parts[len(p.parts)-1]; {
	case parts == 2 && len(last) == 0:
		return func(_ *Evaluator, text []byte) []byte { return boolean(bytes.HasPrefix(text, first)) }
	case parts == 2 && len(first) == 0:
		return func(_ *Evaluator, text []byte) []byte { return boolean(bytes.HasSuffix(text, last)) }
	case parts == 3 && len(first)+len(last) == 0:
		middle := p.parts[1]
		return func(_ *Evaluator, text []byte) []byte { return boolean(bytes.Contains(text, middle)) }
	}
	return nil
}

func like(s site, args []node) node {
	escape := '\\'
	if len(args) == 3 {
		if utf8.RuneCount(args[2].value) != 1 {
			return s.fail("ESCAPE takes one character")
		}
		escape, _ = utf8.DecodeRune(args[2].value)
	}
	compile := func(text string) (*likePattern, error) { return compileLike(text, escape) }
	if pattern := args[1].value; pattern != nil && len(pattern) <= maxPatternSize {
		if p, err := compile(string(pattern)); err == nil && p.plain {
			if op := p.shortcut(); op != nil {
				return unary(booleanType, args[0], op)
			}
		}
	}
	return withPattern(s, booleanType, args[0], args[1], compile, func(_ *Evaluator, text []byte, p *likePattern) []byte {
		return boolean(p.matches(text))
	})
}

func ilike(s site, args []node) node {
	for i, arg := range args[:2] {
		args[i] = s.fold(unary(stringType, arg, lower), arg)
	}
	return like(s, args)
}
