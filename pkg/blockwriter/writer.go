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
	// Concurrency is the number of goroutines that encode, GOMAXPROCS by default.
	// It never changes the output.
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

var errClosed = errors.New("the block writer is closed")

// Writer turns rows into blocks. It is not safe for concurrent use.
// After an error, every Write and Flush returns that error.
type Writer struct {
	// While the caller fills one page, the other is encoded and placed in the background.
	filling, placing *page
	placer           *placer
	placed           chan error // non-nil while a page is in the background
	err              error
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
	return &Writer{filling: newPage(l, options), placing: newPage(l, options), placer: newPlacer(l, options)}, nil
}

// Write adds rows, and copies what it needs of them. The output does not depend on how rows are batched.
func (w *Writer) Write(batch *row.Batch) error {
	for next := 0; next < batch.Len() && w.err == nil; {
		next, w.err = w.filling.add(batch, next)
		if w.err == nil && w.filling.full() {
			w.handOver()
		}
	}
	return w.err
}

// handOver sends the page to the background, once the one before it has been placed.
func (w *Writer) handOver() {
	if w.wait(); w.err != nil {
		return
	}
	w.filling, w.placing = w.placing, w.filling
	p, placed := w.placing, make(chan error, 1)
	w.placed = placed
	go func() { placed <- w.placer.place(p) }()
}

func (w *Writer) wait() {
	if w.placed != nil {
		w.err, w.placed = cmp.Or(w.err, <-w.placed), nil
	}
}

// Flush ends the page and the block, and returns the blocks finished since the last Flush.
// The writer stays usable.
func (w *Writer) Flush() ([]Block, error) {
	w.wait()
	if w.err == nil && w.filling.rows > 0 {
		w.err = w.placer.place(w.filling)
	}
	if w.err != nil {
		return nil, w.err
	}
	var blocks []Block
	blocks, w.err = w.placer.flush()
	return blocks, w.err
}

// Close drops the rows that were not flushed, closes an unfinished file and removes the
// scratch files. Deleting the blocks that no Flush has returned is left to the caller.
func (w *Writer) Close() error {
	if w.placer == nil {
		return nil
	}
	w.wait()
	err := errors.Join(w.placer.close(), w.filling.file.Close(), w.placing.file.Close())
	*w = Writer{err: errClosed}
	return err
}
