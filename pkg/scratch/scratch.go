// Package scratch makes the local temporary files that hold what does not fit in memory.
//
// Its errors name the folder and wrap the system's error, so a full disk matches
// syscall.ENOSPC and a full quota syscall.EDQUOT.
package scratch

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
)

// File is a temporary file. It touches the disk only from its first Write on. Where the
// system can remove an open file it has no name, so even a killed process leaves nothing behind.
//
// Calls of ReadAt may overlap one another, but no other call.
type File struct {
	dir   string
	file  *os.File
	named bool
	size  int64
}

// New returns an empty File in the existing folder dir, or in the system's temporary folder if dir is empty.
func New(dir string) *File { return &File{dir: cmp.Or(dir, os.TempDir())} }

// Write appends data. It does not buffer.
func (f *File) Write(data []byte) (int, error) {
	if f.file == nil {
		file, err := os.CreateTemp(f.dir, "carbonload-scratch-")
		if err != nil {
			return 0, f.explain("make", err)
		}
		f.file, f.named = file, os.Remove(file.Name()) != nil
	}
	n, err := f.file.WriteAt(data, f.size)
	f.size += int64(n)
	return n, f.explain("write", err)
}

// ReadAt reads what has been written since the last Reset.
func (f *File) ReadAt(data []byte, offset int64) (int, error) {
	n, err := io.NewSectionReader(f.file, 0, f.size).ReadAt(data, offset)
	if errors.Is(err, io.EOF) {
		return n, io.EOF
	}
	return n, f.explain("read", err)
}

// Reset empties the file and keeps its disk space for the next writes.
func (f *File) Reset() { f.size = 0 }

// Close frees the disk space. It may be called more than once.
func (f *File) Close() error {
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	if f.named {
		err = cmp.Or(os.Remove(f.file.Name()), err)
	}
	f.file, f.size = nil, 0
	return f.explain("remove", err)
}

func (f *File) explain(verb string, err error) error {
	if err == nil {
		return nil
	}
	if inFile, ok := errors.AsType[*fs.PathError](err); ok {
		err = inFile.Err // the file's name is random, and gone
	}
	advice := "repair that folder, or use another scratch folder"
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		advice = "free some space, or use another scratch folder"
	}
	return fmt.Errorf("cannot %s a scratch file in %s: %w; %s", verb, f.dir, err, advice)
}
