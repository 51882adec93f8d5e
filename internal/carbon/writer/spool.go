package writer

import (
	"io"
	"sync/atomic"

	"github.com/carbonload/carbonload/pkg/scratch"
)

// spool keeps the pages of one blocklet until it is written: in memory while there is room, and then in a file.
type spool struct {
	// room is shared with the blocklet that is being written. held is this one's part of it.
	room *atomic.Int64
	held int64
	file *scratch.File
	// spilled is the size of the file.
	spilled int64
}

// blob is the data of a page. If it is not in memory, it is in its spool's file.
type blob struct {
	memory       []byte
	offset, size int64
}

func blobOf(data []byte) blob { return blob{memory: data, size: int64(len(data))} }

// keep takes charge of a blob that is in memory.
func (s *spool) keep(b *blob) error {
	if s.room.Add(-b.size) >= 0 {
		s.held += b.size
		return nil
	}
	s.room.Add(b.size)
	_, err := s.file.Write(b.memory)
	b.memory, b.offset, s.spilled = nil, s.spilled, s.spilled+b.size
	return err
}

func (s *spool) copy(w io.Writer, b blob) (err error) {
	if int64(len(b.memory)) == b.size {
		_, err = w.Write(b.memory)
	} else {
		_, err = io.CopyN(w, io.NewSectionReader(s.file, b.offset, b.size), b.size)
	}
	return err
}

func (s *spool) close() error {
	s.room.Add(s.held)
	s.held = 0
	return s.file.Close()
}
