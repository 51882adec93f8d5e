package ddl

import (
	"maps"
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

func (p *parser) dropView() Statement {
	return &DropView{IfExists: p.accept("IF EXISTS"), View: p.tableName()}
}

// tableParser reads CREATE TABLE, or a temporary view, from its name on.
type tableParser struct {
	*parser
	columnParser *columnParser
	// nameToken is blamed for the faults that have no place of their own.
	nameToken   token
	name        TableName
	ifNotExists bool
	table       schema.Table
	given       pairs
	location    string
	storage     storage
	// undeclared holds the names in PARTITIONED BY that have no type, and that a query must therefore give.
	undeclared []token
}

func newTableParser(p *parser) *tableParser {
	t := &tableParser{parser: p, columnParser: newColumnParser(p), ifNotExists: p.accept("IF NOT EXISTS")}
	t.nameToken = p.token
	t.name = p.tableName()
	return t
}

func (p *parser) createTable() Statement { return newTableParser(p).create("") }

// createExternalTable reads Hive's statement, whose files are text unless it says otherwise.
func (p *parser) createExternalTable() Statement { return newTableParser(p).create("csv") }

func (p *tableParser) create(defaultFormat string) Statement {
	if p.accept("LIKE") {
		return p.like()
	}
	p.body()
	if p.storage.format == "" {
		p.storage.format = defaultFormat
	}
	if p.is("AS") || p.is("SELECT") {
		return p.createAs()
	}
	p.endClauses()
	if p.storage.holdsFiles() {
		return p.staging()
	}
	p.table.Properties = p.given.values
	definition, warnings, err := schema.Define(p.table)
	p.blame(err, p.given.keys, p.columnParser.declared, p.nameToken)
	return &CreateTable{
		Table: p.name, IfNotExists: p.ifNotExists, Definition: definition, Location: p.location, Warnings: slices.Concat(p.given.warnings, warnings),
	}
}

func (p *tableParser) like() Statement {
	like := &CreateTableLike{Table: p.name, IfNotExists: p.ifNotExists}
	if p.is("CARBONDATA") {
		model := p.source()
		like.Model, like.ModelPath = model.Table, model.Carbon
	} else {
		like.Model = p.tableName()
	}
	at := p.token
	p.clauses()
	p.endClauses()
	if p.storage.holdsFiles() || len(p.table.PartitionBy) > 0 {
		p.fail(at, "CREATE TABLE ... LIKE takes only STORED AS carbondata, COMMENT, LOCATION and TBLPROPERTIES")
	}
	like.Carbon, like.Location, like.Properties, like.Warnings = p.storage.format != "", p.location, p.propertiesWithComment(), p.given.warnings
	return like
}

func (p *tableParser) propertiesWithComment() map[string]string {
	properties := map[string]string{}
	maps.Copy(properties, p.given.values)
	if p.table.Comment != "" {
		properties["comment"] = p.table.Comment
	}
	return properties
}

// body reads the columns, if there are any, and the clauses.
func (p *tableParser) body() {
	if p.is("(") {
		p.table.Columns = p.columnParser.columns()
	}
	p.clauses()
}

// clauses reads each clause once, in any order.
func (p *tableParser) clauses() {
	rules := []struct {
		opening string
		parse   func()
	}{
		{"STORED AS", p.storedAs},
		{"STORED BY", p.storedBy},
		{"USING", p.using},
		{"ROW FORMAT", p.rowFormat},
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
}

// endClauses ends a statement that has no query.
func (p *tableParser) endClauses() {
	for _, name := range p.undeclared {
		p.fail(name, "%.80q is not among the table's other columns; give it a type to declare it here", strings.ToLower(name.text))
	}
	p.end("STORED AS, USING, ROW FORMAT, PARTITIONED BY, COMMENT, LOCATION, TBLPROPERTIES, AS SELECT")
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
			column.Name, p.undeclared = name, append(p.undeclared, columns.declared[name])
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
