// Package local is the store for local disk, and for anything mounted as one.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// createAttempts bounds how often Create makes folders that others keep removing.
const createAttempts = 100

// Store is the storage.Store for plain paths and file:// URLs.
type Store struct {
	// Tests replace these two, to fail as a network file system can.
	link     func(from, to string) error
	syncName func(location string) error
}

// New returns a Store, which needs no closing.
func New() *Store { return &Store{link: os.Link, syncName: syncName} }

// explain is storage.Explain, and marks the errors of a network mount that is briefly away.
func explain(action, location string, err error) error {
	err = storage.Explain(action, location, err)
	if errno, _ := errors.AsType[syscall.Errno](err); errno == syscall.EIO || errno == syscall.ESTALE || errno.Timeout() {
		return storage.Retryable(err)
	}
	return err
}

// Open implements storage.Store.
func (*Store) Open(ctx context.Context, location string) (storage.File, error) {
	// Opening a named pipe would otherwise wait for its writer.
	file, err := os.OpenFile(location, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, explain("open", location, err)
	}
	info, err := file.Stat()
	if err == nil && info.IsDir() {
		err = syscall.EISDIR
	} else if err == nil && !info.Mode().IsRegular() {
		err = failure.Usage.Errorf("it is a pipe or a device, which cannot be read in parts; save the data to a file first")
	}
	if err != nil {
		_ = file.Close()
		return nil, explain("open", location, err)
	}
	return &reader{ctx: ctx, file: file, info: infoOf(info)}, nil
}

// Create implements storage.Store.
func (*Store) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	file, err := createWithFolders(location)
	if err != nil {
		return nil, explain("create", location, err)
	}
	return &writer{ctx: ctx, file: file, durable: options.Durable}, nil
}

func createWithFolders(location string) (file *os.File, err error) {
	err = withFolders(location, func() (err error) {
		file, err = os.OpenFile(location, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		return err
	})
	return file, err
}

// withFolders makes a call that needs the folder of location. It tries again when a folder goes
// missing, because cleanup removes empty folders at any time, even one that was just made.
func withFolders(location string, call func() error) (err error) {
	for range createAttempts {
		if err = call(); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		mkdirErr := os.MkdirAll(filepath.Dir(location), 0o777)
		if mkdirErr != nil && !errors.Is(mkdirErr, fs.ErrNotExist) && !errors.Is(mkdirErr, fs.ErrExist) {
			return mkdirErr
		}
	}
	return err
}

// Stat implements storage.Store.
func (*Store) Stat(_ context.Context, location string) (storage.Info, error) {
	info, err := os.Stat(location)
	if err != nil {
		return storage.Info{}, explain("look up", location, err)
	}
	return infoOf(info), nil
}

func infoOf(info fs.FileInfo) storage.Info {
	return storage.Info{Size: info.Size(), ModTime: info.ModTime(), IsDir: info.IsDir()}
}

// List implements storage.Store.
func (*Store) List(_ context.Context, location string) ([]storage.Entry, error) {
	found, err := os.ReadDir(location)
	if err != nil {
		return nil, explain("list", location, err)
	}
	entries := make([]storage.Entry, len(found))
	for i, entry := range found {
		entries[i] = storage.Entry{Name: entry.Name(), IsDir: entry.IsDir(), IsLink: entry.Type()&fs.ModeSymlink != 0}
	}
	return entries, nil
}

// Remove implements storage.Store.
func (*Store) Remove(_ context.Context, location string) error {
	if err := os.Remove(location); !errors.Is(err, fs.ErrNotExist) {
		return explain("remove", location, err)
	}
	return nil
}

// RemoveAll implements storage.Store.
func (*Store) RemoveAll(_ context.Context, location string) error {
	return explain("remove", location, os.RemoveAll(location))
}

// Capabilities implements storage.Store.
func (*Store) Capabilities(string) storage.Capabilities { return storage.Capabilities{} }

// ReadRange implements storage.Store.
func (s *Store) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	return storage.OpenRange(ctx, s, location, offset, length)
}

// Rename implements storage.Store.
func (*Store) Rename(_ context.Context, from, to string) error {
	info, err := os.Lstat(from)
	if err == nil && info.IsDir() {
		err = syscall.EISDIR
	}
	if err == nil {
		err = withFolders(to, func() error { return os.Rename(from, to) })
	}
	if errors.Is(err, syscall.EXDEV) {
		err = failure.Environment.Errorf("%w; keep both on one file system", syscall.EXDEV)
	}
	if err == nil {
		err = syncName(to)
	}
	return explain(fmt.Sprintf("move %q to", from), to, err)
}
