package expr

import (
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/ddl"
)

// title returns the name that Spark gives a result without an alias. A column keeps its name through a cast.
func (c *compiler) title(tree *ddl.Expr) string {
	inner := tree
	if inner.Kind == ddl.CastExpr {
		inner = &inner.Args[0]
	}
	_, isColumn := c.columns[inner.Name]
	switch {
	case tree.Kind == ddl.MemberExpr, inner.Kind == ddl.ColumnExpr && isColumn, inner.Kind == ddl.MemberExpr && c.isAlias(&inner.Args[0], inner.Name):
		return inner.Name
	case tree.Kind == ddl.ColumnExpr:
		return tree.Name + "()"
	}
	return sqlOf(tree)
}

// sqlOf writes an expression for people to read. As in Spark's column names, strings have no quotes.
func sqlOf(tree *ddl.Expr) string {
	var w sqlWriter
	w.expr(tree)
	return w.text.String()
}

type sqlWriter struct{ text strings.Builder }

func (w *sqlWriter) write(parts ...string) {
	for _, part := range parts {
		w.text.WriteString(part)
	}
}

// join writes expressions with a separator between them, and a text on either side.
func (w *sqlWriter) join(before string, trees []ddl.Expr, separator, after string) {
	w.write(before)
	for i := range trees {
		if i > 0 {
			w.write(separator)
		}
		w.expr(&trees[i])
	}
	w.write(after)
}

func (w *sqlWriter) expr(tree *ddl.Expr) {
	switch tree.Kind {
	case ddl.LiteralExpr:
		w.literal(tree.Literal)
	case ddl.ColumnExpr:
		w.write(tree.Name)
	case ddl.MemberExpr:
		w.join("", tree.Args, "", "."+tree.Name)
	case ddl.CastExpr:
		if hasSuffix(tree) {
			w.expr(&tree.Args[0])
			return
		}
		w.join(strings.ToUpper(tree.Name)+"(", tree.Args, "", " AS "+tree.Type.String()+")")
	default:
		w.call(tree.Name, tree.Args)
	}
}

func (w *sqlWriter) literal(literal ddl.Literal) {
	switch literal.Kind {
	case ddl.NullLiteral:
		w.write("NULL")
	case ddl.DateLiteral, ddl.TimestampLiteral:
		w.write(string(literal.Kind), " '", literal.Text, "'")
	case ddl.BinaryLiteral:
		w.write("X'", strings.ToUpper(literal.Text), "'")
	default:
		w.write(literal.Text)
	}
}

var infixes = []string{"+", "-", "*", "/", "%", "div", "=", "<", "<=", ">", ">=", "<=>", "and", "or"}

func (w *sqlWriter) call(name string, args []ddl.Expr) {
	upper := strings.ToUpper(name)
	_, args, _ = lookUp(name, args)
	switch {
	case len(args) == 0:
		w.write(name, "()")
	case name == "not" || len(args) == 1 && slices.Contains(infixes, name):
		w.join("("+upper+" ", args, ", ", ")")
	case slices.Contains(infixes, name):
		w.join("(", args, " "+strings.Replace(upper, "DIV", name, 1)+" ", ")")
	case name == "!=":
		w.join("(NOT (", args, " = ", "))")
	case name == "isnull":
		w.join("(", args, ", ", " IS NULL)")
	case name == "isnotnull":
		w.join("(", args, ", ", " IS NOT NULL)")
	case name == "in":
		w.join("(", args[:1], "", " IN ")
		w.join("(", args[1:], ", ", "))")
	case name == "like" && len(args) == 2:
		w.join("", args, " LIKE ", "")
	case name == "[]":
		w.join("", args, "[", "]")
	case name == "||":
		w.join("concat(", args, ", ", ")")
	case (name == "floor" || name == "ceil") && len(args) == 1, name == "rlike":
		w.join(upper+"(", args, ", ", ")")
	case name == "if":
		w.join("(IF(", args, ", ", "))")
	case name == "when":
		w.choice(nil, args)
	case name == "case":
		w.choice(args[:1], args[1:])
	default:
		w.join(name+"(", args, ", ", ")")
	}
}

// choice writes CASE, whose value is one expression or none.
func (w *sqlWriter) choice(value, branches []ddl.Expr) {
	w.write("CASE")
	if value != nil {
		w.join(" ", value, "", "")
	}
	for ; len(branches) >= 2; branches = branches[2:] {
		w.join(" WHEN ", branches[:2], " THEN ", "")
	}
	if len(branches) > 0 {
		w.join(" ELSE ", branches, "", "")
	}
	w.write(" END")
}
