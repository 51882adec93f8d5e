package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source/convert"
	"github.com/carbonload/carbonload/internal/source/csv"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/row"
)

// batchSize keeps a batch in the second-level cache while its sink reads it.
const batchSize = 128 << 10

type batch struct {
	rows    row.Batch
	offsets []int64
}

// scan is the reading of one split of a CSV file.
type scan struct {
	*Reader
	ctx    context.Context
	file   File
	opened storage.File
	split  Split
	sink   Sink
	report Report

	dialect   *csv.Dialect
	columns   []convert.Column
	packer    *convert.Packer
	unused    []int // the fields that no column reads
	batch     *batch
	originals *originals // opened by the first bad record of an encoded file

	// origin and firstLine count the bytes and line ends that the scanner starts after.
	origin, firstLine int64
}

// Scan reads one split of a file that has been inspected.
//
// It fills Report.Start even when it fails, since an error counts only once the start is proven.
// A fault past which the file cannot be read is a *FormatError. A scan that is not proven gives
// up with ErrUnproven rather than read far past its end.
func (r *Reader) Scan(ctx context.Context, file File, split Split, sink Sink) (Report, error) {
	if file.isParquet() {
		return r.scanParquet(ctx, file, split, sink)
	}
	split.End = min(split.End, file.Size)
	split.Proven = split.Proven || split.Start == 0
	s := &scan{Reader: r, ctx: ctx, file: file, split: split, sink: sink, report: Report{Start: split.Start, End: split.Start}}
	if split.Proven && split.Start >= split.End {
		return s.report, nil
	}
	err := s.prepare()
	if err != nil {
		return s.report, err
	}
	if s.opened, err = r.open(ctx, file); err != nil {
		return s.report, err
	}
	s.batch = r.batches.Get().(*batch)
	defer s.close()
	if file.Splittable() {
		err = s.readSplit()
	} else {
		err = s.readStream()
	}
	return s.report, err
}

func (s *scan) prepare() (err error) {
	if s.dialect = s.dialectOf(s.file); s.dialect == nil {
		return fmt.Errorf("%q was not inspected under these options", s.file.Location)
	}
	if s.columns, err = s.Reader.columns(s.file); err != nil {
		return err
	}
	used := make([]bool, s.file.Layout.Fields)
	for _, column := range s.columns {
		if column.Constant == nil {
			used[column.Field] = true
		}
	}
	for field := range used {
		if !used[field] {
			s.unused = append(s.unused, field)
		}
	}
	s.packer, err = s.rules.NewPacker(s.dialect, s.columns)
	return failure.Usage.Mark(err)
}

func (r *Reader) dialectOf(file File) *csv.Dialect {
	for _, dialect := range r.dialects {
		if dialect.Delimiter() == file.Layout.Delimiter {
			return dialect
		}
	}
	return nil
}

func (s *scan) close() {
	if s.originals != nil {
		s.originals.Close()
	}
	s.opened.Close()
	if s.batch.reset(); cap(s.batch.rows.Data) <= 32*batchSize {
		s.batches.Put(s.batch)
	}
}

func (b *batch) reset() {
	b.rows.Reset()
	b.offsets = b.offsets[:0]
}

// reach is how far past its end a scan that is not proven may read.
func (s *scan) reach() int64 { return max(s.split.End-s.split.Start, 64<<10) }

func (s *scan) readSplit() (err error) {
	layout, stored := s.file.Layout, newStoredBytes(s.ctx, s.file, s.opened)
	switch start := s.split.Start; {
	case start == 0:
		s.origin, s.firstLine = layout.DataStart, layout.DataLine
	case start <= layout.DataStart:
		s.origin, s.report.Start = layout.DataStart, layout.DataStart
	case s.split.Proven:
		s.origin = start
	default:
		if s.origin, err = s.guessStart(); err != nil {
			return err
		}
		s.report.Start, stored.giveUp = s.origin, s.split.End+s.reach()
	}
	stored.at, stored.goal, stored.progress = s.origin, s.split.End, s.split.Progress
	if skipped := min(s.origin, s.split.End) - s.split.Start; skipped > 0 && s.split.Progress != nil {
		s.split.Progress(skipped)
	}
	return s.readRecords(stored, s.split.End)
}

func (s *scan) readStream() error {
	if s.split.Start != 0 {
		return fmt.Errorf("%q cannot be read from the middle", s.file.Location)
	}
	text, err := s.readAhead(newStoredBytes(s.ctx, s.file, s.opened), s.split.Progress)
	if err != nil {
		return err
	}
	defer text.Close()
	s.origin, s.firstLine = s.file.Layout.DataStart, s.file.Layout.DataLine
	if _, err := io.CopyN(io.Discard, text, s.origin); err != nil {
		return err
	}
	err = s.readRecords(text, math.MaxInt64)
	s.report.End = s.file.Size
	return err
}

// readRecords reads the records that start before end.
func (s *scan) readRecords(text io.Reader, end int64) error {
	limits := csv.Limits{Bytes: MaxRecordSize, Held: s.split.MaxRecord, Fields: s.spec.CSV.MaxColumns}
	scanner := csv.NewScanner(text, s.dialect, limits)
	defer scanner.Close()
	allDecodable := false
	for s.origin+scanner.Offset() < end {
		record := scanner.Next()
		if record == nil {
			break
		}
		if ready := scanner.Batch(); ready != nil {
			allDecodable = s.rules.Decodable(ready)
		}
		switch {
		case record.IsComment():
		case record.IsBlank() && s.spec.CSV.SkipEmptyLines:
			s.report.BlankLines++
		default:
			if err := s.convert(record, allDecodable); err != nil {
				return err
			}
		}
	}
	s.report.End, s.report.Lines = s.origin+scanner.Offset(), s.firstLine+scanner.Line()
	if scanner.Err() != nil {
		return s.scannerError(scanner, s.report.Lines+1)
	}
	return s.flush()
}

// convert adds a record to the batch, rejects it, or under Force does both.
func (s *scan) convert(record *csv.Record, decodable bool) (err error) {
	var original []byte
	if !decodable {
		if decodable, original, err = s.checkEncoding(record); err != nil {
			return err
		}
	}
	s.report.Records++
	rows := &s.batch.rows
	start := len(rows.Data)
	data, fault := s.packer.Pack(rows.Data, record, decodable)
	if record.Len() != s.file.Layout.Fields || !record.Tidy || s.file.Layout.TrailingDelimiter {
		fault = s.checkShape(record, fault)
	}
	if fault != nil {
		if err := s.reject(record, fault, original); err != nil || !s.spec.Force {
			rows.Data = data[:start]
			return err
		}
	}
	rows.Data, rows.Ends = data, append(rows.Ends, uint32(len(data)))
	s.batch.offsets = append(s.batch.offsets, s.origin+record.Offset)
	s.report.EmptyPartitionValues += int64(s.packer.Emptied)
	if len(data) < batchSize {
		return nil
	}
	return s.flush()
}

func (s *scan) flush() error {
	if s.batch.rows.Len() == 0 {
		return nil
	}
	defer s.batch.reset()
	return s.sink.Rows(&s.batch.rows, s.batch.offsets)
}

// checkEncoding reports whether a record is free of encoding errors. To tell a U+FFFD that
// the file holds from one that the decoder put there, it may look up the original bytes.
func (s *scan) checkEncoding(record *csv.Record) (ok bool, original []byte, err error) {
	if ok = s.rules.Decodable(record.Content()); ok || s.encoding == nil {
		return ok, nil, nil
	}
	if original, err = s.original(record); err != nil {
		return false, nil, err
	}
	return csv.ValidUTF8(record.Raw()) && bytes.Equal(original, s.originals.encode(record.Raw())), original, nil
}

// original returns the bytes that a record of an encoded file was decoded from.
func (s *scan) original(record *csv.Record) (_ []byte, err error) {
	if s.originals == nil {
		if s.originals, err = s.Reader.originals(newStoredBytes(s.ctx, s.file, s.opened)); err != nil {
			return nil, err
		}
	}
	start := s.origin + record.Offset
	return s.originals.between(start, start+int64(len(record.Raw())))
}

// reject passes on a bad record. Its original bytes may have been looked up already.
func (s *scan) reject(record *csv.Record, fault *convert.Fault, raw []byte) (err error) {
	var lineEnd []byte
	if len(record.Raw()) == len(record.Content()) {
		lineEnd = s.lineEnd()
	}
	if s.encoding == nil {
		raw = record.Raw()
	} else if raw == nil {
		if raw, err = s.original(record); err != nil {
			return err
		}
	}
	if lineEnd != nil {
		if s.encoding != nil {
			lineEnd = s.originals.encode(lineEnd)
		}
		raw = slices.Concat(raw, lineEnd)
	}
	s.report.BadRecords++
	return s.sink.Reject(BadRecord{
		Line: s.firstLine + record.Line + 1, Column: fault.Column, Value: fault.Value,
		Reason: fault.Reason, Hint: cmp.Or(s.recordHint(record, fault), fault.Hint), Raw: raw,
	})
}

// lineEnd is what ends a last line that lacks one, when it is saved.
func (r *Reader) lineEnd() []byte { return []byte(cmp.Or(r.spec.CSV.LineSeparator, "\n")) }

// scannerError explains why a scanner stopped at a line.
func (r *Reader) scannerError(scanner *csv.Scanner, line int64) error {
	head, size, quoted := scanner.Unfinished()
	switch err := scanner.Err(); {
	case errors.Is(err, csv.ErrTooWide):
		return formatErrorf(line, "the record has more than %d fields, the limit of MAXCOLUMNS (at most %d columns); check DELIMITER and LINE_SEPARATOR",
			r.spec.CSV.MaxColumns, maxFields)
	case errors.Is(err, csv.ErrUnclosedQuote):
		return formatErrorf(line, "a quote is never closed in the record that starts %q; %s", convert.Excerpt(head), r.quoteHint(head))
	case !errors.Is(err, csv.ErrTooLong):
		return err
	case size <= MaxRecordSize:
		return &TooLargeError{Size: size}
	case quoted:
		return formatErrorf(line, "the record is longer than the limit of %d MiB, perhaps because a quote is never closed; %s", MaxRecordSize>>20, r.quoteHint(head))
	}
	return formatErrorf(line, "the record is longer than the limit of %d MiB; if lines end in something else, set LINE_SEPARATOR", MaxRecordSize>>20)
}
