package source

import (
	"bufio"
	"context"
	"errors"
	"io"

	"github.com/carbonload/carbonload/internal/source/codec"
)

// Stream reads a file from its start, without its compression.
type Stream struct {
	stored *Cursor
	// codec and decoder are nil if the file is not compressed.
	codec   *codec.Codec
	decoder codec.Decoder
}

// Stream starts a stream that reads so many stored bytes at a time, and whose decompressor keeps to a memory.
func (in *Input) Stream(ctx context.Context, readSize int, memory int64) (_ *Stream, err error) {
	s := &Stream{stored: in.Cursor(ctx), codec: codec.ForLabel(in.File.Codec)}
	if s.codec != nil {
		if s.decoder, err = s.codec.Open(bufio.NewReaderSize(s.stored, readSize), memory); err != nil {
			return nil, s.explain(err)
		}
	}
	return s, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	if s.codec == nil {
		return s.stored.Read(p)
	}
	n, err := s.decoder.Read(p)
	if err != nil && (err != io.EOF || s.stored.err != nil) { //nolint:errorlint // a wrapped EOF would be damage
		err = s.explain(err)
	}
	return n, err
}

// Memory returns what the decompressor needs, as far as the file has been read.
func (s *Stream) Memory() int64 {
	if s.codec == nil {
		return 0
	}
	return s.decoder.Memory()
}

func (s *Stream) explain(err error) error {
	_, short := errors.AsType[*MemoryError](err)
	_, pastLimit := errors.AsType[*codec.LimitError](err)
	switch {
	case s.stored.err != nil:
		return s.stored.err
	case short:
		return err
	case pastLimit:
		return FormatErrorf(0, "%v", err)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return FormatErrorf(0, "the %s stream is cut off; fetch or write the file again", s.codec.Name)
	default:
		return FormatErrorf(0, "the %s stream is damaged, or the file is not what its extension says (%v)", s.codec.Name, err)
	}
}
