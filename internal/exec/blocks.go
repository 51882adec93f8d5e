package exec

import (
	"bytes"
	"context"
	"io"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/blockstats"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
)

// blocks writes one range's rows into the table's folders.
type blocks struct {
	x           *execution
	rangeNumber int
	ctx         context.Context
	writer      *blockwriter.Writer
	finished    []table.Block
	// paths holds the files made since the last flush.
	paths []string

	// These describe the PARTITIONED BY values of the rows being written.
	packedValues []byte
	folder       string
	values       map[string]*string
	part         row.Batch
}

func (x *execution) newBlocks(ctx context.Context, rangeNumber int, memory int64) (*blocks, error) {
	b := &blocks{x: x, rangeNumber: rangeNumber, ctx: ctx}
	var err error
	b.writer, err = blockwriter.New(blockwriter.Options{
		Columns: x.plan.Schema.Columns, Settings: x.plan.Settings,
		Memory: memory, ScratchDir: x.env.Scratch, Create: b.createBlock, Finished: b.count,
	})
	return b, err
}

func (b *blocks) createBlock(maxSize int64) (io.WriteCloser, error) {
	relative := loaddir.BlockPath(b.folder, b.x.attempt.task.Load, b.rangeNumber, len(b.finished)+len(b.paths), b.x.attempt.id)
	b.paths = append(b.paths, relative)
	return b.x.create(b.ctx, storage.Join(b.x.plan.Table, relative), storage.CreateOptions{Durable: true, BlockSize: maxSize}, func(size int64) {
		b.x.env.Metrics.AddWritten(0, size)
		b.x.attempt.advance(0)
	})
}

func (b *blocks) count(block blockwriter.Block) {
	b.x.env.Metrics.AddWritten(block.Rows, 0)
	b.x.env.Metrics.BlockDone(float64(block.Size) / float64(b.x.plan.Settings.BlockSize))
}

// add writes rows, and starts a new block wherever their PARTITIONED BY values change.
func (b *blocks) add(batch *row.Batch) error {
	if err := b.x.plan.Schema.Check(batch); err != nil {
		return err
	}
	definition := b.x.plan.Definition
	start := 0
	for i := 0; len(definition.PartitionBy) > 0 && i < batch.Len(); i++ {
		packed := row.Skip(batch.Row(i), len(definition.Columns))
		if bytes.Equal(packed, b.packedValues) {
			continue
		}
		if err := b.writePart(batch, start, i); err != nil {
			return err
		}
		if err := b.enterFolder(packed); err != nil {
			return err
		}
		start = i
	}
	return b.writePart(batch, start, batch.Len())
}

func (b *blocks) writePart(batch *row.Batch, start, end int) error {
	if end-start == batch.Len() {
		return b.writer.Write(batch)
	}
	b.part.Reset()
	for i := start; i < end; i++ {
		b.part.Append(batch.Row(i))
	}
	return b.writer.Write(&b.part)
}

func (b *blocks) enterFolder(packed []byte) (err error) {
	if err := b.flush(); err != nil {
		return err
	}
	b.packedValues = append(b.packedValues[:0], packed...)
	b.folder, b.values, err = table.PartitionOf(b.x.plan.Definition.PartitionBy, packed)
	return err
}

// flush ends the current block.
func (b *blocks) flush() error {
	written, err := b.writer.Flush()
	for i, block := range written {
		b.finished = append(b.finished, table.Block{
			Path: b.paths[i], Size: block.Size, Rows: block.Rows, Pages: block.Pages,
			PartitionValues: b.values, Stats: blockstats.JSON(b.x.plan.Schema.Columns, block),
			Range: b.rangeNumber, Index: len(b.finished),
		})
	}
	b.paths = b.paths[:0]
	return err
}

// finish ends the last block, and returns them all.
func (b *blocks) finish() ([]table.Block, error) {
	err := b.flush()
	return b.finished, err
}

func (b *blocks) close() {
	_ = b.writer.Close() // it can fail only on an unfinished block, which is discarded
}
