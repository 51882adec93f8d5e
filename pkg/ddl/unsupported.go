package ddl

import "cmp"

// unsupported is a feature of CarbonData's or Spark's SQL that is refused by name.
type unsupported struct {
	// phrases are the ways in which it starts.
	phrases []string
	// name is what to call it. When it is empty, the phrase serves.
	name   string
	advice string
}

// refuse fails if one of the features comes next.
func (p *parser) refuse(features []unsupported) {
	for _, feature := range features {
		for _, phrase := range feature.phrases {
			if passed, ok := p.match(phrase); ok {
				p.fail(passed, "%s is not supported; %s", cmp.Or(feature.name, phrase), feature.advice)
				return
			}
		}
	}
}

func lacking(advice string, phrases ...string) unsupported {
	return unsupported{phrases: phrases, advice: advice}
}

func (u unsupported) called(name string) unsupported {
	u.name = name
	return u
}

const (
	loadInstead   = "rows arrive through LOAD DATA or INSERT"
	createAnew    = "create another table and load it"
	noConstraints = "every column is nullable, with no default and no constraint"
)

var unsupportedStatements = []unsupported{
	lacking(loadInstead, "IMPORT"),
	lacking("write INSERT ... SELECT ... FROM, once for each table", "FROM").called("a statement that starts with FROM"),
	lacking("give LOAD DATA or INSERT the option MERGE_KEYS", "MERGE", "UPSERT"),
	lacking("use CREATE TEMPORARY VIEW, which lasts as long as the script", "CREATE GLOBAL TEMPORARY", "CREATE OR REPLACE GLOBAL TEMPORARY"),
	lacking("use CREATE TABLE, after DROP TABLE if need be", "CREATE OR REPLACE", "REPLACE TABLE"),
	lacking("readers skip blocks by their statistics, so choose SORT_COLUMNS to suit the queries",
		"CREATE INDEX", "DROP INDEX", "SHOW INDEXES", "REFRESH INDEX", "REINDEX", "REGISTER INDEX",
		"CREATE DATAMAP", "DROP DATAMAP", "SHOW DATAMAP", "REBUILD DATAMAP"),
	lacking("define views in the engine that reads the table",
		"CREATE MATERIALIZED VIEW", "DROP MATERIALIZED VIEW", "SHOW MATERIALIZED VIEWS", "REFRESH MATERIALIZED VIEW",
		"CREATE VIEW", "ALTER VIEW", "SHOW VIEWS"),
	lacking(loadInstead, "CREATE STREAM", "DROP STREAM", "SHOW STREAMS"),
	lacking("nothing is cached, and the table's log is always up to date",
		"REFRESH", "MSCK", "ANALYZE", "CACHE", "UNCACHE", "SHOW METACACHE", "DROP METACACHE"),
	lacking("SET the key again; a setting lasts only as long as its script", "RESET"),
	lacking("use DESCRIBE FORMATTED", "SHOW TBLPROPERTIES", "SHOW COLUMNS", "SHOW TABLE EXTENDED"),
	lacking("use SHOW BLOCKS or DESCRIBE FORMATTED", "CARBONCLI"),
	lacking("use CLEAN FILES", "VACUUM"),
	lacking("use ALTER TABLE ... COMPACT", "OPTIMIZE"),
	lacking("a database is only a folder of tables", "ALTER DATABASE", "ALTER SCHEMA"),
	lacking("access follows the file system's permissions", "GRANT", "REVOKE"),
	lacking(useAnEngine, "WITH", "CREATE FUNCTION", "DROP FUNCTION", "SHOW FUNCTIONS"),
}

var unsupportedTemporaries = []unsupported{lacking("only the built-in functions can be called", "FUNCTION", "MACRO")}

var unsupportedDatabaseClauses = []unsupported{
	lacking("a database is only a folder of the warehouse", "LOCATION", "COMMENT", "WITH DBPROPERTIES"),
}

var unsupportedDropClauses = []unsupported{
	lacking("leave it out, since DROP TABLE keeps no trash", "PURGE"),
}

var unsupportedTableClauses = []unsupported{
	lacking("use RANGE_COLUMN or PARTITIONED BY", "CLUSTERED BY").called("bucketing (CLUSTERED BY)"),
	lacking("use SORT_COLUMNS and RANGE_COLUMN", "SORTED BY", "SKEWED BY"),
}

var unsupportedConstraints = []unsupported{
	lacking(noConstraints, "PRIMARY KEY", "FOREIGN KEY"),
}

var unsupportedColumnClauses = []unsupported{
	lacking(noConstraints, "NOT NULL", "DEFAULT", "PRIMARY KEY", "UNIQUE", "CHECK", "REFERENCES", "GENERATED"),
	lacking("columns keep the order in which they were declared", "FIRST", "AFTER"),
}

var unsupportedAlterations = []unsupported{
	lacking(createAnew, "RENAME", "DROP COLUMNS", "DROP COLUMN", "CHANGE", "ALTER COLUMN", "REPLACE COLUMNS", "SET LOCATION"),
	lacking("loads make partitions, and LOAD DATA ... OVERWRITE replaces them",
		"ADD PARTITION", "RECOVER PARTITIONS", "PARTITION"),
	lacking("loads make partitions", "ADD IF NOT EXISTS PARTITION").called("ADD PARTITION"),
	lacking(loadInstead, "ADD SEGMENT", "FINISH STREAMING"),
}

var unsupportedShowClauses = []unsupported{
	lacking("leave it out to see the whole list", "LIKE", "WITH STAGE", "INCLUDE STAGE", "AS SELECT", "PARTITION"),
}

var unsupportedQueryClauses = []unsupported{
	lacking(useAnEngine, "ORDER BY", "SORT BY", "DISTRIBUTE BY", "CLUSTER BY", "GROUP BY", "HAVING", "WINDOW", "QUALIFY", "OFFSET",
		"INTERSECT", "EXCEPT", "MINUS", "LATERAL VIEW", "PIVOT", "UNPIVOT", "TABLESAMPLE"),
	lacking("write an INSERT for each part, or give read_files several paths", "UNION"),
	lacking(useAnEngine, "JOIN", "INNER JOIN", "LEFT", "RIGHT", "FULL", "CROSS JOIN", "NATURAL", "SEMI JOIN", "ANTI JOIN").called("JOIN"),
	lacking("a table is read at its newest version", "VERSION AS OF", "TIMESTAMP AS OF"),
}

var unsupportedSources = []unsupported{
	lacking(useAnEngine, "( SELECT", "( WITH", "( (").called("a subquery"),
	lacking("write INSERT INTO t VALUES (...)", "VALUES (", "( VALUES").called("VALUES after FROM"),
}

var unsupportedInsertTargets = []unsupported{
	lacking("rows can go only into a table", "DIRECTORY", "LOCAL DIRECTORY").called("INSERT OVERWRITE DIRECTORY"),
}

var unsupportedInsertClauses = []unsupported{
	lacking(useAnEngine, "WITH"),
	lacking("give the load a LABEL, so that it is done only once", "IF NOT EXISTS"),
	lacking("use INSERT OVERWRITE with PARTITION", "REPLACE WHERE"),
}

var unsupportedValues = []unsupported{lacking(useAnEngine, "SELECT", "( SELECT").called("a subquery")}
