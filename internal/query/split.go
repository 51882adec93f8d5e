package query

import (
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/table"
)

// split is the part of one block that one reader reads.
type split struct {
	block *table.Block
	// pages is nil for a whole block, which is pruned when its turn comes.
	pages pages
	// firstRow is above zero if earlier rows have been emitted already.
	firstRow int64
}

// splits gives each block a split. With fewer blocks than cores it gives each blocklet
// one, and with fewer blocklets than cores it shares out their pages.
func (q *Query) splits(ctx context.Context) (splits []split, err error) {
	blocks := q.keptBlocks()
	for _, block := range blocks {
		if len(blocks) >= q.options.Cores {
			splits = append(splits, split{block: block})
			continue
		}
		err := q.withBlock(ctx, block, q.options.Memory, func(opened openBlock) error {
			blocklets, err := q.keptPages(opened)
			for _, kept := range blocklets {
				splits = append(splits, split{block: block, pages: kept})
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if len(splits) < q.options.Cores {
		return splitByPage(splits, q.options.Cores), nil
	}
	return splits, nil
}

// splitByPage makes one split for each core, as far as the pages go.
func splitByPage(blocklets []split, cores int) (splits []split) {
	shares := slices.Repeat([]int{1}, len(blocklets))
	for spare := cores - len(blocklets); spare > 0 && len(blocklets) > 0; spare-- {
		busiest := 0
		for i, b := range blocklets {
			if len(b.pages)*shares[busiest] > len(blocklets[busiest].pages)*shares[i] {
				busiest = i
			}
		}
		shares[busiest] = min(shares[busiest]+1, len(blocklets[busiest].pages))
	}
	for i, b := range blocklets {
		for share := range shares[i] {
			start, end := share*len(b.pages)/shares[i], (share+1)*len(b.pages)/shares[i]
			splits = append(splits, split{block: b.block, pages: b.pages[start:end]})
		}
	}
	return splits
}
