package json

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/pkg/row"
)

// batchSize keeps a batch in the second-level cache while its sink reads it.
const batchSize = 128 << 10

type batch struct {
	rows    row.Batch
	offsets []int64
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) reset() {
	b.rows.Reset()
	b.offsets = b.offsets[:0]
}

// scan is the reading of one chunk.
type scan struct {
	format *format
	in     *source.Input
	layout layout
	sink   source.Sink
	report source.Report

	window    window
	packer    *packer
	projector *source.Projector
	batch     *batch
	// enough, if set, is asked before each record whether to stop.
	enough func() bool
	// notLines says that a record has shared a line, or taken several.
	notLines bool
}

func (f *format) newScan(in *source.Input, l layout, sink source.Sink) *scan {
	s := &scan{format: f, in: in, layout: l, sink: sink, projector: in.NewProjector(), batch: batches.Get().(*batch)}
	s.packer = newPacker(f, &s.window.tokens, in.Columns, &s.layout)
	s.packer.isUnused = in.IsUnused
	return s
}

func (s *scan) open(text io.Reader, origin int64, maxRecord int) {
	s.window.open(text, origin, maxRecord)
	s.window.tokens.Transcoded, s.window.lines = s.layout.Transcoded, int64(s.format.options.SkipHeader)
}

func (s *scan) close() {
	s.window.close()
	if s.batch.reset(); cap(s.batch.rows.Data) <= 32*batchSize {
		batches.Put(s.batch)
	}
}

// Scan implements source.Format.
func (f *format) Scan(ctx context.Context, in *source.Input, request source.Request, sink source.Sink) (source.Report, error) {
	l, err := layoutOf(in.File)
	if err != nil {
		return source.Report{Start: request.Start, End: request.Start}, err
	}
	s := f.newScan(in, l, sink)
	defer s.close()
	s.packer.takeFolderValues(in)
	if in.File.Splittable() {
		err = s.readChunk(ctx, request)
	} else {
		err = s.readStream(ctx, request)
	}
	if err == nil {
		err = s.flush()
	}
	s.report.Lines = s.window.linesBefore(s.window.at)
	s.packer.addWarnings(&s.report.Warnings)
	return s.report, err
}

// readChunk guesses that a chunk's first record starts its first whole line. That fails only amid
// a record of several lines, since a string cannot hold a line end.
func (s *scan) readChunk(ctx context.Context, request source.Request) error {
	w, stored := &s.window, s.in.Cursor(ctx)
	stored.At, stored.Goal = request.Start, request.End
	if !request.Proven {
		stored.At, stored.GiveUp = request.Start-1, request.End+max(request.End-request.Start, 64<<10)
	}
	if before := request.Start - stored.At; request.Progress != nil {
		stored.Progress = func(bytes int64) { request.Progress(bytes - before); before = 0 }
	}
	s.open(stored, stored.At, request.MaxRecord)
	s.report.Start, s.report.End = request.Start, request.Start
	if !request.Proven {
		if err := w.skipLine(); err != nil {
			return err
		}
		s.report.Start, w.lines, w.counted = w.offset(), 0, w.at
	}
	err := s.readLines(request.End)
	s.report.End = w.offset()
	return err
}

func (s *scan) readStream(ctx context.Context, request source.Request) error {
	decode := func(stream io.Reader) io.Reader { return s.format.decode(stream, &s.layout) }
	text := s.in.ReadAhead(ctx, max(0, request.Memory-s.format.footerMemory()), decode, request.Progress)
	defer text.Close()
	s.open(s.format.dropLines(text), 0, request.MaxRecord)
	s.report.End = s.in.File.Size
	return s.readAll()
}

func (s *scan) readAll() error {
	if s.layout.Array {
		return s.readArray()
	}
	return s.readLines(math.MaxInt64)
}

// keep ends the record that the packer has made a row of in data, and that lies in the window up to
// a position. It adds the row to the batch, rejects it, or under Force does both.
func (s *scan) keep(data []byte, end int) error {
	w, p, rows := &s.window, s.packer, &s.batch.rows
	if end-w.at > w.maxRecord {
		if size := len(trimLineEnd(w.tokens.Text[w.at:end])); size > w.maxRecord {
			return sizeError(s.line(w.at), size)
		}
	}
	if p.unusual {
		if err := s.judgeKeys(); err != nil {
			return err
		}
	}
	s.report.Records++
	offset := w.offset()
	fault, keep := p.fault, p.fault == nil || s.format.force
	if s.projector != nil {
		data, fault, keep = s.projector.Apply(data, len(rows.Data), fault, &s.report)
	}
	var err error
	if fault != nil {
		err = s.reject(*fault, end)
	}
	if err != nil || !keep {
		rows.Data, w.at = data[:len(rows.Data)], end
		return err
	}
	w.at, p.allEmptied = end, p.allEmptied+p.emptied
	rows.Data, rows.Ends = data, append(rows.Ends, uint32(len(data)))
	s.batch.offsets = append(s.batch.offsets, offset)
	if len(data) < batchSize {
		return nil
	}
	return s.flush()
}

// judgeKeys counts or refuses the extra keys of a record, and refuses one that lacks a key whose folder has no valid value.
func (s *scan) judgeKeys() error {
	p := s.packer
	err := p.folderError
	for _, k := range p.extras {
		if k.count++; k.count == 1 && s.format.extraFails && err == nil {
			_, err = s.in.JudgeExtra([]string{k.path})
		}
		if !k.remembered {
			p.countExtra(k)
		}
	}
	if fault, ok := errors.AsType[*source.FormatError](err); ok {
		fault.Line = s.line(s.window.at)
	}
	return err
}

func (s *scan) reject(bad source.BadRecord, end int) error {
	w := &s.window
	s.report.BadRecords++
	bad.Offset = w.offset()
	if bad.Line, bad.Raw = s.line(w.at), w.tokens.Text[w.at:end]; bad.Raw[len(bad.Raw)-1] != '\n' {
		bad.Raw = slices.Concat(bad.Raw, newline)
	}
	if s.layout.Array { // all of which may be on one line
		bad.Hint += fmt.Sprintf(" (this is record %d of the array)", s.report.Records)
	}
	return s.sink.Reject(bad)
}

func (s *scan) flush() error {
	if s.batch.rows.Len() == 0 {
		return nil
	}
	defer s.batch.reset()
	return s.sink.Rows(&s.batch.rows, s.batch.offsets)
}

// line returns the number of the line that holds a position.
func (s *scan) line(at int) int64 { return s.window.linesBefore(at) + 1 }

// advance reads more of the record in hand.
func (s *scan) advance() error {
	w := &s.window
	if err := w.advance(); !errors.Is(err, errFull) {
		return err
	}
	line := s.line(w.at)
	size, err := w.measure()
	if err != nil {
		return err
	}
	return sizeError(line, max(size, w.maxRecord+1))
}

func sizeError(line int64, size int) error {
	if size <= source.MaxRecordSize {
		return &source.TooLargeError{Size: size}
	}
	return source.FormatErrorf(line, "the record is longer than the limit of %d MiB; %s", source.MaxRecordSize>>20, unwrapHint)
}
