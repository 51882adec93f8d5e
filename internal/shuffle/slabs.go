package shuffle

import (
	"io"

	"github.com/carbonload/carbonload/pkg/scratch"
)

// maxSlab is the size of a huge page.
const maxSlab = 2 << 20

// slabs is a file in memory, which grows without being copied. It may be read once all of it is written.
type slabs struct {
	each  int64
	parts [][]byte
	size  int64
}

func newSlabs(expected int64) *slabs { return &slabs{each: min(max(expected, 1), maxSlab)} }

// roomFor returns what would be allocated for a file of this size.
func (s *slabs) roomFor(size int64) int64 { return (size + s.each - 1) / s.each * s.each }

func (s *slabs) allocated() int64 { return int64(len(s.parts)) * s.each }

func (s *slabs) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if s.size == s.allocated() {
			s.parts = append(s.parts, scratch.Buffer(int(s.each)))
		}
		n := copy(s.parts[len(s.parts)-1][s.size%s.each:], rest)
		rest, s.size = rest[n:], s.size+int64(n)
	}
	return len(data), nil
}

func (s *slabs) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		if offset >= s.size {
			return n, io.EOF
		}
		part := s.parts[offset/s.each][offset%s.each:]
		copied := copy(p[n:], part[:min(int64(len(part)), s.size-offset)])
		n, offset = n+copied, offset+int64(copied)
	}
	return n, nil
}

func (s *slabs) copyTo(w io.Writer) error {
	_, err := io.CopyBuffer(w, io.NewSectionReader(s, 0, s.size), make([]byte, 256<<10))
	return err
}

func (*slabs) Close() error { return nil }
