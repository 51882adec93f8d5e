// Package stores knows every kind of store, and picks one by the location.
package stores

import (
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/hdfs"
	"github.com/carbonload/carbonload/internal/storage/local"
)

// plainPaths is the scheme whose store also takes paths that have none.
const plainPaths = "file"

// New returns a store for any location, which should be closed after use.
// It makes no connection until a location needs one.
func New() *Router {
	return &Router{byScheme: map[string]storage.Store{
		plainPaths: local.New(),
		"hdfs":     hdfs.New(),
	}}
}
