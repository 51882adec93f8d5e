// Package formats lists the formats that a load can read.
package formats

import (
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
)

// NewReader checks and compiles a Spec, for files of any format.
func NewReader(store storage.Store, spec source.Spec) (*source.Reader, error) {
	return source.NewReader(store, spec)
}
