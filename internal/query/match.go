package query

import (
	"bytes"
	"slices"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// truths is the set of values that a condition may have in the rows of a block.
type truths uint8

const (
	maybeTrue truths = 1 << iota
	maybeFalse
	maybeNull
	anyTruth = maybeTrue | maybeFalse | maybeNull
)

func (t truths) not() truths { return t&maybeNull | t&maybeTrue<<1 | t&maybeFalse>>1 }

func (t truths) and(other truths) truths {
	result := t&other&maybeTrue | (t|other)&maybeFalse
	if (t|other)&maybeNull != 0 && t != maybeFalse && other != maybeFalse {
		result |= maybeNull
	}
	return result
}

// judge weighs a condition by a block's count of rows and the bounds of the columns that are read.
type judge func(rows int64, bounds []table.Bounds) truths

// Matcher returns a test of whether some rows of a block may pass WHERE, and whether all must, by the log alone.
// The query must read a table and not be Plain. The test is for one goroutine.
func (q *Query) Matcher() func(table.Block) (some, all bool) {
	if q.spec.Where == nil {
		return func(table.Block) (bool, bool) { return true, true }
	}
	weigh := q.judgeOf(*q.spec.Where)
	return func(block table.Block) (some, all bool) {
		possible := weigh(block.Rows, block.Bounds(q.read))
		return possible&maybeTrue != 0, possible == maybeTrue
	}
}

func (q *Query) judgeOf(tree ddl.Expr) judge {
	if tree.Kind != ddl.CallExpr || !slices.Contains([]string{"and", "or", "not"}, tree.Name) {
		return q.judgeOfTest(tree)
	}
	var operands []judge
	for _, operand := range tree.Args {
		operands = append(operands, q.judgeOf(operand))
	}
	return func(rows int64, bounds []table.Bounds) truths {
		result := maybeTrue
		for _, operand := range operands {
			if tree.Name == "or" { // is NOT (NOT a AND NOT b)
				result = result.and(operand(rows, bounds).not())
			} else {
				result = result.and(operand(rows, bounds))
			}
		}
		if tree.Name == "and" {
			return result
		}
		return result.not()
	}
}

// test is a condition without AND, OR or NOT at its top. It is weighed by evaluating it: on the
// one value that a block has in each column, or else, if its shape allows, at the bounds of its column.
type test struct {
	evaluator *expr.Evaluator
	columns   []schema.Column
	used      []int
	// interval says that the values which pass have none between them that fails, and halfLine that the converse holds too.
	interval, halfLine bool
	// exact is the same test, if it compares a column with literals.
	exact *condition
}

func (q *Query) judgeOfTest(tree ddl.Expr) judge {
	// NOT converts its operand as AND and OR would.
	program, used := q.compilePart(ddl.Expr{Kind: ddl.CallExpr, Name: "not", Args: []ddl.Expr{tree}})
	if program == nil {
		return func(int64, []table.Bounds) truths { return anyTruth }
	}
	t := &test{evaluator: program.NewEvaluator(), columns: q.read, used: used}
	if len(used) != 1 || tree.Kind != ddl.CallExpr {
		return t.weigh
	}
	column := q.read[used[0]]
	if q.comparesInOrder(tree, column) {
		t.halfLine = slices.Contains([]string{"<", "<=", ">", ">=", "isnull", "isnotnull"}, tree.Name)
		t.interval = t.halfLine || tree.Name == "between" || tree.Name == "="
	}
	for _, written := range tree.Conditions(q.pruningAlias()) {
		if c, err := newCondition(written, used[0], column.Type); err == nil && q.meansTheSame(written, column.Type) {
			t.exact = &c
		}
	}
	return t.weigh
}

// compilePart returns a part of WHERE as a program, and the columns that it reads. It is nil if more than those decide its value.
func (q *Query) compilePart(tree ddl.Expr) (program *expr.Program, used []int) {
	spec := q.spec
	spec.Select, spec.Where = []ddl.Expr{tree}, nil
	program, err := expr.Compile(spec)
	if err != nil || expr.ReadsFileName(tree) {
		return nil, nil
	}
	for place := range q.read {
		if program.Uses(place) {
			used = append(used, place)
		}
	}
	return program, used
}

// comparesInOrder reports whether one operand is the bare column and the others are constants, none of which makes it lose its order.
func (q *Query) comparesInOrder(tree ddl.Expr, column schema.Column) bool {
	bare := 0
	for _, operand := range tree.Args {
		program, used := q.compilePart(operand)
		if program == nil {
			return false
		}
		isText := column.Type.Kind == schema.String || column.Type.Kind == schema.Binary
		if result := program.Results()[0]; result.Column >= 0 {
			bare++
		} else if len(used) > 0 || isText && result.Type.Kind != column.Type.Kind {
			return false
		}
	}
	return bare == 1
}

func (t *test) weigh(rows int64, bounds []table.Bounds) truths {
	values := make([][]byte, len(t.columns))
	if !slices.ContainsFunc(t.used, func(place int) bool { return !isUniform(rows, bounds[place], t.columns[place].Type) }) {
		for _, place := range t.used {
			values[place] = bounds[place].Min
		}
		return t.evaluate(values)
	}
	place, possible := t.used[0], anyTruth
	if b := bounds[place]; t.interval && b.Min != nil && b.Max != nil {
		var ends truths
		for _, values[place] = range [][]byte{b.Min, b.Max} {
			ends |= t.evaluate(values)
		}
		if values[place] = nil; t.halfLine || ends == maybeTrue {
			possible = ends
		}
		if b.Nulls != 0 {
			possible |= t.evaluate(values)
		}
	}
	if t.exact != nil && !t.exact.mayHold(rows, bounds[place]) {
		possible &^= maybeTrue
	}
	return possible
}

// isUniform reports whether all of a block's rows have the Min of a column, which is nil if that is NULL.
func isUniform(rows int64, b table.Bounds, t schema.Type) bool {
	if b.Min == nil {
		return rows > 0 && b.Nulls == rows
	}
	return b.Nulls == 0 && b.Max != nil && bytes.Equal(b.Min, b.Max) && (t.Kind != schema.Double || row.Float(b.Min) != 0) // which may be -0
}

func (t *test) evaluate(payloads [][]byte) truths {
	var values []byte
	for _, payload := range payloads {
		if payload == nil {
			values = row.AppendNull(values)
		} else {
			values = row.AppendBytes(values, payload)
		}
	}
	result, _, faults := t.evaluator.Append(nil, values)
	switch negation, _ := row.Next(result); {
	case len(faults) > 0:
		return anyTruth
	case negation == nil:
		return maybeNull
	case row.Int(negation) == 0:
		return maybeTrue
	}
	return maybeFalse
}
