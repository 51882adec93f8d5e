package table

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
)

// ExternalSegment holds the files that other engines added, which have no segment of their own.
const ExternalSegment = "external"

// The tags of a block's add action.
const (
	segmentTag   = "carbonload.segment"
	partitionTag = "carbonload.partition"
	indexTag     = "carbonload.block"
	rowsTag      = "carbonload.rows"
	pagesTag     = "carbonload.pages"
)

// Block is one Parquet file of a table. It survives a trip through JSON.
type Block struct {
	// Path is relative to the table, with forward slashes, and not escaped.
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Rows is -1, and Pages is 0, if the engine that added the file did not say.
	Rows  int64 `json:"rows"`
	Pages int   `json:"pages"`
	// PartitionValues has Delta's text for each column of PARTITIONED BY; nil is NULL.
	PartitionValues map[string]*string `json:"partition_values,omitempty"`
	// Stats is what the function Stats returns.
	Stats string `json:"stats,omitempty"`
	// Segment is given by the commit.
	Segment string `json:"segment,omitempty"`
	// Range is the block's range within the segment, and Index its place in that.
	Range int `json:"range"`
	Index int `json:"index"`
	// Partition is the old name of Range.
	Partition int `json:"partition"`
}

func (b Block) add(segment string, now int64, dataChange bool) action {
	return action{Add: &addFile{
		Path: encodePath(b.Path), PartitionValues: orEmpty(b.PartitionValues), Size: b.Size,
		ModificationTime: now, DataChange: dataChange, Stats: b.Stats,
		Tags: map[string]string{
			segmentTag: segment, partitionTag: strconv.Itoa(max(b.Range, b.Partition)), indexTag: strconv.Itoa(b.Index),
			rowsTag: strconv.FormatInt(b.Rows, 10), pagesTag: strconv.Itoa(b.Pages),
		},
	}}
}

func (a *addFile) segment() string { return cmp.Or(a.Tags[segmentTag], ExternalSegment) }

func (a *addFile) rows() int64 {
	if rows, err := strconv.ParseInt(a.Tags[rowsTag], 10, 64); err == nil {
		return rows
	}
	stats := struct{ NumRecords int64 }{-1}
	_ = json.Unmarshal([]byte(a.Stats), &stats) // Statistics are optional.
	return stats.NumRecords
}

func (a *addFile) block(path string) Block {
	number := func(tag string) int {
		n, _ := strconv.Atoi(a.Tags[tag]) // Another engine's file has no tags.
		return n
	}
	block := Block{
		Path: path, Size: a.Size, Rows: a.rows(), Pages: number(pagesTag),
		Stats: a.Stats, Segment: a.segment(), Partition: number(partitionTag), Range: number(partitionTag), Index: number(indexTag),
	}
	if len(a.PartitionValues) > 0 {
		block.PartitionValues = a.PartitionValues
	}
	return block
}

func (s *state) blocks() []Block {
	blocks := make([]Block, 0, len(s.files))
	for path, add := range s.files {
		blocks = append(blocks, add.block(path))
	}
	slices.SortFunc(blocks, func(a, b Block) int {
		if a.Segment != b.Segment {
			return compareSegments(a.Segment, b.Segment)
		}
		return cmp.Or(cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Index, b.Index), cmp.Compare(a.Path, b.Path))
	})
	return blocks
}

// splitSegment splits an id such as 4.1 into its load's number and how often it was merged.
func splitSegment(id string) (number, level int) {
	if id == ExternalSegment {
		return math.MaxInt, 0
	}
	whole, suffix, merged := strings.Cut(id, ".")
	number, _ = strconv.Atoi(whole)
	if merged {
		level, _ = strconv.Atoi(suffix)
	}
	return number, level
}

func compareSegments(a, b string) int {
	aNumber, aLevel := splitSegment(a)
	bNumber, bLevel := splitSegment(b)
	return cmp.Or(cmp.Compare(aNumber, bNumber), cmp.Compare(aLevel, bLevel), cmp.Compare(a, b))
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
