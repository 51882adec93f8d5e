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

// blockFormat turns rows into files of one format, which it gets from blocks.createBlock.
type blockFormat interface {
	// Take adds rows, and may swap the batch's storage.
	Take(*row.Batch) error
	// Close drops what has not been flushed.
	Close() error
	// flush ends the current block. It returns the size, rows, pages and statistics of those finished since the last call.
	flush() ([]table.Block, error)
	// path places a block of the range and of the present partition within the table.
	path(index int) string
}

// blocks writes one range's rows into the table's folders.
type blocks struct {
	x           *execution
	rangeNumber int
	ctx         context.Context
	writer      blockFormat
	finished    []table.Block
	// paths holds the files made since the last flush.
	paths []string
	// closing makes finished blocks durable while the next ones are written.
	closing pipeline.Background
	// lastSize is what has been written of the last file.
	lastSize int64
	// durable is told whether the last file was closed well.
	durable chan bool

	// These are set by resume. nextRow is the first of the block being written.
	offering bool
	kept     task.Kept
	nextRow  int64

	// These describe the PARTITIONED BY values of the rows being written.
	packedValues []byte
	folder       string
	values       map[string]*string
	part         row.Batch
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
	relative := b.writer.path(b.kept.Blocks + len(b.finished) + len(b.paths))
	b.paths = append(b.paths, relative)
	file, err := b.x.create(b.ctx, storage.Join(b.x.plan.Table, relative), storage.CreateOptions{Durable: true, BlockSize: maxSize, Memory: current}, func(size int64) {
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

func (b *blocks) count(rows, size int64) {
	b.x.env.Metrics.AddWritten(rows, 0)
	b.x.env.Metrics.BlockDone(float64(size) / float64(b.x.plan.Settings.BlockSize))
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
	written, err := b.writer.flush()
	for i, block := range written {
		written[i] = b.place(block, i)
	}
	b.finished, b.paths = append(b.finished, written...), b.paths[:0]
	return err
}

// place completes the description of the nth block since the last flush.
func (b *blocks) place(block table.Block, n int) table.Block {
	block.Path, block.PartitionValues, block.Range, block.Index = b.paths[n], b.values, b.rangeNumber, b.kept.Blocks+len(b.finished)+n
	return block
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
