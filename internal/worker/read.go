package worker

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/plan"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/row"
)

// copiesOfARow is how often a row may be held at once, between the reader's growing buffer and storage.
const copiesOfARow = 8

// recordLimits bound the records that an attempt takes on.
type recordLimits struct {
	// text is the most that is read of one record, and row the most that is kept.
	text, row int
	// utmost says that the worker has no more to give.
	utmost bool
}

// ordinaryLimits leave most of the memory for sorting.
func ordinaryLimits(memory int64) recordLimits {
	return recordLimits{text: int(memory / 16), row: int(memory / copiesOfARow)}
}

// utmostLimits read further than they could keep, to tell a long record from one past the limit of all.
func utmostLimits(memory int64) recordLimits {
	const packingOverhead = 1 << 20
	return recordLimits{text: int(min(memory/4, source.MaxRecordSize)), row: int(memory/copiesOfARow) + packingOverhead, utmost: true}
}

// rowsFunc takes rows of one file, with the offset of each.
type rowsFunc func(file int, batch *row.Batch, offsets []int64) error

// spanReader reads a task's span, as the source.Sink of each file in turn.
type spanReader struct {
	*attempt
	limits  recordLimits
	rows    rowsFunc
	file    int
	reading plan.Reading
	bad     badRecords
}

// read passes on the rows of the task's span. What is wrong with the input is not an
// error but part of the reading, since it may come from a wrong guess at the start.
func (a *attempt) read(ctx context.Context, limits recordLimits, rows rowsFunc) (plan.Reading, error) {
	r := &spanReader{attempt: a, limits: limits, rows: rows, bad: badRecords{attempt: a, ctx: ctx}}
	err := r.explain(ctx, r.readPieces(ctx))
	err = errors.Join(err, r.bad.finish(&r.reading))
	return r.reading, err
}

// complete reports whether a reading reached the end of its span.
func (a *attempt) complete(r plan.Reading) bool {
	return !r.Lost && r.Fault == nil && !a.tooMany(r.BadRecords)
}

func (a *attempt) tooMany(badRecords int64) bool {
	return a.job.MaxBadRecords >= 0 && badRecords > a.job.MaxBadRecords
}

func (r *spanReader) readPieces(ctx context.Context) error {
	files := r.job.Files
	for piece := range files.Pieces(r.task.Span) {
		r.file = piece.File
		split := source.Split{Start: piece.Start, End: piece.End, Proven: r.task.Proven, MaxRecord: r.limits.text, Progress: r.progress}
		report, err := r.job.reader.Scan(ctx, files[piece.File], split, r)
		if piece.File == r.task.Span.From.File {
			r.reading.Start = files.At(piece.File, report.Start)
		}
		if err != nil {
			return err
		}
		r.reading.End, r.reading.Lines = files.At(piece.File, report.End), report.Lines
		r.reading.Records += report.Records
		r.reading.BlankLines += report.BlankLines
		r.reading.EmptyPartitionValues += report.EmptyPartitionValues
	}
	return nil
}

// explain moves into the reading those errors that only the coordinator can judge.
func (r *spanReader) explain(ctx context.Context, err error) error {
	if tooLarge, ok := errors.AsType[*source.TooLargeError](err); ok && r.limits.utmost {
		need := (int64(tooLarge.Size)*copiesOfARow)>>20 + 1
		r.reading.Fault = &plan.Fault{File: r.file, Message: fmt.Sprintf(
			"a record of at least %d bytes does not fit in --memory %dMiB; it needs %dMiB or more, and the limit of a record is %d MiB",
			tooLarge.Size, r.Memory>>20, need, source.MaxRecordSize>>20)}
		return nil
	}
	if fault, ok := errors.AsType[*source.FormatError](err); ok {
		r.reading.Fault = &plan.Fault{File: r.file, Line: fault.Line, Message: fault.Message}
		return nil
	}
	r.reading.Lost = errors.Is(err, source.ErrUnproven)
	if r.reading.Lost || errors.Is(err, errTooManyBadRecords) {
		return nil
	}
	return r.explainMissing(ctx, err, r.file)
}

// explainMissing says what it means when err is about an input file that is not there.
func (a *attempt) explainMissing(ctx context.Context, err error, file int) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	location := a.job.Files[file].Location
	if _, statErr := a.Store.Stat(ctx, location); errors.Is(statErr, fs.ErrNotExist) {
		return failure.Environment.Errorf("cannot see the input %q: either it changed during the load, or the workers do not share it, at the same path", location)
	}
	return err
}

func (r *spanReader) progress(bytes int64) {
	r.advance(bytes)
	r.Metrics.AddRead(0, bytes)
}

// Rows implements source.Sink.
func (r *spanReader) Rows(batch *row.Batch, offsets []int64) error {
	if len(batch.Data) > r.limits.row {
		for i := range batch.Len() {
			if size := len(batch.Row(i)); size > r.limits.row {
				return &source.TooLargeError{Size: size}
			}
		}
	}
	r.moved.Store(true)
	r.reading.Rows += int64(batch.Len())
	r.Metrics.AddRead(int64(batch.Len()), 0)
	return r.rows(r.file, batch, offsets)
}

// Reject implements source.Sink.
func (r *spanReader) Reject(record source.BadRecord) error {
	return r.bad.add(plan.BadRecord{File: r.file, BadRecord: record})
}
