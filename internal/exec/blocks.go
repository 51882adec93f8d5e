package exec

import (
	"bytes"
	"context"
	"io"
	"sort"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/row"
)

// blockFormat turns rows into files of one format, which it gets from blocks.createBlock and describes to blocks.add.
type blockFormat interface {
	// Take adds rows, and may swap the batch's storage.
	Take(*row.Batch) error
	// EndBlock keeps later rows out of the current block.
	EndBlock() error
	// Close drops what has not been flushed.
	Close() error
	// flush ends the current block, and waits until all have been described.
	flush() error
	// path places a block of the range within the table.
	path(in partition, index int) string
}

// blocks writes one range's rows into the table's folders.
type blocks struct {
	x           *execution
	rangeNumber int
	ctx         context.Context
	writer      blockFormat
	partitions  partitionQueue

	// These describe the rows that the writer has been given: their number, and the last one's PARTITIONED BY values.
	taken        int64
	packedValues []byte
	part         row.Batch

	// These are set by resume.
	offering bool
	kept     task.Kept

	// Until the writer is flushed or closed, the rest belongs to its calls of createBlock and add.
	finished []table.Block
	// open is the place of the block being written, and firstRow counts the rows in those before it.
	open     table.Block
	firstRow int64
	// closing makes finished blocks durable while the next ones are written.
	closing pipeline.Background
	// lastSize is what has been written of the last file.
	lastSize int64
	// durable is told whether the last file was closed well.
	durable chan bool
}

func (x *execution) newBlocks(ctx context.Context, rangeNumber int, memory int64) (*blocks, error) {
	b := &blocks{x: x, rangeNumber: rangeNumber, ctx: ctx, closing: pipeline.Background{Width: pipeline.StorageCalls}}
	var err error
	if x.plan.ExportStamp != 0 {
		b.writer, err = b.newCarbon(memory)
	} else {
		b.writer, err = b.newParquet(memory)
	}
	return b, err
}

func (b *blocks) createBlock(maxSize int64) (io.WriteCloser, error) {
	current, small := b.x.blockUploads()
	if b.x.uploads() && b.lastSize > small { // Its parts take the memory that the next block needs.
		if err := b.closing.Wait(); err != nil {
			return nil, err
		}
	}
	b.lastSize = 0
	in, index := b.partitions.at(b.firstRow), b.kept.Blocks+len(b.finished)
	b.open = table.Block{Path: b.writer.path(in, index), PartitionValues: in.values, Index: index}
	file, err := b.x.create(b.ctx, storage.Join(b.x.plan.Table, b.open.Path), storage.CreateOptions{Durable: true, BlockSize: maxSize, Memory: current}, func(size int64) {
		b.lastSize += size
		b.x.env.Metrics.AddWritten(0, size)
		b.x.attempt.advance(0)
	})
	if err != nil {
		return nil, err
	}
	b.durable = make(chan bool, 1)
	return closedLater{file, &b.closing, b.durable}, nil
}

// closedLater is a file whose Close does not wait. It returns the error of an earlier file, if there is one.
type closedLater struct {
	io.WriteCloser
	closing *pipeline.Background
	durable chan<- bool
}

func (f closedLater) Close() error {
	return f.closing.Go(func() error {
		defer close(f.durable)
		err := f.WriteCloser.Close()
		f.durable <- err == nil
		return err
	})
}

// add takes the size, rows, pages and statistics of the open block, right after its file's Close.
func (b *blocks) add(block table.Block) {
	block.Path, block.PartitionValues, block.Range, block.Index = b.open.Path, b.open.PartitionValues, b.rangeNumber, b.open.Index
	b.x.env.Metrics.AddWritten(block.Rows, 0)
	b.x.env.Metrics.BlockDone(float64(block.Size) / float64(b.x.plan.Settings.BlockSize))
	if b.offering {
		b.offer(task.FinishedBlock{Block: block, FirstRow: b.kept.Rows + b.firstRow})
	}
	b.finished, b.firstRow = append(b.finished, block), b.firstRow+block.Rows
}

// take writes rows, and may swap the batch's storage. It starts a new block wherever
// their PARTITIONED BY values change. Rows with the same values must be adjacent.
func (b *blocks) take(batch *row.Batch) error {
	if err := b.x.plan.Schema.Check(batch); err != nil {
		return err
	}
	if len(b.x.plan.Definition.PartitionBy) == 0 {
		return b.give(batch)
	}
	valuesOf := func(i int) []byte { return row.Skip(batch.Row(i), len(b.x.plan.Definition.Columns)) }
	for start := 0; start < batch.Len(); {
		if !bytes.Equal(valuesOf(start), b.packedValues) {
			if err := b.enterPartition(valuesOf(start)); err != nil {
				return err
			}
		}
		count := sort.Search(batch.Len()-start, func(i int) bool { return !bytes.Equal(valuesOf(start+i), b.packedValues) })
		if count == batch.Len() {
			return b.give(batch)
		}
		b.part.Reset()
		for end := start + count; start < end; start++ {
			b.part.Append(batch.Row(start))
		}
		if err := b.give(&b.part); err != nil {
			return err
		}
	}
	return nil
}

// enterPartition has the rows from now on go to blocks of their own.
func (b *blocks) enterPartition(packed []byte) (err error) {
	next := partition{firstRow: b.taken}
	if next.folder, next.values, err = table.PartitionOf(b.x.plan.Definition.PartitionBy, packed); err != nil {
		return err
	}
	b.packedValues = append(b.packedValues[:0], packed...)
	b.partitions.add(next)
	return b.writer.EndBlock()
}

func (b *blocks) give(batch *row.Batch) error {
	b.taken += int64(batch.Len())
	return b.writer.Take(batch)
}

// finish ends the last block, and returns them all once they are durable.
func (b *blocks) finish() ([]table.Block, error) {
	if err := b.writer.flush(); err != nil {
		return nil, err
	}
	return b.finished, b.closing.Wait()
}

func (b *blocks) close() {
	_ = b.writer.Close() // it can fail only on an unfinished block, which is discarded
	_ = b.closing.Wait() // finish has returned any error that matters
}
