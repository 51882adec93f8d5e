package blockwriter

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Options configure a Writer.
type Options struct {
	// Columns are the columns to store. A row may hold further values after them, which are ignored.
	Columns []schema.Column
	// Settings gives BlockSize, BlockletSize, PageSize, Compressor, WriterVersion, NoDictionary and
	// DictionaryThreshold; the first five default to 1024 MiB, 64 MiB, 128 MiB, Snappy and WriterV2.
	// Unless SortScope is NoSort, the blocks declare the SortColumns that they store as
	// their order. The writer does not check it.
	Settings schema.Settings
	// Memory is what the writer may hold, 256 MiB by default. Beyond it, pages and
	// blocklets go to scratch files. It never changes the output.
	Memory int64
	// ScratchDir is an existing directory, by default the system's temporary one.
	ScratchDir string
	// Concurrency is the number of goroutines that encode, GOMAXPROCS by default. All the writers
	// of a process together run no more than GOMAXPROCS at once. It never changes the output.
	Concurrency int
	// Create opens the next block. maxSize is the greater of BlockSize and the block's
	// finished size. It may be called from another goroutine, but never after Flush or
	// Close has returned.
	Create func(maxSize int64) (io.WriteCloser, error)
	// Finished, if set, is told of each block once its file is closed. It is called like Create.
	Finished func(Block)
}

// Block describes a finished file.
type Block struct {
	Rows, Size       int64
	Pages, Blocklets int
	// Columns has one element for each of Options.Columns.
	Columns []ColumnStats
}

// ColumnStats describes one column of a block.
type ColumnStats struct {
	Nulls int64
	// Min and Max are payloads of package row that enclose the values other than NaN. They are
	// nil if there is no such value, and for complex types. A long STRING or BINARY is cut to
	// a bound of about 64 bytes, valid UTF-8 for a STRING; Max is nil if there is no such bound.
	Min, Max []byte
	HasNaN   bool
	// Fields describes a STRUCT's members. Their Nulls include the rows where a parent is NULL.
	Fields []ColumnStats
}

var (
	errClosed   = errors.New("the block writer is closed")
	errPanicked = errors.New("the block writer has panicked")
)

// Writer turns rows into blocks. It is not safe for concurrent use.
// After an error, every Write, EndBlock and Flush returns that error.
//
// A panic on one of its goroutines, as in Create, is repeated in a later Write, Flush or Close,
// where the caller can recover from it. Its value is then an error that tells the first value and
// stack. After a panic, Write and Flush fail and Close still works.
type Writer struct {
	pipeline *pipeline
	err      error
}

// New returns a Writer, which must be closed.
func New(options Options) (*Writer, error) {
	s := &options.Settings
	switch {
	case options.Create == nil:
		return nil, errors.New("blockwriter: Options.Create is not set")
	case len(options.Columns) == 0:
		return nil, errors.New("blockwriter: a block needs at least one column")
	case min(s.BlockSize, s.BlockletSize, s.PageSize, options.Memory, int64(options.Concurrency)) < 0:
		return nil, errors.New("blockwriter: sizes, Memory and Concurrency must not be negative")
	}
	s.BlockSize = cmp.Or(s.BlockSize, 1024<<20)
	s.BlockletSize = min(cmp.Or(s.BlockletSize, 64<<20), s.BlockSize)
	s.PageSize = cmp.Or(s.PageSize, 128<<20)
	options.Memory = cmp.Or(options.Memory, 256<<20)
	options.Concurrency = cmp.Or(options.Concurrency, runtime.GOMAXPROCS(0))

	l, err := newLayout(options.Columns, *s)
	if err != nil {
		return nil, fmt.Errorf("blockwriter: %w", err)
	}
	return &Writer{pipeline: newPipeline(l, options)}, nil
}

// Write adds rows, and copies what it needs of them. The output does not depend on how rows are batched.
func (w *Writer) Write(batch *row.Batch) error {
	return w.guard(func() error { return w.pipeline.write(batch) })
}

// Take is Write without the copy: the writer keeps the batch's storage, and leaves the batch
// empty, with storage that it has finished with or with none. The rows are taken apart into columns
// on other goroutines, so it is the way to use many cores, and a bad row may fail only a later call.
func (w *Writer) Take(batch *row.Batch) error {
	defer batch.Reset()
	return w.guard(func() error { return w.pipeline.take(batch) })
}

// guard runs work unless the writer has failed, and fails the writer if work does or panics.
func (w *Writer) guard(work func() error) error {
	if w.err == nil {
		w.err = errPanicked // it stays if work never returns
		w.err = work()
	}
	return w.err
}

// EndBlock is Flush without the wait: later rows go to another block, while this one is finished in
// the background. The next Flush returns it.
func (w *Writer) EndBlock() error {
	return w.guard(func() error { return w.pipeline.endBlock() })
}

// Flush ends the page and the block, and returns the blocks finished since the last Flush.
// The writer stays usable.
func (w *Writer) Flush() (blocks []Block, err error) {
	err = w.guard(func() (err error) {
		blocks, err = w.pipeline.flush()
		return err
	})
	if err != nil && w.pipeline != nil {
		_ = w.pipeline.wait() // Create must not be called from now on
	}
	return blocks, err
}

// Close drops the rows that were not flushed, closes an unfinished file and removes the
// scratch files. Deleting the blocks that no Flush has returned is left to the caller.
func (w *Writer) Close() (err error) {
	if w.pipeline == nil {
		return nil
	}
	defer func() { // also when wait panics
		err = w.pipeline.close()
		*w = Writer{err: errClosed}
	}()
	_ = w.pipeline.wait() // those pages are dropped anyway
	return nil
}
