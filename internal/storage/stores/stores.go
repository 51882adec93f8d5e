// Package stores knows every kind of store, and picks one by the location.
package stores

import (
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/hdfs"
	"github.com/carbonload/carbonload/internal/storage/local"
	"github.com/carbonload/carbonload/internal/storage/s3"
)

// plainPaths is the scheme whose store also takes paths that have none.
const plainPaths = "file"

// New returns a store for any location, which should be closed after use.
// It reads no configuration, and makes no connection, until a location needs one.
func New() *Router { return With(s3.Options{}) }

// With is New with options for S3.
func With(options s3.Options) *Router {
	buckets := s3.New(options)
	return &Router{byScheme: map[string]storage.Store{
		plainPaths: local.New(),
		"hdfs":     hdfs.New(),
		"s3":       buckets,
		"s3a":      buckets,
	}}
}
