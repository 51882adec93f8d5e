package parquet

import (
	"cmp"
	"context"
	"fmt"

	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/row"
)

// largestBatch bounds what a query, whose rows may be far longer than the file's, makes of one batch.
const largestBatch = 256 << 10

// scan is the reading of one chunk. Its lines are rows, and the offset of a row is its number in the file.
type scan struct {
	format    *format
	in        *source.Input
	request   source.Request
	sink      source.Sink
	report    source.Report
	rows      parquetread.Range
	checker   *valueChecker
	projector *source.Projector
	// mended and offsets hold the rows of a batch in which some were dropped or changed.
	mended  row.Batch
	offsets []int64
	// progress is how many of the chunk's bytes have been reported.
	progress int64
	// emptied counts the empty partition values that became NULL.
	emptied int64
}

// Scan needs no guess at where a chunk starts, since the file's footer alone decides its rows.
func (f *format) Scan(ctx context.Context, in *source.Input, request source.Request, sink source.Sink) (source.Report, error) {
	request.End = max(request.Start, request.End)
	s := &scan{format: f, in: in, request: request, sink: sink, report: source.Report{Start: request.Start, End: request.End}}
	reader, err := f.open(in, request.Memory, request.Scratch)
	if err != nil {
		return s.report, explain(err)
	}
	if len(in.File.Layout) > 0 {
		if _, err := in.JudgeExtra(reader.Unused()); err != nil {
			return s.report, err
		}
	}
	s.rows = parquetread.Range{Start: reader.RowAt(request.Start), End: reader.RowAt(request.End)}
	s.checker, s.projector = newValueChecker(in.Columns, !f.keepsAll), in.NewProjector()

	var takeErr error
	_, err = reader.Scan(ctx, []parquetread.Range{s.rows}, func(batch *parquetread.Batch) error {
		takeErr = s.take(batch)
		return takeErr
	})
	if err != nil {
		return s.report, cmp.Or(takeErr, explain(err))
	}
	s.advance(1)
	s.report.Warnings.Add(source.EmptyPartitionValue, s.emptied)
	return s.report, nil
}

func (s *scan) take(batch *parquetread.Batch) error {
	rows, faults := &batch.Batch, batch.Faults
	for i := range batch.Len() {
		s.report.Lines++
		s.report.Records++
		if err := s.checkSize(len(batch.Row(i))); err != nil {
			return err
		}
		found := s.checker.check(batch.Row(i))
		if len(faults) > 0 && faults[0].Row == i {
			found.note(faults[0].Column, storedFault(faults[0], s.in.Columns[faults[0].Column].Name))
		}
		for len(faults) > 0 && faults[0].Row == i {
			faults = faults[1:]
		}
		if rows != &s.mended && (found.fault != nil || found.mended != nil || s.projector != nil) {
			rows = &s.mended
			for earlier := range i {
				rows.Append(batch.Row(earlier))
			}
		}
		if rows != &s.mended {
			s.offsets = append(s.offsets, batch.First+int64(i))
		} else if err := s.mend(batch.Row(i), found, batch.First+int64(i)); err != nil {
			return err
		}
	}
	s.advance(float64(s.report.Lines) / float64(s.rows.Len()))
	return s.flush(rows)
}

// mend adds a row to the mended ones, rejects it, or under Force does both.
func (s *scan) mend(values []byte, found findings, number int64) (err error) {
	if found.mended != nil {
		values = found.mended
	}
	rows, start := &s.mended, len(s.mended.Data)
	data, fault, keep := append(rows.Data, values...), found.fault, found.fault == nil || s.format.force //nolint:gocritic // It is stored below.
	if s.projector != nil {
		data, fault, keep = s.projector.Apply(data, start, fault, &s.report)
	}
	if fault != nil {
		err = s.reject(fault, number)
	}
	if err != nil || !keep {
		rows.Data = data[:start]
		return err
	}
	rows.Data, rows.Ends, s.offsets = data, append(rows.Ends, uint32(len(data))), append(s.offsets, number)
	if s.emptied += found.emptied; len(data) < largestBatch {
		return nil
	}
	return s.flush(rows)
}

func (s *scan) flush(rows *row.Batch) (err error) {
	if rows.Len() > 0 {
		err = s.sink.Rows(rows, s.offsets)
	}
	s.mended.Reset()
	s.offsets = s.offsets[:0]
	return err
}

func (s *scan) checkSize(size int) error {
	switch {
	case size > source.MaxRecordSize && !s.format.keepsAll:
		return source.FormatErrorf(s.report.Lines, "the row is longer than the limit of %d MiB", source.MaxRecordSize>>20)
	case size > s.request.MaxRecord && s.request.MaxRecord < source.MaxRecordSize:
		return &source.TooLargeError{Size: min(size, source.MaxRecordSize)}
	}
	return nil
}

// reject passes on a bad row. It has no bytes of its own to save, so Raw says where it is.
func (s *scan) reject(fault *source.BadRecord, number int64) error {
	s.report.BadRecords++
	fault.Line, fault.Offset, fault.Raw = s.report.Lines, number, fmt.Appendf(nil, "row %d of %q\n", number+1, s.in.File.Location)
	return s.sink.Reject(*fault)
}

// advance reports progress up to a fraction of the chunk.
func (s *scan) advance(fraction float64) {
	reached := int64(fraction * float64(s.request.End-s.request.Start))
	if s.request.Progress != nil && reached > s.progress {
		s.request.Progress(reached - s.progress)
		s.progress = reached
	}
}
