package ddl

import (
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

// sharedOptions may close an INSERT as well as describe its files.
var sharedOptions = []string{"timezone", "is_empty_data_bad_record"}

// insert reads what follows INSERT INTO or INSERT OVERWRITE.
func (p *parser) insert(overwrite bool) Statement {
	if ahead := *p; ahead.accept("LOCAL DIRECTORY") || ahead.accept("DIRECTORY") && (ahead.token.kind == stringToken || ahead.is("USING")) {
		p.refuse(unsupportedInsertTargets)
	}
	p.acceptUnlessLast("TABLE")
	insert := &Insert{Table: p.tableName(), Overwrite: overwrite}
	p.insertColumns(insert) // MySQL and older scripts have them before PARTITION
	if p.accept("PARTITION") {
		insert.Partition = p.partitionValues()
	}
	p.refuse(unsupportedInsertClauses)
	if insert.Columns == nil {
		p.insertColumns(insert)
	}
	if insert.ByName = insert.Columns == nil && p.accept("BY NAME"); !insert.ByName && p.accept("VALUES") {
		insert.Values = p.rows()
		p.closingOptions(insert)
	} else {
		p.insertQuery(insert)
	}
	return insert
}

func (p *parser) insertColumns(insert *Insert) {
	if ahead := *p; !ahead.accept("(") || ahead.atKeyword("SELECT") {
		return
	}
	seen := map[string]bool{}
	p.list(func() {
		at := p.token
		name := p.columnName()
		if seen[name] {
			p.fail(at, "the column list names %.80q twice", name)
		}
		seen[name], insert.Columns = true, append(insert.Columns, name)
	})
}

// rows reads what follows VALUES. A row of one value needs no brackets.
func (p *parser) rows() (rows [][]Expr) {
	for more := true; more; more = p.accept(",") {
		at := p.token
		var values []Expr
		value := func() { values = append(values, p.expression()) }
		if p.is("(") {
			p.list(value)
		} else {
			value()
		}
		if len(rows) > 0 && len(values) != len(rows[0]) {
			p.fail(at, "every row of VALUES must have as many values as the first, which has %d; this one has %d", len(rows[0]), len(values))
		}
		rows = append(rows, values)
	}
	return rows
}

// insertQuery reads a SELECT that feeds a table, in brackets or not, and the OPTIONS after it.
func (p *parser) insertQuery(insert *Insert) {
	p.refuse(unsupportedInsertClauses)
	bracketed := p.accept("(")
	pos := p.here()
	if !p.accept("SELECT") {
		p.expected("SELECT or VALUES")
	}
	first := p.token
	query := p.query()
	if query.Count {
		p.fail(first, "an aggregate cannot be inserted; %s", useAnEngine)
	}
	// These only lay out a Hive table's files.
	for _, clause := range []string{"CLUSTER BY", "DISTRIBUTE BY", "SORT BY"} {
		for more := p.accept(clause); more; more = p.accept(",") {
			p.expression()
			_ = p.accept("ASC") || p.accept("DESC")
			if warning := clause + " has no effect here: the table's SORT_COLUMNS and RANGE_COLUMN lay out its rows"; !slices.Contains(insert.Warnings, warning) {
				insert.Warnings = append(insert.Warnings, warning)
			}
			if p.is("LIMIT") {
				p.fail(p.token, "LIMIT after %s is not supported; %s", clause, useAnEngine)
			}
		}
	}
	p.endQuery(query)
	if bracketed {
		p.expect(")")
		p.refuse(unsupportedQueryClauses)
	}
	query.setPos(pos)
	insert.Query = query
	p.closingOptions(insert)
}

func (p *parser) closingOptions(insert *Insert) {
	clause := p.token
	if !p.accept("OPTIONS") {
		p.end("OPTIONS")
		return
	}
	given := p.options()
	for _, name := range slices.Sorted(maps.Keys(given.values)) {
		if isFileOption(name) && !slices.Contains(sharedOptions, name) {
			p.fail(given.keys[name], "%s says how files are read; give it to the source, as in read_files('path', %s => ...)", strings.ToUpper(name), name)
		}
	}
	_, _, err := schema.ParseLoadOptions(given.values)
	p.blame(err, given.keys, nil, clause)
	p.checkDeleteOn(given)
	insert.Options = given.values
}

// createAs reads the query of CREATE TABLE ... AS SELECT.
func (p *tableParser) createAs() Statement {
	switch {
	case p.storage.holdsFiles():
		p.fail(p.token, "only a table STORED AS carbondata can be made from a query")
	case len(p.table.Columns) > 0:
		p.fail(p.token, "a table that is made from a query takes its columns from it; remove the list, and use CAST and AS in the query")
	}
	p.accept("AS")
	insert := &Insert{Table: p.name, ByName: true, Warnings: p.given.warnings}
	p.insertQuery(insert)
	return &CreateTableAs{
		IfNotExists: p.ifNotExists, PartitionBy: p.table.PartitionBy, Properties: p.propertiesWithComment(), Location: p.location, Insert: insert,
	}
}
