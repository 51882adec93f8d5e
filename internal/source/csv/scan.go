package csv

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/convert"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/pkg/row"
)

// batchSize keeps a batch in the second-level cache while its sink reads it.
const batchSize = 128 << 10

type batch struct {
	rows    row.Batch
	offsets []int64
}

// scan is the reading of one chunk.
type scan struct {
	format  *format
	ctx     context.Context
	in      *source.Input
	layout  layout
	request source.Request
	sink    source.Sink
	report  source.Report

	dialect   *lex.Dialect
	packer    *convert.Packer
	projector *source.Projector
	unused    []int // the fields that no column reads
	suspect   [256]bool
	batch     *batch
	originals *originals // opened by the first bad record of an encoded file
	progress  streamProgress

	// origin and firstLine count the bytes and line ends that the scanner starts after.
	origin, firstLine int64
	// passed counts what the report is yet to warn of.
	passed passedOver
}

type passedOver struct{ blank, headers, marked, reshaped, emptied int64 }

var (
	headerWarning   = source.Warning{What: "lines skipped because they repeat the header"}
	markWarning     = source.Warning{What: "records that start with a byte order mark, which is kept as text", Advice: "load joined files separately"}
	reshapedWarning = source.Warning{What: "records with too few or too many fields, padded with NULL or cut as in CarbonData"}
)

// Scan implements source.Format.
func (f *format) Scan(ctx context.Context, in *source.Input, request source.Request, sink source.Sink) (_ source.Report, err error) {
	s := &scan{ctx: ctx, in: in, request: request, sink: sink, report: source.Report{Start: request.Start, End: request.Start}}
	if s.layout, err = layoutOf(in.File); err != nil {
		return s.report, err
	}
	s.format, s.progress.tell = f.of(&s.layout), request.Progress
	if err = s.prepare(); err != nil {
		return s.report, err
	}
	if in.File.Splittable() {
		err = s.readAboveFooter()
	} else {
		err = s.readStream()
	}
	s.report.Warnings.Merge(s.packer.Warnings())
	return s.report, err
}

func (s *scan) prepare() (err error) {
	if s.dialect, err = lex.NewDialect(s.format.options, s.layout.Delimiter); err != nil {
		return failure.Internal.Errorf("%q was inspected under other options: %w", s.in.File.Location, err)
	}
	read, unused := s.layout.divideFields(s.in.Columns)
	s.unused, s.suspect = unused, s.format.suspectStarts(&s.layout, s.in.Columns)
	s.projector = s.in.NewProjector()
	s.packer, err = s.format.rules.NewPacker(s.dialect, s.in.Columns, read)
	return failure.Usage.Mark(err)
}

func (f *format) recycle(b *batch) {
	if b.reset(); cap(b.rows.Data) <= 32*batchSize {
		f.batches.Put(b)
	}
}

func (b *batch) reset() {
	b.rows.Reset()
	b.offsets = b.offsets[:0]
}

// reach is how far past its end a scan that is not proven may read.
func (s *scan) reach() int64 { return max(s.request.End-s.request.Start, 64<<10) }

// readAboveFooter reads the chunk as if the file ended where its footer starts, and the footer belonged to the last record.
func (s *scan) readAboveFooter() (err error) {
	size, above := s.in.File.Size, *s.in
	above.File.Size -= s.layout.FooterSize
	end := above.File.Size
	if inFooter := s.request.End - max(s.request.Start, end); inFooter > 0 {
		s.progress.add(inFooter)
	}
	if s.in, s.request.End = &above, min(s.request.End, end); s.request.Start < end {
		err = s.readChunk()
	}
	if s.report.Start >= end && s.request.Start > 0 {
		s.report.Start = size
	}
	if s.report.End >= end {
		s.report.End = size
	}
	return err
}

func (s *scan) readChunk() (err error) {
	stored := s.in.Cursor(s.ctx)
	switch start := s.request.Start; {
	case start == 0:
		s.origin, s.firstLine = s.layout.DataStart, s.layout.DataLine
	case start <= s.layout.DataStart:
		s.origin, s.report.Start = s.layout.DataStart, s.layout.DataStart
	case s.request.Proven:
		s.origin = start
	default:
		if s.origin, err = s.guessStart(); err != nil {
			return err
		}
		s.report.Start, stored.GiveUp = s.origin, s.request.End+s.reach()
	}
	stored.At, stored.Goal, stored.Progress = s.origin, s.request.End, s.request.Progress
	if skipped := min(s.origin, s.request.End) - s.request.Start; skipped > 0 {
		s.progress.add(skipped)
	}
	scanner := s.newScanner(stored)
	defer scanner.Close()
	return s.readRecords(scanner, s.request.End)
}

func (s *scan) newScanner(text io.Reader) *lex.Scanner {
	return lex.NewScanner(text, s.dialect, lex.Limits{Bytes: source.MaxRecordSize, Held: s.request.MaxRecord, Fields: s.format.options.MaxColumns})
}

// readRecords reads the records that start before end.
func (s *scan) readRecords(scanner *lex.Scanner, end int64) (err error) {
	s.batch = s.format.batches.Get().(*batch)
	defer s.format.recycle(s.batch)
	defer s.packer.Release()
	for more := true; more && s.origin+scanner.Offset() < end; {
		if more, err = s.readGroup(scanner, end); err != nil {
			return err
		}
	}
	return cmp.Or(s.flush(), s.finish(scanner))
}

func (s *scan) endRow(offset int64) {
	b := s.batch
	b.rows.Ends = append(b.rows.Ends, uint32(len(b.rows.Data)))
	b.offsets = append(b.offsets, s.origin+offset)
}

// take converts a record if it is a row, and reports whether others may follow it.
func (s *scan) take(record *lex.Record, decodable bool, place int, scanner *lex.Scanner) (more bool, err error) {
	switch s.format.kindOf(record, &s.layout, s.dialect) {
	case markedRecord:
		s.passed.marked++
		fallthrough
	case dataRecord:
		return true, s.convert(record, decodable, place)
	case blankLine:
		s.passed.blank++
	case repeatedHeader:
		s.passed.headers++
	case reorderedHeader:
		return false, s.reorderedError(record)
	case endOfData:
		return false, cmp.Or(s.flush(), s.readPastEnd(scanner))
	case commentLine:
	}
	return true, nil
}

// finish brings the report up to the scanner, and explains what stopped that, if anything did.
func (s *scan) finish(scanner *lex.Scanner) error {
	s.report.End, s.report.Lines = s.origin+scanner.Offset(), s.firstLine+scanner.Line()
	s.report.Warnings.Add(source.BlankLine, s.passed.blank)
	s.report.Warnings.Add(headerWarning, s.passed.headers)
	s.report.Warnings.Add(markWarning, s.passed.marked)
	s.report.Warnings.Add(reshapedWarning, s.passed.reshaped)
	s.report.Warnings.Add(source.EmptyPartitionValue, s.passed.emptied)
	if s.passed = (passedOver{}); scanner.Err() != nil {
		return s.format.scannerError(scanner, s.report.Lines+1)
	}
	return nil
}

// convert adds a record to the batch, rejects it, or under Force does both.
func (s *scan) convert(record *lex.Record, decodable bool, place int) (err error) {
	var original []byte
	if !decodable {
		if decodable, original, err = s.checkEncoding(record); err != nil {
			return err
		}
	}
	s.report.Records++
	rows := &s.batch.rows
	start := len(rows.Data)
	data, fault := s.packer.Pack(rows.Data, record, decodable, place)
	if record.Len() != s.layout.Fields || !record.SimpleQuotes || s.layout.TrailingDelimiter {
		fault = s.checkShape(record, fault)
	}
	keep := fault == nil || s.format.force
	if s.projector != nil {
		data, fault, keep = s.projector.Apply(data, start, fault, &s.report)
	}
	if fault != nil {
		err = s.reject(record, fault, original)
	}
	if err != nil || !keep {
		rows.Data = data[:start]
		return err
	}
	rows.Data = data
	s.endRow(record.Offset)
	s.passed.emptied += int64(s.packer.Emptied)
	return nil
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
func (s *scan) checkEncoding(record *lex.Record) (ok bool, original []byte, err error) {
	if ok = s.format.rules.Decodable(record.Content()); ok || s.format.encoding == nil {
		return ok, nil, nil
	}
	if original, err = s.original(record); err != nil {
		return false, nil, err
	}
	return lex.ValidUTF8(record.Raw()) && bytes.Equal(original, s.originals.encode(record.Raw())), original, nil
}

// original returns the bytes that a record of an encoded file was decoded from.
func (s *scan) original(record *lex.Record) ([]byte, error) {
	if s.originals == nil {
		stream, err := s.in.Stream(s.ctx, source.StreamBuffer, s.decompressorMemory())
		if err != nil {
			return nil, err
		}
		s.originals = s.format.originals(stream)
	}
	start := s.origin + record.Offset
	return s.originals.between(start, start+int64(len(record.Raw())))
}

// reject passes on a bad record. Its original bytes may have been looked up already.
func (s *scan) reject(record *lex.Record, fault *source.BadRecord, raw []byte) (err error) {
	if s.format.kindOf(record, &s.layout, s.dialect) == reorderedHeader {
		return s.reorderedError(record)
	}
	var lineEnd []byte
	if len(record.Raw()) == len(record.Content()) {
		lineEnd = s.format.lineEnd()
	}
	if s.format.encoding == nil {
		raw = record.Raw()
	} else if raw == nil {
		if raw, err = s.original(record); err != nil {
			return err
		}
	}
	if lineEnd != nil {
		if s.format.encoding != nil {
			lineEnd = s.originals.encode(lineEnd)
		}
		raw = slices.Concat(raw, lineEnd)
	}
	s.report.BadRecords++
	fault.Line, fault.Offset, fault.Raw = s.firstLine+record.Line+1, s.origin+record.Offset, raw
	fault.Hint = s.advise(record, fault)
	return s.sink.Reject(*fault)
}
