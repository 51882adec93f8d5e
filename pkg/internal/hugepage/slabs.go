package hugepage

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// Slabs cuts buffers from larger allocations. Each growth of the heap, and each advice, waits for the page faults
// of other threads while it holds up all that allocate, so on many cores there must be few of them.
//
// An allocation is freed only with the last of its buffers, so they should all live about as long.
type Slabs struct {
	mu   sync.Mutex
	rest []byte
}

// Make returns so many zeroed bytes. It is safe for concurrent use.
func (s *Slabs) Make(size int) []byte {
	// The part of an allocation that is unused, or dead beside a live buffer, is in nobody's budget.
	const leastPerLimit, mostSlabs = 128, 32
	if size < leastSize {
		return Make[byte](size)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.rest) < size {
		affordable := debug.SetMemoryLimit(-1) / leastPerLimit / int64(size)
		s.rest = Make[byte](size * int(max(1, min(affordable, int64(runtime.GOMAXPROCS(0)), mostSlabs))))
	}
	slab := s.rest[:size:size]
	if s.rest = s.rest[size:]; len(s.rest) == 0 {
		s.rest = nil
	}
	return slab
}
