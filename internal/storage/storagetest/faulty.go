// Package storagetest helps to test code that uses a storage.Store.
package storagetest

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// ErrInjected is matched by the error of the call that Faulty fails.
var ErrInjected = errors.New("injected storage fault")

// Moment says whether a failing call takes effect.
type Moment int

const (
	// Before fails a call that did nothing, like a request that was refused. PutIfAbsent says so.
	Before Moment = iota
	// After fails a call that did its work, like a reply that was lost.
	After
)

func (m Moment) String() string {
	if m == After {
		return "after"
	}
	return "before"
}

// Faulty is a Store that counts its calls, with each ReadAt, Write and Close of
// its files, and fails one of them. It is safe for concurrent use.
type Faulty struct {
	// Store does the work.
	Store storage.Store
	// FailAt is the call to fail, counted from 1. Zero fails none.
	FailAt int
	// Moment is when that call fails.
	Moment Moment

	mu    sync.Mutex
	calls int
	fault error
}

// Calls returns the number of calls so far.
func (f *Faulty) Calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

// Fault returns the injected error, which names the call, or nil if that call has not come.
func (f *Faulty) Fault() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.fault
}

// count returns the fault if this is the call to fail.
func (f *Faulty) count(method, location string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls++
	if f.calls != f.FailAt {
		return nil
	}
	f.fault = failure.Transient.Errorf("%w %v call %d, %s %q", ErrInjected, f.Moment, f.calls, method, location)
	return f.fault
}

func (f *Faulty) do(method, location string, call func() error) error {
	_, err := fetch(f, method, location, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

// fetch makes a call that has a result. A failed call's result is dropped, and closed if it is a file.
func fetch[T any](f *Faulty, method, location string, call func() (T, error)) (T, error) {
	fault := f.count(method, location)
	if fault == nil {
		return call()
	}
	if f.Moment == After {
		result, err := call()
		if file, ok := any(result).(io.Closer); ok && err == nil {
			_ = file.Close()
		}
	}
	var none T
	return none, fault
}

// Open implements storage.Store.
func (f *Faulty) Open(ctx context.Context, location string) (storage.File, error) {
	file, err := fetch(f, "Open", location, func() (storage.File, error) { return f.Store.Open(ctx, location) })
	if err != nil {
		return nil, err
	}
	return &faultyFile{file, f, location}, nil
}

// Create implements storage.Store.
func (f *Faulty) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	file, err := fetch(f, "Create", location, func() (storage.Writer, error) { return f.Store.Create(ctx, location, options) })
	if err != nil {
		return nil, err
	}
	return &faultyWriter{file: file, faulty: f, location: location}, nil
}

// PutIfAbsent implements storage.Store.
func (f *Faulty) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	sent := false
	err := f.do("PutIfAbsent", location, func() error {
		sent = true
		return f.Store.PutIfAbsent(ctx, location, data)
	})
	if !sent {
		return storage.NoEffect(err)
	}
	return err
}

// Stat implements storage.Store.
func (f *Faulty) Stat(ctx context.Context, location string) (storage.Info, error) {
	return fetch(f, "Stat", location, func() (storage.Info, error) { return f.Store.Stat(ctx, location) })
}

// List implements storage.Store.
func (f *Faulty) List(ctx context.Context, location string) ([]storage.Entry, error) {
	return fetch(f, "List", location, func() ([]storage.Entry, error) { return f.Store.List(ctx, location) })
}

// Remove implements storage.Store.
func (f *Faulty) Remove(ctx context.Context, location string) error {
	return f.do("Remove", location, func() error { return f.Store.Remove(ctx, location) })
}

// RemoveAll implements storage.Store.
func (f *Faulty) RemoveAll(ctx context.Context, location string) error {
	return f.do("RemoveAll", location, func() error { return f.Store.RemoveAll(ctx, location) })
}

// closeFile releases the file whatever the moment, as a real Close does when it fails.
func (f *Faulty) closeFile(file io.Closer, location string) error {
	fault := f.count("Close", location)
	if err := file.Close(); fault == nil {
		return err
	}
	return fault
}

type faultyFile struct {
	storage.File
	faulty   *Faulty
	location string
}

func (f *faultyFile) ReadAt(p []byte, offset int64) (int, error) {
	return fetch(f.faulty, "ReadAt", f.location, func() (int, error) { return f.File.ReadAt(p, offset) })
}

func (f *faultyFile) Close() error { return f.faulty.closeFile(f.File, f.location) }

type faultyWriter struct {
	file     storage.Writer
	faulty   *Faulty
	location string
}

func (w *faultyWriter) Write(p []byte) (int, error) {
	return fetch(w.faulty, "Write", w.location, func() (int, error) { return w.file.Write(p) })
}

func (w *faultyWriter) Close() error { return w.faulty.closeFile(w.file, w.location) }

// Capabilities implements storage.Store. It makes no request, so it is not counted.
func (f *Faulty) Capabilities(location string) storage.Capabilities {
	return f.Store.Capabilities(location)
}

// Resolve implements storage.Store. It is not counted.
func (f *Faulty) Resolve(ctx context.Context, location string) (string, error) {
	return f.Store.Resolve(ctx, location)
}

// Abs implements storage.Store. It is not counted.
func (f *Faulty) Abs(written string) (string, error) { return f.Store.Abs(written) }

// ReadRange implements storage.Store by way of Open, so that each read is counted.
func (f *Faulty) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	return storage.OpenRange(ctx, f, location, offset, length)
}

func (w *faultyWriter) Abort() { w.file.Abort() }

// Rename implements storage.Store.
func (f *Faulty) Rename(ctx context.Context, from, to string) error {
	return f.do("Rename", from, func() error { return f.Store.Rename(ctx, from, to) })
}
