package ddl

func (p *parser) showDatabases() Statement {
	p.refuse(unsupportedShowClauses)
	return &ShowDatabases{}
}

func (p *parser) showTables() Statement {
	show := &ShowTables{}
	if p.accept("IN") || p.accept("FROM") {
		show.Database = p.databaseName()
	}
	p.refuse(unsupportedShowClauses)
	return show
}

func (p *parser) showSegments(history bool) Statement {
	show := &ShowSegments{History: history, Table: p.forTable(), Limit: p.limit()}
	p.refuse(unsupportedShowClauses)
	return show
}

func (p *parser) showPartitions() Statement {
	show := &ShowPartitions{Table: p.tableName()}
	p.refuse(unsupportedShowClauses)
	return show
}

func (p *parser) describe() Statement {
	if p.acceptUnlessLast("HISTORY") {
		return &DescribeHistory{Table: p.tableName(), Limit: p.limit()}
	}
	p.acceptUnlessLast("TABLE")
	formatted := p.acceptUnlessLast("FORMATTED") || p.acceptUnlessLast("EXTENDED")
	from := p.source()
	if p.atName() {
		p.fail(p.token, `DESCRIBE of a column, a partition or a database is not supported; write DESCRIBE [FORMATTED] and a table's name, then ";"`)
	}
	if from.Table.Name == "" || !formatted && from != (Source{Table: from.Table}) {
		return &DescribeSource{Source: from}
	}
	return &Describe{Formatted: formatted, Table: from.Table}
}
