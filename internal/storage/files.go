package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"github.com/carbonload/carbonload/internal/failure"
)

// ReadFile returns all that a file holds.
func ReadFile(ctx context.Context, store Store, location string) ([]byte, error) {
	file, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data := make([]byte, file.Info().Size)
	n, err := file.ReadAt(data, 0)
	switch {
	case n == len(data):
		return data, nil
	case errors.Is(err, io.EOF):
		return nil, failure.Transient.Errorf("read %q: the file shrank while it was read: %w", location, io.ErrUnexpectedEOF)
	default:
		return nil, err
	}
}

// WriteFile makes a new file that holds data, under a name that nobody else is creating.
// It starts afresh after a fault that may pass. The file is not durable.
func WriteFile(ctx context.Context, store Store, location string, data []byte) error {
	var tried, created bool
	err := Retry(ctx, RetryTimeout, IsRetryable, func() error {
		if tried {
			if err := removeEarlierTry(ctx, store, location, created); err != nil {
				return err
			}
		}
		tried = true
		file, err := store.Create(ctx, location, CreateOptions{})
		if err != nil {
			return err
		}
		created = true
		defer file.Abort()
		if _, err := file.Write(data); err != nil {
			return err
		}
		return file.Close()
	})
	if err != nil && errors.Is(err, ctx.Err()) {
		return Explain("write", location, ctx.Err())
	}
	return err
}

// removeEarlierTry frees the name for another try. A Create that got no answer may have
// left an empty file; one with bytes in it that we never created is somebody else's.
func removeEarlierTry(ctx context.Context, store Store, location string, created bool) error {
	info, err := store.Stat(ctx, location)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !info.IsDir && (created || info.Size == 0):
		return store.Remove(ctx, location)
	default:
		return err
	}
}

// OpenRange is ReadRange for a store whose open files are as cheap to read as a stream.
func OpenRange(ctx context.Context, store Store, location string, offset, length int64) (io.ReadCloser, error) {
	if offset < 0 || length < 0 {
		return nil, failure.Internal.Errorf("read %q: there are no %d bytes at offset %d", location, length, offset)
	}
	file, err := store.Open(ctx, location)
	if err != nil {
		return nil, err
	}
	return &rangeReader{file: file, location: location, offset: offset, left: length}, nil
}

type rangeReader struct {
	file         File
	location     string
	offset, left int64
}

func (r *rangeReader) Read(p []byte) (int, error) {
	if r.left == 0 {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.left)]
	n, err := r.file.ReadAt(p, r.offset)
	r.offset, r.left = r.offset+int64(n), r.left-int64(n)
	switch {
	case n == len(p):
		return n, nil
	case errors.Is(err, io.EOF):
		return n, failure.Transient.Errorf("read %q: the file has no byte at offset %d: %w", r.location, r.offset, io.ErrUnexpectedEOF)
	default:
		return n, err
	}
}

func (r *rangeReader) Close() error { return r.file.Close() }
