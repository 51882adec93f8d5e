package exec

import (
	"path"

	"github.com/carbonload/carbonload/internal/carbon/export"
	"github.com/carbonload/carbonload/internal/carbon/writer"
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
		Create: b.createBlock, Finished: func(block writer.Block) { b.add(export.Describe(block)) },
	})
	return carbonFormat{w, b}, err
}

func (f carbonFormat) path(in partition, index int) string {
	plan := f.of.x.plan
	task := export.Task{Stamp: plan.ExportStamp, Range: f.of.rangeNumber, Attempt: f.of.x.attempt.id}
	return path.Join(export.BlockFolder(plan.Definition.PartitionBy, in.values), task.BlockName(index, plan.Settings.Compressor))
}

func (f carbonFormat) EndBlock() error { return f.flush() }

func (f carbonFormat) flush() error {
	_, err := f.Flush()
	return err
}
