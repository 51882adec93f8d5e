package schema

import "slices"

// Table is a table's definition, as CREATE TABLE gives it.
type Table struct {
	// Columns are stored in the blocks.
	Columns []Column `json:"columns"`
	// PartitionBy holds the further columns of PARTITIONED BY, whose values name folders.
	PartitionBy []Column `json:"partition_by,omitempty"`
	// Properties holds TBLPROPERTIES under lower-case names.
	Properties map[string]string `json:"properties,omitempty"`
	Comment    string            `json:"comment,omitempty"`
}

// AllColumns returns the columns of a whole row: Columns, then PartitionBy.
func (t Table) AllColumns() []Column { return slices.Concat(t.Columns, t.PartitionBy) }

// SortScope says how far a load's order reaches.
type SortScope string

// The sort scopes.
const (
	NoSort     SortScope = "NO_SORT"
	LocalSort  SortScope = "LOCAL_SORT"
	GlobalSort SortScope = "GLOBAL_SORT"
)

// Compressor names the codec of a block's pages.
type Compressor string

// The compressors.
const (
	Snappy Compressor = "snappy"
	Zstd   Compressor = "zstd"
	Gzip   Compressor = "gzip"
)

// WriterVersion names the generation of Parquet's encodings that blocks may use.
type WriterVersion string

// The writer versions.
const (
	// WriterV1 has the plain and dictionary encodings only, which Spark before 3.4 needs.
	WriterV1 WriterVersion = "v1"
	// WriterV2 adds the delta encodings.
	WriterV2 WriterVersion = "v2"
)

// PageRows is the number of rows in a full page of a block.
const PageRows = 32000

// Settings are a table's properties, checked and with defaults filled in.
// Sizes are in bytes, and columns are places in Table.AllColumns.
type Settings struct {
	SortColumns []int
	// SortScope is NoSort whenever SortColumns is empty.
	SortScope SortScope
	// RangeColumn is -1 when the table has none.
	RangeColumn int
	// GlobalSortPartitions is the number of ranges in a load, or 0 when that follows from the input's size.
	GlobalSortPartitions int
	LongStringColumns    []int

	BlockSize int64
	// BlockletSize is as given: it may exceed BlockSize.
	BlockletSize int64
	// PageSize is the raw size of one column at which a page ends early.
	PageSize      int64
	Compressor    Compressor
	WriterVersion WriterVersion
	// NoDictionary lists the columns that must not use a local dictionary.
	NoDictionary []int
	// DictionaryThreshold caps a dictionary's entries. It is 0 unless the table sets it.
	DictionaryThreshold int

	DateFormat      string
	TimestampFormat string
	BadRecordPath   string

	AutoLoadMerge bool
	// MinorCompactionSize is 0 for no limit.
	MinorCompactionSize        int64
	MajorCompactionSize        int64
	CompactionLevelThreshold   [2]int
	CompactionPreserveSegments int
	AllowedCompactionDays      int
}
