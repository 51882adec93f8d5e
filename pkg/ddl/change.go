package ddl

import (
	"slices"

	"github.com/carbonload/carbonload/pkg/schema"
)

// Delete is DELETE FROM for rows. DeleteSegments is the one for segments.
type Delete struct {
	node
	Table TableName
	// Alias may stand before the table's columns. It is the table's name unless the statement gives another.
	Alias string
	// Where is nil for every row.
	Where *Expr
}

// Update is UPDATE.
type Update struct {
	node
	Table TableName
	// Alias and Where are as in Delete.
	Alias string
	Where *Expr
	// Set names each column once.
	Set []Assignment
}

// Assignment gives a column a new value.
type Assignment struct {
	Column string
	Value  Expr
}

// Truncate is TRUNCATE TABLE.
type Truncate struct {
	node
	Table TableName
	// Partition, whose values are all static, is empty for the whole table.
	Partition []PartitionValue
}

// DropPartitions is ALTER TABLE ... DROP PARTITION.
type DropPartitions struct {
	node
	Table    TableName
	IfExists bool
	// Partitions has each PARTITION clause, whose values are all static. One may leave columns out.
	Partitions [][]PartitionValue
}

// Kind returns "DELETE".
func (*Delete) Kind() string { return "DELETE" }

// Kind returns "UPDATE".
func (*Update) Kind() string { return "UPDATE" }

// Kind returns "TRUNCATE".
func (*Truncate) Kind() string { return "TRUNCATE" }

// Kind returns "ALTER TABLE".
func (*DropPartitions) Kind() string { return "ALTER TABLE" }

func (p *parser) deleteFrom() Statement {
	p.acceptUnlessLast("TABLE")
	table := p.tableName()
	if segments := p.deleteSegments(table); segments != nil {
		return segments
	}
	deletion := &Delete{Table: table, Alias: table.Name}
	// Without this, a WHERE that is forgotten or misspelled would pass for an alias, and every row would go.
	if ahead := *p; p.is("AS") || ahead.alias() != "" && ahead.is("WHERE") {
		deletion.Alias = p.alias()
	}
	deletion.Where = p.closingWhere()
	return deletion
}

func (p *parser) closingWhere() *Expr {
	if !p.accept("WHERE") {
		p.end("WHERE")
		return nil
	}
	return new(p.expression())
}

func (p *parser) update() Statement {
	update := &Update{Table: p.tableName()}
	if update.Alias = update.Table.Name; !p.is("SET") {
		update.Alias = p.alias()
	}
	p.expect("SET")
	for more := true; more; more = p.accept(",") {
		p.assignments(update)
	}
	if p.is("FROM") {
		p.fail(p.token, "UPDATE cannot read a second source; INSERT its rows with MERGE_KEYS")
	}
	update.Where = p.closingWhere()
	return update
}

// assignments reads a = 1, or CarbonData's (a, b) = (1, 2).
func (p *parser) assignments(update *Update) {
	next := len(update.Set)
	column := func() {
		at := p.token
		name := p.columnName()
		if name == update.Alias && p.accept(".") {
			name = p.columnName()
		}
		if p.is(".") || p.is("[") {
			p.fail(at, "only a whole column can be set; build its new value with named_struct, array or map")
		}
		if slices.ContainsFunc(update.Set, func(a Assignment) bool { return a.Column == name }) {
			p.fail(at, "SET names %.80q twice", name)
		}
		if update.Set = append(update.Set, Assignment{Column: name}); len(update.Set) > schema.MaxColumns {
			p.fail(at, "SET is past the limit of %d columns", schema.MaxColumns)
		}
	}
	if p.is("(") {
		p.list(column)
	} else {
		column()
	}
	p.expect("=")
	set, at := update.Set[next:], p.token
	var values []Expr
	if value := func() { values = append(values, p.expression()) }; len(set) == 1 {
		value() // whose brackets, if it has any, are the expression's own
	} else {
		p.list(value)
	}
	if len(values) != len(set) {
		p.fail(at, "SET lists %d columns, so it needs as many values; it has %d", len(set), len(values))
		return
	}
	for i := range set {
		set[i].Value = values[i]
	}
}

func (p *parser) truncate() Statement {
	p.acceptUnlessLast("TABLE")
	truncate := &Truncate{Table: p.tableName()}
	if p.accept("PARTITION") {
		truncate.Partition = p.staticPartition()
	}
	return truncate
}

// dropPartitions reads what follows the first PARTITION.
func (p *parser) dropPartitions(table TableName, ifExists bool) Statement {
	drop := &DropPartitions{Table: table, IfExists: ifExists}
	for more := true; more; more = p.accept(", PARTITION") {
		drop.Partitions = append(drop.Partitions, p.staticPartition())
	}
	if p.is("PURGE") {
		p.fail(p.token, "PURGE is not supported; leave it out, and delete the files with CLEAN FILES")
	}
	return drop
}

func (p *parser) staticPartition() []PartitionValue {
	return p.partitionClause(func(value PartitionValue) {
		if !value.Static {
			p.fail(p.token, `expected "=" and a value for %s; to remove a range of partitions, use DELETE FROM ... WHERE`, value.Column)
		}
	})
}

// checkDeleteOn finds a fault in that option's condition before the script runs.
func (p *parser) checkDeleteOn(given pairs) {
	const name = "delete_on"
	if text, ok := given.values[name]; ok {
		if _, err := ParseExpr(text); err != nil {
			p.fail(given.keys[name], "DELETE_ON is not a condition: in its text, %v", err)
		}
	}
}
