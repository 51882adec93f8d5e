package exec

import (
	"context"
	"errors"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
)

// This file holds every rule by which tasks divide the memory that they reserve.
const (
	// writerMemory holds a blocklet of the default size, its dictionaries, two pages and the buffers of a merge.
	writerMemory = 256 << 20
	// leastSinkMemory is what a decompressor must leave to the sorter or the block writer behind it.
	leastSinkMemory = 8 << 20
	// batchMemory holds the rows on their way from a merge to the block writer.
	batchMemory = 2 << 20
	// spoolBuffer gathers the small writes of keys or bad records.
	spoolBuffer = 256 << 10
	// cutMemoryPerKey is what rangepart.CutSorted holds, with room for its slices to grow.
	cutMemoryPerKey = 24

	// copiesOfARow is how often a row may be held at once, between the reader's growing buffer and storage.
	copiesOfARow = 8
	// mergedCopiesOfARow is how many of those a merge and its batches hold.
	mergedCopiesOfARow = 4
	// packingOverhead is by how much a packed row may be longer than its record.
	packingOverhead = 1 << 20
)

// buffersOf is how much of a task's memory goes to reading, be it files or runs.
func buffersOf(memory int64) int64 { return memory / 4 }

// reserve waits for memory, which does not count as a stall.
func (x *execution) reserve(ctx context.Context, bytes int64) (*memory.Reservation, error) {
	x.attempt.waiting.Store(true)
	defer x.attempt.waiting.Store(false)
	return x.env.Memory.Reserve(ctx, bytes)
}

// readBudget is how a task that reads input divides its memory.
type readBudget struct {
	// reader is for decompressors and pages, and sink for whatever takes the rows.
	reader, sink int64
	// longestRecord is the most that is read of one record, and longestRow the most that is kept.
	longestRecord, longestRow int
	// final says that no longer record would fit, since the task holds the whole pool.
	final bool
}

// ordinaryBudget leaves most of the memory to the sink, and so takes only modest records.
func ordinaryBudget(reserved *memory.Reservation, decoder int64) readBudget {
	b := readBudget{reader: reserved.Take(max(decoder, buffersOf(reserved.Size())))}
	usable := min(reserved.Size(), 2*reserved.Left())
	b.longestRow = int(usable / copiesOfARow)
	b.longestRecord, b.sink = b.longestRow/2, reserved.Rest()
	return b
}

// largeRecordBudget reads more of a record than it could keep, so that the error can say how much memory it needs.
func largeRecordBudget(reserved *memory.Reservation, decoder int64) readBudget {
	b := readBudget{final: true, reader: reserved.Take(max(decoder, buffersOf(reserved.Size())))}
	row := min(reserved.Size(), 2*reserved.Left()) / copiesOfARow
	b.longestRow, b.longestRecord = int(row+packingOverhead), int(min(2*row, source.MaxRecordSize))
	reserved.Take(min(mergedCopiesOfARow*row, reserved.Left()*2/3))
	b.sink = reserved.Rest()
	return b
}

// withReadBudget calls read with at least this much memory besides the decompressors of a split.
// If a record or a decompressor proves too large for that, it starts again with more.
func (x *execution) withReadBudget(ctx context.Context, split task.Split, least int64, read func(readBudget) error) error {
	pool := x.env.Memory.Size()
	mostDecoder := pool - min(leastSinkMemory, pool/2)
	decoder, divide := min(x.plan.Files.DecoderMemory(split), mostDecoder), ordinaryBudget
	for {
		reserved, err := x.reserve(ctx, least+max(0, decoder-buffersOf(least)))
		if err != nil {
			return err
		}
		budget := divide(reserved, decoder)
		err = func() error {
			defer reserved.Release()
			return read(budget)
		}()
		_, tooLarge := errors.AsType[*source.TooLargeError](err)
		short, isShort := errors.AsType[*source.MemoryError](err)
		switch {
		case tooLarge && !budget.final:
			least, divide = pool, largeRecordBudget
		case isShort && budget.reader < mostDecoder:
			decoder = min(max(short.Need, 2*budget.reader), mostDecoder)
		case isShort:
			return refuseReader(err, short, pool)
		default:
			return err
		}
		if err := x.attempt.Discard(ctx); err != nil {
			return err
		}
		x.attempt.done.Store(0)
	}
}

func refuseReader(err error, short *source.MemoryError, pool int64) error {
	remedy := ""
	if short.Remedy != "" {
		remedy = ", or " + short.Remedy
	}
	return failure.Environment.Errorf("%w; raise --memory from %dMiB to %dMiB or more%s", err, pool>>20, (short.Need+leastSinkMemory)>>20+1, remedy)
}

// mergeBudget is how a Write task divides its memory.
type mergeBudget struct{ merger, batches, writer int64 }

// mergeMemory is what a Write task asks for, if no frame of its runs is larger than this.
func (x *execution) mergeMemory(largestFrame int) int64 {
	need := max(x.env.Share(), writerMemory)
	if largestFrame > packingOverhead {
		need += mergedCopiesOfARow * int64(largestFrame)
	}
	return need
}

func divideMerge(reserved *memory.Reservation, largestFrame int) (b mergeBudget) {
	b.batches = reserved.Take(min(batchMemory+mergedCopiesOfARow*int64(largestFrame), reserved.Size()-buffersOf(reserved.Size())))
	b.merger = reserved.Take(buffersOf(reserved.Left()))
	b.writer = reserved.Rest()
	return b
}
