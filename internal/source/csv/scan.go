package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"math"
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
	unused    []int // the fields that no column reads
	batch     *batch
	originals *originals // opened by the first bad record of an encoded file

	// origin and firstLine count the bytes and line ends that the scanner starts after.
	origin, firstLine int64
}

// Scan implements source.Format.
func (f *format) Scan(ctx context.Context, in *source.Input, request source.Request, sink source.Sink) (source.Report, error) {
	s := &scan{format: f, ctx: ctx, in: in, request: request, sink: sink, report: source.Report{Start: request.Start, End: request.Start}}
	err := s.prepare()
	if err != nil {
		return s.report, err
	}
	s.batch = f.batches.Get().(*batch)
	defer s.close()
	if in.File.Splittable() {
		err = s.readChunk()
	} else {
		err = s.readStream()
	}
	return s.report, err
}

func (s *scan) prepare() (err error) {
	if s.layout, err = layoutOf(s.in.File); err != nil {
		return err
	}
	if s.dialect = s.format.dialectOf(s.layout.Delimiter); s.dialect == nil {
		return failure.Internal.Errorf("%q was inspected under other options", s.in.File.Location)
	}
	s.unused = s.layout.unusedFields(len(namesRead(s.in.Columns)))
	s.packer, err = s.format.rules.NewPacker(s.dialect, s.in.Columns, s.layout.Places)
	return failure.Usage.Mark(err)
}

func (s *scan) close() {
	if s.batch.reset(); cap(s.batch.rows.Data) <= 32*batchSize {
		s.format.batches.Put(s.batch)
	}
}

func (b *batch) reset() {
	b.rows.Reset()
	b.offsets = b.offsets[:0]
}

// reach is how far past its end a scan that is not proven may read.
func (s *scan) reach() int64 { return max(s.request.End-s.request.Start, 64<<10) }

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
	if skipped := min(s.origin, s.request.End) - s.request.Start; skipped > 0 && s.request.Progress != nil {
		s.request.Progress(skipped)
	}
	return s.readRecords(stored, s.request.End)
}

func (s *scan) readStream() error {
	decode := func(stream io.Reader) io.Reader { return s.format.decode(stream, source.StreamBuffer) }
	text := s.in.ReadAhead(s.ctx, s.decompressorMemory(), decode, s.request.Progress)
	defer text.Close()
	s.origin, s.firstLine = s.layout.DataStart, s.layout.DataLine
	_, err := io.CopyN(io.Discard, text, s.origin)
	if err == nil {
		err = s.readRecords(text, math.MaxInt64)
		s.report.End = s.in.File.Size
	}
	if short, ok := errors.AsType[*source.MemoryError](err); ok {
		short.Need *= s.format.decompressors()
	}
	return err
}

func (s *scan) decompressorMemory() int64 { return s.request.Memory / s.format.decompressors() }

// readRecords reads the records that start before end.
func (s *scan) readRecords(text io.Reader, end int64) error {
	limits := lex.Limits{Bytes: source.MaxRecordSize, Held: s.request.MaxRecord, Fields: s.format.options.MaxColumns}
	scanner := lex.NewScanner(text, s.dialect, limits)
	defer scanner.Close()
	allDecodable := false
	for s.origin+scanner.Offset() < end {
		record := scanner.Next()
		if record == nil {
			break
		}
		if ready := scanner.Batch(); ready != nil {
			allDecodable = s.format.rules.Decodable(ready)
		}
		switch {
		case record.IsComment():
		case record.IsBlank() && s.format.options.SkipEmptyLines:
			s.report.BlankLines++
		default:
			if err := s.convert(record, allDecodable); err != nil {
				return err
			}
		}
	}
	s.report.End, s.report.Lines = s.origin+scanner.Offset(), s.firstLine+scanner.Line()
	if scanner.Err() != nil {
		return s.format.scannerError(scanner, s.report.Lines+1)
	}
	return s.flush()
}

// convert adds a record to the batch, rejects it, or under Force does both.
func (s *scan) convert(record *lex.Record, decodable bool) (err error) {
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
	if record.Len() != s.layout.Fields || !record.SimpleQuotes || s.layout.TrailingDelimiter {
		fault = s.checkShape(record, fault)
	}
	if fault != nil {
		if err := s.reject(record, fault, original); err != nil || !s.format.force {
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
	fault.Line, fault.Raw = s.firstLine+record.Line+1, raw
	fault.Hint = cmp.Or(s.recordHint(record, fault), fault.Hint)
	return s.sink.Reject(*fault)
}

// lineEnd is what ends a last line that lacks one, when it is saved.
func (f *format) lineEnd() []byte { return []byte(cmp.Or(f.options.LineSeparator, "\n")) }
