package query

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// condition is one test of WHERE, with its literals in the column's type.
type condition struct {
	// column is a place in the rows that are read.
	column   int
	operator ddl.Operator
	// literals are sorted if the operator is IN. A condition that is never true is an IN without literals.
	literals []value.Literal
	order    func(a, b []byte) int
}

func newCondition(written ddl.Condition, column int, t schema.Type) (condition, error) {
	c := condition{column: column, operator: written.Operator, order: orderOf(t.Kind)}
	if t.Kind.Complex() && len(written.Values) > 0 {
		return c, fmt.Errorf("a value of type %s cannot be compared; only IS NULL and IS NOT NULL can test it", t)
	}
	for _, literal := range written.Values {
		if literal.Kind == ddl.NullLiteral {
			continue
		}
		l, err := parseLiteral(literal, t)
		if err != nil {
			return c, err
		}
		c.literals = append(c.literals, l)
	}
	switch {
	case c.operator == ddl.In || c.operator == ddl.Equal:
		c.operator = ddl.In
		c.literals = slices.DeleteFunc(c.literals, func(l value.Literal) bool { return l.Above })
		slices.SortFunc(c.literals, func(a, b value.Literal) int { return c.order(a.Payload, b.Payload) })
	case len(c.literals) < len(written.Values): // a comparison with NULL
		c.operator, c.literals = ddl.In, nil
	}
	return c, nil
}

func parseLiteral(written ddl.Literal, t schema.Type) (value.Literal, error) {
	literal, ok := value.ParseLiteral(t, written.Text)
	example := "a number"
	switch t.Kind {
	case schema.String, schema.Binary:
		ok, example = written.Kind == ddl.StringLiteral, "text in single quotes"
	case schema.Boolean:
		example = "TRUE or FALSE"
	case schema.Date, schema.Timestamp:
		example = "a date such as '2024-01-31', or a time such as '2024-01-31 23:59:59'"
	}
	if !ok {
		return literal, fmt.Errorf("the %s %.100q cannot be compared with a value of type %s; write %s",
			strings.ToLower(string(written.Kind)), written.Text, t, example)
	}
	return literal, nil
}

// holds tests a payload, which is nil for NULL.
func (c *condition) holds(payload []byte) bool {
	if payload == nil {
		return c.operator == ddl.IsNull
	}
	return c.mayHoldBetween(payload, payload)
}

// mayHold reports false only if none of some rows can pass. rows is -1 if unknown.
func (c *condition) mayHold(rows int64, bounds table.Bounds) bool {
	switch {
	case c.operator == ddl.IsNull:
		return bounds.Nulls != 0
	case rows >= 0 && bounds.Nulls == rows:
		return false
	}
	return c.mayHoldBetween(bounds.Min, bounds.Max)
}

// mayHoldBetween reports whether a value from low to high may pass. A nil end is open.
func (c *condition) mayHoldBetween(low, high []byte) bool {
	const below, above = -1, 1
	switch c.operator {
	case ddl.In:
		next := sort.Search(len(c.literals), func(i int) bool { return c.compare(low, i, below) <= 0 })
		return next < len(c.literals) && c.compare(high, next, above) >= 0
	case ddl.NotEqual:
		return c.compare(low, 0, below) != 0 || c.compare(high, 0, above) != 0
	case ddl.Less:
		return c.compare(low, 0, below) < 0
	case ddl.LessOrEqual:
		return c.compare(low, 0, below) <= 0
	case ddl.Greater:
		return c.compare(high, 0, above) > 0
	case ddl.GreaterOrEqual:
		return c.compare(high, 0, above) >= 0
	case ddl.Between:
		return c.compare(high, 0, above) >= 0 && c.compare(low, 1, below) <= 0
	}
	return c.operator == ddl.IsNotNull
}

// compare orders a payload against literal i, and returns ifOpen for a nil payload.
func (c *condition) compare(payload []byte, i, ifOpen int) int {
	if payload == nil {
		return ifOpen
	}
	order := c.order(payload, c.literals[i].Payload)
	if order == 0 && c.literals[i].Above {
		return -1
	}
	return order
}

func orderOf(kind schema.Kind) func(a, b []byte) int {
	switch kind {
	case schema.String, schema.Binary:
		return bytes.Compare
	case schema.Double:
		return compareDoubles
	}
	return compareIntegers
}

func compareIntegers(a, b []byte) int {
	if len(a) <= 8 && len(b) <= 8 {
		return cmp.Compare(row.Int(a), row.Int(b))
	}
	aHigh, aLow := row.Int128(a)
	bHigh, bLow := row.Int128(b)
	return cmp.Or(cmp.Compare(aHigh, bHigh), cmp.Compare(aLow, bLow))
}

func compareDoubles(a, b []byte) int {
	x, y := row.Float(a), row.Float(b)
	if math.IsNaN(x) || math.IsNaN(y) {
		return cmp.Compare(y, x) // cmp puts NaN first
	}
	return cmp.Compare(x, y)
}

// passes tests a row against every condition.
func (q *Query) passes(values []byte) bool {
	var payload []byte
	passed := 0
	for i := range q.conditions {
		c := &q.conditions[i]
		for ; passed <= c.column; passed++ {
			payload, values = row.Next(values)
		}
		if !c.holds(payload) {
			return false
		}
	}
	return true
}
