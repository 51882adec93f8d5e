// Package stores knows every kind of store, and picks one by the location.
package stores

import "github.com/carbonload/carbonload/internal/storage"

// New returns a store for any location, which should be closed after use.
func New() *storage.Router { return storage.New() }
