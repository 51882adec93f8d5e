package exec

import (
	"context"
	"errors"
	"runtime"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/memory"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
)

// This file holds every rule by which tasks divide the memory that they reserve.
const (
	// writerMemory holds a blocklet of the default size, its dictionaries, two pages and the buffers of a merge.
	writerMemory = 256 << 20
	// leastSinkMemory is what a decompressor must leave to the sorter or the block writer behind it.
	leastSinkMemory = 8 << 20
	// memoryPerCore lets each core past the second work on a page, and on its share of the rows that lead to it.
	memoryPerCore = 32 << 20
	// sorterMemory sorts a split of the default size. More would only make a larger run, from slower memory.
	sorterMemory = 96 << 20
	// maxSorters keep up with the one goroutine that fills them.
	maxSorters = 4
	// smallTaskMemory is ample for a task that keeps few rows: a sample, a cut, a check or a combine.
	smallTaskMemory = 96 << 20
	// A parser of text takes little, so that its rows are still in the cache when they are used. One of
	// Parquet must read a footer and dictionaries for each piece, which only a large piece makes up for.
	textParserMemory, pagedParserMemory = 12 << 20, 96 << 20
	// chainMemory holds a page and a dictionary of each column of an ordinary block, and chainDepth batches that wait to be merged.
	chainMemory, chainDepth = 32 << 20, 4
	// omitterMemory merges the positions of the rows to omit, of which each run gives a task only a few.
	omitterMemory = 8 << 20
	// With a store of objects, a task gives these shares of its memory, up to these limits, to parts that wait
	// to be uploaded and to input that is fetched ahead. The limits keep enough requests under way to fill a network link.
	uploadShare, mostUpload = 6, 128 << 20
	aheadShare, mostAhead   = 12, 32 << 20
	// spoolBuffer gathers the small writes of keys or bad records.
	spoolBuffer = 256 << 10
	// cutMemoryPerKey is what rangepart.CutSorted holds, with room for its slices to grow.
	cutMemoryPerKey = 24

	// copiesOfARow is how often a row may be held at once, between the reader's growing buffer and storage.
	copiesOfARow = 8
	// mergedCopiesOfARow is how many of those a merge and its batches hold.
	mergedCopiesOfARow = 4
	// A sorter holds rows with their keys and its own entries: usually in under sortedTextGrowth
	// times the size of their text, and in up to sortedBatchGrowth times if they are very short.
	sortedTextGrowth, sortedBatchGrowth = 3, 8
	// packingOverhead is by how much a packed row may be longer than its record.
	packingOverhead = 1 << 20
)

// buffersOf is how much of a task's memory goes to reading, be it files or runs.
func buffersOf(memory int64) int64 { return memory / 4 }

// reserve waits for memory, which does not count as a stall.
func (x *execution) reserve(ctx context.Context, bytes int64) (*memory.Reservation, error) {
	x.attempt.waiting.Store(true)
	defer x.attempt.waiting.Store(false)
	reserve := x.env.Memory.Reserve
	if x.env.Held != nil {
		reserve = x.env.Held.Reserve
	}
	reserved, err := reserve(ctx, bytes)
	if err == nil && x.uploads() {
		x.upload = reserved.Take(min(reserved.Size()/uploadShare, mostUpload))
	}
	return reserved, err
}

// blockUploads divides the memory for uploads. The block being written has most of it. The rest is for bad records, and
// for finished blocks that are closed side by side if they are no larger than small.
func (x *execution) blockUploads() (current, small int64) {
	return x.upload * 3 / 4, x.upload / 8 / pipeline.StorageCalls
}

func (x *execution) tasksAtOnce(peers task.Peers) int { return max(1, min(int(peers), x.env.Slots)) }

// cores is how many a task should be able to keep busy.
func (x *execution) cores(peers task.Peers) int {
	return max(1, runtime.GOMAXPROCS(0)/x.tasksAtOnce(peers))
}

// producers is how many goroutines should merge or parse. Encoding their rows takes the other half of the time.
func producers(cores int) int { return max(1, cores/2) }

func writerMemoryFor(cores int) int64 { return writerMemory + memoryPerCore*int64(max(0, cores-2)) }

// spareForTasks is what runs in memory must leave to the tasks that make them, and to the one that will merge them.
func (x *execution) spareForTasks(making int64) int64 {
	return max(making, writerMemoryFor(runtime.GOMAXPROCS(0)))
}

// writeMemory is what a task that writes blocks asks for. Large blocklets and wide pages gain from
// all of a slot's share, or in a process that works alone, from all that its peers leave.
func (x *execution) writeMemory(peers task.Peers) int64 {
	share := x.env.Share()
	if x.env.Held != nil {
		share = (x.env.Memory.Size() - x.env.Held.Size()) / int64(x.tasksAtOnce(peers))
	}
	return max(share, writerMemoryFor(x.cores(peers)))
}

// scanMemory returns what a scan asks for, and how many sorters divide the sink's part of it.
func (x *execution) scanMemory(work task.Scan) (need int64, sorters int) {
	rows := sortedTextGrowth * x.plan.Files.TextSize(work.Input.Split)
	each, sorters := max(sorterMemory, rows/int64(max(1, work.MaxRuns))), 1
	if rows > each {
		sorters = min(x.cores(work.Peers), maxSorters)
	}
	sink := each * int64(sorters)
	if need = sink + buffersOf(sink); x.uploads() {
		need += need / (uploadShare - 1)
	}
	if objects, _ := x.fetches(work.Input.Split); objects {
		need += need / (aheadShare - 1)
	}
	return min(need, x.env.Memory.Size()/int64(x.tasksAtOnce(work.Peers))), sorters
}

// readBudget is how a task that reads input divides its memory.
type readBudget struct {
	// reader is for decompressors and pages, and sink for whatever takes the rows.
	reader, sink int64
	// ahead is for input that is fetched before its turn.
	ahead int64
	// omitter is for the positions of the rows that the plan omits.
	omitter int64
	// longestRecord is the most that is read of one record, and longestRow the most that is kept.
	longestRecord, longestRow int
	// final says that no longer record would fit, since the task holds the whole pool.
	final bool
	// cores is how many may parse behind one decompressor, and parsers how many may read ahead in the split.
	cores, parsers int
	parser         parserBudget
}

// parserBudget is how a parser divides its memory: between its reader and the two pieces that it has under way.
type parserBudget struct {
	reader, ahead int64
	// kept is the most that the rows of a piece may take, and pieceSize what they are expected to.
	kept, pieceSize int64
}

// parserMemory returns what each parser of a split should have.
func (x *execution) parserMemory(split task.Split) int64 {
	if objects, _ := x.fetches(split); objects { // Each piece costs a round trip.
		return pagedParserMemory
	}
	for chunk := range x.plan.Files.Chunks(split) {
		if x.plan.Files[chunk.File].Access == source.Paged {
			return pagedParserMemory
		}
	}
	return textParserMemory
}

// takeParsers moves memory from the sink to as many as this many parsers, if there is enough for two.
func (b *readBudget) takeParsers(most int, each int64) {
	if parsers := min(int64(most), b.sink/2/each); parsers > 1 && !b.final {
		b.parsers, b.sink = int(parsers), b.sink-parsers*each
		b.parser = parserBudget{reader: each / 3, kept: each / 3, pieceSize: each / 6}
		if b.ahead > 0 {
			b.parser.reader, b.parser.ahead = each/6, each/6
		}
	}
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
		var ahead int64
		objects, plain := x.fetches(split)
		if objects {
			ahead = reserved.Take(min(reserved.Size()/aheadShare, mostAhead))
		}
		budget := divide(reserved, decoder)
		if budget.ahead = ahead; objects && plain { // It has neither decompressors nor pages.
			spare := min(budget.reader/2, mostAhead-ahead)
			budget.reader, budget.ahead = budget.reader-spare, ahead+spare
		}
		if x.plan.Omit != nil {
			budget.omitter = min(budget.sink/8, omitterMemory)
			budget.sink -= budget.omitter
		}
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

// largeRowMemory is what a merge of these runs needs for long rows, beyond its usual buffers.
func largeRowMemory(runs []shuffle.Run) int64 {
	largestFrame := 0
	for _, run := range runs {
		largestFrame = max(largestFrame, run.Info.LargestFrame)
	}
	if largestFrame <= packingOverhead {
		return 0
	}
	return mergedCopiesOfARow * int64(largestFrame)
}

// mergeBudget is how a Write task divides its memory.
type mergeBudget struct{ merger, writer int64 }

func divideMerge(reserved *memory.Reservation, runs []shuffle.Run) (b mergeBudget) {
	reserved.Take(min(largeRowMemory(runs), reserved.Size()-buffersOf(reserved.Size())))
	b.merger = reserved.Take(buffersOf(reserved.Left()))
	b.writer = reserved.Rest()
	return b
}

// divideChains returns what each chain of a Merge gets. Together they may take half of its memory, and they need half of what they would like.
func divideChains(reserved *memory.Reservation, chains int) (each readBudget, fits bool) {
	share := reserved.Take(min(int64(chains)*chainMemory, reserved.Size()/2)) / int64(chains)
	// A quarter is for the batches: those that wait, and one at each end.
	longest := int(share / 4 / (chainDepth + 2))
	return readBudget{reader: share - share/4, longestRow: longest, longestRecord: longest}, share >= chainMemory/2
}
