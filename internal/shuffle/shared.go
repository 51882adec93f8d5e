package shuffle

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/globalsort"
)

// Shared keeps runs as files in a folder that every worker sees.
type Shared struct {
	Files  storage.Store
	Folder string
	// Memory is storage.CreateOptions.Memory for each run.
	Memory int64
}

func (s Shared) locate(name string) string { return storage.Join(s.Folder, name) }

func (s Shared) remote() bool { return s.Files.Capabilities(s.Folder).Remote }

// Save implements Store.
func (s Shared) Save(ctx context.Context, name string, _ int64, write WriteFunc) (Run, error) {
	file, err := s.Files.Create(ctx, s.locate(name), storage.CreateOptions{Memory: s.Memory})
	if err != nil {
		return Run{}, err
	}
	defer file.Abort()
	info, err := write(file, s.remote())
	if err != nil {
		return Run{}, err
	}
	return Run{Name: name, Info: info}, file.Close()
}

// Source implements Store.
func (s Shared) Source(ctx context.Context, run Run) globalsort.Source {
	if !s.remote() {
		return globalsort.Source{Run: run.Info, Open: func() (globalsort.File, error) { return s.Files.Open(ctx, s.locate(run.Name)) }}
	}
	return globalsort.Source{Run: run.Info, Stream: func(offset, length int64) (io.ReadCloser, error) {
		stream, err := s.Files.ReadRange(ctx, s.locate(run.Name), offset, length)
		checked := checkedStream{stream, func() bool { return s.IsGone(ctx, run) }}
		if err = checked.explain(err); err == io.EOF { //nolint:errorlint // explain returns it bare
			return io.NopCloser(io.MultiReader()), nil
		}
		return checked, err
	}}
}

// checkedStream ends with io.EOF where its run is cut short, which a store reports like a broken connection.
type checkedStream struct {
	io.ReadCloser
	isGone func() bool
}

func (c checkedStream) Read(p []byte) (int, error) {
	n, err := c.ReadCloser.Read(p)
	return n, c.explain(err)
}

func (c checkedStream) explain(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) && c.isGone() {
		return io.EOF
	}
	return err
}

// Remove implements Store.
func (s Shared) Remove(ctx context.Context, name string) error {
	return s.Files.Remove(ctx, s.locate(name))
}

// IsGone reports whether a run is certainly missing or cut short.
func (s Shared) IsGone(ctx context.Context, run Run) bool {
	info, err := s.Files.Stat(ctx, s.locate(run.Name))
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size < run.Info.Size
}
