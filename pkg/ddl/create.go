package ddl

import (
	"slices"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

func (p *parser) createDatabase() Statement {
	create := &CreateDatabase{IfNotExists: p.accept("IF NOT EXISTS"), Database: p.databaseName()}
	p.refuse(unsupportedDatabaseClauses)
	return create
}

func (p *parser) dropDatabase() Statement {
	drop := &DropDatabase{IfExists: p.accept("IF EXISTS"), Database: p.databaseName()}
	drop.Cascade = !p.accept("RESTRICT") && p.accept("CASCADE")
	return drop
}

func (p *parser) dropTable() Statement {
	drop := &DropTable{IfExists: p.accept("IF EXISTS"), Table: p.tableName()}
	p.refuse(unsupportedDropClauses)
	return drop
}

// tableParser reads CREATE TABLE from its columns on.
type tableParser struct {
	*parser
	columnParser *columnParser
	table        schema.Table
	given        pairs
	location     string
}

func (p *parser) createTable() Statement {
	create := &CreateTable{IfNotExists: p.accept("IF NOT EXISTS")}
	name := p.token
	create.Table = p.tableName()
	t := tableParser{parser: p, columnParser: newColumnParser(p)}
	if p.is("(") {
		t.table.Columns = t.columnParser.columns()
	}
	t.clauses()

	t.table.Properties = t.given.values
	definition, warnings, err := schema.Define(t.table)
	p.blame(err, t.given.keys, t.columnParser.declared, name)
	create.Definition, create.Location, create.Warnings = definition, t.location, slices.Concat(t.given.warnings, warnings)
	return create
}

// clauses reads what follows the columns: each clause once, in any order.
func (p *tableParser) clauses() {
	rules := []struct {
		opening string
		parse   func()
	}{
		{"STORED AS", p.format},
		{"USING", p.format},
		{"PARTITIONED BY", p.partitionedBy},
		{"COMMENT", func() { p.table.Comment = p.text("the comment") }},
		{"LOCATION", p.locationClause},
		{"TBLPROPERTIES", func() { p.properties(&p.given) }},
		{"OPTIONS", func() { p.properties(&p.given) }},
	}
	seen := make([]bool, len(rules))
	for before := -1; !p.atEnd() && p.token.start != before; {
		before = p.token.start
		for i, rule := range rules {
			if opening, ok := p.match(rule.opening); ok {
				if seen[i] {
					p.fail(opening, "%s is given twice; remove one of the two", rule.opening)
				}
				seen[i] = true
				rule.parse()
			}
		}
	}
	p.refuse(unsupportedTableClauses)
	p.end("STORED AS, USING, PARTITIONED BY, COMMENT, LOCATION, TBLPROPERTIES")
}

func (p *tableParser) format() {
	if !strings.EqualFold(p.token.text, "carbondata") {
		p.expected("carbondata, the one table format that is supported")
	}
	p.advance()
}

func (p *tableParser) locationClause() {
	at := p.token
	if p.location = p.text("a path or URL"); strings.TrimSpace(p.location) == "" {
		p.fail(at, "LOCATION is empty; give a path or URL, or leave the clause out")
	}
}

// partitionedBy reads further columns. A name with no type, as Spark writes it,
// moves a column of the table here.
func (p *tableParser) partitionedBy() {
	columns := p.columnParser
	stored := make(map[string]schema.Column, len(p.table.Columns))
	for _, column := range p.table.Columns {
		if _, repeated := stored[column.Name]; repeated {
			p.fail(columns.declared[column.Name], "column %.80q is declared twice; names must differ in more than case", column.Name)
		}
		stored[column.Name] = column
	}
	p.list(func() {
		name := columns.declare()
		column, exists := stored[name]
		switch {
		case p.is("("):
			p.fail(columns.declared[name], "partition transforms are not supported; partition by a plain column")
		case !p.is(",") && !p.is(")"):
			column = columns.definition(name, 0)
		case !exists:
			p.fail(columns.declared[name], "%.80q is not among the table's other columns; give it a type to declare it here", name)
		default:
			delete(stored, name)
		}
		p.table.PartitionBy = append(p.table.PartitionBy, column)
	})
	p.table.Columns = slices.DeleteFunc(p.table.Columns, func(column schema.Column) bool {
		_, stays := stored[column.Name]
		return !stays
	})
}
