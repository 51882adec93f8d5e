package spill

import (
	"io"
	"sync"

	"github.com/carbonload/carbonload/pkg/internal/hugepage"
)

const (
	firstSlabSize = 16 << 10
	maxSlabSize   = 1 << 20
)

// Spool stores blobs until its next Reset: in memory up to a limit, then in a file.
// Several goroutines may append to their own blobs at once.
type Spool struct {
	mu        sync.Mutex
	file      *File
	limit     int64
	allocated int64
	slabs     [][]byte
	current   int // the first slab that has room
}

// NewSpool returns a spool that allocates at most memory bytes and keeps its file in dir.
func NewSpool(memory int64, dir string) *Spool { return &Spool{file: NewFile(dir), limit: memory} }

// Blob is a sequence of bytes in a Spool. The zero Blob is empty.
type Blob struct{ parts []part }

// part is either in memory or in the file.
type part struct {
	memory []byte
	file   extent
}

// Append adds a copy of data to the end of a blob.
func (s *Spool) Append(blob *Blob, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(data) > 0 && s.hasRoom() {
		slab := s.slabs[s.current]
		room := slab[len(slab):cap(slab)]
		n := copy(room, data)
		blob.parts = append(blob.parts, part{memory: room[:n]})
		s.slabs[s.current], data = slab[:len(slab)+n], data[n:]
		if n == len(room) {
			s.current++
		}
	}
	if len(data) == 0 {
		return nil
	}
	at, err := s.file.append(data)
	blob.parts = append(blob.parts, part{file: at})
	return err
}

// hasRoom adds a slab if one is needed and allowed. Slabs start small so that a small load allocates little.
func (s *Spool) hasRoom() bool {
	if s.current < len(s.slabs) {
		return true
	}
	size := min(max(s.allocated, firstSlabSize), maxSlabSize, s.limit-s.allocated)
	if size <= 0 {
		return false
	}
	s.slabs, s.allocated = append(s.slabs, hugepage.Make[byte](int(size))[:0]), s.allocated+size
	return true
}

// Copy writes a blob to w. No Append may be under way.
func (s *Spool) Copy(w io.Writer, blob Blob) error {
	if err := s.file.Flush(); err != nil {
		return err
	}
	for _, p := range blob.parts {
		var err error
		if p.memory != nil {
			_, err = w.Write(p.memory)
		} else {
			_, err = io.CopyN(w, s.file.reader(p.file), p.file.size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Reset forgets every blob and keeps the memory.
func (s *Spool) Reset() {
	for i := range s.slabs {
		s.slabs[i] = s.slabs[i][:0]
	}
	s.current = 0
	s.file.Reset()
}

// Close removes the spool's file.
func (s *Spool) Close() error { return s.file.Close() }
