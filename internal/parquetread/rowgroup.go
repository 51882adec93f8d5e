package parquetread

import (
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// chunk is the part of format.ColumnChunk that we use. With thousands of
// columns the whole would be too large, and it reads an absent null count as 0.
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
func (c *chunk) pages() extent {
	start := c.Meta.DataOffset
	if dictionary := c.Meta.DictionaryOffset; dictionary > 0 && dictionary < start {
		start = dictionary
	}
	return extentOf(start, c.Meta.StoredSize)
}

func (c *chunk) offsetIndex() extent {
	return extentOf(c.OffsetIndexOffset, int64(c.OffsetIndexLength))
}
func (c *chunk) columnIndex() extent {
	return extentOf(c.ColumnIndexOffset, int64(c.ColumnIndexLength))
}

type decodedGroup struct {
	blocklet int
	chunks   []chunk
}

// chunks returns the metadata of each leaf of the file in a blocklet.
func (f *file) chunks(blocklet int) ([]chunk, error) {
	if latest := f.latest.Load(); latest != nil && latest.blocklet == blocklet {
		return latest.chunks, nil
	}
	f.latest.Store(nil)
	place := f.groups[blocklet].metadata
	data := f.tail.slice(place)
	if data == nil {
		data = make([]byte, place.len())
		if err := f.readAt(data, place.start); err != nil {
			return nil, err
		}
	}
	var group struct {
		Chunks thrift.Slice[chunk] `thrift:"1,required"`
	}
	if _, err := decodeThrift(data, &group); err != nil {
		return nil, damaged("its footer cannot be decoded: %w", err)
	}
	if len(group.Chunks) != len(f.leaves) {
		return nil, damaged("row group %d does not agree with the schema", blocklet)
	}
	f.latest.Store(&decodedGroup{blocklet, group.Chunks})
	return group.Chunks, nil
}
