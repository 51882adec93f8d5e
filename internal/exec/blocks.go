package exec

import (
	"bytes"
	"context"
	"io"
	"sort"

	"github.com/carbonload/carbonload/internal/pipeline"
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
	// closing makes finished blocks durable while the next ones are written.
	closing pipeline.Background

	// These describe the PARTITIONED BY values of the rows being written.
	packedValues []byte
	folder       string
	values       map[string]*string
	part         row.Batch
}

func (x *execution) newBlocks(ctx context.Context, rangeNumber int, memory int64) (*blocks, error) {
	b := &blocks{x: x, rangeNumber: rangeNumber, ctx: ctx, closing: pipeline.Background{Width: pipeline.StorageCalls}}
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
	file, err := b.x.create(b.ctx, storage.Join(b.x.plan.Table, relative), storage.CreateOptions{Durable: true, BlockSize: maxSize}, func(size int64) {
		b.x.env.Metrics.AddWritten(0, size)
		b.x.attempt.advance(0)
	})
	if err != nil {
		return nil, err
	}
	return closedLater{file, &b.closing}, nil
}

// closedLater is a file whose Close does not wait. It returns the error of an earlier file, if there is one.
type closedLater struct {
	io.WriteCloser
	closing *pipeline.Background
}

func (f closedLater) Close() error { return f.closing.Go(f.WriteCloser.Close) }

func (b *blocks) count(block blockwriter.Block) {
	b.x.env.Metrics.AddWritten(block.Rows, 0)
	b.x.env.Metrics.BlockDone(float64(block.Size) / float64(b.x.plan.Settings.BlockSize))
}

// take writes rows, and may swap the batch's storage. It starts a new block wherever
// their PARTITIONED BY values change. Rows with the same values must be adjacent.
func (b *blocks) take(batch *row.Batch) error {
	if err := b.x.plan.Schema.Check(batch); err != nil {
		return err
	}
	if len(b.x.plan.Definition.PartitionBy) == 0 {
		return b.writer.Take(batch)
	}
	valuesOf := func(i int) []byte { return row.Skip(batch.Row(i), len(b.x.plan.Definition.Columns)) }
	for start := 0; start < batch.Len(); {
		if !bytes.Equal(valuesOf(start), b.packedValues) {
			if err := b.enterFolder(valuesOf(start)); err != nil {
				return err
			}
		}
		count := sort.Search(batch.Len()-start, func(i int) bool { return !bytes.Equal(valuesOf(start+i), b.packedValues) })
		if count == batch.Len() {
			return b.writer.Take(batch)
		}
		b.part.Reset()
		for end := start + count; start < end; start++ {
			b.part.Append(batch.Row(start))
		}
		if err := b.writer.Take(&b.part); err != nil {
			return err
		}
	}
	return nil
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

// finish ends the last block, and returns them all once they are durable.
func (b *blocks) finish() ([]table.Block, error) {
	if err := b.flush(); err != nil {
		return nil, err
	}
	return b.finished, b.closing.Wait()
}

func (b *blocks) close() {
	_ = b.writer.Close() // it can fail only on an unfinished block, which is discarded
	_ = b.closing.Wait() // finish has returned any error that matters
}
