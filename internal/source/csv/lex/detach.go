package lex

// MostDetached is the longest text that Detach takes.
const MostDetached = bufferSize

// mostMarks bounds the lists of a detached scanner, which for empty fields are far longer than their text.
const mostMarks = 32 << 10

// Ready returns the text of the next records, as many as are whole without a further read, or nil as Next does.
// All of them must then be taken, by Next or by Detach.
func (s *Scanner) Ready() []byte {
	if !s.advance() {
		return nil
	}
	for size := s.lexable(); size > 0 && s.spilledSize == 0 && len(s.marks) < mostMarks; size = s.lexable() {
		s.step(size)
	}
	return s.record.Text[s.start:s.pastLineEnd(s.marks[s.ends[len(s.ends)-1].mark])]
}

// Detach moves the records that Ready returned to a scanner of their own, which another goroutine
// may read without lexing them again. Its offsets and lines go on from this one's. Close it after use.
func (s *Scanner) Detach() *Scanner {
	last := s.ends[len(s.ends)-1]
	next := s.pastLineEnd(s.marks[last.mark])

	part := NewScanner(nil, s.dialect, s.limits)
	part.buffer = append(part.buffer, s.record.Text[s.start:next]...)
	part.record.Text = part.buffer[:len(part.buffer)+Slack]
	part.record.Text[len(part.buffer)] = 0 // as in read
	part.marks, part.ends = append(part.marks[:0], s.marks[:last.mark+1]...), append(part.ends, s.ends...)
	part.origin, part.start, part.lexed, part.last = s.origin, s.start, int(next), s.last
	part.shift(int(s.start))

	s.start, s.last, s.nextEnd = next, last, len(s.ends)
	return part
}
