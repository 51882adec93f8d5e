package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/source/convert"
	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/row"
)

// recordsPerBudget is the memory of a Parquet reader, in units of Split.MaxRecord.
const recordsPerBudget = 4

// parquetFile is an open Parquet file, with its columns matched to those of the Spec.
type parquetFile struct {
	*parquetread.Reader
	io.Closer
	columns []convert.Column
}

// inspectParquet checks that a file's columns fit the table's. Its notes do not name the file.
func (r *Reader) inspectParquet(ctx context.Context, file File) (_ File, notes []string, err error) {
	opened, err := r.openParquet(ctx, file, Request{MaxRecord: MaxRecordSize})
	if _, tooLarge := errors.AsType[*parquetread.MemoryError](err); tooLarge {
		return file, nil, nil // a scan may have more memory, and makes the same checks
	}
	if err != nil {
		return file, nil, parquetError(withFolderHint(err, file))
	}
	defer opened.Close()
	if extra := opened.Unused(); len(extra) > 0 {
		notes = append(notes, "not loading "+plural(len(extra), "column")+" that the table does not take: "+quoteSome(extra))
	}
	return file, notes, nil
}

// withFolderHint helps with the output of Spark or Hive, which keep a partition column only in folders' names.
func withFolderHint(err error, file File) error {
	missing, ok := errors.AsType[*parquetread.MissingColumnError](err)
	if !ok || !strings.Contains(strings.ToLower(filepath.ToSlash(file.Location)), "/"+missing.Column+"=") {
		return err
	}
	return fmt.Errorf("%w; values are not taken from folders' names, so load each folder with PARTITION (%s='...')", err, missing.Column)
}

func (r *Reader) openParquet(ctx context.Context, file File, request Request) (*parquetFile, error) {
	file.Constants = maps.Clone(file.Constants)
	for _, column := range r.spec.Columns[len(r.spec.Columns)-r.spec.PartitionColumns:] {
		if text := file.Constants[column.Name]; text != nil && *text == "" {
			file.Constants[column.Name] = nil // Delta's other spelling of NULL, in every type
		}
	}
	columns, err := r.columns(file)
	if err != nil {
		return nil, err
	}
	wanted := make([]parquetread.Column, len(columns))
	for i, column := range columns {
		wanted[i] = parquetread.Column{Name: column.Name, Type: column.Type, Constant: column.Constant}
	}
	options := parquetread.Options{Memory: cmp.Or(request.Memory, recordsPerBudget*int64(request.MaxRecord)), Scratch: request.Scratch, MissingIsNull: r.spec.MissingIsNull}
	if options.Zone, err = datetime.LoadZone(r.spec.CSV.TimeZone); err != nil {
		return nil, failure.Usage.Mark(err)
	}
	stored, err := r.open(ctx, file)
	if err != nil {
		return nil, err
	}
	reader, err := parquetread.Open(stored, file.Size, wanted, options)
	if err != nil {
		stored.Close()
		return nil, err
	}
	return &parquetFile{reader, stored, columns}, nil
}

// parquetError turns an error of package parquetread into one of this package's.
func parquetError(err error) error {
	if short, ok := errors.AsType[*parquetread.MemoryError](err); ok {
		return &TooLargeError{Size: int(short.Need/recordsPerBudget) + 1}
	}
	if err != nil && failure.ClassOf(err) == failure.BadInput {
		return formatErrorf(0, "%v", err)
	}
	return err
}

func (r Request) explain(err error) error {
	if short, ok := errors.AsType[*parquetread.MemoryError](err); ok && r.Memory > 0 {
		return &MemoryError{Need: short.Need, What: "a part of the Parquet file"}
	}
	return parquetError(err)
}

// parquetScan is the reading of one split of a Parquet file. Its lines are rows,
// and the offset of a row is its number in the file.
type parquetScan struct {
	spec    *Spec
	file    File
	split   Split
	sink    Sink
	report  Report
	rows    parquetread.Range
	checker *valueChecker
	// mended and offsets hold the rows of a batch in which some were dropped or changed.
	mended  row.Batch
	offsets []int64
	// progress is how many of the split's bytes have been reported.
	progress int64
}

// scanParquet needs no guess at where a split starts, since the file's footer alone decides its rows.
func (r *Reader) scanParquet(ctx context.Context, file File, split Split, sink Sink) (Report, error) {
	split.End = max(split.Start, min(split.End, file.Size))
	split.MaxRecord = cmp.Or(split.MaxRecord, MaxRecordSize)
	s := &parquetScan{spec: &r.spec, file: file, split: split, sink: sink, report: Report{Start: split.Start, End: split.End}}
	opened, err := r.openParquet(ctx, file, split)
	if err != nil {
		return s.report, split.explain(err)
	}
	defer opened.Close()
	s.rows = parquetread.Range{Start: opened.RowAt(split.Start), End: opened.RowAt(split.End)}
	s.checker = newValueChecker(opened.columns, !r.spec.MissingIsNull)

	var takeErr error
	_, err = opened.Scan(ctx, []parquetread.Range{s.rows}, func(batch *parquetread.Batch) error {
		takeErr = s.take(batch)
		return takeErr
	})
	if err != nil {
		return s.report, cmp.Or(takeErr, split.explain(err))
	}
	s.advance(1)
	return s.report, nil
}

func (s *parquetScan) take(batch *parquetread.Batch) error {
	s.mended.Reset()
	s.offsets = s.offsets[:0]
	rows, faults := &batch.Batch, batch.Faults
	for i := range batch.Len() {
		s.report.Lines++
		s.report.Records++
		if err := s.checkSize(len(batch.Row(i))); err != nil {
			return err
		}
		found := s.checker.check(batch.Row(i))
		if len(faults) > 0 && faults[0].Row == i {
			found.note(faults[0].Column, storedFault(faults[0], s.spec.Columns[faults[0].Column]))
		}
		for len(faults) > 0 && faults[0].Row == i {
			faults = faults[1:]
		}
		if rows != &s.mended && (found.fault != nil || found.mended != nil) {
			rows = &s.mended
			for earlier := range i {
				rows.Append(batch.Row(earlier))
			}
		}
		if found.fault != nil {
			if err := s.reject(found.fault, batch.First+int64(i)); err != nil {
				return err
			}
			if !s.spec.Force {
				continue
			}
		}
		if found.mended != nil {
			rows.Append(found.mended)
		} else if rows == &s.mended {
			rows.Append(batch.Row(i))
		}
		s.offsets = append(s.offsets, batch.First+int64(i))
		s.report.EmptyPartitionValues += found.emptied
	}
	s.advance(float64(s.report.Lines) / float64(s.rows.Len()))
	if rows.Len() == 0 {
		return nil
	}
	return s.sink.Rows(rows, s.offsets)
}

func (s *parquetScan) checkSize(size int) error {
	switch {
	case size > MaxRecordSize && s.checker.limits:
		return formatErrorf(s.report.Lines, "the row is longer than the limit of %d MiB", MaxRecordSize>>20)
	case size > s.split.MaxRecord && s.split.MaxRecord < MaxRecordSize:
		return &TooLargeError{Size: min(size, MaxRecordSize)}
	}
	return nil
}

// reject passes on a bad row. It has no bytes of its own to save, so Raw says where it is.
func (s *parquetScan) reject(fault *convert.Fault, number int64) error {
	s.report.BadRecords++
	return s.sink.Reject(BadRecord{
		Line: s.report.Lines, Column: fault.Column, Value: fault.Value, Reason: fault.Reason, Hint: fault.Hint,
		Raw: fmt.Appendf(nil, "row %d of %q\n", number+1, s.file.Location),
	})
}

// advance reports progress up to a fraction of the split.
func (s *parquetScan) advance(fraction float64) {
	reached := int64(fraction * float64(s.split.End-s.split.Start))
	if s.split.Progress != nil && reached > s.progress {
		s.split.Progress(reached - s.progress)
		s.progress = reached
	}
}
