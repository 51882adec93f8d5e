package parquetread

import (
	"cmp"
	"slices"
	"sort"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// indexGrowth is about how many bytes of memory a byte of an index takes once decoded.
const indexGrowth = 3

// offsetIndex says where a chunk's data pages lie. It is empty if the file does not say.
type offsetIndex struct {
	Pages thrift.Slice[format.PageLocation] `thrift:"1,required"`
}

// columnIndex holds the statistics of a chunk's pages. It is empty if the file has none.
type columnIndex struct {
	AllNull thrift.Slice[bool]   `thrift:"1,required"`
	Min     thrift.Slice[[]byte] `thrift:"2,required"`
	Max     thrift.Slice[[]byte] `thrift:"3,required"`
	Nulls   thrift.Slice[int64]  `thrift:"5,optional"`
}

// find returns the page that holds a row of the blocklet.
func (x offsetIndex) find(row int64) int {
	return sort.Search(len(x.Pages), func(i int) bool { return x.Pages[i].FirstRowIndex > row }) - 1
}

func (x offsetIndex) place(page int) extent {
	return extentOf(x.Pages[page].Offset, int64(x.Pages[page].CompressedPageSize))
}

func (x offsetIndex) agreesWith(chunk extent, rows int64) bool {
	next, lastRow := chunk.start, int64(0)
	for i, page := range x.Pages {
		place := x.place(i)
		if place.start < next || place.end <= place.start || place.end > chunk.end ||
			page.FirstRowIndex < lastRow || page.FirstRowIndex > rows {
			return false
		}
		next, lastRow = place.end, page.FirstRowIndex
	}
	return len(x.Pages) == 0 || x.Pages[0].FirstRowIndex == 0
}

// offsetIndexes reads the offset index of each of a blocklet's chunks.
func (f *file) offsetIndexes(blocklet int, chunks []*chunk, memory *budget) ([]offsetIndex, error) {
	indexes, err := readIndexes[offsetIndex](f, chunks, (*chunk).offsetIndex, memory)
	if err != nil {
		return nil, err
	}
	for i, index := range indexes {
		if pages := chunks[i].pages(); !f.holds(pages) || !index.agreesWith(pages, f.blocklets[blocklet].Len()) {
			return nil, damaged("the pages of row group %d are not where its footer says", blocklet)
		}
	}
	return indexes, nil
}

// readIndexes decodes one kind of index for each chunk, in as few reads as it can. It charges the indexes to memory.
func readIndexes[T any](f *file, chunks []*chunk, place func(*chunk) extent, memory *budget) ([]T, error) {
	extents := make([]extent, len(chunks))
	for i, c := range chunks {
		if extents[i] = place(c); extents[i].len() != 0 && !f.holds(extents[i]) {
			return nil, damaged("a page index lies outside the file")
		}
	}
	merged, size := merge(slices.DeleteFunc(slices.Clone(extents), func(s extent) bool { return s.len() == 0 }), maxGap)
	var indexSize int64
	for _, e := range extents {
		indexSize += e.len()
	}
	if err := cmp.Or(memory.take(indexSize*indexGrowth), memory.check(size)); err != nil {
		return nil, err
	}
	read, err := f.readExtents(merged, make([]byte, size))
	if err != nil {
		return nil, err
	}
	indexes := make([]T, len(chunks))
	for i, s := range extents {
		if s.len() == 0 {
			continue
		}
		if _, err := decodeThrift(read.slice(s), &indexes[i]); err != nil {
			return nil, damaged("a page index cannot be decoded: %w", err)
		}
	}
	return indexes, nil
}
