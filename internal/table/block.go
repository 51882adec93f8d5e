package table

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/carbonload/carbonload/internal/table/delta"
)

// The tags of a block's add action.
const (
	segmentTag = "carbonload.segment"
	rangeTag   = "carbonload.partition"
	indexTag   = "carbonload.block"
	rowsTag    = "carbonload.rows"
	pagesTag   = "carbonload.pages"
)

// Block is one Parquet file of a table. It survives a trip through JSON.
type Block struct {
	// Path is relative to the table, with forward slashes, and not escaped. loaddir.BlockPath makes it.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Rows is -1, and Pages is 0, if the engine that added the file did not say.
	Rows  int64 `json:"rows"`
	Pages int   `json:"pages"`
	// PartitionValues has Delta's text for each column of PARTITIONED BY; nil is NULL.
	PartitionValues map[string]*string `json:"partition_values,omitempty"`
	// Stats is what blockstats.JSON returns.
	Stats string `json:"stats,omitempty"`
	// Segment is given by the commit.
	Segment string `json:"segment,omitempty"`
	// Range is the block's range within the segment, and Index its place in that.
	Range int `json:"range"`
	Index int `json:"index"`
}

func (b Block) add(now int64, dataChange bool) *delta.Add {
	return &delta.Add{
		Path: delta.EncodePath(b.Path), PartitionValues: b.PartitionValues, Size: b.Size,
		ModificationTime: now, DataChange: dataChange, Stats: b.Stats,
		Tags: map[string]string{
			segmentTag: b.Segment, rangeTag: strconv.Itoa(b.Range), indexTag: strconv.Itoa(b.Index),
			rowsTag: strconv.FormatInt(b.Rows, 10), pagesTag: strconv.Itoa(b.Pages),
		},
	}
}

func blockOf(path string, add *delta.Add) Block {
	number := func(tag string) int {
		n, _ := strconv.Atoi(cmp.Or(add.Tags[tag], "0")) // Another engine's file has no tags.
		return n
	}
	block := Block{
		Path: path, Size: add.Size, Rows: rowsOf(add), Pages: number(pagesTag), Stats: add.Stats,
		Segment: cmp.Or(add.Tags[segmentTag], ExternalSegment), Range: number(rangeTag), Index: number(indexTag),
	}
	if len(add.PartitionValues) > 0 {
		block.PartitionValues = add.PartitionValues
	}
	return block
}

func rowsOf(add *delta.Add) int64 {
	if rows, err := strconv.ParseInt(add.Tags[rowsTag], 10, 64); err == nil {
		return rows
	}
	stats := struct{ NumRecords int64 }{-1}
	_ = json.Unmarshal([]byte(add.Stats), &stats) // Statistics are optional.
	return stats.NumRecords
}

// blocksOf returns the live blocks in order.
func blocksOf(state *delta.State) []Block {
	// Blocks are large, so small keys are sorted in their place.
	type key struct {
		segment                 segmentKey
		rangeIndex, index, from int
	}
	unsorted, keys := make([]Block, 0, len(state.Files)), make([]key, 0, len(state.Files))
	for path, add := range state.Files {
		block := blockOf(path, add)
		keys = append(keys, key{keyOf(block.Segment), block.Range, block.Index, len(unsorted)})
		unsorted = append(unsorted, block)
	}
	slices.SortFunc(keys, func(a, b key) int {
		if order := cmp.Or(a.segment.compare(b.segment), cmp.Compare(a.rangeIndex, b.rangeIndex), cmp.Compare(a.index, b.index)); order != 0 {
			return order
		}
		return cmp.Compare(unsorted[a.from].Path, unsorted[b.from].Path)
	})
	blocks := make([]Block, len(keys))
	for i, key := range keys {
		blocks[i] = unsorted[key.from]
	}
	return blocks
}

// totals adds up blocks. Rows is -1 if any block's is.
func totals(blocks []Block) (rows, size int64) {
	for _, block := range blocks {
		size += block.Size
		if rows += block.Rows; block.Rows < 0 {
			rows = math.MinInt64 / 2
		}
	}
	return max(rows, -1), size
}
