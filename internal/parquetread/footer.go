package parquetread

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/failure"
)

const (
	magic          = "PAR1"
	encryptedMagic = "PARE"
	trailerSize    = 8 // the footer's length, and the magic
	// tailSize is read first, in the hope that it holds the footer and the indexes.
	tailSize = 64 << 10
	// footerGrowth is how many bytes of memory a byte of footer takes once decoded.
	footerGrowth = 5
)

// footer is the part of format.FileMetaData that we use. With thousands of
// columns the whole would be too large, and it reads an absent null count as 0.
type footer struct {
	Schema    thrift.Slice[format.SchemaElement] `thrift:"2,required"`
	Rows      int64                              `thrift:"3,required"`
	Groups    thrift.Slice[rowGroup]             `thrift:"4,required"`
	CreatedBy string                             `thrift:"6,optional"`
}

type rowGroup struct {
	Chunks thrift.Slice[chunk] `thrift:"1,required"`
	Rows   int64               `thrift:"3,required"`
}

type chunk struct {
	Meta              chunkMeta `thrift:"3,optional"`
	OffsetIndexOffset int64     `thrift:"4,optional"`
	OffsetIndexLength int32     `thrift:"5,optional"`
	ColumnIndexOffset int64     `thrift:"6,optional"`
	ColumnIndexLength int32     `thrift:"7,optional"`
}

type chunkMeta struct {
	Codec            format.CompressionCodec `thrift:"4,required"`
	Values           int64                   `thrift:"5,required"`
	RawSize          int64                   `thrift:"6,required"`
	StoredSize       int64                   `thrift:"7,required"`
	DataOffset       int64                   `thrift:"9,required"`
	DictionaryOffset int64                   `thrift:"11,optional"`
	Statistics       chunkStatistics         `thrift:"12,optional"`
}

// chunkStatistics leaves out the old min and max, which writers ordered by signed bytes.
type chunkStatistics struct {
	Nulls thrift.Null[int64] `thrift:"3,optional"`
	Max   []byte             `thrift:"5,optional"`
	Min   []byte             `thrift:"6,optional"`
}

// pages returns where the chunk's pages lie.
func (c *chunk) pages() span {
	start := c.Meta.DataOffset
	if dictionary := c.Meta.DictionaryOffset; dictionary > 0 && dictionary < start {
		start = dictionary
	}
	return spanOf(start, c.Meta.StoredSize)
}

func (c *chunk) offsetIndex() span { return spanOf(c.OffsetIndexOffset, int64(c.OffsetIndexLength)) }
func (c *chunk) columnIndex() span { return spanOf(c.ColumnIndexOffset, int64(c.ColumnIndexLength)) }

// file is a Parquet file with its footer decoded and checked.
type file struct {
	footer
	source    io.ReaderAt
	size      int64
	tail      extent
	root      *node
	blocklets []Range
	// memory is about how many bytes all this takes.
	memory int64
}

func openFile(source io.ReaderAt, size, memory int64) (*file, error) {
	f := &file{source: source, size: size}
	data, err := f.readFooter(memory)
	if err != nil {
		return nil, err
	}
	if _, err := decodeThrift(data, &f.footer); err != nil {
		return nil, damaged("its footer cannot be decoded: %w", err)
	}
	var leaves int
	if f.root, leaves, err = parseSchema(f.Schema); err != nil {
		return nil, err
	}
	return f, f.placeBlocklets(leaves)
}

func (f *file) readFooter(memory int64) ([]byte, error) {
	notParquet := failure.BadInput.Errorf("the file is not Parquet, or is cut short: it does not end in %q", magic)
	if f.size < int64(len(magic))+trailerSize {
		return nil, notParquet
	}
	tail := make([]byte, min(f.size, tailSize))
	tailStart := f.size - int64(len(tail))
	if err := f.readAt(tail, tailStart); err != nil {
		return nil, err
	}
	f.tail = extent{tailStart, tail}
	trailer := tail[len(tail)-trailerSize:]
	switch string(trailer[4:]) {
	case magic:
	case encryptedMagic:
		return nil, failure.BadInput.Errorf("the Parquet file is encrypted, which is not supported; write it again without encryption")
	default:
		return nil, notParquet
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	place := spanOf(f.size-trailerSize-length, length)
	if !f.holds(place) {
		return nil, damaged("its footer is longer than the file")
	}
	f.memory = int64(len(tail)) + length*footerGrowth
	if err := (&budget{limit: memory}).check(f.memory); err != nil {
		return nil, err
	}
	data := make([]byte, length)
	return data, f.readAt(data, place.start)
}

func (f *file) placeBlocklets(leaves int) error {
	f.Groups = slices.DeleteFunc(f.Groups, func(g rowGroup) bool { return g.Rows == 0 })
	var rows int64
	for i, group := range f.Groups {
		if group.Rows < 0 || rows+group.Rows < rows || len(group.Chunks) != leaves {
			return damaged("row group %d does not agree with the schema", i)
		}
		f.blocklets = append(f.blocklets, Range{rows, rows + group.Rows})
		rows += group.Rows
	}
	if rows != f.Rows {
		return damaged("its footer counts %d rows, but its row groups hold %d", f.Rows, rows)
	}
	return nil
}
