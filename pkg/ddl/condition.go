package ddl

var (
	operatorOf = map[string]Operator{
		"=": Equal, "!=": NotEqual, "<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual,
		"between": Between, "in": In, "isnull": IsNull, "isnotnull": IsNotNull,
	}
	// mirrored gives each comparison as it reads with its sides swapped.
	mirrored = map[string]string{"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
)

// Conditions returns the tests of one column against literals that a row must pass for a filter to be true.
// The column may follow the alias, unless that is empty.
func (e *Expr) Conditions(alias string) (conditions []Condition) {
	if e.Kind != CallExpr || e.Name != "and" {
		if condition, ok := conditionOf(e, alias); ok {
			conditions = append(conditions, condition)
		}
		return conditions
	}
	for i := range e.Args {
		conditions = append(conditions, e.Args[i].Conditions(alias)...)
	}
	return conditions
}

func conditionOf(test *Expr, alias string) (condition Condition, ok bool) {
	name, args := test.Name, test.Args
	if test.Kind != CallExpr || len(args) == 0 {
		return condition, false
	}
	if mirror, ok := mirrored[name]; ok && len(args) == 2 && args[0].Kind == LiteralExpr {
		name, args = mirror, []Expr{args[1], args[0]}
	}
	subject := args[0]
	qualified := alias != "" && subject.Kind == MemberExpr && subject.Args[0].Kind == ColumnExpr && subject.Args[0].Name == alias
	condition = Condition{Column: subject.Name, Operator: operatorOf[name]}
	for _, value := range args[1:] {
		if value.Kind != LiteralExpr || value.Literal.Kind == BinaryLiteral {
			return condition, false
		}
		condition.Values = append(condition.Values, value.Literal)
	}
	return condition, (qualified || subject.Kind == ColumnExpr) && condition.isWellFormed()
}

// isWellFormed counts the values, since an operator's name can also be called like a function.
func (c Condition) isWellFormed() bool {
	switch c.Operator {
	case "":
		return false
	case IsNull, IsNotNull:
		return len(c.Values) == 0
	case Between:
		return len(c.Values) == 2
	case In:
		return len(c.Values) > 0
	}
	return len(c.Values) == 1
}
