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
	readElsewhere = "SELECT is for checking a load, so query the table with a Delta Lake reader"
	loadInstead   = "rows arrive through LOAD DATA"
	createAnew    = "create another table and load it"
	noConstraints = "every column is nullable, with no default and no constraint"
)

var unsupportedStatements = []unsupported{
	lacking(loadInstead, "INSERT", "IMPORT"),
	lacking("replace rows with LOAD DATA ... OVERWRITE, or delete their segment", "UPDATE", "MERGE", "UPSERT"),
	lacking("delete the segments, or use LOAD DATA ... OVERWRITE", "TRUNCATE"),
	lacking("use CREATE TABLE ... LOCATION", "CREATE EXTERNAL TABLE"),
	lacking("use CREATE TABLE, after DROP TABLE if need be",
		"CREATE OR REPLACE", "REPLACE TABLE", "CREATE TEMPORARY", "CREATE TEMP", "CREATE GLOBAL TEMPORARY"),
	lacking("readers skip blocks by their statistics, so choose SORT_COLUMNS to suit the queries",
		"CREATE INDEX", "DROP INDEX", "SHOW INDEXES", "REFRESH INDEX", "REINDEX", "REGISTER INDEX",
		"CREATE DATAMAP", "DROP DATAMAP", "SHOW DATAMAP", "REBUILD DATAMAP"),
	lacking("define views in the engine that reads the table",
		"CREATE MATERIALIZED VIEW", "DROP MATERIALIZED VIEW", "SHOW MATERIALIZED VIEWS", "REFRESH MATERIALIZED VIEW",
		"CREATE VIEW", "ALTER VIEW", "DROP VIEW", "SHOW VIEWS"),
	lacking(loadInstead, "CREATE STREAM", "DROP STREAM", "SHOW STREAMS"),
	lacking("nothing is cached, and the table's log is always up to date",
		"REFRESH", "MSCK", "ANALYZE", "CACHE", "UNCACHE", "SHOW METACACHE", "DROP METACACHE"),
	lacking("give settings in TBLPROPERTIES, in a load's OPTIONS or as flags", "SET", "RESET"),
	lacking("use DESCRIBE FORMATTED", "SHOW TBLPROPERTIES", "SHOW COLUMNS", "SHOW TABLE EXTENDED"),
	lacking("use SHOW BLOCKS or DESCRIBE FORMATTED", "CARBONCLI"),
	lacking("use CLEAN FILES", "VACUUM"),
	lacking("use ALTER TABLE ... COMPACT", "OPTIMIZE"),
	lacking("a database is only a folder of tables", "ALTER DATABASE", "ALTER SCHEMA"),
	lacking("access follows the file system's permissions", "GRANT", "REVOKE"),
	lacking(readElsewhere, "WITH", "EXPORT", "CREATE FUNCTION", "DROP FUNCTION", "SHOW FUNCTIONS"),
}

var unsupportedDatabaseClauses = []unsupported{
	lacking("a database is only a folder of the warehouse", "LOCATION", "COMMENT", "WITH DBPROPERTIES"),
}

var unsupportedDropClauses = []unsupported{
	lacking("leave it out, since DROP TABLE keeps no trash", "PURGE"),
}

var unsupportedTableClauses = []unsupported{
	lacking("declare the columns, then use LOAD DATA", "AS").called("CREATE TABLE AS SELECT (CTAS)"),
	lacking("SHOW CREATE TABLE gives a definition to copy", "LIKE").called("CREATE TABLE LIKE"),
	lacking("use RANGE_COLUMN or PARTITIONED BY", "CLUSTERED BY").called("bucketing (CLUSTERED BY)"),
	lacking("use SORT_COLUMNS and RANGE_COLUMN", "SORTED BY", "SKEWED BY"),
	lacking("write STORED AS carbondata", "STORED BY"),
	lacking("describe the input in the OPTIONS of LOAD DATA", "ROW FORMAT"),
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
		"ADD PARTITION", "DROP PARTITION", "RECOVER PARTITIONS", "PARTITION"),
	lacking("loads make partitions", "ADD IF NOT EXISTS PARTITION").called("ADD PARTITION"),
	lacking("LOAD DATA ... OVERWRITE replaces a partition", "DROP IF EXISTS PARTITION").called("DROP PARTITION"),
	lacking(loadInstead, "ADD SEGMENT", "FINISH STREAMING"),
}

var unsupportedShowClauses = []unsupported{
	lacking("leave it out to see the whole list", "LIKE", "WITH STAGE", "INCLUDE STAGE", "AS SELECT", "PARTITION"),
}

var arithmetic = lacking(readElsewhere, "+", "-", "*", "/").called("arithmetic")

var unsupportedSelections = []unsupported{lacking(readElsewhere, "DISTINCT", "CASE WHEN")}

var unsupportedQueryClauses = []unsupported{
	lacking(readElsewhere, "OR", "ORDER BY", "SORT BY", "GROUP BY", "HAVING", "OFFSET", "UNION", "INTERSECT", "EXCEPT", "LATERAL VIEW"),
	lacking(readElsewhere, "JOIN", "INNER JOIN", "LEFT", "RIGHT", "FULL", "CROSS JOIN").called("JOIN"),
	lacking(readElsewhere, "AS").called("an alias (AS)"),
	arithmetic,
}

var unsupportedConditions = []unsupported{
	lacking(readElsewhere, "NOT"),
	lacking("join the conditions with AND", "(").called("a condition in brackets"),
}

var unsupportedOperators = []unsupported{
	lacking(readElsewhere, "NOT IN", "NOT BETWEEN", "NOT LIKE", "LIKE", "RLIKE"),
	arithmetic,
}

var unsupportedValues = []unsupported{lacking(readElsewhere, "SELECT", "( SELECT").called("a subquery")}
