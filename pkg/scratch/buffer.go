package scratch

import "github.com/carbonload/carbonload/pkg/internal/hugepage"

var buffers hugepage.Slabs

// Buffer returns zeroed memory for data that is held in place of a File. A large one is cheaper to fill than one from make,
// but may be freed only together with some that were made just before and after it.
func Buffer(size int) []byte { return buffers.Make(size) }
