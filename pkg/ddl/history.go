package ddl

// DescribeHistory is DESCRIBE HISTORY.
type DescribeHistory struct {
	node
	Table TableName
	// Limit is -1 without a LIMIT.
	Limit int64
}

// Restore is RESTORE TABLE ... TO VERSION AS OF.
type Restore struct {
	node
	Table   TableName
	Version int64
}

// ShowLoadedFiles is SHOW LOADED FILES.
type ShowLoadedFiles struct {
	node
	Table TableName
	// Limit is -1 without a LIMIT.
	Limit int64
}

// Kind returns "DESCRIBE HISTORY".
func (*DescribeHistory) Kind() string { return "DESCRIBE HISTORY" }

// Kind returns "RESTORE".
func (*Restore) Kind() string { return "RESTORE" }

// Kind returns "SHOW LOADED FILES".
func (*ShowLoadedFiles) Kind() string { return "SHOW LOADED FILES" }

var unsupportedRestorePoints = []unsupported{
	lacking("find the version with DESCRIBE HISTORY, and write VERSION AS OF", "TIMESTAMP AS OF"),
}

func (p *parser) restore() Statement {
	p.acceptUnlessLast("TABLE")
	restore := &Restore{Table: p.tableName()}
	p.accept("TO")
	p.refuse(unsupportedRestorePoints)
	p.expect("VERSION AS OF")
	restore.Version = p.count("the version", 64)
	return restore
}

func (p *parser) showLoadedFiles() Statement {
	show := &ShowLoadedFiles{Table: p.forTable(), Limit: p.limit()}
	p.refuse(unsupportedShowClauses)
	return show
}
