// Package expr checks and evaluates row-by-row expressions, with the meaning that they have in
// Spark SQL in ANSI mode.
//
// Compile turns each ddl.Expr into a tree of closures. All values, from a column to a result, are
// payloads of package row, with nil for NULL. So a column that passes through is never decoded, and
// the values that a row computes share one buffer, which the next row uses again.
package expr

import (
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/expr/javatime"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Spec says what to compute. It survives JSON, and compiles to the same program on every machine.
type Spec struct {
	// Input holds the columns of the rows that come in. Alias, if set, may stand before their names.
	Input []schema.Column `json:"input,omitempty"`
	Alias string          `json:"alias,omitempty"`

	Select []ddl.Expr `json:"select,omitempty"`
	Where  *ddl.Expr  `json:"where,omitempty"`
	// KeepOthers passes on, as they are, the rows that Where would drop. The results must then have the types of the Input.
	KeepOthers bool `json:"keep_others,omitempty"`

	// Target, if set, has one column for each of Select, to whose type the result is converted.
	// A string that is too long for a table is then a fault, except at the places in LongStrings.
	Target      []schema.Column `json:"target,omitempty"`
	LongStrings []int           `json:"long_strings,omitempty"`

	// Now is the value of current_timestamp.
	Now time.Time `json:"now"`
	// TimeZone is an IANA name or an offset, or empty for UTC.
	TimeZone string `json:"time_zone,omitempty"`
}

// Result describes a column of the rows that go out.
type Result struct {
	// Name is what Spark calls the expression, such as "(a + 1)". It need not be a legal column name.
	Name string
	// Type has STRING wherever the expression has only a bare NULL.
	Type schema.Type
	// Column is the input column that this is, unchanged, or else -1.
	Column int
}

// Program is a compiled Spec. It is safe for concurrent use.
type Program struct {
	results     []Result
	steps       []step
	filter      eval // nil keeps every row
	keepsOthers bool
	// limited says of each result that its strings must be short enough for a table.
	limited []bool
	// used marks the input columns that are needed. operands, which ends at the last of
	// them, marks those that are evaluated and not only copied.
	used, operands []bool
	// slots is the number of values that an Evaluator keeps: the input columns, then those of site.share.
	slots int
}

// step makes the results from one on. It evaluates one, or, without eval, copies the input columns [from, to).
type step struct {
	result   int
	eval     eval
	from, to int
}

// Compile checks the names and types of a Spec. Its errors have the class Usage, and hold
// a *ddl.Error if they have a place in the script.
func Compile(spec Spec) (*Program, error) {
	if spec.Target != nil && len(spec.Target) != len(spec.Select) {
		return nil, failure.Usage.Errorf("there are %d values for %d columns; give one for each", len(spec.Select), len(spec.Target))
	}
	zone, err := javatime.LoadZone(spec.TimeZone)
	if err != nil {
		return nil, failure.Usage.Mark(err)
	}
	c := newCompiler(&spec, zone)
	p := &Program{keepsOthers: spec.KeepOthers}
	for i := range spec.Select {
		tree := &spec.Select[i]
		n := c.compile(tree)
		if spec.Target != nil {
			n = c.at(tree).store(n, spec.Target[i])
		}
		p.add(n, c.title(tree))
		p.limited = append(p.limited, spec.Target != nil && !slices.Contains(spec.LongStrings, i))
	}
	if spec.Where != nil {
		p.filter = c.at(spec.Where).condition(c.compile(spec.Where)).eval
	}
	if c.err != nil {
		return nil, failure.Usage.Mark(c.err)
	}
	p.slots = c.slots
	p.chooseColumns(c.mentions)
	return p, nil
}

func (p *Program) add(n node, name string) {
	switch last := len(p.steps) - 1; {
	case n.column < 0:
		p.steps = append(p.steps, step{result: len(p.results), eval: n.eval})
	case last >= 0 && p.steps[last].eval == nil && p.steps[last].to == n.column:
		p.steps[last].to++
	default:
		p.steps = append(p.steps, step{result: len(p.results), from: n.column, to: n.column + 1})
	}
	p.results = append(p.results, Result{Name: name, Type: concrete(n.typ), Column: n.column})
}

// chooseColumns takes the number of times that each input column is named.
func (p *Program) chooseColumns(mentions []int) {
	copies := make([]int, len(mentions))
	for _, result := range p.results {
		if result.Column >= 0 {
			copies[result.Column]++
		}
	}
	width := 0
	for column, count := range mentions {
		p.used, p.operands = append(p.used, count > 0), append(p.operands, count > copies[column])
		if count > 0 {
			width = column + 1
		}
	}
	p.operands = p.operands[:width]
}

// Results describes each of Spec.Select.
func (p *Program) Results() []Result { return p.results }

// Uses reports whether anything reads an input column. A source may give NULL for the others.
func (p *Program) Uses(column int) bool { return p.used[column] || p.keepsOthers }
