package ddl

import "strings"

// Export is EXPORT TABLE, which writes a table in CarbonData's own format.
type Export struct {
	node
	// Folder is as it was written.
	Folder string
	// Insert has the name of the table that gives the columns and properties, the query, the options and all the warnings.
	// Without AS SELECT, its query selects all of that table.
	Insert *Insert
}

// Kind returns "EXPORT".
func (*Export) Kind() string { return "EXPORT" }

// export reads what follows EXPORT TABLE.
func (p *parser) export() Statement {
	at := p.here()
	insert := &Insert{Table: p.tableName()}
	if p.is("PARTITION") {
		p.fail(p.token, "EXPORT takes no PARTITION clause; choose the rows with AS SELECT ... WHERE, after the folder")
	}
	p.expect("TO")
	folder := p.token
	export := &Export{Folder: p.text("a path or URL"), Insert: insert}
	if strings.TrimSpace(export.Folder) == "" {
		p.fail(folder, "the folder is empty text; give a path or URL")
	}
	if p.accept("AS") {
		p.insertQuery(insert)
		return export
	}
	if !p.is("OPTIONS") {
		p.end("AS SELECT, OPTIONS")
	}
	insert.Query = &Select{From: Source{Table: insert.Table}, Alias: insert.Table.Name, Limit: -1}
	insert.Query.setPos(at)
	p.closingOptions(insert)
	return export
}
