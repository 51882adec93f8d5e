// Package typed is the part of a scan that the formats with typed values share. They decode
// batches of packed rows; this package holds those to the rules of a load, and applies its query.
package typed

import (
	"fmt"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/row"
)

// largestBatch bounds what a query, whose rows may be far longer than the file's, makes of one batch.
const largestBatch = 256 << 10

// Rules are what a Spec says of bad values.
type Rules struct {
	Force bool
	// KeepsAll lifts the limits of values and rows.
	KeepsAll bool
}

// Fault is a value that a format could not decode as its column's type, and has made NULL.
type Fault struct {
	// Row is a place in the batch, and Column one in Input.Columns.
	Row, Column int
	Record      *source.BadRecord
}

// Scan is the reading of one chunk. Its lines are rows, and the offset of a row is its number in the file.
type Scan struct {
	rules      Rules
	in         *source.Input
	request    source.Request
	sink       source.Sink
	report     source.Report
	first, end int64
	checker    *valueChecker
	projector  *source.Projector
	// mended and offsets hold the rows of a batch in which some were dropped or changed.
	mended  row.Batch
	offsets []int64
	// progress is how many of the chunk's bytes have been reported.
	progress int64
	// emptied counts the empty partition values that became NULL.
	emptied int64
}

// NewScan begins a chunk whose rows are numbered from first up to, but without, end.
func NewScan(in *source.Input, request source.Request, sink source.Sink, rules Rules, first, end int64) *Scan {
	return &Scan{
		rules: rules, in: in, request: request, sink: sink, report: source.Report{Start: request.Start, End: request.End},
		first: first, end: end, checker: newValueChecker(in.Columns, !rules.KeepsAll), projector: in.NewProjector(),
	}
}

// Take passes a batch on to the sink, which may swap its storage. The numbers of its rows rise, but may have gaps. Faults are in the order of their rows.
func (s *Scan) Take(batch *row.Batch, numbers []int64, faults []Fault) error {
	rows := batch
	if s.passesWhole(batch, faults) {
		s.report.Lines, s.report.Records = numbers[len(numbers)-1]-s.first+1, s.report.Records+int64(len(numbers))
		s.offsets, numbers = append(s.offsets, numbers...), nil
	}
	for i, number := range numbers {
		s.report.Lines = number - s.first + 1
		s.report.Records++
		if err := s.checkSize(len(batch.Row(i))); err != nil {
			return err
		}
		found := s.checker.check(batch.Row(i))
		for ; len(faults) > 0 && faults[0].Row == i; faults = faults[1:] {
			found.note(faults[0].Column, faults[0].Record)
		}
		if rows != &s.mended && (found.fault != nil || found.mended != nil || s.projector != nil) {
			rows = &s.mended
			for earlier := range i {
				rows.Append(batch.Row(earlier))
			}
		}
		if rows != &s.mended {
			s.offsets = append(s.offsets, number)
		} else if err := s.mend(batch.Row(i), found, number); err != nil {
			return err
		}
	}
	s.advance(float64(s.report.Lines) / float64(s.end-s.first))
	return s.flush(rows)
}

// passesWhole reports whether no row of a batch needs a look, as is usual for a table's own blocks.
func (s *Scan) passesWhole(batch *row.Batch, faults []Fault) bool {
	return batch.Len() > 0 && len(faults) == 0 && s.projector == nil && len(s.checker.columns) == 0 && s.checkSize(len(batch.Data)) == nil
}

// Finish ends the scan, with the error that stopped it if one did.
func (s *Scan) Finish(err error) (source.Report, error) {
	if err == nil {
		s.report.Lines = s.end - s.first
		s.advance(1)
		s.report.Warnings.Add(source.EmptyPartitionValue, s.emptied)
	}
	return s.report, err
}

// mend adds a row to the mended ones, rejects it, or under Force does both.
func (s *Scan) mend(values []byte, found findings, number int64) (err error) {
	if found.mended != nil {
		values = found.mended
	}
	rows, start := &s.mended, len(s.mended.Data)
	data, fault, keep := append(rows.Data, values...), found.fault, found.fault == nil || s.rules.Force //nolint:gocritic // It is stored below.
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

func (s *Scan) flush(rows *row.Batch) (err error) {
	if rows.Len() > 0 {
		err = s.sink.Rows(rows, s.offsets)
	}
	s.mended.Reset()
	s.offsets = s.offsets[:0]
	return err
}

func (s *Scan) checkSize(size int) error {
	switch {
	case size > source.MaxRecordSize && !s.rules.KeepsAll:
		return source.FormatErrorf(s.report.Lines, "the row is longer than the limit of %d MiB", source.MaxRecordSize>>20)
	case size > s.request.MaxRecord && s.request.MaxRecord < source.MaxRecordSize:
		return &source.TooLargeError{Size: min(size, source.MaxRecordSize)}
	}
	return nil
}

// reject passes on a bad row. It has no bytes of its own to save, so Raw says where it is.
func (s *Scan) reject(fault *source.BadRecord, number int64) error {
	s.report.BadRecords++
	fault.Line, fault.Offset, fault.Raw = s.report.Lines, number, fmt.Appendf(nil, "row %d of %q\n", number+1, s.in.File.Location)
	return s.sink.Reject(*fault)
}

// advance reports progress up to a fraction of the chunk.
func (s *Scan) advance(fraction float64) {
	reached := int64(fraction * float64(s.request.End-s.request.Start))
	if s.request.Progress != nil && reached > s.progress {
		s.request.Progress(reached - s.progress)
		s.progress = reached
	}
}
