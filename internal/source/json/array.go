package json

import (
	"bytes"
	"errors"
	"io"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/json/token"
)

// readArray reads the elements of the array that is the whole text. A syntax error ends the
// scan, since nothing shows where the next element starts.
func (s *scan) readArray() error {
	w := &s.window
	if _, err := s.nextInArray(); err != nil {
		return err
	}
	if bytes.HasPrefix(w.rest(w.at), []byte(byteOrderMark)) {
		w.at += len(byteOrderMark)
		if _, err := s.nextInArray(); err != nil {
			return err
		}
	}
	w.at++ // Inspect has seen the bracket
	next, err := s.nextInArray()
	for more := next != ']'; more && err == nil; {
		if s.enough != nil && s.enough() {
			return nil
		}
		more, err = s.readElement()
	}
	if err != nil {
		return err
	}
	w.at++
	switch _, err := w.skipSpace(); {
	case errors.Is(err, io.EOF):
		return nil
	case err != nil:
		return err
	}
	return source.FormatErrorf(s.line(w.at), "text follows the array of records; a file may hold one array, or one object on each line")
}

// readElement reads one, and goes on to the next or to the closing bracket.
func (s *scan) readElement() (more bool, err error) {
	w, t := &s.window, &s.window.tokens
	data, end := s.packer.pack(s.batch.rows.Data, w.at)
	if t.Error != token.None {
		end = t.ErrorAt
	}
	switch {
	case w.isShort(end):
		return true, s.advance()
	case t.Error != token.None:
		return false, s.syntaxError()
	}
	if err := s.keep(data, end); err != nil {
		return false, err
	}
	switch next, err := s.nextInArray(); {
	case err != nil || next == ']':
		return false, err
	case next != ',':
		t.Fail(token.WantCommaOrBracket, w.at)
		return false, s.syntaxError()
	}
	w.at++
	_, err = s.nextInArray()
	return true, err
}

// nextInArray goes on to the next byte that is not white space.
func (s *scan) nextInArray() (byte, error) {
	next, err := s.window.skipSpace()
	if err != nil && errors.Is(err, io.EOF) {
		err = source.FormatErrorf(s.line(s.window.at), "the file ends before the array of records does; %s", cutHint)
	}
	return next, err
}
