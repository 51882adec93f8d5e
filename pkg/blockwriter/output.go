package blockwriter

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/spill"
	"github.com/carbonload/carbonload/pkg/internal/parallel"
)

// maxOutputBuffer gathers small pages into large writes.
const maxOutputBuffer = 1 << 20

// output makes every call to Create, Finished and the files, one at a time and in order.
type output struct {
	group    *parallel.Group
	create   func(maxSize int64) (io.WriteCloser, error)
	finished func(Block)

	// last is closed when all that was asked for has succeeded. It is nil if that is already known.
	last chan struct{}

	file   io.WriteCloser
	buffer *bufio.Writer
}

// later runs work in the background, after what was asked for before.
func (o *output) later(work func() error) {
	before, done := o.last, make(chan struct{})
	o.last = done
	o.group.Go(func() (err error) {
		if before != nil {
			err = o.group.Await(before)
		}
		if err == nil {
			err = work()
		}
		if err == nil {
			close(done)
		}
		return err
	})
}

// wait returns once nothing is left in the background.
func (o *output) wait() error {
	last := o.last
	if last == nil {
		return nil
	}
	o.last = nil
	return o.group.Await(last)
}

// blocklet is a finished blocklet that is yet to be written.
type blocklet struct {
	pages []*storedPage
	spool *spill.Spool
	// If it is the first of a block, maxSize is for Create and sizeBound bounds the file if it is also the last.
	maxSize, sizeBound int64
}

// writeBlocklet creates the file if there is none, and empties the blocklet's spool.
func (o *output) writeBlocklet(b blocklet) error {
	if o.file == nil {
		if err := o.open(b); err != nil {
			return fmt.Errorf("create block: %w", err)
		}
	}
	for _, p := range b.pages {
		o.write(p.header)
		if err := b.spool.Copy(o.buffer, p.body); err != nil {
			return fmt.Errorf("write block: %w", err)
		}
	}
	b.spool.Reset()
	return nil
}

func (o *output) open(first blocklet) error {
	file, err := o.create(first.maxSize)
	if err != nil {
		return err
	}
	o.file = file
	// A small block gets a small buffer.
	if size := int(min(first.sizeBound, maxOutputBuffer)); o.buffer == nil || o.buffer.Size() < size {
		o.buffer = bufio.NewWriterSize(nil, size)
	}
	// Hiding any ReadFrom of the file keeps spooled pages going through the buffer.
	o.buffer.Reset(struct{ io.Writer }{file})
	o.write([]byte(magic))
	return nil
}

// write leaves an error in the buffer, which reports it at every later write or flush.
func (o *output) write(data []byte) { _, _ = o.buffer.Write(data) }

// finishBlock writes what follows the last blocklet, and closes the file.
func (o *output) finishBlock(block Block, tail [][]byte) error {
	for _, part := range tail {
		o.write(part)
	}
	if err := errors.Join(o.buffer.Flush(), o.close()); err != nil {
		return fmt.Errorf("finish block: %w", err)
	}
	if o.finished != nil {
		o.finished(block)
	}
	return nil
}

func (o *output) close() error {
	file := o.file
	if file == nil {
		return nil
	}
	o.file = nil
	return file.Close()
}
