package expr

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// binder checks the types of a function's arguments, and returns the node that applies it.
type binder func(s site, args []node) node

// function is a function or an operator.
type function struct {
	least, most int // arguments
	bind        binder
	// guards says that a row need not evaluate the arguments after the first.
	guards bool
	// last stands for the last argument when that alone is left out.
	last ddl.Literal
}

const many = math.MaxInt

func takes(least, most int, bind binder) function {
	return function{least: least, most: most, bind: bind}
}

func (f function) guarding() function {
	f.guards = true
	return f
}

func (f function) withLast(kind ddl.LiteralKind, text string) function {
	f.last = ddl.Literal{Kind: kind, Text: text}
	return f
}

// lookUp finds a function, and completes the arguments of a call to it.
func lookUp(name string, args []ddl.Expr) (f function, completed []ddl.Expr, found bool) {
	f, found = functions[cmp.Or(synonyms[name], name)]
	if f.last.Kind != "" && len(args) == f.most-1 {
		args = append(slices.Clip(args), ddl.Expr{Kind: ddl.LiteralExpr, Literal: f.last})
	}
	return f, args, found
}

// simple makes a function of one argument.
func simple(parameter, result schema.Type, op unaryOp) function {
	return takes(1, 1, func(s site, args []node) node { return unary(result, s.argument(args[0], parameter), op) })
}

// typed makes a function whose arguments are converted to these types, of which the first so many are required.
func typed(least int, bind binder, parameters ...schema.Type) function {
	return takes(least, len(parameters), func(s site, args []node) node {
		for i := range args {
			args[i] = s.argument(args[i], parameters[i])
		}
		return bind(s, args)
	})
}

// argument converts a value to the type that a function takes.
func (s site) argument(n node, parameter schema.Type) node {
	if !assignable(n.typ, parameter) {
		return s.fail("%s needs %s where it has %s; check the arguments, or add a CAST", s.tree.Name, describe(parameter), describe(n.typ))
	}
	return s.cast(n, parameter)
}

func (s site) call(name string, trees []ddl.Expr) node {
	f, trees, found := lookUp(name, trees)
	if !found {
		return s.unknownFunction(name)
	}
	if len(trees) < f.least || len(trees) > f.most {
		return s.fail("%s takes %s, not %d", name, f.arity(), len(trees))
	}
	guards := s.guards
	args := make([]node, len(trees))
	for i := range trees {
		if args[i] = s.compile(&trees[i]); f.guards {
			s.guards = guards + 1
		}
	}
	if s.err != nil {
		return null(voidType)
	}
	n := f.bind(s, slices.Clone(args))
	if s.guards = guards; name == inputFileName {
		return n
	}
	return s.fold(n, args...)
}

func (f function) arity() string {
	switch {
	case f.most == many:
		return fmt.Sprintf("%d or more arguments", f.least)
	case f.least < f.most:
		return fmt.Sprintf("%d to %d arguments", f.least, f.most)
	case f.least == 1:
		return "1 argument"
	}
	return fmt.Sprintf("%d arguments", f.least)
}

const useAnEngine = "run it in an engine that reads Delta Lake tables, such as Spark, Trino or DuckDB"

// manyRows holds Spark's usual functions that read several rows or make several, under what they are.
var manyRows = map[string]string{
	"an aggregate": "any any_value approx_count_distinct approx_percentile array_agg avg bool_and bool_or collect_list collect_set corr count " +
		"count_if covar_pop covar_samp every first grouping last listagg max max_by mean median min min_by mode percentile percentile_approx " +
		"some std stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance",
	"a window function": "cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number",
	"a generator":       "explode explode_outer inline inline_outer json_tuple posexplode posexplode_outer stack",
}

func (s site) unknownFunction(name string) node {
	for what, names := range manyRows {
		if slices.Contains(strings.Fields(names), name) {
			return s.fail("%s is %s, and is not supported; a load works on one row at a time, so %s", name, what, useAnEngine)
		}
	}
	return s.fail("the function %.80q is not supported; %s, or use these: %s", name, useAnEngine, strings.Join(functionNames(), ", "))
}

// functionNames leaves out the operators.
func functionNames() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(functions)), func(name string) bool {
		return !schema.ValidName(name) || slices.Contains(operatorWords, name)
	})
}

var operatorWords = []string{"and", "or", "not", "in", "between", "like", "ilike", "rlike", "div", "when", "case"}
