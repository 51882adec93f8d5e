package ddl

var (
	operatorOf = map[string]Operator{
		"=": Equal, "!=": NotEqual, "<": Less, "<=": LessOrEqual, ">": Greater, ">=": GreaterOrEqual,
		"between": Between, "in": In, "isnull": IsNull, "isnotnull": IsNotNull,
	}
	// mirrored gives each comparison as it reads with its sides swapped.
	mirrored = map[string]string{"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
)

// Conditions returns tests of one column against literals that every row of the result must pass,
// and reports whether they are all of the filter. A name after the source's alias counts as a
// column, although it may be a member if a column has the alias's name.
func (s *Select) Conditions() (conditions []Condition, all bool) {
	all = true
	var visit func(Expr)
	visit = func(test Expr) {
		if test.Kind == CallExpr && test.Name == "and" {
			for _, part := range test.Args {
				visit(part)
			}
			return
		}
		condition, qualified, ok := conditionOf(test, s.Alias)
		if all = all && ok && !qualified; ok {
			conditions = append(conditions, condition)
		}
	}
	if s.Filter != nil {
		visit(*s.Filter)
	}
	return conditions, all
}

func conditionOf(test Expr, alias string) (condition Condition, qualified, ok bool) {
	name, args := test.Name, test.Args
	if test.Kind != CallExpr || len(args) == 0 {
		return condition, false, false
	}
	if mirror, ok := mirrored[name]; ok && len(args) == 2 && args[0].Kind == LiteralExpr {
		name, args = mirror, []Expr{args[1], args[0]}
	}
	subject := args[0]
	qualified = subject.Kind == MemberExpr && subject.Args[0].Kind == ColumnExpr && subject.Args[0].Name == alias
	condition = Condition{Column: subject.Name, Operator: operatorOf[name]}
	for _, value := range args[1:] {
		if value.Kind != LiteralExpr || value.Literal.Kind == BinaryLiteral {
			return condition, false, false
		}
		condition.Values = append(condition.Values, value.Literal)
	}
	return condition, qualified, (qualified || subject.Kind == ColumnExpr) && condition.isWellFormed()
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
