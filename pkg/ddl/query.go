package ddl

import (
	"slices"
	"strings"
)

// clauseWords may follow an expression or a source, and so cannot be an alias without AS.
var clauseWords = []string{
	"FROM", "WHERE", "LIMIT", "OPTIONS", "ORDER", "SORT", "DISTRIBUTE", "CLUSTER", "GROUP", "HAVING", "WINDOW", "QUALIFY", "OFFSET",
	"UNION", "INTERSECT", "EXCEPT", "MINUS", "LATERAL", "PIVOT", "UNPIVOT", "TABLESAMPLE", "JOIN", "INNER", "LEFT", "RIGHT", "FULL", "CROSS",
	"NATURAL", "SEMI", "ANTI", "VERSION", "TIMESTAMP",
	// A missing semicolon is better found at once.
	"SELECT", "INSERT", "CREATE", "LOAD", "DROP", "SHOW", "ALTER",
}

func (p *parser) explain() Statement {
	pos := p.here()
	if !p.accept("SELECT") {
		p.expected("SELECT, the one statement that EXPLAIN supports")
	}
	query := p.wholeQuery()
	query.setPos(pos)
	return &Explain{Select: query}
}

// wholeQuery reads what follows SELECT, when that is a statement.
func (p *parser) wholeQuery() *Select {
	again := *p
	query := p.query()
	again.readAsPlain(query)
	p.endQuery(query)
	return query
}

// query reads what follows SELECT, up to the end of WHERE.
func (p *parser) query() *Select {
	query := &Select{}
	query.Count = p.acceptCount(query)
	if p.atKeyword("ALL") {
		p.advance()
	}
	var qualifiers []token
	for more := !query.Count; more; more = p.accept(",") {
		query.Items = append(query.Items, p.selectItem(&qualifiers))
	}
	p.refuse(unsupportedQueryClauses)
	if p.is("FROM") || query.Count || slices.ContainsFunc(query.Items, func(item SelectItem) bool { return item.Star }) {
		p.from(query)
	}
	for _, name := range qualifiers {
		if !strings.EqualFold(name.text, query.Alias) {
			p.fail(name, "only the name of the source may stand before .*; list a struct's members one by one")
		}
	}
	if p.accept("WHERE") {
		query.Filter = new(p.expression())
	}
	return query
}

func (p *parser) endQuery(query *Select) {
	query.Limit = p.limit()
	p.refuse(unsupportedQueryClauses)
}

// acceptCount passes COUNT(*) and notes its name, if that is all that is selected.
func (p *parser) acceptCount(query *Select) bool {
	if !p.accept("COUNT ( * )") && !p.accept("COUNT ( 1 )") {
		return false
	}
	if query.CountAlias = p.alias(); !p.is("FROM") && !p.atEnd() {
		p.fail(p.token, "COUNT(*) is the one aggregate, and must stand alone before FROM; %s", useAnEngine)
	}
	return true
}

// selectItem adds the name before any .* to qualifiers.
func (p *parser) selectItem(qualifiers *[]token) SelectItem {
	if ahead := *p; p.atName() && ahead.advance().kind != endToken && ahead.accept(". *") {
		*qualifiers = append(*qualifiers, p.advance())
		p.advance()
	}
	if pos := p.here(); p.accept("*") {
		return SelectItem{Star: true, Expr: Expr{Pos: pos}}
	}
	return SelectItem{Expr: p.expression(), Alias: p.alias()}
}

// alias reads an optional name, with or without AS.
func (p *parser) alias() string {
	if !p.accept("AS") && (!p.atName() || slices.ContainsFunc(clauseWords, p.is)) {
		return ""
	}
	if !p.atName() {
		p.expected("a name")
	}
	return strings.ToLower(p.advance().text)
}

func (p *parser) from(query *Select) {
	p.expect("FROM")
	p.refuse(unsupportedSources)
	query.From = p.source()
	if query.Alias = p.alias(); query.Alias == "" {
		query.Alias = query.From.Table.Name
	}
	if p.is(",") {
		p.fail(p.token, "JOIN is not supported, and a second source would be one; %s", useAnEngine)
	}
}

// readAsPlain fills in the fields of a query that is Plain. Here any word is a column, as it was before
// there were expressions, so that a column named 2020 or 5d is still found.
func (p *parser) readAsPlain(query *Select) {
	var columns []string
	for more := !p.acceptCount(query) && !p.accept("*"); more; more = p.accept(",") {
		columns = append(columns, p.columnName())
	}
	p.expect("FROM")
	table := p.tableName()
	var conditions []Condition
	for more := p.accept("WHERE"); more; more = p.accept("AND") {
		conditions = append(conditions, p.condition())
	}
	if p.err == nil && (p.atEnd() || p.is("LIMIT")) {
		query.Plain, query.Table, query.Columns, query.Where = true, table, columns, conditions
	}
}

func (p *parser) condition() Condition {
	condition := Condition{Column: p.columnName()}
	value := func() { condition.Values = append(condition.Values, p.literal()) }
	switch name, _, _ := p.acceptOperator("=", "==", "!=", "<>", "<", "<=", ">", ">=", "between", "in"); {
	case name == "between":
		value()
		p.expect("AND")
		value()
		condition.Operator = Between
	case name == "in":
		p.list(value)
		condition.Operator = In
	case name != "":
		value()
		condition.Operator = operatorOf[name]
	case p.accept("IS NULL"):
		condition.Operator = IsNull
	default:
		p.expect("IS NOT NULL")
		condition.Operator = IsNotNull
	}
	return condition
}
