package query

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/table"
)

// openBlock is a block that is being read.
type openBlock struct {
	file *parquetread.Reader
	// entry is what the log says of it.
	entry *table.Block
}

// withBlock opens a block for the length of a call, and names it in any error.
func (q *Query) withBlock(ctx context.Context, block *table.Block, memory int64, use func(openBlock) error) error {
	location := q.from.Table.Locate(*block)
	file, err := q.store.Open(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("a block of segment %s is gone: %w; if CLEAN FILES was forced meanwhile, run the query again, "+
			"and otherwise put the file back or delete the segment", block.Segment, err)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	columns, err := q.columnsOf(block)
	var reader *parquetread.Reader
	if err == nil {
		options := parquetread.Options{Memory: memory, Scratch: q.options.Scratch, MissingIsNull: true}
		reader, err = parquetread.Open(file, file.Info().Size, columns, options)
	}
	if err == nil {
		err = use(openBlock{reader, block})
	}
	if err != nil {
		return fmt.Errorf("block %q: %w", location, err)
	}
	return nil
}

// columnsOf takes partition values from the log, even if the file has columns of those names.
func (q *Query) columnsOf(block *table.Block) (_ []parquetread.Column, err error) {
	columns := make([]parquetread.Column, len(q.read))
	for i, column := range q.read {
		columns[i] = parquetread.Column{Name: column.Name, Type: column.Type}
		if indexOf(q.from.Table.PartitionBy, column.Name) < 0 {
			continue
		}
		if columns[i].Constant, err = table.PartitionRow(q.read[i:i+1], block.PartitionValues); err != nil {
			return nil, failure.BadInput.Mark(err)
		}
	}
	return columns, nil
}

// keptBlocks returns the blocks that the log does not rule out.
func (q *Query) keptBlocks() (kept []*table.Block) {
	for i := range q.from.Table.Blocks {
		if block := &q.from.Table.Blocks[i]; q.mayMatch(block) {
			kept = append(kept, block)
		}
	}
	return kept
}

func (q *Query) mayMatch(block *table.Block) bool {
	if len(q.conditions) == 0 {
		return true
	}
	bounds := block.Bounds(q.read)
	return !slices.ContainsFunc(q.conditions, func(c condition) bool { return !c.mayHold(block.Rows, bounds[c.column]) })
}

// pages holds the rows of some pages of one block, in order.
type pages []parquetread.Range

// keptPages returns the pages that may hold a match, for each blocklet that has some.
func (q *Query) keptPages(block openBlock) (blocklets []pages, err error) {
	conditions := q.conditions
	if block.entry.Segment == table.ExternalSegment {
		conditions = nil
	}
	for blocklet := range block.file.Blocklets() {
		kept, err := pruneBlocklet(block, blocklet, conditions)
		if err != nil {
			return nil, err
		}
		if len(kept) > 0 {
			blocklets = append(blocklets, kept)
		}
	}
	return blocklets, nil
}

func pruneBlocklet(block openBlock, blocklet int, conditions []condition) (pages, error) {
	for _, c := range conditions {
		if c.rulesOut(block.file.BlockletStats(blocklet, c.column)) {
			return nil, nil
		}
	}
	dropped := map[parquetread.Range]bool{} // a page has the same rows in every column
	for _, c := range conditions {
		all, err := block.file.PageStats(blocklet, c.column)
		if err != nil {
			return nil, err
		}
		for _, stats := range all {
			if c.rulesOut(stats) {
				dropped[stats.Rows] = true
			}
		}
	}
	all, err := block.file.Pages(blocklet)
	return slices.DeleteFunc(all, func(rows parquetread.Range) bool { return dropped[rows] }), err
}

func (c *condition) rulesOut(stats parquetread.Stats) bool {
	return !c.mayHold(stats.Rows.Len(), table.Bounds{Nulls: stats.Nulls, Min: stats.Min, Max: stats.Max})
}

func (p pages) rows() (count int64) {
	for _, page := range p {
		count += page.Len()
	}
	return count
}

// from returns what lies at or after a row of the block.
func (p pages) from(first int64) (rest pages) {
	for _, page := range p {
		if page.End > first {
			rest = append(rest, parquetread.Range{Start: max(page.Start, first), End: page.End})
		}
	}
	return rest
}
