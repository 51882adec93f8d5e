package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// PutIfAbsent implements storage.Store by a hard link, which unlike a rename fails if the name is taken.
func (s *Store) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	return storage.RetryPut(ctx, storage.RetryTimeout, location, func() error { return s.putOnce(location, data) })
}

func (s *Store) putOnce(location string, data []byte) error {
	temp := storage.TempBeside(location)
	defer os.Remove(temp)
	if err := writeSynced(temp, data); err != nil {
		return storage.NoEffect(explain("create", location, err))
	}
	// NFS can make a link, lose the reply, and then fail the request that it repeats.
	if err := s.link(temp, location); err != nil && !isSameFile(temp, location) {
		return explainLink(location, err)
	}
	// A second fsync would prove nothing: the kernel reports a failed write-back only once.
	if err := s.syncName(location); err != nil {
		return fmt.Errorf("%w: %w", storage.ErrNotDurable, storage.Explain("sync the folder of", location, err))
	}
	return nil
}

func writeSynced(name string, data []byte) error {
	file, err := createWithFolders(name)
	if err != nil {
		return err
	}
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	return cmp.Or(err, file.Close())
}

func isSameFile(a, b string) bool {
	first, firstErr := os.Lstat(a)
	second, secondErr := os.Lstat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// explainLink vouches only for errors that are the file system's answer. After any other,
// such as EIO or a timeout, the request may still be on its way to a server.
func explainLink(location string, cause error) error {
	if errno, _ := errors.AsType[syscall.Errno](cause); errno == syscall.EPERM || errors.Is(errno, errors.ErrUnsupported) {
		return storage.NoEffect(failure.Environment.Errorf(
			"create %q: the file system must support hard links, which make a commit atomic: %w", location, errno))
	}
	switch err := storage.Explain("create", location, cause); {
	case errors.Is(err, fs.ErrNotExist): // Cleanup took the temporary file.
		return storage.NoEffect(storage.Retryable(err))
	case errors.Is(err, fs.ErrExist), errors.Is(err, syscall.ENAMETOOLONG), failure.ClassOf(err) == failure.Environment:
		return storage.NoEffect(err)
	default:
		return err
	}
}
