package spill

import (
	"io"
	"sync"

	"github.com/carbonload/carbonload/pkg/internal/hugepage"
)

const (
	firstSlabSize = 16 << 10
	maxSlabSize   = 4 << 20
)

// Slabs is the memory that several spools share.
type Slabs struct {
	mu                     sync.Mutex
	limit, allocated, lent int64
	free                   [][]byte
}

// NewSlabs returns Slabs that allocate at most memory bytes.
func NewSlabs(memory int64) *Slabs { return &Slabs{limit: memory} }

// Room returns how many more bytes the spools can get.
func (s *Slabs) Room() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.limit - s.lent
}

// take returns nil if there is no more. Slabs start small so that a small load allocates little.
func (s *Slabs) take() (slab []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		slab, s.free = s.free[last], s.free[:last]
	} else if size := min(max(s.allocated, firstSlabSize), maxSlabSize, s.limit-s.allocated); size > 0 {
		slab, s.allocated = hugepage.Make[byte](int(size)), s.allocated+size
	}
	s.lent += int64(len(slab))
	return slab
}

func (s *Slabs) giveBack(slabs [][]byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, slab := range slabs {
		s.free, s.lent = append(s.free, slab), s.lent-int64(len(slab))
	}
}

// Spool stores blobs until its next Reset: in memory while it can get slabs, then in a file.
// Several goroutines may append to their own blobs at once.
type Spool struct {
	mu     sync.Mutex
	file   *File
	source *Slabs
	slabs  [][]byte
	room   []byte // the rest of the last slab
}

// NewSpool returns a spool that keeps its file in dir.
func NewSpool(source *Slabs, dir string) *Spool { return &Spool{file: NewFile(dir), source: source} }

// Blob is a sequence of bytes in a Spool. The zero Blob is empty.
type Blob struct{ parts []part }

// part is either in memory or in the file.
type part struct {
	memory []byte
	file   extent
}

// Append adds a copy of data to the end of a blob.
func (s *Spool) Append(blob *Blob, data []byte) error {
	for len(data) > 0 {
		room := s.reserve(len(data))
		if len(room) == 0 {
			return s.appendToFile(blob, data)
		}
		blob.parts, data = append(blob.parts, part{memory: room}), data[copy(room, data):]
	}
	return nil
}

// reserve returns up to n bytes of memory, which the caller fills without the lock.
func (s *Spool) reserve(n int) (room []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.room) == 0 {
		if s.room = s.source.take(); s.room != nil {
			s.slabs = append(s.slabs, s.room)
		}
	}
	n = min(n, len(s.room))
	room, s.room = s.room[:n], s.room[n:]
	return room
}

func (s *Spool) appendToFile(blob *Blob, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	at, err := s.file.append(data)
	blob.parts = append(blob.parts, part{file: at})
	return err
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

// Reset forgets every blob and gives the slabs back.
func (s *Spool) Reset() {
	s.source.giveBack(s.slabs)
	s.slabs, s.room = s.slabs[:0], nil
	s.file.Reset()
}

// Close removes the spool's file.
func (s *Spool) Close() error { return s.file.Close() }
