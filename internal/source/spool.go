package source

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// StandardInput is the Location of the File that Spooler.CopyStandardInput makes.
const StandardInput = "standard input"

// Spooler keeps copies of input that tasks could not read where it is: standard input, and the
// members of archives. It is safe for concurrent use.
type Spooler struct {
	Store storage.Store
	// Folder returns a folder that every worker sees, and that the caller removes. It is not called until a copy is needed.
	Folder func() (string, error)

	spools atomic.Int64
}

// NewLocalSpooler returns a Spooler for input that only this process reads, and a function that removes its copies.
// An empty scratch folder means the system's.
func NewLocalSpooler(store storage.Store, scratch string) (spooler *Spooler, remove func()) {
	var folder string
	spooler = &Spooler{Store: store, Folder: sync.OnceValues(func() (_ string, err error) {
		if folder, err = os.MkdirTemp(scratch, "carbonload-input-"); err != nil {
			return "", failure.Environment.Mark(err)
		}
		return filepath.Abs(folder)
	})}
	return spooler, func() { _ = os.RemoveAll(folder) }
}

// CopyStandardInput copies a stream to its end. If ctx ends first it returns at once, and leaves behind
// a goroutine that waits for the read in progress, since a read of standard input cannot be interrupted.
func (s *Spooler) CopyStandardInput(ctx context.Context, stream io.Reader) (File, error) {
	interruptible, feed := io.Pipe()
	defer interruptible.Close()
	defer context.AfterFunc(ctx, func() { feed.CloseWithError(ctx.Err()) })()
	go func() {
		feed.CloseWithError(failure.Catch(func() error {
			if _, err := io.Copy(feed, stream); err != nil {
				return failure.Environment.Errorf("reading %s: %w", StandardInput, err)
			}
			return nil
		}))
	}()

	copied := &spool{spooler: s}
	defer copied.abort()
	file, err := copied.add(ctx, StandardInput, interruptible)
	if err != nil {
		return file, err
	}
	if file.Size == 0 {
		return file, failure.BadInput.Errorf("%s is empty; check the command that writes to it", StandardInput)
	}
	return file, copied.close(ctx)
}

// spool is one file in the Spooler's folder, which holds the bytes of many.
type spool struct {
	spooler *Spooler
	// holder is shared by the files that were added, and completed by close.
	holder *Holder
	// writer is nil until the first is added.
	writer   storage.Writer
	buffered *bufio.Writer
}

// add copies a file's bytes. They can be read once the spool is closed.
func (s *spool) add(ctx context.Context, location string, content io.Reader) (File, error) {
	if s.writer == nil {
		folder, err := s.spooler.Folder()
		if err != nil {
			return File{}, err
		}
		s.holder = &Holder{Location: storage.Join(folder, fmt.Sprintf("input-%d", s.spooler.spools.Add(1)))}
		if s.writer, err = s.spooler.Store.Create(ctx, s.holder.Location, storage.CreateOptions{}); err != nil {
			return File{}, err
		}
		s.buffered = bufio.NewWriterSize(struct{ io.Writer }{s.writer}, 2*StreamBuffer) // without a ReadFrom that would bypass the buffer
	}
	size, err := s.buffered.ReadFrom(content)
	s.holder.Size += size
	return File{Location: location, Size: size, Holder: s.holder, Offset: s.holder.Size - size}, err
}

func (s *spool) close(ctx context.Context) error {
	if s.writer == nil {
		return nil
	}
	if err := s.buffered.Flush(); err != nil {
		return err
	}
	if err := s.writer.Close(); err != nil {
		return err
	}
	info, err := s.spooler.Store.Stat(ctx, s.holder.Location)
	s.holder.ModTime, s.holder.ETag = info.ModTime, info.ETag
	return err
}

// abort removes a spool that has not been closed.
func (s *spool) abort() {
	if s.writer != nil {
		s.writer.Abort()
	}
}
