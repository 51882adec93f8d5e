// Package formats lists the formats that a load can read.
package formats

import (
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/carbon"
	"github.com/carbonload/carbonload/internal/source/csv"
	"github.com/carbonload/carbonload/internal/source/json"
	"github.com/carbonload/carbonload/internal/source/parquet"
	"github.com/carbonload/carbonload/internal/storage"
)

// NewReader checks and compiles a Spec, for files of any format. CSV takes any name that no other claims.
func NewReader(store storage.Store, spec source.Spec) (*source.Reader, error) {
	return source.NewReader(store, spec,
		csv.Driver,
		json.Driver,
		parquet.Driver,
		carbon.Driver,
	)
}
