package json

import (
	"bytes"
	"errors"
	"io"
	"sync"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/json/token"
)

const (
	// windowSize is enough to hide the cost of a read, and little enough to be parsed out of the second-level cache.
	windowSize = 256 << 10
	// firstRead keeps a look at the head of a file cheap. Later reads grow.
	firstRead = 16 << 10
	// lookahead is the room beside the longest record, for what shows that it has ended.
	lookahead = 4 << 10
)

type windowArray [windowSize + token.Slack]byte

var windowArrays = sync.Pool{New: func() any { return new(windowArray) }}

// window holds a stretch of a file's text, from the start of the record in hand on.
type window struct {
	// tokens.Text is the stretch, and at the position in it of the first byte that is still needed.
	tokens token.Scanner
	at     int
	// origin is the offset in the file's text of position 0.
	origin int64
	atEOF  bool

	input     io.Reader
	maxRecord int
	array     *windowArray
	// lines counts the line ends before the position counted.
	lines   int64
	counted int
}

func (w *window) open(input io.Reader, origin int64, maxRecord int) {
	*w = window{input: input, origin: origin, maxRecord: maxRecord, array: windowArrays.Get().(*windowArray)}
	w.array[0], w.tokens.Text = 0, w.array[:token.Slack]
}

func (w *window) close() { windowArrays.Put(w.array) }

func (w *window) offset() int64 { return w.origin + int64(w.at) }

// rest returns the text from a position on.
func (w *window) rest(at int) []byte { return w.tokens.Text[at:w.tokens.End()] }

// isShort reports whether a position is where the window ends but the text goes on.
func (w *window) isShort(at int) bool { return at >= w.tokens.End() && !w.atEOF }

// linesBefore counts the line ends before a position, which is not before w.at.
func (w *window) linesBefore(at int) int64 {
	w.lines += int64(bytes.Count(w.tokens.Text[w.counted:w.at], newline))
	w.counted = w.at
	return w.lines + int64(bytes.Count(w.tokens.Text[w.at:at], newline))
}

var newline = []byte{'\n'}

// errFull says that the window holds more than the longest record.
var errFull = errors.New("the window is full")

// advance drops the text before w.at and reads on. It at least doubles what is kept, so that
// parsing a long record again after each advance costs only twice as much in all.
func (w *window) advance() error {
	kept, most := w.rest(w.at), w.maxRecord+lookahead
	if len(kept) >= most {
		return errFull
	}
	w.linesBefore(w.at)
	size := max(min(2*w.tokens.End(), windowSize), firstRead, min(2*len(kept), most))
	if size > windowSize && size > most/2 {
		size = max(size, most) // in one step, so the old text and the new are never twice the limit
	}
	text := w.tokens.Text
	if cap(text) < size+token.Slack {
		text = make([]byte, size+token.Slack)
	}
	text = text[:size+token.Slack]
	end := copy(text, kept)
	w.origin, w.at, w.counted = w.offset(), 0, 0

	var err error
	for goal := min(2*end+1, size); end < goal && err == nil; {
		var n int
		n, err = w.input.Read(text[end:size])
		end += n
	}
	text[end], w.tokens.Text = 0, text[:end+token.Slack]
	if w.atEOF = errors.Is(err, io.EOF); w.atEOF {
		return nil
	}
	return err
}

// skipSpace drops white space, however much, and returns the next byte, or io.EOF.
func (w *window) skipSpace() (byte, error) {
	for w.at = w.tokens.Space(w.at); w.isShort(w.at); w.at = w.tokens.Space(w.at) {
		if err := w.advance(); err != nil {
			return 0, err
		}
	}
	if w.at == w.tokens.End() {
		return 0, io.EOF
	}
	return w.tokens.Text[w.at], nil
}

// skipLine drops the text up to the start of the next line.
func (w *window) skipLine() error {
	for {
		if w.at = w.lineEnd(w.at); w.at < w.tokens.End() {
			w.at++
			return nil
		}
		if w.atEOF {
			return nil
		}
		if err := w.advance(); err != nil {
			return err
		}
	}
}

// lineEnd returns the position of the first line feed from a position on, or the end of the window.
func (w *window) lineEnd(at int) int {
	if size := bytes.IndexByte(w.rest(at), '\n'); size >= 0 {
		return at + size
	}
	return w.tokens.End()
}

// measure reads on through a record that does not fit the window, to learn about how long it is.
// It goes by quotes, brackets and line starts alone, and stops once past the limit of any record.
func (w *window) measure() (size int, err error) {
	var depth int
	var inString, escaped bool
	var last byte
	for size <= source.MaxRecordSize {
		for _, c := range w.rest(w.at) {
			switch {
			case c == '\n' && (inString || depth <= 0), c == '{' && last == '\n':
				return size, nil
			case escaped:
				escaped = false
			case inString:
				inString, escaped = c != '"', c == '\\'
			case c == '"':
				inString = true
			case c == '{' || c == '[':
				depth++
			case c == '}' || c == ']':
				if depth--; depth == 0 {
					return size + 1, nil
				}
			}
			size, last = size+1, c
		}
		if w.at = w.tokens.End(); w.atEOF {
			break
		}
		if err := w.advance(); err != nil {
			return size, err
		}
	}
	return size, nil
}
