package exec

import (
	"cmp"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/blockstats"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/pkg/blockwriter"
)

// parquetFormat makes the blocks of our own tables.
type parquetFormat struct {
	*blockwriter.Writer
	of *blocks
}

func (b *blocks) newParquet(memory int64) (blockFormat, error) {
	writer, err := blockwriter.New(blockwriter.Options{
		Columns: b.x.plan.Schema.Columns, Settings: b.x.plan.Settings, Memory: memory, ScratchDir: b.x.env.Scratch,
		Create: b.createBlock, Finished: func(block blockwriter.Block) {
			b.add(table.Block{Size: block.Size, Rows: block.Rows, Pages: block.Pages, Stats: blockstats.JSON(b.x.plan.Schema.Columns, block)})
		},
	})
	return parquetFormat{writer, b}, err
}

func (f parquetFormat) path(in partition, index int) string {
	attempt := f.of.x.attempt
	return loaddir.BlockPath(in.folder, cmp.Or(f.of.x.plan.Load, attempt.task.Load), f.of.rangeNumber, index, attempt.id)
}

func (f parquetFormat) flush() error {
	_, err := f.Flush()
	return err
}
