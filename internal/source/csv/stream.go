package csv

import (
	"errors"
	"io"
	"math"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// readStream reads the whole of a file that is compressed or encoded.
func (s *scan) readStream() (err error) {
	s.report.End, s.report.Lines = s.layout.DataStart, s.layout.DataLine
	parsers := s.parsers()
	if parsers > 1 {
		err = s.readInParallel(parsers)
	}
	if parsers <= 1 || errors.Is(err, errParsersTookMemory) {
		err = s.readRest(s.decompressorMemory(), s.progress.add, func(scanner *lex.Scanner) error {
			return s.readRecords(scanner, math.MaxInt64)
		})
	}
	if short, ok := errors.AsType[*source.MemoryError](err); ok {
		short.Need = s.format.streamMemory(short.Need)
	}
	s.report.End = s.in.File.Size
	return err
}

// readRest opens the file, and calls read with a scanner of the records that the report does not cover yet.
func (s *scan) readRest(memory int64, progress func(int64), read func(*lex.Scanner) error) error {
	decode := func(stream io.Reader) io.Reader { return s.format.decode(stream, source.StreamBuffer) }
	ahead := s.in.ReadAhead(s.ctx, memory, decode, progress)
	defer ahead.Close()
	text := s.format.withoutFooter(ahead)
	s.origin, s.firstLine, s.progress.read = s.report.End, s.report.Lines, 0
	if _, err := io.CopyN(io.Discard, text, s.origin); err != nil {
		return err
	}
	scanner := s.newScanner(text)
	defer scanner.Close()
	return read(scanner)
}

// streamProgress tells of each stored byte once, even if the file is opened again.
type streamProgress struct {
	tell       func(int64)
	read, told int64
}

func (p *streamProgress) add(bytes int64) {
	p.read += bytes
	fresh := max(0, p.read-p.told)
	if p.told += fresh; p.tell != nil {
		p.tell(fresh)
	}
}

// streamMemory returns the Request.Memory that a stream takes, given what one decompressor does.
// Under ENCODING, a second one serves originals.
func (f *format) streamMemory(decompressor int64) int64 {
	if f.encoding != nil {
		decompressor *= 2
	}
	if f.options.SkipFooter > 0 {
		return decompressor + source.FooterMemory
	}
	return decompressor
}

// decompressorMemory is the inverse of streamMemory.
func (s *scan) decompressorMemory() int64 {
	memory := max(0, s.request.Memory-s.format.streamMemory(0))
	if s.format.encoding != nil {
		return memory / 2
	}
	return memory
}
