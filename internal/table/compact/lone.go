package compact

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// leaveLonePartitions moves to Kept the blocks that have nothing to merge with: those of a partition
// that only one of the segments has, unless two of them would fit in one block.
//
// A choice of one segment stays whole, since its only purpose is to write that segment anew.
func (c *Choice) leaveLonePartitions(s *table.Snapshot) {
	c.partitionBy = s.Definition.PartitionBy
	settings, err := s.Definition.Settings()
	if err != nil || len(c.partitionBy) == 0 || len(c.Inputs) == 1 { // The merge itself reports the error.
		return
	}
	names, partitions := make([]string, len(c.Blocks)), map[string][]table.Block{}
	for i, block := range c.Blocks {
		names[i] = table.PartitionName(c.partitionBy, block.PartitionValues)
		partitions[names[i]] = append(partitions[names[i]], block)
	}
	lone := map[string]bool{}
	for name, blocks := range partitions {
		oneSegment := blocks[0].Segment == blocks[len(blocks)-1].Segment
		slices.SortFunc(blocks, func(a, b table.Block) int { return cmp.Compare(a.Size, b.Size) })
		lone[name] = oneSegment && (len(blocks) == 1 || blocks[0].Size+blocks[1].Size > settings.BlockSize)
	}
	all := c.Blocks
	c.Blocks = nil
	for i, block := range all {
		if lone[names[i]] {
			c.Kept = append(c.Kept, block)
		} else {
			c.Blocks = append(c.Blocks, block)
		}
	}
}

// interleave numbers merged and kept blocks as one segment, in the order of their partitions.
// Blocks share a range only if they did before.
func interleave(merged, kept []table.Block, partitionBy []schema.Column) (_, _ []table.Block) {
	if len(kept) == 0 {
		return merged, nil
	}
	places := make([]int, len(partitionBy))
	for i := range places {
		places[i] = i
	}
	type keyed struct {
		key   []byte
		block *table.Block
	}
	all, encoder := slices.Concat(merged, kept), row.NewKeyEncoder(partitionBy, places)
	order := make([]keyed, len(all))
	for i := range all {
		order[i].block = &all[i]
		if packed, err := table.PartitionRow(partitionBy, all[i].PartitionValues); err == nil {
			order[i].key = encoder.Append(nil, packed)
		}
	}
	slices.SortStableFunc(order, func(a, b keyed) int { return bytes.Compare(a.key, b.key) })
	var last table.Block
	rangeNumber, index := 0, 0
	for i, next := range order {
		if i > 0 && (next.block.Segment != last.Segment || next.block.Range != last.Range) {
			rangeNumber, index = rangeNumber+1, 0
		}
		last = *next.block
		next.block.Range, next.block.Index = rangeNumber, index
		index++
	}
	return all[:len(merged)], all[len(merged):]
}
