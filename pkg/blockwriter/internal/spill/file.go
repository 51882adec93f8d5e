// Package spill holds data in memory while it fits, and in a scratch file when it does not.
package spill

import (
	"io"

	"github.com/carbonload/carbonload/pkg/scratch"
)

// File is a scratch file that gathers small appends into large writes.
type File struct {
	file *scratch.File
	size int64
	// pending is the end of the file, which is not yet written.
	pending []byte
}

// NewFile returns an empty File in dir.
func NewFile(dir string) *File { return &File{file: scratch.New(dir)} }

// gatherSize is up to how many bytes of small appends are written together.
const gatherSize = 256 << 10

// extent is where some bytes lie in a File.
type extent struct{ offset, size int64 }

// append adds data, which can be read only after a Flush.
func (f *File) append(data []byte) (extent, error) {
	at := extent{f.size, int64(len(data))}
	if len(f.pending)+len(data) > gatherSize {
		if err := f.Flush(); err != nil {
			return at, err
		}
	}
	f.size += at.size
	if len(data) > gatherSize/4 && len(f.pending) == 0 {
		_, err := f.file.Write(data)
		return at, err
	}
	f.pending = append(f.pending, data...)
	return at, nil
}

// Flush writes what was spilled to the file, and must come before that is read.
func (f *File) Flush() error {
	if len(f.pending) == 0 {
		return nil
	}
	_, err := f.file.Write(f.pending)
	f.pending = f.pending[:0]
	return err
}

// Size returns the bytes that were added since the last Reset.
func (f *File) Size() int64 { return f.size }

func (f *File) reader(at extent) io.Reader { return io.NewSectionReader(f.file, at.offset, at.size) }

// Reset lets the file's space be used again.
func (f *File) Reset() {
	f.file.Reset()
	f.size, f.pending = 0, f.pending[:0]
}

// Close removes the file.
func (f *File) Close() error { return f.file.Close() }
