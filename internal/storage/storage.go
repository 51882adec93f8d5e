// Package storage is the contract of a place for files, with what every store and
// every caller needs. The stores are packages below it, and package stores lists them.
//
// A location is absolute: a local path, or scheme://authority/path. It is plain
// text and never percent-encoded.
package storage

import (
	"context"
	"io"
	"time"
)

// Store is a place for files. It is safe for concurrent use.
//
// Errors name the location and match fs.ErrNotExist, fs.ErrExist and
// fs.ErrPermission where those apply. All but a bare io.EOF have a class:
// failure.Transient if they may pass, and else mostly failure.Environment.
//
// The context given to Open or Create lasts as long as the file: once it ends,
// reads and writes fail, and the file must still be closed.
type Store interface {
	// Abs turns what a user wrote, a path or a URL, into a location. It makes no request.
	// Its errors show no more of a URL than the scheme: the rest may hold a password.
	Abs(written string) (string, error)
	// Capabilities states what the store of a location is like. It makes no request.
	Capabilities(location string) Capabilities
	// Resolve returns the one spelling of the place that a location leads to, with
	// all symbolic links followed. The place need not exist.
	Resolve(ctx context.Context, location string) (string, error)
	// Open opens a file for reading. It refuses folders, pipes and devices.
	Open(ctx context.Context, location string) (File, error)
	// ReadRange streams length bytes of a file from offset on.
	// If the file ends before they do, the error matches io.ErrUnexpectedEOF.
	ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error)
	// Create makes a new file and any missing folders; it fails if the file exists.
	// Others may see the file half written. It is whole once Close returns nil.
	Create(ctx context.Context, location string, options CreateOptions) (Writer, error)
	// PutIfAbsent makes a whole, durable file appear at once, or fails with fs.ErrExist.
	// It tries again by itself for as long as that is safe and may help.
	// After an error that matches ErrNotDurable the file is there. After any other, it may be
	// there or appear later, unless HadNoEffect says otherwise.
	PutIfAbsent(ctx context.Context, location string, data []byte) error
	// Rename moves a file within one store, durably. It makes any missing folders, and
	// replaces a file that has the new name. The error matches fs.ErrNotExist if from is missing.
	Rename(ctx context.Context, from, to string) error
	// Stat describes a file or folder, following symbolic links.
	Stat(ctx context.Context, location string) (Info, error)
	// List returns the names in a folder, sorted.
	List(ctx context.Context, location string) ([]Entry, error)
	// Remove deletes a file or an empty folder. It is no error if there is none.
	// A folder that holds something stays, and the error matches fs.ErrExist.
	Remove(ctx context.Context, location string) error
	// RemoveAll deletes a folder and all it holds, without following symbolic links.
	// It is no error if there is none.
	RemoveAll(ctx context.Context, location string) error
}

// Capabilities are the facts in which stores differ.
type Capabilities struct {
	// Remote says that every byte crosses a network, so it pays to send fewer.
	Remote bool
	// BlockSizes says that files are kept in blocks, whose size Create takes and Info gives.
	BlockSizes bool
	// Objects says that every call is a slow request with a price, and that the store implements Objects.
	// It has no folders but those that hold something, and a name may be both a file and a folder. So List and Open
	// find nothing where the name is of the other kind, and Remove leaves a folder without an error.
	// A new file appears only at Close, which is also what fails if the name is taken.
	Objects bool
}

// File is an open file. ReadAt keeps the contract of io.ReaderAt, concurrent calls included.
type File interface {
	io.ReaderAt
	io.Closer
	// Info describes the file as it was when it was opened.
	Info() Info
}

// Writer is a new file. It ends with Close or Abort.
type Writer interface {
	io.WriteCloser
	// Abort gives the file up, and removes it if the store can be reached, even after the
	// file's context has ended. Once Close has returned nil it does nothing, so it can be deferred.
	Abort()
}

// CreateOptions say how a new file is kept.
type CreateOptions struct {
	// Durable makes Close wait until the file, and its name, would survive a power cut.
	Durable bool
	// BlockSize is the least size of the store's blocks, if it has any; it is rounded up as the store needs.
	// Zero means the server's default.
	BlockSize int64
	// Memory is what a store of objects may hold of the file. It takes 5 MiB at least, and by default 15 MiB.
	Memory int64
}

// Info describes a file or folder.
type Info struct {
	Size    int64
	ModTime time.Time
	IsDir   bool
	// BlockSize is the size of the store's blocks, or zero if it has none.
	BlockSize int64
	// ETag changes whenever the content does. Only a store of objects has one.
	ETag string
}

// Same reports whether two looks at a file found the same content, as far as its store can tell.
func (i Info) Same(other Info) bool {
	return i.Size == other.Size && i.ETag == other.ETag && (i.ETag != "" || i.ModTime.Equal(other.ModTime))
}

// Entry is a name in a folder. A symbolic link has IsLink set and IsDir unset.
type Entry struct {
	Name   string
	IsDir  bool
	IsLink bool
	// Size, ModTime and ETag are a file's, as Stat would give them, if the store lists them at no
	// extra cost. Otherwise, and for folders and links, all are zero.
	Size    int64
	ModTime time.Time
	ETag    string
}

// Info returns what the listing says.
func (e Entry) Info() Info {
	return Info{Size: e.Size, ModTime: e.ModTime, IsDir: e.IsDir, ETag: e.ETag}
}

// HasInfo reports whether Size and ModTime are known, which saves a Stat.
func (e Entry) HasInfo() bool { return !e.ModTime.IsZero() }
