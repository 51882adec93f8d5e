// Package parquetread reads Parquet files, ours and other engines', as packed rows.
//
// It takes the format's structures from parquet-go but decodes pages itself:
// the library's decoders allocate whatever a page claims to need, so they can
// be held neither to a memory budget nor to an error on a damaged file.
//
// A scan decodes a page about a thousand entries at a time, from memory if the page
// fits there and otherwise from a scratch file. When the columns do not fit the budget
// together, it copies one at a time to a scratch file and puts the rows together from
// there. So the least budget follows the longest row, and not the size of a page, a
// dictionary or a footer: see MemoryFor.
package parquetread

import (
	"cmp"
	"io"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/schema"
)

const defaultMemory = 512 << 20

// Column is one value of each row that a Reader makes.
type Column struct {
	// Name is matched with the file's columns whatever their case.
	Name string
	Type schema.Type
	// Constant, when not nil, is the packed value of every row; the file is not consulted.
	Constant []byte
}

// Options say how a file is read.
type Options struct {
	// Memory is the most bytes that the Reader and one scan may hold, beside
	// 1 KiB for each scalar column or member of the file. Zero means 512 MiB.
	Memory int64
	// Scratch is the local folder for what does not fit. Empty means the system's.
	Scratch string
	// MissingIsNull reads a column or struct member that the file lacks as NULL.
	MissingIsNull bool
	// Aliases, if set, returns the other names that a struct member answers to, where none has the wanted name itself.
	Aliases func(name string) []string
	// Cast admits a number into any numeric column, and an integer into a BOOLEAN. A value that would change is a Fault.
	Cast bool
	// Zone applies to timestamps that the file marks as local. It also stands for the zone of
	// a Spark that wrote its legacy calendar without naming one. Nil means UTC.
	Zone *datetime.Zone
}

// Range is the rows from Start up to, but without, End, counted from the file's first.
type Range struct{ Start, End int64 }

// Len returns the number of rows.
func (r Range) Len() int64 { return r.End - r.Start }

// Reader reads chosen columns of one file. It is safe for concurrent use.
//
// A damaged file, or one whose types do not fit, gives an error of the class
// failure.BadInput, without the file's name. Errors of the source pass unchanged.
type Reader struct {
	file    *file
	options Options
	columns []*field
	leaves  []*leaf
	unused  []string
	// legacyClock is made for the first leaf that needs it.
	legacyClock *legacyClock
	tuning      tuning
}

// Open reads a file's footer and matches its columns with the wanted ones.
func Open(source io.ReaderAt, size int64, columns []Column, options Options) (*Reader, error) {
	return OpenChoosing(source, size, func([]string) ([]Column, error) { return columns, nil }, options)
}

// OpenChoosing is Open for a caller that chooses the columns once it knows the names of the file's.
func OpenChoosing(source io.ReaderAt, size int64, choose func(names []string) ([]Column, error), options Options) (*Reader, error) {
	options.Memory = cmp.Or(options.Memory, defaultMemory)
	file, err := openFile(source, size, options.Memory)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(file.root.children))
	for i, child := range file.root.children {
		names[i] = child.name
	}
	columns, err := choose(names)
	if err != nil {
		return nil, err
	}
	file.origin.markLocalInt96(file.leaves)
	r := &Reader{file: file, options: options, tuning: defaultTuning}
	if r.columns, err = r.bindMembers(file.root, columns, ""); err != nil {
		return nil, err
	}
	for _, column := range r.columns {
		for _, l := range r.leaves[column.firstLeaf:column.endLeaf] {
			l.nested = column.kind.Complex()
		}
	}
	return r, nil
}

// Rows returns the number of rows in the file.
func (r *Reader) Rows() int64 { return r.file.rows }

// Blocklets returns the rows of each row group. Callers must not change the slice.
func (r *Reader) Blocklets() []Range { return r.file.blocklets }

// SortedBy names the columns that the first row group says it is sorted by, as long as they ascend with NULL first.
func (r *Reader) SortedBy() (names []string) {
	for _, by := range r.file.order {
		if by.Descending || !by.NullsFirst || by.ColumnIdx < 0 || int(by.ColumnIdx) >= len(r.file.leaves) {
			break
		}
		names = append(names, r.file.leaves[by.ColumnIdx].name)
	}
	return names
}

// Unused returns the file's columns and struct members that are not read.
func (r *Reader) Unused() []string { return r.unused }

func damaged(format string, args ...any) error {
	return failure.BadInput.Errorf("the Parquet file is damaged: "+format, args...)
}
