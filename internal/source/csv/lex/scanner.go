package lex

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sync"
)

// The faults that stop a Scanner. Each concerns the record at its Offset and Line.
var (
	ErrUnclosedQuote = errors.New("a quote is never closed")
	ErrTooLong       = errors.New("the record is too long")
	ErrTooWide       = errors.New("the record has too many fields")
)

// Limits bound a record, and with it a Scanner's memory.
type Limits struct {
	Bytes  int // without the line end
	Fields int
	// Held, if set, is the longest record to keep. A longer one is ErrTooLong too, but is
	// read on without being kept, to learn its size, or that it breaks another rule.
	Held int
}

const (
	// bufferSize is how much is read at once: enough to hide the cost of a read,
	// and little enough to be parsed out of the second-level cache.
	bufferSize = 256 << 10
	// keptBuffers bounds the memory that outlives a long record.
	keptBuffers = 16
)

type bufferArray [bufferSize + Slack]byte

var (
	buffers  = sync.Pool{New: func() any { return new(bufferArray) }}
	scanners = sync.Pool{New: func() any { return new(Scanner) }}
)

// Scanner reads records. Positions count from the start of the text in hand,
// which is the spilled buffers and then the buffer.
type Scanner struct {
	lexer
	input  io.Reader
	limits Limits
	record Record
	group  Group
	atEOF  bool
	err    error

	buffer []byte // the filled part of a bufferArray
	// spilled holds the buffers that a long record has filled. Joining them once, when its end
	// is in sight, copies each byte once and never holds more than twice the record.
	spilled     [][]byte
	spilledSize int
	joined      []byte
	dropped     bool // the record outgrew Limits.Held, so spilled lacks some of it

	origin  int64  // the offset of position 0
	lexed   int    // the position that the lexer has reached
	start   uint32 // the position of the next record
	last    recordEnd
	nextEnd int // the place of the next record in ends
}

// NewScanner returns a scanner of input, which starts with a record. Close it after use.
func NewScanner(input io.Reader, d *Dialect, limits Limits) *Scanner {
	limits.Held = min(cmp.Or(limits.Held, limits.Bytes), limits.Bytes)
	s := scanners.Get().(*Scanner)
	*s = Scanner{lexer: s.lexer, input: input, limits: limits, buffer: buffers.Get().(*bufferArray)[:0]}
	s.reset(d)
	s.marks = append(s.marks, 0) // a record's bounds start one mark early
	s.record = Record{dialect: d, Gap: uint32(len(d.delimiter))}
	return s
}

// Close gives the scanner's memory to later ones.
func (s *Scanner) Close() {
	recycle(s.buffer)
	*s = Scanner{lexer: s.lexer}
	scanners.Put(s)
}

func recycle(buffer []byte) { buffers.Put((*bufferArray)(buffer[:cap(buffer)])) }

// Offset returns the number of bytes before the next record.
func (s *Scanner) Offset() int64 { return s.origin + int64(s.start) }

// Line returns the number of line ends before the next record.
func (s *Scanner) Line() int64 { return s.last.lines }

// Err returns what made Next return nil, or nil at the end of the text.
func (s *Scanner) Err() error { return s.err }

// Unfinished describes the record that a fault concerns: its start, as far as that
// is at hand, the bytes of it that were read, and whether reading stopped inside quotes.
func (s *Scanner) Unfinished() (head []byte, size int, quoted bool) {
	head, end, quoted := s.buffer, s.lexed, s.state&(inQuotes|afterEscape) != 0
	if s.nextEnd < len(s.ends) {
		head, end, quoted = s.record.Text, int(s.marks[s.ends[s.nextEnd].mark]), false
	}
	if len(s.spilled) > 0 {
		head = s.spilled[0]
	}
	head = head[:min(end, len(head))]
	return head[min(int(s.start), len(head)):], end - int(s.start), quoted
}

// Next returns the next record, or nil at the end or after a fault.
func (s *Scanner) Next() *Record {
	if s.nextEnd == len(s.ends) && !s.advance() || s.dropped {
		return nil
	}
	r, end := &s.record, s.ends[s.nextEnd]
	r.Bounds = s.marks[s.last.mark : end.mark+1]
	r.Bounds[0] = s.start - r.Gap
	r.start, r.end = s.start, s.marks[end.mark]
	if int(r.end-r.start) > s.limits.Held || r.Len() > s.limits.Fields {
		s.err = cmp.Or(s.checkLimits(0, r.Len()), ErrTooLong)
		return nil
	}
	r.next = s.pastLineEnd(r.end)
	r.SimpleQuotes, r.Offset, r.Line = end.irregular == s.last.irregular, s.Offset(), s.last.lines
	s.start, s.last = r.next, end
	s.nextEnd++
	return r
}

// pastLineEnd returns the position of the record after the one that ends at end.
func (s *Scanner) pastLineEnd(end uint32) uint32 {
	if int(end) >= s.lexed { // the text ends without a line end
		return end
	}
	if size := len(s.dialect.lineSeparator); size > 0 {
		return end + uint32(size)
	}
	if text := s.record.Text; text[end] == '\r' && text[end+1] == '\n' {
		return end + 2
	}
	return end + 1
}

func (s *Scanner) checkLimits(size, fields int) error {
	switch {
	case fields > s.limits.Fields:
		return ErrTooWide
	case size > s.limits.Bytes:
		return ErrTooLong
	}
	return nil
}

// advance lexes until at least one more record is whole.
func (s *Scanner) advance() bool {
	if s.input == nil { // it was detached
		return false
	}
	s.marks = s.marks[:copy(s.marks, s.marks[s.last.mark:])]
	s.ends, s.nextEnd, s.last.mark = s.ends[:0], 0, 0
	if s.spilledSize > 0 && s.spilled == nil { // the joined records are done
		s.shift(s.spilledSize)
		s.spilledSize, s.record.Text = 0, nil
	}
	for len(s.ends) == 0 && s.err == nil {
		size := s.lexable()
		switch s.err = s.checkLimits(s.lexed-int(s.start), len(s.marks)); {
		case s.err != nil:
		case size > 0:
			s.step(size)
		case !s.atEOF:
			s.read()
		case s.state&(inQuotes|afterEscape) != 0:
			s.err = ErrUnclosedQuote
		case int(s.start) == s.lexed:
			return false
		default:
			s.ends = append(s.ends, recordEnd{mark: uint32(len(s.marks)), irregular: s.irregular, lines: s.lines})
			s.marks = append(s.marks, uint32(s.lexed))
		}
	}
	if s.err == nil && s.dropped {
		s.err = ErrTooLong
	}
	if s.err != nil {
		return false
	}
	s.record.Text = s.buffer[:len(s.buffer)+Slack]
	if len(s.spilled) > 0 {
		s.join()
	}
	return true
}

// lexable returns how many bytes of the buffer the next step can take.
func (s *Scanner) lexable() int {
	size := len(s.buffer) - (s.lexed - s.spilledSize)
	if !s.atEOF {
		size = max(0, size-lookahead) &^ (blockSize - 1)
	}
	return min(size, stepSize)
}

func (s *Scanner) step(size int) {
	s.marks = slices.Grow(s.marks, size+blockSize)
	s.lex(s.buffer[s.lexed-s.spilledSize:], size, uint32(s.lexed))
	s.lexed += size
}

// read adds to the buffer.
func (s *Scanner) read() {
	if len(s.buffer) > bufferSize-stepSize {
		s.makeRoom()
	}
	n, err := s.input.Read(s.buffer[len(s.buffer):bufferSize])
	s.buffer = s.buffer[:len(s.buffer)+n]
	s.buffer[:cap(s.buffer)][len(s.buffer)] = 0 // a stale LF must not complete a final CR
	if s.atEOF = errors.Is(err, io.EOF); !s.atEOF {
		s.err = err
	}
}

// makeRoom drops the records that are done, and spills the next if it fills much of the buffer.
func (s *Scanner) makeRoom() {
	if done := min(int(s.start), s.lexed); len(s.spilled) == 0 {
		s.buffer = s.buffer[:copy(s.buffer, s.buffer[done:])]
		s.shift(done)
	}
	if len(s.buffer) <= bufferSize/2 {
		return
	}
	full, lexed := s.buffer, s.lexed-s.spilledSize
	if s.dropped = len(s.spilled) > 0 && s.lexed-int(s.start) > s.limits.Held; !s.dropped {
		s.spilled, s.buffer = append(s.spilled, full[:lexed]), buffers.Get().(*bufferArray)[:0]
	}
	s.buffer, s.spilledSize = append(s.buffer[:0], full[lexed:]...), s.lexed
}

// shift moves position 0 forward.
func (s *Scanner) shift(by int) {
	for i := range s.marks {
		s.marks[i] -= uint32(by)
	}
	s.origin += int64(by)
	s.lexed -= by
	s.start -= uint32(by)
}

// join makes one text of the spilled buffers and the buffer, for the records that are ready.
func (s *Scanner) join() {
	size := s.spilledSize + len(s.buffer) + Slack
	text := s.joined[:0]
	if cap(text) < size {
		text = make([]byte, 0, size+bufferSize)
	}
	for i, spilled := range s.spilled {
		text = append(text, spilled...)
		if i < keptBuffers {
			recycle(spilled)
		}
	}
	text = append(text, s.buffer[:len(s.buffer)+Slack]...)
	s.record.Text = text
	if len(s.spilled) <= keptBuffers {
		s.joined = text
	}
	s.spilled = nil
}
