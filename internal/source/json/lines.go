package json

import (
	"bytes"

	"github.com/carbonload/carbonload/internal/source/json/token"
)

const byteOrderMark = "\xef\xbb\xbf"

// readLines reads the records that start before an offset.
//
// A record is a value that starts a line, or follows another object on its line, and it may take
// any number of lines. If it is not valid, the line that it starts on is one bad record.
func (s *scan) readLines(end int64) (err error) {
	w := &s.window
	for err == nil && w.offset() < end && (w.at < w.tokens.End() || !w.atEOF) && (s.enough == nil || !s.enough()) {
		err = s.readLine()
	}
	return err
}

// readLine reads one record or blank line, or else more text.
func (s *scan) readLine() error {
	w, t := &s.window, &s.window.tokens
	start := w.at
	if t.Text[start] != '{' {
		if w.isShort(start + len(byteOrderMark)) {
			return s.advance()
		}
		if bytes.HasPrefix(w.rest(start), []byte(byteOrderMark)) { // joined files have one each
			w.at += len(byteOrderMark)
			return nil
		}
		switch start = pastBlanks(t.Text, start); {
		case w.isShort(start):
			return s.advance()
		case start == t.End() || t.Text[start] == '\n':
			w.at = min(start+1, t.End())
			return nil
		}
	}
	data, end := s.packer.pack(s.batch.rows.Data, start)
	if s.enough != nil && t.Error == token.None && w.lineEnd(start) < end {
		s.notLines = true
	}
	switch end = pastBlanks(t.Text, end); {
	case t.Error != token.None:
	case t.Text[end] == '\n':
		return s.keep(data, end+1)
	case w.isShort(end + len(byteOrderMark)):
		return s.advance()
	case end == t.End():
		return s.keep(data, end)
	case t.Text[start] == '{' && (t.Text[end] == '{' || bytes.HasPrefix(w.rest(end), []byte(byteOrderMark))):
		s.notLines = true
		return s.keep(data, end)
	default:
		t.Fail(token.WantEnd, end)
	}
	return s.readBrokenLine(start)
}

// pastBlanks passes the white space within a line.
func pastBlanks(text []byte, at int) int {
	for text[at] == ' ' || text[at] == '\r' || text[at] == '\t' {
		at++
	}
	return at
}

// readBrokenLine deals with a record that starts at a position and has a syntax error. Where
// the next record may start other than on the next line, reading on could lose rows, or take
// a nested object for one, so the error ends the scan.
func (s *scan) readBrokenLine(start int) error {
	w, t := &s.window, &s.window.tokens
	lineEnd := w.lineEnd(start)
	switch {
	case t.Error == token.TooDeep && t.ErrorAt < lineEnd:
		return s.syntaxError()
	case w.isShort(lineEnd) || w.isShort(t.ErrorAt):
		return s.advance()
	case t.ErrorAt > lineEnd && s.goesOn(start, lineEnd),
		t.ErrorAt < lineEnd && bytes.Contains(t.Text[t.ErrorAt:lineEnd], []byte(`}{"`)):
		return s.syntaxError()
	}
	data := s.packer.packBroken(s.batch.rows.Data, lineFault(t, w.at, lineEnd))
	return s.keep(data, min(lineEnd+1, t.End()))
}

// goesOn reports whether a line that leaves its value open was pretty-printed, rather than cut.
func (s *scan) goesOn(start, lineEnd int) bool {
	w, t := &s.window, &s.window.tokens
	next := t.Space(lineEnd)
	line := bytes.TrimSpace(t.Text[start:lineEnd])
	indent := next - (bytes.LastIndexByte(t.Text[:next], '\n') + 1)
	switch indented := indent > start-w.at; {
	case next == t.End():
		return false
	case t.Text[next] == '{':
		return indented && t.ErrorAt > next && !bytes.HasSuffix(line, []byte(":"))
	default:
		return indented || len(line) == 1 && t.Text[next] == '"'
	}
}

func trimLineEnd(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimSuffix(line, newline), []byte{'\r'})
}
