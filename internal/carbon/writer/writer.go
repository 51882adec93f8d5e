// Package writer writes rows as the data files of CarbonData's format V3.
//
// The caller's goroutine cuts rows into pages. Each page is then encoded on a goroutine of its own, column by column,
// and placed in turn: its strings get the keys of the blocklet's dictionaries, and it goes into the open blocklet
// unless that would pass BlockletSize, or the finished file BlockSize. The first page of a blocklet or block always
// goes in. A finished blocklet is written while the next one fills.
//
// Every value must have passed package fit.
package writer

import (
	"io"
	"runtime"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// A page's rows may always take leastPageLimit, and never more than mostPageLimit, which offsets of 32 bits can reach.
	leastPageLimit, mostPageLimit = 8 << 20, 1 << 30
	// encoderMemory is what encoding a page takes beside copies of its rows.
	encoderMemory = 2 << 20
	// elementGrowth is about how much more the elements of an ARRAY or MAP take while they are encoded, if they are small.
	elementGrowth = 4
)

// Options configure a Writer.
type Options struct {
	// Table is one that CarbonData can have. Rows hold all its columns, those of partitions too.
	Table schema.Table
	// Sorted says that rows come in the order of the table's SORT_COLUMNS, with NULL first.
	Sorted bool
	// SchemaTime is that of the table's schema, in milliseconds since 1970.
	SchemaTime int64
	// Memory is what the writer may hold. A page ends early if its rows would take over a quarter of it.
	// In no other way does it change the output.
	Memory int64
	// ScratchDir takes the part of a blocklet that does not fit in memory. Empty means the system's folder.
	ScratchDir string
	// Create opens the next block. maxSize is the greater of BlockSize and the block's finished size.
	// It is called from another goroutine, but never after Flush or Close has returned.
	Create func(maxSize int64) (io.WriteCloser, error)
	// Finished is told of each block once its file is closed. It is called like Create.
	Finished func(Block)
}

// Block describes a finished file.
type Block struct {
	Rows, Size int64
	Pages      int
	// Footer is the file's, as it is stored. It has all that an index says of the file.
	Footer []byte
}

// Writer turns rows into blocks. It is not safe for concurrent use, and after an error it can only be closed.
type Writer struct {
	layout *layout
	placer *placer
	memory int64
	cutter cutter
	// filling holds the rows of the next page, and spare the storage of those that have been encoded.
	filling *row.Batch
	spare   sync.Pool

	inFlight pipeline.Background
	// last is the turn of the latest page.
	last *turn
}

// turn lets a page wait until the one before it has been placed. ok is set before done is closed.
type turn struct {
	done chan struct{}
	ok   bool
}

// New returns a Writer, which must be closed.
func New(options Options) (*Writer, error) {
	l, err := newLayout(options)
	if err != nil {
		return nil, err
	}
	limit := options.Memory / 4
	if slices.ContainsFunc(l.nodes, (*node).repeats) {
		limit /= elementGrowth
	}
	w := &Writer{
		layout: l, placer: newPlacer(l, options), memory: options.Memory, filling: new(row.Batch),
		cutter: cutter{columns: len(l.columns), columnLimit: l.settings.PageSize, limit: min(max(limit, leastPageLimit), mostPageLimit)},
		spare:  sync.Pool{New: func() any { return new(row.Batch) }},
		last:   &turn{done: make(chan struct{}), ok: true},
	}
	close(w.last.done)
	return w, nil
}

// Take adds a copy of the rows. The output does not depend on how they are batched.
func (w *Writer) Take(batch *row.Batch) error {
	if page := w.filling; w.cutter.hasRoom(page.Len()+batch.Len(), len(page.Data)+len(batch.Data)) {
		for _, end := range batch.Ends {
			page.Ends = append(page.Ends, uint32(len(page.Data))+end)
		}
		page.Data = append(page.Data, batch.Data...)
		return nil
	}
	for i := range batch.Len() {
		if w.filling.Append(batch.Row(i)); w.cutter.isFull(w.filling) {
			if err := w.endPage(); err != nil {
				return err
			}
		}
	}
	return nil
}

// endPage starts the work on a page, and waits while too many are in flight.
func (w *Writer) endPage() error {
	rows, previous, own := w.filling, w.last, &turn{done: make(chan struct{})}
	size := len(rows.Data)
	w.last, w.cutter.sizes, w.cutter.measured = own, nil, 0
	// The rows, a column's values and their compressed form are held at once.
	w.inFlight.Width = int(max(0, min(int64(runtime.GOMAXPROCS(0)), w.memory/2/(3*int64(size)+encoderMemory)-1)))
	err := w.inFlight.Go(func() error {
		defer close(own.done)
		encoded := w.layout.encode(rows)
		rows.Reset()
		w.spare.Put(rows)
		if <-previous.done; !previous.ok {
			return nil // That page's error comes first.
		}
		err := w.placer.place(encoded)
		own.ok = err == nil
		return err
	})
	w.filling = w.spare.Get().(*row.Batch)
	if cap(w.filling.Data) < size { // Growing step by step would leave several times as much garbage.
		w.filling.Data = make([]byte, 0, size+size/16)
	}
	return err
}

// Flush ends the page and the block, and returns the blocks finished since the last Flush. The writer stays usable.
func (w *Writer) Flush() ([]Block, error) {
	if w.filling.Len() > 0 {
		if err := w.endPage(); err != nil {
			return nil, w.stop(err)
		}
	}
	if err := w.inFlight.Wait(); err != nil {
		return nil, w.stop(err)
	}
	return w.placer.flush()
}

// stop returns an error once nothing runs any more.
func (w *Writer) stop(err error) error {
	_, _ = w.inFlight.Wait(), w.placer.output.Wait()
	return err
}

// Close drops the rows that were not flushed, and closes an unfinished file, which the caller must delete.
func (w *Writer) Close() error {
	_ = w.stop(nil)
	return w.placer.close()
}

// cutter decides where pages end.
type cutter struct {
	columns int
	// limit is for the rows of a page, and columnLimit for the payloads of any one column, with 4 bytes a row.
	limit, columnLimit int64
	// sizes has each column's payloads in the first measured rows. Few pages grow large enough to need them.
	sizes    []int64
	measured int
}

// hasRoom reports whether a page of so many rows and bytes is surely not full.
func (c *cutter) hasRoom(rows, size int) bool {
	return rows < schema.PageRows && int64(size) < min(c.limit, c.columnLimit-4*int64(rows))
}

func (c *cutter) isFull(page *row.Batch) bool {
	switch {
	case c.hasRoom(page.Len(), len(page.Data)):
		return false
	case page.Len() == schema.PageRows || int64(len(page.Data)) >= c.limit:
		return true
	case c.sizes == nil:
		c.sizes = make([]int64, c.columns)
	}
	for ; c.measured < page.Len(); c.measured++ {
		values := page.Row(c.measured)
		for i := range c.sizes {
			var payload []byte
			payload, values = row.Next(values)
			c.sizes[i] += int64(len(payload))
		}
	}
	return slices.Max(c.sizes)+4*int64(page.Len()) >= c.columnLimit
}
