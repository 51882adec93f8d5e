package storage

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
)

// createAttempts bounds how often Create makes folders that others keep removing.
const createAttempts = 100

// localStore is the Store for local disk and for anything mounted as one.
type localStore struct{}

func (localStore) Open(ctx context.Context, location string) (File, error) {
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
	return &localFile{ctx: ctx, file: file, info: localInfo(info)}, nil
}

func (localStore) Create(ctx context.Context, location string, options CreateOptions) (Writer, error) {
	file, err := createWithFolders(location)
	if err != nil {
		return nil, explain("create", location, err)
	}
	return &localWriter{ctx: ctx, file: file, durable: options.Durable}, nil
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

func (localStore) PutIfAbsent(_ context.Context, location string, data []byte) error {
	return explain("create", location, linkIntoPlace(location, data))
}

// linkIntoPlace publishes a file by a hard link, which unlike a rename fails if the name is taken.
func linkIntoPlace(location string, data []byte) error {
	temp, err := createWithFolders(TempBeside(location))
	if err != nil {
		return NoEffect(withoutPath(err))
	}
	defer os.Remove(temp.Name())
	if _, err = temp.Write(data); err == nil {
		err = temp.Sync()
	}
	if closeErr := temp.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return NoEffect(withoutPath(err))
	}
	err = withoutPath(os.Link(temp.Name(), location))
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) {
		return NoEffect(failure.Environment.Errorf("the file system must support hard links, which make a commit atomic: %w", err))
	}
	if errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrPermission) || isDiskFull(err) {
		return NoEffect(err)
	}
	if err != nil {
		return err
	}
	if err := syncName(location); err != nil {
		return fmt.Errorf("%w: %w", ErrNotDurable, err)
	}
	return nil
}

// syncName makes the whole path to a file durable. Syncing only the folders
// that this call made would not do: another writer may have made the others a
// moment ago. A folder with no changes costs little.
func syncName(location string) error {
	folder := filepath.Dir(location)
	if err := syncFolder(folder); err != nil {
		return err
	}
	for parent := filepath.Dir(folder); parent != folder; folder, parent = parent, filepath.Dir(parent) {
		err := syncFolder(parent)
		if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
			break // No writer like us made anything from here up.
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (localStore) Stat(_ context.Context, location string) (Info, error) {
	info, err := os.Stat(location)
	if err != nil {
		return Info{}, explain("look up", location, err)
	}
	return localInfo(info), nil
}

func localInfo(info fs.FileInfo) Info {
	return Info{Size: info.Size(), ModTime: info.ModTime(), IsDir: info.IsDir()}
}

func (localStore) List(_ context.Context, location string) ([]Entry, error) {
	found, err := os.ReadDir(location)
	if err != nil {
		return nil, explain("list", location, err)
	}
	entries := make([]Entry, len(found))
	for i, entry := range found {
		entries[i] = Entry{Name: entry.Name(), IsDir: entry.IsDir(), IsLink: entry.Type()&fs.ModeSymlink != 0}
	}
	return entries, nil
}

func (localStore) Remove(_ context.Context, location string) error {
	if err := os.Remove(location); !errors.Is(err, fs.ErrNotExist) {
		return explain("remove", location, err)
	}
	return nil
}

func (localStore) RemoveAll(_ context.Context, location string) error {
	return explain("remove", location, os.RemoveAll(location))
}

func (s localStore) Capabilities(string) Capabilities { return Capabilities{} }

func (s localStore) Resolve(_ context.Context, location string) (string, error) {
	resolved, err := resolve(Join(location))
	return resolved, explain("look up", location, err)
}

func (s localStore) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	return OpenRange(ctx, s, location, offset, length)
}

func (localStore) Rename(_ context.Context, from, to string) error {
	info, err := os.Lstat(from)
	if err == nil && info.IsDir() {
		err = syscall.EISDIR
	}
	if err == nil {
		err = withFolders(to, func() error { return os.Rename(from, to) })
	}
	if errors.Is(err, syscall.EXDEV) {
		err = failure.Environment.Errorf("%w; keep both on one file system", withoutPath(err))
	}
	if err == nil {
		err = syncName(to)
	}
	return explain(fmt.Sprintf("move %q to", from), to, err)
}
