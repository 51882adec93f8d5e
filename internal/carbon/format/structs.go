// Package format has what the reader and the writer of CarbonData's own tables share: the structures of
// its files in format V3, the mapping of types, and the JSON files that say which segments are live.
// Numbers are big-endian unless said, and times are milliseconds since 1970.
package format

// Version is the only version of the format that is read or written.
const Version = 3

// Root is the file Metadata/schema.
type Root struct {
	Table      Table      `thrift:"1,required"`
	Aggregates []struct{} `thrift:"2,required"`
}

// Table is a table's definition. Its columns are in the order of the files, each followed by its children.
type Table struct {
	ID           string        `thrift:"1,required"`
	Columns      []Column      `thrift:"2,required"`
	Evolution    Evolution     `thrift:"3,required"`
	Properties   Properties    `thrift:"4,writezero"`
	Partitioning *Partitioning `thrift:"6"`
}

// Evolution has an entry for the table's creation and for each ALTER.
type Evolution struct {
	History []Change `thrift:"1,required"`
}

// Change is one version of a schema.
type Change struct {
	Time int64 `thrift:"1,required"`
}

// Partitioning repeats the columns of PARTITIONED BY.
type Partitioning struct {
	Columns []Column `thrift:"1,required"`
	Kind    int32    `thrift:"2,required"`
}

// HivePartitions is the only Kind of Partitioning since CarbonData 2.0.
const HivePartitions = 4

// Column is a column of a table, or a part of a complex one.
type Column struct {
	Type Type   `thrift:"1,required"`
	Name string `thrift:"2,required"`
	// ID survives a change of name or type.
	ID        string     `thrift:"3,required"`
	Columnar  bool       `thrift:"4,required"`
	Encodings []Encoding `thrift:"5,required"`
	Dimension bool       `thrift:"6,required"`
	Scale     int32      `thrift:"8,writezero"`
	Precision int32      `thrift:"9,writezero"`
	Children  int32      `thrift:"10,writezero"`
	// Default, if not nil, is the value in the files that are older than the column.
	Default     []byte     `thrift:"12"`
	Properties  Properties `thrift:"13"`
	Dropped     bool       `thrift:"14,writezero"`
	ReferenceID string     `thrift:"15,writezero"`
	// Ordinal is the place in SELECT *, or -1 for a child.
	Ordinal int32 `thrift:"16,writezero"`
}

// Header starts a data file. Blocklets, a Footer and the Footer's offset as an int64 follow.
type Header struct {
	Version    int32    `thrift:"1,required"`
	Columns    []Column `thrift:"2,required"`
	HasFooter  bool     `thrift:"3,writezero"`
	SchemaTime int64    `thrift:"4,writezero"`
}

// Footer describes the blocklets of a data file.
type Footer struct {
	Rows      int64      `thrift:"1,required"`
	Counts    Counts     `thrift:"2,required"`
	Indexes   []Index    `thrift:"3,required"`
	Blocklets []Blocklet `thrift:"4,writezero"`
	Sorted    bool       `thrift:"6,writezero"`
	Extra     Properties `thrift:"7"`
}

// Counts counts the columns, children included.
type Counts struct {
	Columns       int32   `thrift:"1,required"`
	Cardinalities []int32 `thrift:"2,required"`
}

// Index has the bounds of a blocklet.
type Index struct {
	Bounds Bounds `thrift:"1,writezero"`
	Keys   Keys   `thrift:"2,writezero"`
}

// Keys must be present, though nothing goes by them: eight zero bytes do for each.
type Keys struct {
	Start []byte `thrift:"1,required"`
	End   []byte `thrift:"2,required"`
}

// Bounds has an entry for each column of a blocklet, or one for a page.
type Bounds struct {
	Min    [][]byte `thrift:"1,required"`
	Max    [][]byte `thrift:"2,required"`
	Usable []bool   `thrift:"3"`
}

// Blocklet places the Chunk of each column, which that column's pages follow.
type Blocklet struct {
	Rows    int32   `thrift:"1,required"`
	Offsets []int64 `thrift:"2,required"`
	// ChunkSizes leaves out the pages.
	ChunkSizes    []int32 `thrift:"3,required"`
	DimensionsEnd int64   `thrift:"4,required"`
	End           int64   `thrift:"5,required"`
	Pages         int32   `thrift:"6,required"`
	// PageRows is absent before CarbonData 1.5.2, whose pages are all full but the last.
	PageRows []int32 `thrift:"7"`
}

// Chunk describes the pages of one column in a blocklet.
type Chunk struct {
	Pages []Page `thrift:"1,required"`
	// Offsets count from the end of the Chunk.
	Offsets    []int32     `thrift:"2,writezero"`
	Sizes      []int32     `thrift:"3,writezero"`
	Dictionary *Dictionary `thrift:"4"`
}

// Page describes compressed values, which row ids and then runs may follow.
type Page struct {
	Compression Compression `thrift:"1,required"`
	RowMajor    bool        `thrift:"2,required"`
	DataSize    int32       `thrift:"3,required"`
	RowIDsSize  int32       `thrift:"4"`
	RunsSize    int32       `thrift:"5"`
	Nulls       Nulls       `thrift:"6,writezero"`
	Encodings   []Encoding  `thrift:"8,writezero"`
	// Meta has one encoded Meta, or none.
	Meta   [][]byte `thrift:"9,writezero"`
	Bounds Bounds   `thrift:"10,writezero"`
	// Values is often wrong for the children of a complex column.
	Values int32 `thrift:"11,writezero"`
}

// Compression names a page's compressor.
type Compression struct {
	Codec          int32  `thrift:"1,required"`
	RawSize        int64  `thrift:"2,required"`
	CompressedSize int64  `thrift:"3,required"`
	Compressor     string `thrift:"4"`
}

// NamedCodec is the Codec which says that Compressor has the name. Any other means snappy.
const NamedCodec = 1

// Nulls has a bit set for each NULL of a page, the lowest bit first and without final zero bytes.
type Nulls struct {
	MarksPresent bool `thrift:"1,required"`
	// Bitmap is compressed as the page is, even if it is empty.
	Bitmap []byte `thrift:"2,required"`
}

// Dictionary is the local dictionary of a Chunk, all of whose pages then hold keys of three bytes.
type Dictionary struct {
	Encoding DictionaryEncoding `thrift:"1,required"`
	// Values are compressed, and in the order of their keys.
	Values []byte `thrift:"2,required"`
	// Keys is a compressed bitmap of the keys that have a value.
	Keys []byte `thrift:"3,required"`
}

// DictionaryEncoding says of a Dictionary's values what a Page says of its own.
type DictionaryEncoding struct {
	Encodings []Encoding `thrift:"1,required"`
	Meta      [][]byte   `thrift:"2,required"`
}

// IndexHead starts a .carbonindex file. An IndexEntry for each blocklet follows.
type IndexHead struct {
	Version    int32    `thrift:"1,required"`
	Columns    []Column `thrift:"2,required"`
	Counts     Counts   `thrift:"3,required"`
	Bucket     int32    `thrift:"4,writezero"`
	SchemaTime int64    `thrift:"5,writezero"`
	Sorted     bool     `thrift:"6,writezero"`
}

// IndexEntry repeats what a Footer says of one blocklet.
type IndexEntry struct {
	// Rows are those of the whole file.
	Rows         int64    `thrift:"1,required"`
	File         string   `thrift:"2,required"`
	FooterOffset int64    `thrift:"3,required"`
	Index        Index    `thrift:"4,required"`
	Blocklet     Blocklet `thrift:"5,writezero"`
	FileSize     int64    `thrift:"6"`
}

// MergedNames starts a .carbonindexmerge file, and names the index files that it holds.
type MergedNames struct {
	Names []string `thrift:"1,required"`
}

// MergedContents follows MergedNames.
type MergedContents struct {
	Contents [][]byte `thrift:"1,required"`
}

// Encoding is one step in the encoding of a page.
type Encoding int32

// The encodings that CarbonData 2 writes.
const (
	EncodingDictionary       Encoding = 0
	EncodingRuns             Encoding = 2
	EncodingRowIDs           Encoding = 3
	EncodingDirectDictionary Encoding = 5
	EncodingDirect           Encoding = 6
	EncodingNarrowed         Encoding = 7
	EncodingDelta            Encoding = 8
	EncodingFloating         Encoding = 11
	EncodingDeltaFloating    Encoding = 13
	EncodingLongString       Encoding = 14
	// EncodingIntLengths says that the values in a complex column have lengths of four bytes, and not two.
	EncodingIntLengths Encoding = 15
)

// How values are stored, and how many.
const (
	// NullText stands for a NULL string.
	NullText = "@NU#LL$!"
	// NullKey is NULL in a DATE and in a local dictionary.
	NullKey = 1
	// DateKeyOffset is the key of 1970-01-01.
	DateKeyOffset = 1<<30 - 1
	// PageRows is the most rows in a page.
	PageRows = 32000
)
