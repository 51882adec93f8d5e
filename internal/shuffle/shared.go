package shuffle

import (
	"context"
	"io"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/globalsort"
)

// Shared keeps runs as files in a folder that every worker sees.
type Shared struct {
	Files  storage.Store
	Folder string
}

// Create implements Store.
func (s Shared) Create(ctx context.Context, name string) (io.WriteCloser, error) {
	return s.Files.Create(ctx, storage.Join(s.Folder, name), storage.CreateOptions{})
}

// Open implements Store.
func (s Shared) Open(ctx context.Context, name string) (globalsort.File, error) {
	return s.Files.Open(ctx, storage.Join(s.Folder, name))
}

// Remove implements Store.
func (s Shared) Remove(ctx context.Context, name string) error {
	return s.Files.Remove(ctx, storage.Join(s.Folder, name))
}

// Remote implements Store.
func (s Shared) Remote() bool { return s.Files.Capabilities(s.Folder).Remote }
