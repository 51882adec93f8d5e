package expr

import (
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/expr/javatime"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// compiler turns trees into nodes. It keeps its first error and evaluates nothing after it,
// so its rules need not check for failure.
type compiler struct {
	spec *Spec
	zone javatime.Zone
	// columns finds an input column by its name in lower case.
	columns map[string]int
	// mentions counts the times that each is named.
	mentions []int
	slots    int
	// patterns counts those that are not constant.
	patterns int
	// folder evaluates constants. Its buffer holds them all, which limits their size.
	folder *Evaluator
	// guards counts the enclosing expressions, such as CASE, that may never evaluate the present one.
	guards int
	err    *ddl.Error
}

// ambiguous stands in compiler.columns for a name that several columns have.
const ambiguous = -1

func newCompiler(spec *Spec, zone javatime.Zone) *compiler {
	c := &compiler{
		spec: spec, zone: zone, columns: make(map[string]int, len(spec.Input)),
		mentions: make([]int, len(spec.Input)), slots: len(spec.Input), folder: new(Program).NewEvaluator(),
	}
	for i, column := range spec.Input {
		name := strings.ToLower(column.Name)
		if _, taken := c.columns[name]; taken {
			i = ambiguous
		}
		c.columns[name] = i
	}
	return c
}

// site is the compiler at one expression, which its errors blame.
type site struct {
	*compiler
	tree *ddl.Expr
}

func (c *compiler) at(tree *ddl.Expr) site { return site{c, tree} }

// fail records an error, unless there is one already, and returns a node to go on with.
func (s site) fail(format string, args ...any) node {
	if s.err == nil {
		s.err = &ddl.Error{Pos: s.tree.Pos, Text: sqlOf(s.tree), Message: fmt.Sprintf(format, args...)}
	}
	return null(voidType)
}

func (c *compiler) compile(tree *ddl.Expr) node {
	s := c.at(tree)
	switch tree.Kind {
	case ddl.LiteralExpr:
		return s.literal()
	case ddl.ColumnExpr:
		return s.column()
	case ddl.MemberExpr:
		if c.isAlias(&tree.Args[0], tree.Name) {
			return s.column()
		}
		return s.member(c.compile(&tree.Args[0]), tree.Name)
	case ddl.CastExpr:
		return s.explicitCast(c.compile(&tree.Args[0]))
	default:
		return s.call(tree.Name, tree.Args)
	}
}

// isAlias reports whether the parent of a member is the source, rather than a column of the same name.
func (c *compiler) isAlias(parent *ddl.Expr, member string) bool {
	_, hasMember := c.columns[member]
	_, hasParent := c.columns[parent.Name]
	return parent.Kind == ddl.ColumnExpr && c.spec.Alias != "" && strings.EqualFold(parent.Name, c.spec.Alias) && (hasMember || !hasParent)
}

func (s site) column() node {
	name := s.tree.Name
	i, found := s.columns[name]
	switch {
	case !found && (name == "current_date" || name == "current_timestamp"):
		return s.call(name, nil)
	case !found && len(s.spec.Input) == 0:
		return s.fail("there is no column %.80q, since nothing is read here; put text in single quotes", name)
	case !found:
		return s.fail("there is no column %.80q; the columns are %s", name, listNames(s.spec.Input))
	case i == ambiguous:
		return s.fail("several columns are named %.80q; give them distinct names", name)
	}
	s.mentions[i]++
	return node{typ: s.spec.Input[i].Type, column: i, eval: func(e *Evaluator) []byte { return e.slots[i] }}
}

func listNames(columns []schema.Column) string {
	const most = 20
	var names []string
	for _, column := range columns[:min(len(columns), most)] {
		names = append(names, fmt.Sprintf("%.80s", column.Name))
	}
	if len(columns) > most {
		names = append(names, fmt.Sprintf("and %d more", len(columns)-most))
	}
	return strings.Join(names, ", ")
}

// fold replaces a node by its value, if all that it reads is constant. A constant that fails is an
// error of the statement, unless it is guarded: then it fails only the rows that reach it.
func (s site) fold(n node, args ...node) node {
	if n.constant || s.err != nil || slices.ContainsFunc(args, func(arg node) bool { return !arg.constant }) {
		return n
	}
	result := n.eval(s.folder)
	if s.folder.problem == nil {
		return constant(n.typ, result)
	}
	if fault := s.folder.takeFault(0); s.guards == 0 {
		return s.fail("%.80q: %s; %s", fault.Value, fault.Reason, fault.Hint)
	}
	return n
}

// share builds a node that reads a value several times, and computes it once.
func (s site) share(shared node, build func(node) node) node {
	if shared.constant || shared.column >= 0 {
		return build(shared)
	}
	slot := s.slots
	s.slots++
	body := build(computed(shared.typ, func(e *Evaluator) []byte { return e.slots[slot] }))
	return computed(body.typ, func(e *Evaluator) []byte {
		e.slots[slot] = shared.eval(e)
		return body.eval(e)
	})
}

// condition requires a BOOLEAN. It does not convert, as an argument would.
func (s site) condition(n node) node {
	if n.typ.Kind != schema.Boolean {
		return s.fail("a condition must be a BOOLEAN, not %s; compare the value with something", describe(n.typ))
	}
	return n
}
