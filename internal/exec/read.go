package exec

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/globalsort"
	"github.com/carbonload/carbonload/pkg/row"
)

// rowsFunc takes rows of one file, with the offset of each.
type rowsFunc func(file int, batch *row.Batch, offsets []int64) error

// splitReader reads a split, as the source.Sink of each file in turn.
type splitReader struct {
	x      *execution
	budget readBudget
	rows   rowsFunc
	// file is the one being read, in which linesBefore line ends came before the current chunk.
	file        int
	linesBefore int64
	// started says that the tally has its Start.
	started bool
	tally   task.Tally
	bad     badRecords
	omitter *omitter
}

// read passes on the rows of a split. What is wrong with the input is not an error
// but part of the tally, since it may come from a wrong guess at the start.
func (x *execution) read(ctx context.Context, input task.Input, budget readBudget, rows rowsFunc) (task.Tally, error) {
	r := &splitReader{x: x, budget: budget, rows: rows, bad: badRecords{x: x, ctx: ctx}, omitter: x.newOmitter(ctx, input.Split, budget.omitter)}
	defer r.omitter.close()
	err := r.keepFlaw(r.readSplit(ctx, input))
	err = errors.Join(err, r.bad.finish(&r.tally))
	return r.tally, err
}

// complete reports whether a task reached the end of its split.
func (x *execution) complete(t task.Tally) bool {
	return !t.StartUnknown && t.Flaw == nil && t.Lost == nil && !x.plan.TooManyBadRecords(t.BadRecords)
}

// readChunks reads input that follows whatever has been read so far.
func (r *splitReader) readChunks(ctx context.Context, input task.Input) error {
	chunks := r.x.plan.Files.Chunks(input.Split)
	reader, stop := r.x.fetchingAhead(ctx, chunks, r.budget.ahead)
	defer stop()
	for chunk := range chunks {
		request := r.x.request(chunk, r.budget)
		request.Proven, request.Progress = input.Proven, r.progress
		if err := r.take(chunk, func() (source.Report, error) { return r.x.scanChunk(ctx, reader, chunk.File, request, r) }); err != nil {
			return err
		}
	}
	return nil
}

// take adds the next chunk to the tally. scan passes its records to the splitReader.
func (r *splitReader) take(chunk task.Chunk, scan func() (source.Report, error)) error {
	files := r.x.plan.Files
	if r.file, r.linesBefore = chunk.File, r.tally.Lines; chunk.Start == 0 {
		r.linesBefore = 0
	}
	report, err := scan()
	if !r.started {
		r.started, r.tally.Start = true, files.At(chunk.File, report.Start)
	}
	if err != nil {
		return err
	}
	r.tally.End, r.tally.Lines = files.At(chunk.File, report.End), r.linesBefore+report.Lines
	r.tally.Records += report.Records
	r.tally.Filtered += report.Filtered
	r.tally.Warnings.Merge(report.Warnings)
	return nil
}

func (x *execution) request(chunk task.Chunk, budget readBudget) source.Request {
	return source.Request{
		Start: chunk.Start, End: chunk.End, MaxRecord: budget.longestRecord, Memory: budget.reader, Scratch: x.env.Scratch,
		Concurrency: budget.cores,
	}
}

// scanChunk reads part of a file, and names the file in the errors that are about it.
func (x *execution) scanChunk(ctx context.Context, reader *source.Reader, file int, request source.Request, sink source.Sink) (source.Report, error) {
	location := x.plan.Files[file].Location
	report, err := reader.Scan(ctx, x.plan.Files[file], request, sink)
	if _, short := errors.AsType[*source.MemoryError](err); short {
		return report, fmt.Errorf("%q: %w", location, err)
	}
	if errors.Is(err, fs.ErrNotExist) {
		if _, statErr := x.env.Store.Stat(ctx, location); errors.Is(statErr, fs.ErrNotExist) {
			err = failure.Environment.Errorf("cannot see the input %q: either it changed during the load, or the workers do not share it, at the same path", location)
		}
	}
	return report, err
}

// keepFlaw moves into the tally those errors that only the coordinator can judge.
func (r *splitReader) keepFlaw(err error) error {
	if tooLarge, ok := errors.AsType[*source.TooLargeError](err); ok && r.budget.final {
		need := (int64(tooLarge.Size)*copiesOfARow+r.x.plan.Files[r.file].DecoderMemory)>>20 + 1
		r.tally.Flaw = &task.Flaw{File: r.file, Message: fmt.Sprintf(
			"a record of at least %d bytes does not fit in --memory %dMiB; it needs %dMiB or more, and the limit of a record is %d MiB",
			tooLarge.Size, r.x.env.Memory.Size()>>20, need, source.MaxRecordSize>>20)}
		return nil
	}
	if flaw, ok := errors.AsType[*source.FormatError](err); ok {
		r.tally.Flaw = &task.Flaw{File: r.file, Message: flaw.Message}
		if flaw.Line > 0 {
			r.tally.Flaw.Line = r.linesBefore + flaw.Line
		}
		return nil
	}
	if bad, ok := errors.AsType[*globalsort.SourceError](err); ok && bad.MissingOrDamaged() {
		r.tally.Lost = &task.LostRun{Index: bad.Source, Reason: bad.Err.Error()}
		return nil
	}
	r.tally.StartUnknown = errors.Is(err, source.ErrUnproven)
	if r.tally.StartUnknown || errors.Is(err, errTooManyBadRecords) {
		return nil
	}
	return err
}

func (r *splitReader) progress(bytes int64) {
	r.x.attempt.advance(bytes)
	r.x.countRead(0, bytes)
}

// Rows implements source.Sink.
func (r *splitReader) Rows(batch *row.Batch, offsets []int64) error {
	if len(batch.Data) > r.budget.longestRow {
		for i := range batch.Len() {
			if size := len(batch.Row(i)); size > r.budget.longestRow {
				return &source.TooLargeError{Size: size}
			}
		}
	}
	r.x.attempt.advance(0)
	r.tally.Rows += int64(batch.Len())
	if r.x.plan.CountFileRows {
		if r.tally.FileRows == nil {
			r.tally.FileRows = map[int]int64{}
		}
		r.tally.FileRows[r.file] += int64(batch.Len())
	}
	r.x.countRead(int64(batch.Len()), 0)
	if r.omitter != nil {
		kept, err := r.omitter.apply(r.file, batch, offsets)
		if r.tally.Omitted += int64(len(offsets) - len(kept)); err != nil || len(kept) == 0 {
			return err
		}
		offsets = kept
	}
	return r.rows(r.file, batch, offsets)
}

// Reject implements source.Sink.
func (r *splitReader) Reject(record source.BadRecord) error {
	record.Line += r.linesBefore
	return r.bad.add(task.Rejection{File: r.file, Record: record})
}
