package ddl

import (
	"time"

	"github.com/carbonload/carbonload/pkg/schema"
)

// Statement is one statement of a script: a pointer to one of this package's statement types.
type Statement interface {
	// Kind names the statement, as in "CREATE TABLE" or "LOAD".
	Kind() string
	// Pos is where the statement starts.
	Pos() Position

	setPos(Position)
}

type node struct{ pos Position }

// Pos is where the statement starts.
func (n *node) Pos() Position       { return n.pos }
func (n *node) setPos(pos Position) { n.pos = pos }

// TableName names a table. Like every name in a statement, its parts are in
// lower case and hold only ASCII letters, digits and underscores.
type TableName struct {
	// Database is empty when the statement leaves it to the current one.
	Database string
	Name     string
}

// String returns "database.name", or the name alone.
func (n TableName) String() string {
	if n.Database == "" {
		return n.Name
	}
	return n.Database + "." + n.Name
}

// CreateDatabase is CREATE DATABASE.
type CreateDatabase struct {
	node
	Database    string
	IfNotExists bool
}

// DropDatabase is DROP DATABASE.
type DropDatabase struct {
	node
	Database string
	IfExists bool
	// Cascade allows the database's tables to be dropped with it.
	Cascade bool
}

// Use is USE, which chooses the current database.
type Use struct {
	node
	Database string
}

// CreateTable is CREATE TABLE. Its Definition has passed schema.Define.
type CreateTable struct {
	node
	Table       TableName
	IfNotExists bool
	Definition  schema.Table
	// Location is a path or URL as written, or empty for the warehouse.
	Location string
	Warnings []string
}

// CreateTableLike is CREATE TABLE ... LIKE.
type CreateTableLike struct {
	node
	Table       TableName
	IfNotExists bool
	Model       TableName
	// ModelPath is the path in LIKE carbondata.`path`. As in a Source, Model is set too if that could name a table.
	ModelPath string
	// Carbon says that the statement names carbondata as the format. Otherwise a staging table's copy is one too.
	Carbon   bool
	Location string
	// Properties are laid over the model's.
	Properties map[string]string
	Warnings   []string
}

// CreateStaging declares a table over files that are read where they lie: CREATE TABLE with
// a format other than carbondata, or CREATE TEMPORARY VIEW ... USING.
type CreateStaging struct {
	node
	Table       TableName
	IfNotExists bool
	// Temporary makes the name last only as long as the script, and Replace lets it replace another such name.
	Temporary, Replace bool
	// Files has no Paths if LOAD DATA is to bring the files.
	Files    Files
	Warnings []string
}

// Files describes some files as rows.
type Files struct {
	// Paths are files, folders and globs.
	Paths []string `json:"paths,omitempty"`
	// Columns is empty if they are to be inferred. Those of PartitionBy follow them.
	Columns     []schema.Column `json:"columns,omitempty"`
	PartitionBy []schema.Column `json:"partition_by,omitempty"`
	// Options holds LOAD's file options under lower-case names. They have passed schema.ParseLoadOptions.
	Options map[string]string `json:"options,omitempty"`
	// AllStrings makes each inferred column a STRING, as Spark does by default for CSV.
	AllStrings bool `json:"all_strings,omitempty"`
}

// DropView is DROP VIEW, for a temporary one.
type DropView struct {
	node
	View     TableName
	IfExists bool
}

// RefreshTable is REFRESH TABLE.
type RefreshTable struct {
	node
	Table TableName
}

// Set is SET, which lasts to the end of the script.
type Set struct {
	node
	Key, Value string
	// Option is the load option, in lower case, whose default becomes Value. It is empty if the key has no effect.
	Option string
}

// DropTable is DROP TABLE.
type DropTable struct {
	node
	Table    TableName
	IfExists bool
}

// Load is LOAD DATA. What depends on the table, such as whether Partition names
// its partition columns, is left for the caller to check.
type Load struct {
	node
	Table TableName
	// Paths are the files, folders and globs of INPATH, as written.
	Paths     []string
	Overwrite bool
	Partition []PartitionValue
	Options   schema.LoadOptions
	// Given holds the OPTIONS as they were written, under lower-case names.
	Given    map[string]string
	Warnings []string
}

// PartitionValue is one item of a load's PARTITION clause.
type PartitionValue struct {
	Column string
	// Static says that the statement gives the value. Otherwise each row does.
	Static bool
	// Value is a static partition's text, or nil for NULL.
	Value *string
}

// SetProperties is ALTER TABLE ... SET TBLPROPERTIES. See schema.Table.SetProperties.
type SetProperties struct {
	node
	Table      TableName
	Properties map[string]string
	Warnings   []string
}

// UnsetProperties is ALTER TABLE ... UNSET TBLPROPERTIES. See schema.Table.UnsetProperties.
type UnsetProperties struct {
	node
	Table    TableName
	Names    []string
	IfExists bool
}

// AddColumns is ALTER TABLE ... ADD COLUMNS. See schema.Table.AddColumns.
type AddColumns struct {
	node
	Table TableName
	// IfNotExists passes over the columns that the table has.
	IfNotExists bool
	Columns     []schema.Column
	Properties  map[string]string
	Warnings    []string
}

// CompactionMode says how a compaction chooses its segments.
type CompactionMode string

// The compaction modes.
const (
	Minor  CompactionMode = "MINOR"
	Major  CompactionMode = "MAJOR"
	Custom CompactionMode = "CUSTOM"
)

// Compact is ALTER TABLE ... COMPACT.
type Compact struct {
	node
	Table TableName
	Mode  CompactionMode
	// Segments holds the distinct ids of a Custom compaction, such as "3" and "0.1".
	Segments []string
}

// DeleteSegments is DELETE FROM TABLE ... WHERE SEGMENT.
type DeleteSegments struct {
	node
	Table TableName
	// Segments holds the distinct ids of SEGMENT.ID IN. When it is empty, Before applies.
	Segments []string
	// Before is the time of SEGMENT.STARTTIME BEFORE, read as UTC unless it gives an offset.
	Before time.Time
}

// CleanFiles is CLEAN FILES.
type CleanFiles struct {
	node
	Table  TableName
	DryRun bool
	Force  bool
	// StaleInProgress is the option STALE_INPROGRESS.
	StaleInProgress bool
	// Statistics is true unless the statement turns it off.
	Statistics bool
}

// ShowDatabases is SHOW DATABASES.
type ShowDatabases struct{ node }

// ShowTables is SHOW TABLES.
type ShowTables struct {
	node
	// Database is empty for the current one.
	Database string
}

// ShowCreateTable is SHOW CREATE TABLE. FormatCreateTable writes its answer.
type ShowCreateTable struct {
	node
	Table TableName
}

// ShowSegments is SHOW [HISTORY] SEGMENTS.
type ShowSegments struct {
	node
	Table   TableName
	History bool
	// Limit is -1 without a LIMIT.
	Limit int64
}

// ShowPartitions is SHOW PARTITIONS.
type ShowPartitions struct {
	node
	Table TableName
}

// ShowBlocks is SHOW BLOCKS.
type ShowBlocks struct {
	node
	Table TableName
}

// Describe is DESCRIBE [FORMATTED].
type Describe struct {
	node
	Table     TableName
	Formatted bool
}

// DescribeSource is DESCRIBE of files, or of a Delta table's path.
type DescribeSource struct {
	node
	Source Source
}

// Source is what FROM reads. One field is set, or none for the one empty row of a SELECT without FROM.
// But csv.`x` sets Table too: as in Spark, it is a path only if there is no table x in a database csv.
type Source struct {
	// Table may also name a staging table or a temporary view.
	Table TableName
	// Files is read_files(...), or a path after csv., json. or parquet.
	Files *Files
	// Delta is the path after delta.
	Delta string
	// Carbon is the path after carbondata.
	Carbon string
}

// Select is SELECT.
type Select struct {
	node
	// Items is empty for COUNT(*). Without Count, an empty list stands for *.
	Items []SelectItem
	From  Source
	// Alias may stand before the source's columns. It is the table's name unless the statement gives another.
	Alias  string
	Filter *Expr

	// Plain says that the query is a statement that reads a table by name, selects only columns, and only compares
	// columns with literals. Table, Columns and Where are set only then. They win if the table has those columns.
	Plain bool
	Table TableName
	// Columns is empty for * and for COUNT(*).
	Columns []string
	Count   bool
	// CountAlias is the name given to COUNT(*), if any.
	CountAlias string
	// Where holds conditions that must all be true.
	Where []Condition
	// Limit is -1 without a LIMIT.
	Limit int64
}

// SelectItem is * or one expression.
type SelectItem struct {
	// Star stands for all the source's columns. Expr then has only its Pos.
	Star bool
	Expr Expr
	// Alias is the name after AS, in lower case, or empty.
	Alias string
}

// Insert is INSERT INTO or INSERT OVERWRITE. What depends on the table is left for the caller to check.
type Insert struct {
	node
	Table     TableName
	Overwrite bool
	Partition []PartitionValue
	// Columns lists the columns that the values go to. It is empty for all, in the table's order, or for ByName.
	Columns []string
	// ByName sends each of the query's columns to the one of the same name.
	ByName bool
	// Either Query is set, or Values holds rows of equal length.
	Query  *Select
	Values [][]Expr
	// Options holds the closing OPTIONS under lower-case names. They have passed schema.ParseLoadOptions.
	Options  map[string]string
	Warnings []string
}

// CreateTableAs is CREATE TABLE ... AS SELECT. Its table can be checked only once the query's columns are known.
type CreateTableAs struct {
	node
	IfNotExists bool
	// PartitionBy names columns of the query. A type is set only if the statement gives one.
	PartitionBy []schema.Column
	// Properties has the COMMENT too, as "comment".
	Properties map[string]string
	Location   string
	// Insert has the table's name, the query, the options and all the warnings.
	Insert *Insert
}

// Explain is EXPLAIN SELECT.
type Explain struct {
	node
	Select *Select
}

// Condition tests one column.
type Condition struct {
	Column   string
	Operator Operator
	// Values has one literal for a comparison, two for Between, one or more for In, and else none.
	Values []Literal
}

// Operator is a condition's test, spelled as in SQL.
type Operator string

// The operators.
const (
	Equal          Operator = "="
	NotEqual       Operator = "!="
	Less           Operator = "<"
	LessOrEqual    Operator = "<="
	Greater        Operator = ">"
	GreaterOrEqual Operator = ">="
	Between        Operator = "BETWEEN"
	In             Operator = "IN"
	IsNull         Operator = "IS NULL"
	IsNotNull      Operator = "IS NOT NULL"
)

// Literal is a constant, kept as text because its meaning depends on the column's type.
type Literal struct {
	Kind LiteralKind
	// Text has no quotes or escapes. It is "true" or "false" for a boolean, and empty for NULL.
	Text string
}

// LiteralKind says how a literal was written.
type LiteralKind string

// The kinds of literal.
const (
	StringLiteral    LiteralKind = "STRING"
	NumberLiteral    LiteralKind = "NUMBER"
	BooleanLiteral   LiteralKind = "BOOLEAN"
	DateLiteral      LiteralKind = "DATE"
	TimestampLiteral LiteralKind = "TIMESTAMP"
	NullLiteral      LiteralKind = "NULL"
)
