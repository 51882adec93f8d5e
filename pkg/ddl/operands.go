package ddl

import (
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

var (
	suffixedNumber = regexp.MustCompile(`^(?i)([+-]?\d+)([ysl])$|^([+-]?` + numberPattern + `)([df]|bd)?$`)
	numberSuffixes = map[string]schema.Kind{"y": schema.Byte, "s": schema.Short, "l": schema.Long, "d": schema.Double, "f": schema.Double}

	// afterColumn holds what shows that the word before it is a column, even if it is a keyword elsewhere.
	afterColumn = []string{",", ")", ";", ".", "=", "==", "!=", "<>", "<", "<=", ">", ">=", "FROM", "IS", "IN", "BETWEEN", "LIMIT"}

	unsupportedOperands = []unsupported{
		lacking(useAnEngine, "EXISTS ( SELECT").called("a subquery"),
		lacking("use year, month, day, hour or date_format", "EXTRACT (").called("EXTRACT"),
	}
	unsupportedArguments = []unsupported{lacking(useAnEngine, "* )").called("an aggregate of all rows")}
	unsupportedAfterCall = []unsupported{
		lacking(useAnEngine, "OVER", "IGNORE NULLS", "RESPECT NULLS").called("a window function (OVER)"),
		lacking(useAnEngine, "FILTER (", "WITHIN GROUP").called("an aggregate"),
	}
)

func literalAt(pos Position, kind LiteralKind, text string) Expr {
	return Expr{Kind: LiteralExpr, Pos: pos, Literal: Literal{Kind: kind, Text: text}}
}

// atKeyword reports whether the present token is this word, and cannot be a column of that name.
func (p *parser) atKeyword(word string) bool {
	if !p.is(word) {
		return false
	}
	ahead := *p
	ahead.advance()
	return ahead.token.kind != endToken && !slices.ContainsFunc(afterColumn, ahead.is)
}

// atPrefix reports whether the present token is this letter, with a quote right after it.
func (p *parser) atPrefix(letter string) bool {
	return p.is(letter) && strings.IndexAny(p.lexer.rest()[:min(1, len(p.lexer.rest()))], `'"`) == 0
}

func (p *parser) atNumber() bool {
	return p.atBareValue() && strings.ContainsAny(p.token.text[:1], "+-.0123456789") && suffixedNumber.MatchString(p.token.text)
}

func (p *parser) primary() Expr {
	pos := p.here()
	p.refuse(unsupportedOperands)
	switch word := strings.ToLower(p.token.text); {
	case p.token.kind == stringToken || p.atPrefix("r"):
		return literalAt(pos, StringLiteral, p.adjacentStrings())
	case p.atPrefix("x"):
		return p.binaryLiteral(pos)
	case p.atNumber():
		return p.number(pos, "")
	case p.accept("NULL"):
		return literalAt(pos, NullLiteral, "")
	case p.atBareValue() && (word == "true" || word == "false"):
		p.advance()
		return literalAt(pos, BooleanLiteral, word)
	case p.accept("("):
		inner := p.disjunction()
		p.expect(")")
		return inner
	case p.atKeyword("CASE"):
		return p.choice(pos)
	case p.atKeyword("SELECT"):
		p.fail(p.token, "a subquery is not supported; %s", useAnEngine)
	case p.atKeyword("DISTINCT"):
		p.fail(p.token, "DISTINCT is not supported; %s", useAnEngine)
	case p.atName() && !p.atKeyword("FROM"):
		return p.named(pos)
	}
	p.expected("a column, a value or a function")
	return literalAt(pos, NullLiteral, "")
}

// adjacentStrings joins literals that follow each other. One that starts with r has no escapes.
func (p *parser) adjacentStrings() string {
	var text strings.Builder
	for p.token.kind == stringToken || p.atPrefix("r") {
		if p.token.kind != stringToken {
			p.lexer.raw = true
			p.advance()
			p.lexer.raw = false
		}
		text.WriteString(p.text("text"))
	}
	return text.String()
}

func (p *parser) binaryLiteral(pos Position) Expr {
	p.advance()
	at := p.token
	digits := p.text("hexadecimal digits")
	digits = strings.Repeat("0", len(digits)%2) + digits
	if _, err := hex.DecodeString(digits); err != nil {
		p.fail(at, "X'...' takes hexadecimal digits")
	}
	return literalAt(pos, BinaryLiteral, digits)
}

func (p *parser) number(pos Position, sign string) Expr {
	at := p.advance()
	text := strings.TrimRight(at.text, "yYsSlLdDfFbB")
	suffix := strings.ToLower(at.text[len(text):])
	if p.is(".") && p.token.start == at.end && !strings.ContainsAny(at.text, ".eE") && suffix == "" {
		text += p.advance().text // 1. is a DECIMAL
	}
	number := literalAt(pos, NumberLiteral, sign+text)
	to := schema.Type{Kind: numberSuffixes[suffix]}
	switch {
	case suffix == "":
		return number
	case suffix == "bd" && strings.ContainsAny(text, "eE"):
		p.fail(at, "BD after an exponent is not supported; write CAST('%.40s' AS DECIMAL(p,s))", text)
	case suffix == "bd":
		whole, decimals, _ := strings.Cut(strings.TrimLeft(text, "+-0"), ".")
		to = schema.Type{Kind: schema.Decimal, Precision: max(1, len(whole)+len(decimals)), Scale: len(decimals)}
	}
	return Expr{Kind: CastExpr, Pos: pos, Name: "cast", Args: []Expr{number}, Type: to}
}

// named reads what starts with a name: a call, a typed literal or a column.
func (p *parser) named(pos Position) Expr {
	ahead := *p
	ahead.advance()
	switch name := strings.ToLower(p.token.text); {
	case p.is("INTERVAL") && (ahead.token.kind == stringToken || ahead.atNumber()):
		p.fail(p.token, "INTERVAL is not supported; use date_add, or add seconds to unix_timestamp")
	case (p.is("DATE") || p.is("TIMESTAMP")) && ahead.token.kind == stringToken:
		return Expr{Kind: LiteralExpr, Pos: pos, Literal: p.literal()}
	case ahead.is("("):
		*p = ahead
		return p.arguments(call(pos, name))
	}
	return p.path(nil, pos)
}

// path reads the name of a column, or of a member of parent. One variable may hold several names.
func (p *parser) path(parent *Expr, pos Position) Expr {
	at := p.advance()
	names := []string{strings.ToLower(at.text)}
	if at.kind == variableToken {
		names = strings.SplitN(names[0], ".", MaxExprDepth+1)
	}
	for _, name := range names {
		if parent == nil {
			parent = &Expr{Kind: ColumnExpr, Pos: pos, Name: name}
		} else {
			parent = &Expr{Kind: MemberExpr, Pos: pos, Name: name, Args: []Expr{*parent}}
		}
	}
	return *parent
}

// arguments reads the brackets after a function's name.
func (p *parser) arguments(function Expr) Expr {
	p.expect("(")
	p.refuse(unsupportedArguments)
	argument := func() { function.Args = append(function.Args, p.disjunction()) }
	switch name := function.Name; {
	case name == "cast" || name == "try_cast":
		argument()
		p.expect("AS")
		function.Kind, function.Type = CastExpr, p.castType()
	case name == "trim":
		function = p.trimArguments(function.Pos)
	case !p.is(")"):
		for argument(); p.accept(","); {
			argument()
		}
		if (name == "substr" || name == "substring") && len(function.Args) == 1 && p.accept("FROM") {
			if argument(); p.accept("FOR") {
				argument()
			}
		}
	}
	if !p.accept(")") {
		p.expected(`"," or ")"`)
	}
	p.refuse(unsupportedAfterCall)
	return function
}

// trimArguments reads [BOTH | LEADING | TRAILING] [characters] FROM text, or plain arguments.
func (p *parser) trimArguments(pos Position) Expr {
	trim := call(pos, "trim")
	if ahead := *p; ahead.advance().kind == wordToken && !ahead.is(")") {
		switch {
		case p.accept("LEADING"):
			trim.Name = "ltrim"
		case p.accept("TRAILING"):
			trim.Name = "rtrim"
		default:
			p.accept("BOTH")
		}
	}
	p.accept("FROM")
	for more := true; more; more = p.accept(",") || p.accept("FROM") {
		trim.Args = append(trim.Args, p.disjunction())
	}
	return trim
}

func (p *parser) castType() schema.Type { return newColumnParser(p).dataType(0) }

// choice reads CASE ... END.
func (p *parser) choice(pos Position) Expr {
	p.advance()
	choice := call(pos, "when")
	if !p.is("WHEN") {
		choice = call(pos, "case", p.disjunction())
	}
	p.expect("WHEN")
	for more := true; more; more = p.accept("WHEN") {
		condition := p.disjunction()
		p.expect("THEN")
		choice.Args = append(choice.Args, condition, p.disjunction())
	}
	if p.accept("ELSE") {
		choice.Args = append(choice.Args, p.disjunction())
	}
	p.expect("END")
	return choice
}
