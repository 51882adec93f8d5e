package ddl

// Kind returns "CREATE DATABASE".
func (*CreateDatabase) Kind() string { return "CREATE DATABASE" }

// Kind returns "DROP DATABASE".
func (*DropDatabase) Kind() string { return "DROP DATABASE" }

// Kind returns "USE".
func (*Use) Kind() string { return "USE" }

// Kind returns "CREATE TABLE".
func (*CreateTable) Kind() string { return "CREATE TABLE" }

// Kind returns "CREATE TABLE".
func (*CreateTableLike) Kind() string { return "CREATE TABLE" }

// Kind returns "CREATE TABLE", or "CREATE VIEW" for a temporary name.
func (c *CreateStaging) Kind() string {
	if c.Temporary {
		return "CREATE VIEW"
	}
	return "CREATE TABLE"
}

// Kind returns "DROP VIEW".
func (*DropView) Kind() string { return "DROP VIEW" }

// Kind returns "REFRESH TABLE".
func (*RefreshTable) Kind() string { return "REFRESH TABLE" }

// Kind returns "SET".
func (*Set) Kind() string { return "SET" }

// Kind returns "DROP TABLE".
func (*DropTable) Kind() string { return "DROP TABLE" }

// Kind returns "LOAD".
func (*Load) Kind() string { return "LOAD" }

// Kind returns "ALTER TABLE".
func (*SetProperties) Kind() string { return "ALTER TABLE" }

// Kind returns "ALTER TABLE".
func (*UnsetProperties) Kind() string { return "ALTER TABLE" }

// Kind returns "ALTER TABLE".
func (*AddColumns) Kind() string { return "ALTER TABLE" }

// Kind returns "COMPACT".
func (*Compact) Kind() string { return "COMPACT" }

// Kind returns "DELETE".
func (*DeleteSegments) Kind() string { return "DELETE" }

// Kind returns "CLEAN FILES".
func (*CleanFiles) Kind() string { return "CLEAN FILES" }

// Kind returns "SHOW DATABASES".
func (*ShowDatabases) Kind() string { return "SHOW DATABASES" }

// Kind returns "SHOW TABLES".
func (*ShowTables) Kind() string { return "SHOW TABLES" }

// Kind returns "SHOW CREATE TABLE".
func (*ShowCreateTable) Kind() string { return "SHOW CREATE TABLE" }

// Kind returns "SHOW SEGMENTS".
func (*ShowSegments) Kind() string { return "SHOW SEGMENTS" }

// Kind returns "SHOW PARTITIONS".
func (*ShowPartitions) Kind() string { return "SHOW PARTITIONS" }

// Kind returns "SHOW BLOCKS".
func (*ShowBlocks) Kind() string { return "SHOW BLOCKS" }

// Kind returns "DESCRIBE".
func (*Describe) Kind() string { return "DESCRIBE" }

// Kind returns "DESCRIBE".
func (*DescribeSource) Kind() string { return "DESCRIBE" }

// Kind returns "INSERT".
func (*Insert) Kind() string { return "INSERT" }

// Kind returns "CREATE TABLE".
func (*CreateTableAs) Kind() string { return "CREATE TABLE" }

// Kind returns "SELECT".
func (*Select) Kind() string { return "SELECT" }

// Kind returns "EXPLAIN".
func (*Explain) Kind() string { return "EXPLAIN" }
