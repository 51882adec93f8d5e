package ddl

import (
	"cmp"
	"slices"
	"strings"
)

const useAnEngine = "a load works on one row at a time, so run this in an engine that reads Delta Lake tables, such as Spark, Trino or DuckDB"

var (
	// valueOperators holds the operators that bind more tightly than IN or LIKE, the loosest first.
	valueOperators = [][]string{{"=", "==", "!=", "<>", "<", "<=", ">", ">=", "<=>"}, {"+", "-", "||"}, {"*", "/", "%", "div"}}
	synonyms       = map[string]string{"==": "=", "<>": "!=", "regexp": "rlike"}

	unsupportedInfixes = []unsupported{
		lacking(useAnEngine, "&", "|", "^", "~").called("a bitwise operator"),
		lacking(useAnEngine, "->").called("a lambda function"),
		lacking("strings compare by their bytes", "COLLATE"),
	}
	unsupportedPatterns = []unsupported{
		lacking("join the patterns with OR or AND", "ANY (", "SOME (", "ALL (").called("a list of patterns"),
	}
)

// expression reads an expression, and stops at the first token that cannot continue it.
func (p *parser) expression() Expr {
	first := p.token
	parsed := p.disjunction()
	if parsed.deeperThan(MaxExprDepth) {
		p.tooDeep(first)
	}
	return parsed
}

func (p *parser) tooDeep(at token) {
	p.fail(at, "this expression is past the depth limit of %d; simplify it, or load in two steps", MaxExprDepth)
}

// descend counts a level, so that an endless expression is refused before it is built.
// The rule that calls it defers ascend.
func (p *parser) descend() {
	if p.depth++; p.depth > MaxExprDepth {
		p.tooDeep(p.token)
	}
}

func (p *parser) ascend(depth int) { p.depth = depth }

func (p *parser) here() Position { return p.locator.position(p.token.start) }

// acceptOperator passes one of the operators, and returns its name in an Expr.
func (p *parser) acceptOperator(operators ...string) (name string, pos Position, ok bool) {
	found := slices.IndexFunc(operators, p.is)
	if found < 0 {
		return "", pos, false
	}
	pos = p.here()
	p.advance()
	return cmp.Or(synonyms[operators[found]], operators[found]), pos, true
}

func (p *parser) disjunction() Expr {
	defer p.ascend(p.depth)
	p.descend()
	return p.run("or", func() Expr { return p.run("and", p.negation) })
}

// run reads operands with one operator between them.
func (p *parser) run(operator string, operand func() Expr) Expr {
	first := operand()
	if !p.is(operator) {
		return first
	}
	joined := call(p.here(), operator, first)
	for p.accept(operator) {
		joined.Args = append(joined.Args, operand())
	}
	return joined
}

func (p *parser) negation() Expr {
	if !p.is("!") && !p.atKeyword("NOT") {
		return p.predicate(p.value(0))
	}
	defer p.ascend(p.depth)
	p.descend()
	_, pos, _ := p.acceptOperator("not", "!")
	return call(pos, "not", p.negation())
}

// predicate reads the test that follows a value, if one does.
func (p *parser) predicate(value Expr) Expr {
	pos := p.here()
	if p.accept("IS") {
		return p.isTest(pos, value)
	}
	negated := p.accept("NOT")
	name, _, ok := p.acceptOperator("in", "between", "like", "ilike", "rlike", "regexp")
	if !ok {
		if negated {
			p.expected("IN, BETWEEN, LIKE or RLIKE after NOT")
		}
		return value
	}
	test := call(pos, name, value)
	switch name {
	case "in":
		p.list(func() { test.Args = append(test.Args, p.disjunction()) })
	case "between":
		low := p.value(0)
		p.expect("AND")
		test.Args = append(test.Args, low, p.value(0))
	default:
		p.refuse(unsupportedPatterns)
		test.Args = append(test.Args, p.value(0))
		if name != "rlike" && p.accept("ESCAPE") {
			test.Args = append(test.Args, literalAt(p.here(), StringLiteral, p.text("the escape character")))
		}
	}
	return negatedIf(negated, test)
}

// isTest reads what follows IS.
func (p *parser) isTest(pos Position, value Expr) Expr {
	negated := p.accept("NOT")
	switch {
	case p.accept("NULL"), p.accept("UNKNOWN"):
		if negated {
			return call(pos, "isnotnull", value)
		}
		return call(pos, "isnull", value)
	case p.is("TRUE"), p.is("FALSE"):
		return negatedIf(negated, call(pos, "<=>", value, literalAt(pos, BooleanLiteral, strings.ToLower(p.advance().text))))
	case p.accept("DISTINCT FROM"):
		return negatedIf(!negated, call(pos, "<=>", value, p.value(0)))
	}
	p.expected("NULL, TRUE, FALSE or DISTINCT FROM")
	return value
}

func negatedIf(negated bool, test Expr) Expr {
	if negated {
		return call(test.Pos, "not", test)
	}
	return test
}

// value reads operands joined by the operators of this level of valueOperators, or of a tighter one.
func (p *parser) value(level int) Expr {
	if level == len(valueOperators) {
		return p.signed()
	}
	defer p.ascend(p.depth)
	left := p.value(level + 1)
	for previous := ""; ; {
		name, pos, ok := p.acceptOperator(valueOperators[level]...)
		switch {
		case !ok:
			return left
		case name == "||" && previous == name:
			left.Args = append(left.Args, p.value(level+1))
		default:
			p.descend()
			left = call(pos, name, left, p.value(level+1))
		}
		previous = name
	}
}

func (p *parser) signed() Expr {
	p.refuse(unsupportedInfixes)
	defer p.ascend(p.depth)
	sign, pos, ok := p.acceptOperator("-", "+")
	switch {
	case !ok:
		return p.suffixed(p.primary())
	case p.atNumber() && !strings.ContainsAny(p.token.text[:1], "+-"):
		// The sign is part of the number, or the least BIGINT could not be written.
		return p.suffixed(p.number(pos, strings.TrimPrefix(sign, "+")))
	}
	p.descend()
	return call(pos, sign, p.signed())
}

// suffixed reads the members, elements and :: casts that follow an operand.
func (p *parser) suffixed(operand Expr) Expr {
	defer p.ascend(p.depth)
	for {
		name, pos, ok := p.acceptOperator(".", "[", "::")
		if !ok {
			p.refuse(unsupportedInfixes)
			return operand
		}
		p.descend()
		switch name {
		case ".":
			if !p.atName() {
				p.expected("the name of a column or a member")
			}
			operand = p.path(&operand, operand.Pos)
		case "[":
			operand = call(pos, "[]", operand, p.disjunction())
			p.expect("]")
		default:
			operand = Expr{Kind: CastExpr, Pos: pos, Name: "cast", Args: []Expr{operand}, Type: p.castType()}
		}
	}
}
