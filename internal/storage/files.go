package storage

import (
	"context"
	"errors"
	"fmt"
	"io"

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
		return nil, fmt.Errorf("read %q: the file shrank while it was read: %w", location, io.ErrUnexpectedEOF)
	default:
		return nil, err
	}
}

// WriteFile makes a new file that holds data. The file is not durable, and
// part of it may be left after an error.
func WriteFile(ctx context.Context, store Store, location string, data []byte) error {
	file, err := store.Create(ctx, location, CreateOptions{})
	if err != nil {
		return err
	}
	return writeAndClose(file, data)
}

func writeAndClose(file io.WriteCloser, data []byte) error {
	if _, err := file.Write(data); err != nil {
		_ = file.Close() // It can only repeat the error.
		return err
	}
	return file.Close()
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
		return n, fmt.Errorf("read %q: the file has no byte at offset %d: %w", r.location, r.offset, io.ErrUnexpectedEOF)
	default:
		return n, err
	}
}

func (r *rangeReader) Close() error { return r.file.Close() }
