package ddl

import "github.com/carbonload/carbonload/pkg/schema"

// MaxExprDepth is how deep the parts of an expression, brackets included, may lie within each other.
// A run of AND, of OR or of || counts once.
const MaxExprDepth = 500

// Expr is an expression as it was written: its names and types are not checked yet.
// It is plain data, and survives a trip through JSON.
type Expr struct {
	Kind ExprKind `json:"kind"`
	// Pos is the place of an operator, and otherwise the start of the expression.
	Pos Position `json:"pos"`
	// Name is in lower case.
	Name    string      `json:"name,omitempty"`
	Args    []Expr      `json:"args,omitempty"`
	Literal Literal     `json:"literal,omitzero"`
	Type    schema.Type `json:"type,omitzero"`
}

// ExprKind says which fields of an Expr are set.
type ExprKind string

// The kinds of expression.
const (
	// LiteralExpr has a Literal. A number with a suffix, such as 1L, becomes a CastExpr of one, with the same Pos.
	LiteralExpr ExprKind = "literal"
	// ColumnExpr has a Name.
	ColumnExpr ExprKind = "column"
	// MemberExpr is Args[0].Name: a member of a struct, or a column of a table.
	MemberExpr ExprKind = "member"
	// CastExpr converts Args[0] to Type. Its Name is "cast" or "try_cast".
	CastExpr ExprKind = "cast"
	// CallExpr applies the function or operator Name to Args. The operators are
	//
	//	+ - * / % div = != < <= > >= <=> not   one or two operands
	//	and or ||                              two or more
	//	isnull isnotnull                       the value
	//	in between                             the value, then the list or the two ends
	//	like ilike rlike                       the value, the pattern and any ESCAPE character
	//	[]                                     an array or a map, then the index or the key
	//	when                                   CASE: pairs of a condition and a result, then any ELSE
	//	case                                   CASE with a value: that value, then as for "when"
	//
	// A form such as NOT IN is "not" of the plain one.
	CallExpr ExprKind = "call"
)

// BinaryLiteral is X'00FF', whose Text is the hexadecimal digits. Only an Expr can have one.
const BinaryLiteral LiteralKind = "BINARY"

// ParseExpr reads text that is one expression, without variables. A failure is an *Error.
func ParseExpr(text string) (Expr, error) {
	p := &parser{lexer: lexer{script: text}, locator: locator{script: text}}
	p.advance()
	if len(text) > MaxScriptSize {
		p.fail(p.token, scriptTooLong)
	}
	parsed := p.expression()
	if p.token.kind != endToken {
		p.expected("an operator, or the end of the expression")
	}
	if p.err != nil {
		return Expr{}, p.err
	}
	return parsed, nil
}

func call(pos Position, name string, args ...Expr) Expr {
	return Expr{Kind: CallExpr, Pos: pos, Name: name, Args: args}
}

func (e *Expr) deeperThan(depth int) bool {
	for i := range e.Args {
		if depth == 1 || e.Args[i].deeperThan(depth-1) {
			return true
		}
	}
	return false
}
