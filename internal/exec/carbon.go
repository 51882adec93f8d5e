package exec

import (
	"path"

	"github.com/carbonload/carbonload/internal/carbon/export"
	"github.com/carbonload/carbonload/internal/carbon/writer"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// carbonFormat makes the blocks of an export, in CarbonData's own format.
type carbonFormat struct {
	*writer.Writer
	of *blocks
}

func (b *blocks) newCarbon(memory int64) (blockFormat, error) {
	plan := b.x.plan
	definition, err := export.Define(plan.Definition)
	if err != nil {
		return nil, err
	}
	w, err := writer.New(writer.Options{
		Table: definition.Table, Sorted: definition.SameOrder && plan.Settings.SortScope != schema.NoSort, SchemaTime: plan.ExportStamp,
		Memory: memory, ScratchDir: b.x.env.Scratch,
		Create: b.createBlock, Finished: func(block writer.Block) { b.count(block.Rows, block.Size) },
	})
	return carbonFormat{w, b}, err
}

func (f carbonFormat) path(index int) string {
	plan := f.of.x.plan
	task := export.Task{Stamp: plan.ExportStamp, Range: f.of.rangeNumber, Attempt: f.of.x.attempt.id}
	return path.Join(export.BlockFolder(plan.Definition.PartitionBy, f.of.values), task.BlockName(index, plan.Settings.Compressor))
}

func (f carbonFormat) flush() (blocks []table.Block, err error) {
	written, err := f.Flush()
	for _, block := range written {
		blocks = append(blocks, export.Describe(block))
	}
	return blocks, err
}
