package exec

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/row"
)

// A task whose rows must stay in order has several parsers read ahead, each in a piece of its split.
// What a parser has read is used only if it starts where the piece before it ended. After a wrong
// guess, or any failure, the task reads that piece itself. So parsers change nothing but the speed.

// rejectionOverhead is about what a bad record takes beside its bytes.
const rejectionOverhead = 512

var errPieceTooLarge = errors.New("the piece does not fit in a parser's memory")

// spareBatches holds storage that a sink has swapped for that of full batches.
var spareBatches = sync.Pool{New: func() any { return new(row.Batch) }}

func (r *splitReader) readSplit(ctx context.Context, input task.Input) error {
	if r.budget.parsers < 2 {
		return r.readChunks(ctx, input)
	}
	files := r.x.plan.Files
	pieces := files.Pieces(input.Split, r.budget.parser.pieceSize)
	limits := pipeline.Limits{Width: r.budget.parsers, Depth: 1}
	ahead := pipeline.Ordered(ctx, len(pieces), limits, func(ctx context.Context, i int, emit func([]*parsedChunk) error) error {
		if i == 0 { // only the coordinator can judge where it starts
			return emit(nil)
		}
		return emit(r.x.parsePiece(ctx, pieces[i], r.budget.parser))
	})
	defer ahead.Close()
	return ahead.Each(func(parsed []*parsedChunk) error {
		rest := task.Input{Split: pieces[ahead.Job()], Proven: input.Proven}
		if r.started {
			rest.Split.From, rest.Proven = r.tally.End, true
		}
		switch {
		case rest.Split.Empty(): // a record of an earlier piece reaches past it
			return nil
		case parsed == nil || files.At(parsed[0].chunk.File, parsed[0].report.Start) != rest.Split.From:
			return r.readChunks(ctx, rest)
		}
		for _, p := range parsed {
			if err := r.take(p.chunk, func() (source.Report, error) { return p.report, p.replay(r) }); err != nil {
				return err
			}
		}
		return nil
	})
}

// parsePiece returns nil if it could not read all of a piece.
func (x *execution) parsePiece(ctx context.Context, piece task.Split, budget parserBudget) (parsed []*parsedChunk) {
	if x.plan.Files.TextSize(piece) > budget.kept {
		return nil // it holds a large file that cannot be divided
	}
	reader, stop := x.fetchingAhead(ctx, x.plan.Files.Chunks(piece), budget.ahead)
	defer stop()
	room := budget.kept
	for chunk := range x.plan.Files.Chunks(piece) {
		p := &parsedChunk{chunk: chunk, room: &room, keepsOffsets: x.plan.Omit != nil}
		var err error
		request := x.request(chunk, readBudget{reader: budget.reader, longestRecord: int(budget.pieceSize / 2)})
		if p.report, err = reader.Scan(ctx, x.plan.Files[chunk.File], request, p); err != nil {
			return nil
		}
		parsed = append(parsed, p)
	}
	return parsed
}

// parsedChunk is a source.Sink that keeps what it is given.
type parsedChunk struct {
	chunk      task.Chunk
	report     source.Report
	batches    []*row.Batch
	rejections []source.BadRecord
	// offsets has those of each batch, which are nil unless keepsOffsets is set.
	offsets      [][]int64
	keepsOffsets bool
	// room is how much more the chunk's piece may keep.
	room *int64
}

func (p *parsedChunk) use(bytes int) error {
	if *p.room -= int64(bytes); *p.room < 0 {
		return errPieceTooLarge
	}
	return nil
}

// Rows implements source.Sink.
func (p *parsedChunk) Rows(batch *row.Batch, offsets []int64) error {
	if !p.keepsOffsets {
		offsets = nil
	}
	kept := spareBatches.Get().(*row.Batch)
	kept.Reset()
	*kept, *batch = *batch, *kept
	p.batches, p.offsets = append(p.batches, kept), append(p.offsets, slices.Clone(offsets))
	return p.use(len(kept.Data) + 4*kept.Len() + 8*len(offsets))
}

// Reject implements source.Sink.
func (p *parsedChunk) Reject(record source.BadRecord) error {
	record.Raw = bytes.Clone(record.Raw)
	p.rejections = append(p.rejections, record)
	return p.use(len(record.Raw) + rejectionOverhead)
}

// replay passes on what was kept.
func (p *parsedChunk) replay(r *splitReader) error {
	r.progress(p.chunk.End - p.chunk.Start)
	for _, record := range p.rejections {
		if err := r.Reject(record); err != nil {
			return err
		}
	}
	for i, batch := range p.batches {
		if err := r.Rows(batch, p.offsets[i]); err != nil {
			return err
		}
		spareBatches.Put(batch)
	}
	return nil
}
