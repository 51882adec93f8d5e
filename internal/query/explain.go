package query

import (
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
)

// Explanation says what a query reads if no LIMIT stops it.
type Explanation struct {
	// A blocklet of another engine's file counts as one page unless the file has an index.
	Blocks, Blocklets, Pages Count
	// Splits are in the order of their rows.
	Splits []SplitSummary
}

// Count says how many of something the table has, and how many of them may hold a match.
type Count struct{ Total, Kept int }

// SplitSummary says what one split reads.
type SplitSummary struct {
	// Block is the path within the table.
	Block string
	// FirstRow counts from 0 in the block.
	FirstRow int64
	// Rows and Pages count what is kept.
	Rows  int64
	Pages int
}

// Explain plans the query. To count what is left out too, it reads the footer of every block.
func (q *Query) Explain(ctx context.Context) (Explanation, error) {
	if q.from.Table == nil {
		return Explanation{}, failure.Usage.Errorf("EXPLAIN shows which blocks of a table a query reads; this one reads no table, and files are read whole")
	}
	explanation := Explanation{Blocks: Count{Total: len(q.from.Table.Blocks)}}
	kept := map[*table.Block]pages{}
	for i := range q.from.Table.Blocks {
		err := q.withBlock(ctx, &q.from.Table.Blocks[i], q.options.Memory, func(block openBlock) error {
			if err := explanation.addTotals(block); err != nil || !q.mayMatch(block.entry) {
				return err
			}
			blocklets, err := q.keptPages(block)
			kept[block.entry] = slices.Concat(blocklets...)
			explanation.Blocks.Kept += min(len(blocklets), 1)
			explanation.Blocklets.Kept += len(blocklets)
			explanation.Pages.Kept += len(kept[block.entry])
			return err
		})
		if err != nil {
			return Explanation{}, err
		}
	}
	splits, err := q.splits(ctx)
	for _, s := range splits {
		if s.pages == nil {
			s.pages = kept[s.block]
		}
		if len(s.pages) > 0 {
			explanation.Splits = append(explanation.Splits, SplitSummary{s.block.Path, s.pages[0].Start, s.pages.rows(), len(s.pages)})
		}
	}
	return explanation, err
}

func (e *Explanation) addTotals(block openBlock) error {
	for blocklet := range block.file.Blocklets() {
		all, err := block.file.Pages(blocklet)
		if err != nil {
			return err
		}
		e.Blocklets.Total++
		e.Pages.Total += len(all)
	}
	return nil
}
