package query

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// bindPlain prepares a query that needs no expression: its conditions alone filter the table's columns.
func (q *Query) bindPlain() error {
	all := q.from.Columns
	q.read, q.conditions = nil, nil
	if len(q.statement.Columns) == 0 && !q.statement.Count {
		q.read = slices.Clone(all)
	}
	for _, name := range q.statement.Columns {
		if err := q.addColumn(all, name); err != nil {
			return err
		}
	}
	q.selected, q.columns = len(q.read), slices.Clone(q.read)
	for _, written := range q.statement.Where {
		if indexOf(q.read, written.Column) < 0 {
			if err := q.addColumn(all, written.Column); err != nil {
				return err
			}
		}
		if err := q.addCondition(written); err != nil {
			return failure.Usage.Errorf("WHERE on column %q: %w", written.Column, err)
		}
	}
	return nil
}

func (q *Query) addColumn(all []schema.Column, name string) error {
	place := indexOf(all, name)
	if place < 0 {
		return failure.Usage.Errorf("the table has no column %q; DESCRIBE lists its columns", name)
	}
	q.read = append(q.read, all[place])
	return nil
}

// addCondition adds one on a column that is read.
func (q *Query) addCondition(written ddl.Condition) error {
	place := indexOf(q.read, written.Column)
	c, err := newCondition(written, place, q.read[place].Type)
	if err == nil {
		at, _ := slices.BinarySearchFunc(q.conditions, place+1, func(c condition, column int) int { return cmp.Compare(c.column, column) })
		q.conditions = slices.Insert(q.conditions, at, c)
	}
	return err
}

// indexOf ignores case, since a partition column keeps the capitals that another engine gave it.
func indexOf(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return strings.EqualFold(c.Name, name) })
}

// bindExpressions prepares any query.
func (q *Query) bindExpressions() error {
	statement := q.statement
	q.spec = expr.Spec{Alias: statement.Alias, Where: statement.Filter, Now: q.options.Now, TimeZone: q.options.TimeZone}
	items := statement.Items
	if statement.Count {
		items = []ddl.SelectItem{{Expr: null(statement.Pos())}} // A row must have some bytes.
	} else if len(items) == 0 {
		items = []ddl.SelectItem{{Star: true}}
	}
	var aliases []string
	for _, item := range items {
		if !item.Star {
			q.spec.Select, aliases = append(q.spec.Select, item.Expr), append(aliases, item.Alias)
			continue
		}
		for _, column := range q.from.Columns {
			q.spec.Select = append(q.spec.Select, ddl.Expr{Kind: ddl.ColumnExpr, Pos: item.Expr.Pos, Name: strings.ToLower(column.Name)})
			aliases = append(aliases, "")
		}
	}
	if err := q.compile(q.from.Columns); err != nil {
		return err
	}
	q.columns = nil
	for i, result := range q.program.Results() {
		column := schema.Column{Name: cmp.Or(aliases[i], result.Name), Type: result.Type}
		if result.Column >= 0 {
			column.Comment = q.spec.Input[result.Column].Comment
		}
		q.columns = append(q.columns, column)
	}
	return nil
}

func null(at ddl.Position) ddl.Expr {
	return ddl.Expr{Kind: ddl.LiteralExpr, Pos: at, Literal: ddl.Literal{Kind: ddl.NullLiteral}}
}

// compile checks the spec against the source's columns. Of a table's, it keeps only those that are used.
func (q *Query) compile(input []schema.Column) (err error) {
	q.spec.Input = input
	if q.program, err = expr.Compile(q.spec); err != nil || q.from.Table == nil {
		return err
	}
	q.read, q.conditions = nil, nil
	for i, column := range input {
		if q.program.Uses(i) || i == len(input)-1 && q.read == nil { // A row must have some bytes.
			q.read = append(q.read, column)
		}
	}
	q.spec.Input, q.selected = q.read, len(q.read)
	if q.program, err = expr.Compile(q.spec); err != nil {
		return err
	}
	if q.spec.Where == nil {
		return nil
	}
	for _, written := range q.spec.Where.Conditions(q.pruningAlias()) {
		if place := indexOf(q.read, written.Column); place >= 0 && q.meansTheSame(written, q.read[place].Type) {
			_ = q.addCondition(written) // Without it, the query only prunes less.
		}
	}
	return nil
}

// pruningAlias is empty if the alias is also a column's name, since what follows it may then be a member of that column.
func (q *Query) pruningAlias() string {
	if indexOf(q.from.Columns, q.spec.Alias) >= 0 {
		return ""
	}
	return q.spec.Alias
}

var (
	plainInteger = regexp.MustCompile(`^-?\d{1,18}$`)
	plainDecimal = regexp.MustCompile(`^-?\d{0,18}(\.\d{1,18})?$`)
	plainDate    = regexp.MustCompile(`^\d{4}-\d\d-\d\d$`)
	plainTime    = regexp.MustCompile(`^\d{4}-\d\d-\d\d([ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?$`)
)

// meansTheSame reports whether a condition, which compares exactly and in UTC, passes the same rows as
// its expression, which first converts both sides to one type.
func (q *Query) meansTheSame(written ddl.Condition, t schema.Type) bool {
	return !slices.ContainsFunc(written.Values, func(literal ddl.Literal) bool {
		isNumber, isText := literal.Kind == ddl.NumberLiteral, literal.Kind == ddl.StringLiteral
		same := literal.Kind == ddl.NullLiteral
		switch t.Kind {
		case schema.String, schema.Binary:
			same = same || isText
		case schema.Boolean:
			same = same || literal.Kind == ddl.BooleanLiteral
		case schema.Byte, schema.Short, schema.Int, schema.Long:
			same = same || isNumber && plainDecimal.MatchString(literal.Text) || isText && plainInteger.MatchString(literal.Text)
		case schema.Decimal: // Past 38 digits in all, the common type would drop decimals.
			_, decimals, _ := strings.Cut(literal.Text, ".")
			same = same || isNumber && plainDecimal.MatchString(literal.Text) && (t.Precision <= 20 && t.Scale <= 18 || len(decimals) <= t.Scale && len(literal.Text) <= t.Precision-t.Scale)
		case schema.Double:
			same = same || isNumber
		case schema.Date:
			same = same || (isText || literal.Kind == ddl.DateLiteral) && plainDate.MatchString(literal.Text)
		case schema.Timestamp:
			same = same || !isNumber && inUTC(q.options.TimeZone) && plainTime.MatchString(literal.Text)
		}
		return !same
	})
}

func inUTC(zone string) bool { return zone == "" || strings.EqualFold(zone, "UTC") }

// Target says where a query's rows go.
type Target struct {
	Columns []schema.Column
	// Places gives, for each of Columns, the query's column that fills it, or -1 for NULL.
	Places []int
	// LongStrings holds places in Columns.
	LongStrings []int
	// Exists says that the columns' types were chosen by somebody, and not taken from this query.
	Exists bool
}

// Into makes a query that is not Plain give a target's rows, with its types. It fails if a column cannot be converted to its own.
func (q *Query) Into(target Target) error {
	selected := q.spec.Select
	q.spec.Select, q.spec.Target, q.spec.LongStrings, q.columns = nil, target.Columns, target.LongStrings, target.Columns
	for _, place := range target.Places {
		if place < 0 {
			q.spec.Select = append(q.spec.Select, null(q.statement.Pos()))
		} else {
			q.spec.Select = append(q.spec.Select, selected[place])
		}
	}
	if err := q.compile(q.from.Columns); err != nil || q.from.Files == nil || !q.from.Files.Untyped || !target.Exists {
		return err
	}
	return q.readAsTarget()
}

// readAsTarget reads each guessed column that only passes through as its target's type, as LOAD DATA would.
// That saves a conversion, and keeps a text such as 1.50 as it was written.
func (q *Query) readAsTarget() error {
	others := expr.Spec{Input: q.spec.Input, Alias: q.spec.Alias, Where: q.spec.Where, Now: q.spec.Now, TimeZone: q.spec.TimeZone}
	unconverted := others
	unconverted.Select = q.spec.Select
	program, err := expr.Compile(unconverted)
	if err != nil {
		return err
	}
	targets := map[int][]schema.Type{}
	for i, result := range program.Results() {
		if result.Column >= 0 {
			targets[result.Column] = append(targets[result.Column], q.spec.Target[i].Type)
		} else {
			others.Select = append(others.Select, q.spec.Select[i])
		}
	}
	if program, err = expr.Compile(others); err != nil {
		return err
	}
	input := slices.Clone(q.spec.Input)
	for i, types := range targets {
		if len(types) == 1 && !program.Uses(i) && readsAs(input[i].Type.Kind, types[0].Kind) {
			input[i].Type, q.retyped = types[0], append(q.retyped, input[i].Name)
		}
	}
	slices.Sort(q.retyped)
	return q.compile(input)
}

// readsAs reports whether the text of one kind of value can be read as another that it converts to.
// Members of structs convert by position, and would be read by name.
func readsAs(guessed, target schema.Kind) bool {
	switch target {
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		return guessed != schema.Double && guessed != schema.Decimal
	case schema.Date:
		return guessed != schema.Timestamp
	case schema.Timestamp:
		return guessed != schema.Date
	}
	return !target.Complex()
}
