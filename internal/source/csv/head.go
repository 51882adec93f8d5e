package csv

import (
	"errors"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// A header must lie within the first headerLines lines and the first headSize bytes.
const (
	headerLines = 100
	headSize    = 4 << 20
	headRead    = 4 << 10
)

const longestLineEnd = 8

var errHeadEnds = errors.New("the head of the file ends")

// head remembers the start of a file's text, so that it can be parsed in several dialects.
type head struct {
	input io.Reader
	text  []byte
	err   error
	// offset and line count the bytes and the line ends that were dropped from before text.
	offset, line int64
}

func (h *head) drop(size int) { h.text, h.offset = h.text[size:], h.offset+int64(size) }

// dropLines drops so many physical lines, or all that there are.
func (h *head) dropLines(count int, d *lex.Dialect) {
	for count > 0 {
		switch _, end := d.FindLineEnd(h.text); {
		case end >= 0 && (end < len(h.text) || h.err != nil): // a CR at the very end may be half of a CRLF
			h.drop(end)
			h.line++
			count--
		case h.err != nil:
			h.drop(len(h.text))
			return
		default:
			h.drop(max(0, len(h.text)-longestLineEnd))
			h.grow()
		}
	}
}

// grow reads more of the text.
func (h *head) grow() {
	size := min(max(len(h.text), headRead), headSize-len(h.text))
	if size == 0 {
		h.err = errHeadEnds
		return
	}
	h.text = slices.Grow(h.text, size)
	for goal := len(h.text) + size; len(h.text) < goal && h.err == nil; {
		var n int
		n, h.err = h.input.Read(h.text[len(h.text):goal])
		h.text = h.text[:len(h.text)+n]
	}
}

// failure returns the error that kept the text from being read, if there was one.
func (h *head) failure() error {
	if errors.Is(h.err, io.EOF) || errors.Is(h.err, errHeadEnds) {
		return nil
	}
	return h.err
}

// headReader reads a head from some offset on.
type headReader struct {
	head *head
	at   int
}

func (r *headReader) Read(p []byte) (int, error) {
	for r.at >= len(r.head.text) {
		if r.head.err != nil {
			return 0, r.head.err
		}
		r.head.grow()
	}
	n := copy(p, r.head.text[r.at:])
	r.at += n
	return n, nil
}

func (f *format) scanHead(h *head, from int64, dialect *lex.Dialect) *lex.Scanner {
	return lex.NewScanner(&headReader{h, int(from - h.offset)}, dialect, lex.Limits{Bytes: source.MaxRecordSize, Fields: f.options.MaxColumns})
}
