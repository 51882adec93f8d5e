package scratch

import "github.com/carbonload/carbonload/pkg/internal/hugepage"

// Buffer returns zeroed memory for data that is held in place of a File. A large one is cheaper to fill than one from make.
func Buffer(size int) []byte { return hugepage.Make[byte](size) }
