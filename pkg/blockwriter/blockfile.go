package blockwriter

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/format"
)

const (
	magic = "PAR1"
	// createdBy has the form that parquet-java can parse. It distrusts the statistics
	// and the DELTA_BYTE_ARRAY pages of a file whose writer it cannot tell.
	createdBy = "carbonload version 1.0.0 (build blockwriter)"
)

// blockFile is the metadata of a block's finished blocklets.
type blockFile struct {
	layout *layout

	// size is where the next blocklet starts, and tailBound bounds what must follow the last.
	size, tailBound int64
	groups          []rowGroup

	pages  int
	leaves []stats
	nulls  []int64
}

func newBlockFile(l *layout) *blockFile {
	return &blockFile{
		layout:    l,
		size:      int64(len(magic)),
		tailBound: footerBound(l),
		leaves:    make([]stats, len(l.leaves)),
		nulls:     make([]int64, l.nodes),
	}
}

func (b *blockFile) blocklets() int { return len(b.groups) }

// sizeBound bounds the file's size if it ended with a blocklet of these chunks.
func (b *blockFile) sizeBound(chunks []chunk) int64 {
	size := b.size + b.tailBound + metadataBound(b.layout, chunks)
	for i := range chunks {
		size += chunks[i].sizeBound()
	}
	return size
}

// exactSize returns the file's size if it ended with a blocklet of these chunks, which must be sealed.
func (b *blockFile) exactSize(chunks []chunk) int64 {
	group := describeBlocklet(b.layout, chunks, b.size, len(b.groups))
	size := b.size + group.meta.TotalCompressedSize
	for _, part := range tail(b.layout, append(slices.Clip(b.groups), group), size) {
		size += int64(len(part))
	}
	return size
}

// addBlocklet adds chunks, which must be sealed, and returns their pages in the order of the file.
func (b *blockFile) addBlocklet(chunks []chunk) []*storedPage {
	pages := make([]*storedPage, 0, len(chunks)*(1+len(chunks[0].pages)))
	for i := range chunks {
		c := &chunks[i]
		if c.hasDictionary() {
			pages = append(pages, c.sealed)
		}
		for j := range c.pages {
			pages = append(pages, &c.pages[j].storedPage)
		}
		b.leaves[i].merge(c.leaf.physical, c.stats())
	}
	group := describeBlocklet(b.layout, chunks, b.size, len(b.groups))
	b.groups = append(b.groups, group)
	b.size += group.meta.TotalCompressedSize
	b.tailBound += metadataBound(b.layout, chunks)
	b.pages += len(chunks[0].pages)
	return pages
}

// finish describes the block, and returns the indexes and the footer that end its file.
func (b *blockFile) finish() (Block, [][]byte) {
	block, parts := Block{Size: b.size, Pages: b.pages, Blocklets: len(b.groups)}, tail(b.layout, b.groups, b.size)
	for _, part := range parts {
		block.Size += int64(len(part))
	}
	for _, group := range b.groups {
		block.Rows += group.meta.NumRows
	}
	for _, column := range b.layout.columns {
		block.Columns = append(block.Columns, columnStats(column, b.leaves, b.nulls))
	}
	return block, parts
}

// tail returns, in parts, all that follows the last blocklet, which ends at offset.
// It records in the groups where their indexes lie.
func tail(l *layout, groups []rowGroup, offset int64) (parts [][]byte) {
	place := func(index []byte) (int64, int32) {
		if index == nil {
			return 0, 0
		}
		parts, offset = append(parts, index), offset+int64(len(index))
		return offset - int64(len(index)), int32(len(index))
	}
	for _, group := range groups {
		for i, index := range group.columnIndexes {
			c := &group.meta.Columns[i]
			c.ColumnIndexOffset, c.ColumnIndexLength = place(index)
		}
	}
	meta := format.FileMetaData{Version: 1, Schema: l.elements, CreatedBy: createdBy}
	for _, group := range groups {
		for i, index := range group.offsetIndexes {
			c := &group.meta.Columns[i]
			c.OffsetIndexOffset, c.OffsetIndexLength = place(index)
		}
		meta.RowGroups = append(meta.RowGroups, group.meta)
		meta.NumRows += group.meta.NumRows
	}
	meta.ColumnOrders = slices.Repeat([]format.ColumnOrder{{Value: &format.TypeDefinedOrder{}}}, len(l.leaves))
	footer := marshal(&meta)
	return append(parts, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte(magic))
}
