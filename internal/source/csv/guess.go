package csv

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// The sizes of the window that a guess is based on.
const (
	leastProbe = 2 << 10
	usualProbe = 32 << 10
	mostProbe  = 4 << 20
)

// guessStart finds where the chunk's first record seems to start.
//
// After the first line end, the text is either at the start of a record or inside quotes.
// The guess parses a window both ways, and takes the one under which it has fewer faults.
func (s *scan) guessStart() (int64, error) {
	stored := s.in.Cursor(s.ctx)
	stored.GiveUp = s.request.End + s.reach()
	size := int(min(max(s.request.End-s.request.Start, leastProbe), usualProbe))
	window, err := s.afterLineEnd(stored, size)
	if err != nil {
		return 0, err
	}
	line := stored.At - int64(len(window)-1)
	if s.format.options.NoQuote {
		return line, nil
	}
	// The byte before the line belongs to the line end. As a quote, it sets up the second parse.
	window[0] = s.format.options.Quote[0]
	for {
		if window, err = extend(window, stored, size-len(window)); err != nil {
			return 0, err
		}
		atEOF := stored.At == s.in.File.Size
		outside := s.try(window[1:], atEOF, false)
		if outside.faults == 0 {
			return line, nil
		}
		inside := s.try(window, atEOF, true)
		if inside.records > 0 && inside.faults < outside.faults {
			return line + inside.firstEnd - 1, nil
		}
		// Only a window that is mostly faults, and has no end to the supposed quote, is worth widening.
		if size *= 4; inside.records > 0 || 2*outside.faults < outside.records || atEOF || int64(size) > min(mostProbe, s.reach()) {
			return line, nil
		}
	}
}

// afterLineEnd reads until it finds the first line that starts within the chunk or after it.
// It returns the text that it read from one byte before that line.
func (s *scan) afterLineEnd(stored *source.Cursor, size int) (window []byte, err error) {
	const lookBack = 32 // to count the escapes before a line end
	first := max(0, s.request.Start-int64(max(1, len(s.format.options.LineSeparator))))
	stored.At = max(0, first-lookBack)
	from := int(first - stored.At)
	for {
		if window, err = extend(window, stored, size); err != nil {
			return nil, err
		}
		next, atEOF := s.dialect.NextLine(window, min(from, len(window))), stored.At >= s.in.File.Size
		switch {
		case next >= 0 && (next < len(window) || atEOF): // a CR at the very end may be half of a CRLF
			return window[next-1:], nil
		case atEOF:
			return make([]byte, 1), nil
		}
		done := max(0, len(window)-longestLineEnd-lookBack)
		from = max(from, len(window)-longestLineEnd) - done
		window = window[:copy(window, window[done:])]
	}
}

// extend appends up to size more bytes to window.
func extend(window []byte, input io.Reader, size int) ([]byte, error) {
	if size <= 0 {
		return window, nil
	}
	window = slices.Grow(window, size)
	n, err := io.ReadFull(input, window[len(window):len(window)+size])
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = nil
	}
	return window[:len(window)+n], err
}

// trial is the outcome of parsing a window under one supposition.
type trial struct {
	records, faults int
	firstEnd        int64
}

// try parses a window, whose first record lacks its start if partial.
func (s *scan) try(window []byte, atEOF, partial bool) (t trial) {
	scanner := s.format.scanText(window, s.dialect)
	defer scanner.Close()
	var scratch []byte
	for record := scanner.Next(); record != nil; record = scanner.Next() {
		cutShort := !atEOF && scanner.Offset() == int64(len(window))
		if !cutShort {
			if t.records++; t.records == 1 {
				t.firstEnd = scanner.Offset()
			}
		}
		if record.IsComment() || record.IsBlank() {
			continue
		}
		count, wanted := s.layout.fieldCount(record), s.layout.Fields
		if count > wanted || count < wanted && !cutShort && (!partial || t.records > 1) {
			t.faults++
		}
		t.faults += s.quoteFaults(record, &scratch)
	}
	if scanner.Err() != nil && atEOF {
		t.faults += 2
	}
	if head, _, quoted := scanner.Unfinished(); quoted && !atEOF && !partial && t.records == 0 && len(head) > 0 && int(head[0]) == s.dialect.OpeningQuote() {
		t.faults++ // the quote that seems to open all this may well close a field
	}
	return t
}

// quoteFaults counts the quotes that look misplaced, as they do when a parse has them inside out.
func (s *scan) quoteFaults(record *lex.Record, scratch *[]byte) (faults int) {
	quote := s.format.options.Quote[0]
	if bytes.IndexByte(record.Content(), quote) < 0 {
		return 0
	}
	for i := range record.Len() {
		switch text, quoting := s.dialect.Unquote(record.Field(i), scratch); {
		case quoting == lex.Malformed:
			faults += 2
		case quoting == lex.Bare && bytes.HasSuffix(text, []byte{quote}) && !s.dialect.IsEscaped(text, len(text)-1):
			faults++
		}
	}
	return faults
}
