package ddl_test

import (
	"strings"
	"testing"

	"github.com/carbonload/carbonload/pkg/ddl"
)

// prefixForm writes a tree with each operator before its operands.
func prefixForm(tree ddl.Expr) string {
	switch tree.Kind {
	case ddl.LiteralExpr:
		return string(tree.Literal.Kind) + ":" + tree.Literal.Text
	case ddl.ColumnExpr:
		return tree.Name
	case ddl.MemberExpr:
		return prefixForm(tree.Args[0]) + "." + tree.Name
	}
	parts := []string{tree.Name}
	for _, arg := range tree.Args {
		parts = append(parts, prefixForm(arg))
	}
	if tree.Kind == ddl.CastExpr {
		parts = append(parts, tree.Type.String())
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func TestExpressionTrees(t *testing.T) {
	for text, want := range map[string]string{
		"a OR b AND NOT c <> d OR e":           "(or a (and b (not (!= c d))) e)",
		"a - b - c * -d || e || f":             "(|| (- (- a b) (* c (- d))) e f)",
		"a NOT BETWEEN b AND c AND d":          "(and (not (between a b c)) d)",
		"a IS NOT NULL AND b IS NOT FALSE":     "(and (isnotnull a) (not (<=> b BOOLEAN:false)))",
		"T.`A b`[0].c::INT":                    "(cast ([] t.a b NUMBER:0).c INT)",
		"1-2 + -3.5D + 0.50BD":                 "(+ (+ (- NUMBER:1 NUMBER:2) (cast NUMBER:-3.5 DOUBLE)) (cast NUMBER:0.50 DECIMAL(2,2)))",
		`f('a' "b", r'\d', x'abc', DATE '1')`:  `(f STRING:ab STRING:\d BINARY:0abc DATE:1)`,
		"CASE a WHEN b THEN c ELSE d END":      "(case a b c d)",
		"1. / 2":                               "(/ NUMBER:1. NUMBER:2)",
		"trim(TRAILING a FROM b)":              "(rtrim a b)",
		"f(date, case, not, from, 1st, x, r)":  "(f date case not from 1st x r)",
		"trim(leading) REGEXP a":               "(rlike (trim leading) a)",
		"a +":                                  "line 1, column 4: expected a column, a value or a function",
		"a IN (SELECT b FROM t)":               `column 7, at "SELECT": a subquery is not supported`,
		"NOT EXISTS (SELECT 1)":                "a subquery is not supported",
		"count(*)":                             "an aggregate of all rows is not supported",
		"count(DISTINCT a)":                    "DISTINCT is not supported",
		"f(a) OVER (ORDER BY b)":               "a window function (OVER) is not supported",
		"a + INTERVAL 1 DAY":                   "INTERVAL is not supported",
		"a & 1":                                "a bitwise operator is not supported",
		"X'fg'":                                "hexadecimal digits",
		strings.Repeat("a OR ", 5000) + "b":    "a a b)",
		strings.Repeat("(", 1<<20):             "past the depth limit of 500",
		strings.Repeat("NOT ", 1<<20):          "past the depth limit of 500",
		strings.Repeat("- ", 1<<20):            "past the depth limit of 500",
		strings.Repeat("a+", 1<<20):            "past the depth limit of 500",
		"a" + strings.Repeat(".b", 1<<20):      "past the depth limit of 500",
		"(" + sumOf(400) + ") + " + sumOf(400): "past the depth limit of 500",
		sumOf(ddl.MaxExprDepth):                "a) a) a)",
	} {
		tree, err := ddl.ParseExpr(text)
		got := prefixForm(tree)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.60s: got %.200s, want %s", text, got, want)
		}
	}
}

func sumOf(terms int) string { return strings.Repeat("a+", terms-1) + "a" }
