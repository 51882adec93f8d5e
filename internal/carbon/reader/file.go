// Package reader turns CarbonData's data files into packed rows. The files have no checksums, so it trusts
// no length, count or offset in them, and it keeps to the memory that it is given.
//
// Its errors do not name the file. Those about the file's content have the class failure.BadInput.
package reader

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
)

// endsSize is how much is read from each end of a file at first: most headers and footers are smaller.
const endsSize = 64 << 10

// File is a data file whose header and footer have been read. It is for one goroutine.
type File struct {
	// Columns leaves out children, which are in their parents.
	Columns []format.Node
	Rows    int64

	stored    io.ReaderAt
	blocklets []blocklet
	memory    budget
}

// blocklet is a format.Blocklet that has been checked.
type blocklet struct {
	// starts has the offset of each column's chunk, and then that of the blocklet's end.
	starts     []int64
	chunkSizes []int32
	// firstRows has the number in the file of each page's first row, and then that of the row after the last.
	firstRows []int64
}

func (b *blocklet) pages() int  { return len(b.firstRows) - 1 }
func (b *blocklet) size() int64 { return b.starts[len(b.starts)-1] - b.starts[0] }

func damaged(what string, args ...any) error {
	return failure.BadInput.Errorf("the CarbonData file is damaged: "+what, args...)
}

// unsupported is for a file that may well be sound.
func unsupported(what string, args ...any) error {
	return failure.BadInput.Errorf("%s; have CarbonData 2 copy the table with INSERT ... SELECT, and read the copy", fmt.Sprintf(what, args...))
}

// Indexed is what an index repeats of a file.
type Indexed struct {
	Rows         int64 `json:"rows"`
	FooterOffset int64 `json:"footer_offset"`
}

// Open reads the header and the footer. A *format.MemoryError from it, or from a method, says that memory is too little.
// indexed is nil, or what an index says of the file.
func Open(stored io.ReaderAt, size, memory int64, indexed *Indexed) (*File, error) {
	f := &File{stored: stored, memory: budget{limit: memory}}
	header, headerEnd, err := f.readHeader(size)
	if err != nil {
		return nil, err
	}
	if f.Columns, err = format.Tree(header.Columns); err != nil {
		return nil, damaged("%w", err)
	}
	footer, footerStart, err := f.readFooter(headerEnd, size, indexed)
	if err != nil {
		return nil, err
	}
	end := headerEnd
	for i, stated := range footer.Blocklets {
		if err := f.addBlocklet(stated, len(header.Columns), &end, footerStart); err != nil {
			return nil, within(err, "blocklet %d", i)
		}
	}
	if f.Rows != footer.Rows {
		return nil, damaged("its footer counts %d rows, and its blocklets %d", footer.Rows, f.Rows)
	}
	if indexed != nil && f.Rows != indexed.Rows {
		return nil, damaged("it has %d rows, and its index says %d", f.Rows, indexed.Rows)
	}
	return f, nil
}

// within says where some damage is. A lack of memory, and an error that is complete, stay as they are.
func within(err error, place string, args ...any) error {
	if _, short := errors.AsType[*format.MemoryError](err); short || err == nil || failure.ClassOf(err) == failure.BadInput {
		return err
	}
	return damaged("%s: %w", fmt.Sprintf(place, args...), err)
}

func (f *File) read(start, end int64) ([]byte, error) {
	if err := f.memory.take(end - start); err != nil {
		return nil, err
	}
	data := make([]byte, end-start)
	return data, f.readInto(data, start)
}

func (f *File) readInto(data []byte, start int64) error {
	if n, err := f.stored.ReadAt(data, start); n < len(data) {
		return err
	}
	return nil
}

func (f *File) readHeader(size int64) (header format.Header, end int64, err error) {
	for length := min(size, endsSize); ; length = min(size, 4*length) {
		data, err := f.read(0, length)
		if err != nil {
			return header, 0, err
		}
		used, err := f.memory.unmarshal(data, &header)
		f.memory.used -= length - int64(used)
		switch {
		case errors.Is(err, format.ErrShort) && length < min(size, largestHeader):
			continue
		case err != nil:
			return header, 0, within(err, "its header (or it is older than format V3, and has none)")
		case header.Version != format.Version:
			return header, 0, unsupported("the file has CarbonData's format V%d, and only V3 is read", header.Version)
		}
		return header, int64(used), nil
	}
}

// largestHeader is ample for the most columns that a table can have.
const largestHeader = 16 << 20

func (f *File) readFooter(headerEnd, size int64, indexed *Indexed) (footer format.Footer, start int64, err error) {
	tailStart := max(headerEnd, size-endsSize)
	tail, err := f.read(tailStart, size)
	if err != nil {
		return footer, 0, err
	}
	if len(tail) >= 8 {
		start = int64(binary.BigEndian.Uint64(tail[len(tail)-8:]))
	}
	switch {
	case start < headerEnd || start > size-8:
		return footer, 0, damaged("it does not end with the place of its footer, so it may be cut short")
	case indexed != nil && start != indexed.FooterOffset:
		return footer, 0, damaged("it puts its footer at byte %d, and its index at %d", start, indexed.FooterOffset)
	case start >= tailStart:
		tail = tail[start-tailStart:]
	default:
		if tail, err = f.read(start, size); err != nil {
			return footer, 0, err
		}
	}
	_, err = f.memory.unmarshal(tail[:len(tail)-8], &footer)
	return footer, start, within(err, "its footer")
}

// addBlocklet takes the blocklet that follows end, and moves end past it.
func (f *File) addBlocklet(stated format.Blocklet, columns int, end *int64, footerStart int64) error {
	if columns == 0 || len(stated.Offsets) != columns || len(stated.ChunkSizes) != columns {
		return fmt.Errorf("it has %d columns, and the header %d", len(stated.Offsets), columns)
	}
	b := blocklet{starts: append(stated.Offsets, stated.End), chunkSizes: stated.ChunkSizes}
	if b.starts[0] < *end || stated.End > footerStart || !slices.IsSorted(b.starts) {
		return errors.New("its columns are out of place")
	}
	for column, size := range b.chunkSizes {
		if size < stated.Pages || int64(size) > b.starts[column+1]-b.starts[column] || stated.Pages < 1 {
			return errors.New("its columns do not fit their sizes")
		}
	}
	if err := f.memory.take(8 * int64(stated.Pages)); err != nil {
		return err
	}
	b.firstRows = append(make([]int64, 0, stated.Pages+1), f.Rows)
	last := f.Rows + int64(stated.Rows)
	for page := range int(stated.Pages) {
		rows := min(format.PageRows, last-f.Rows)
		if page < len(stated.PageRows) {
			rows = int64(stated.PageRows[page])
		}
		if rows < 0 || rows > format.PageRows {
			return fmt.Errorf("page %d has %d rows", page, rows)
		}
		f.Rows += rows
		b.firstRows = append(b.firstRows, f.Rows)
	}
	if f.Rows != last {
		return fmt.Errorf("it has %d rows, and its pages %d", stated.Rows, f.Rows-b.firstRows[0])
	}
	f.blocklets, *end = append(f.blocklets, b), stated.End
	return nil
}

// Position is the place of a page in its file.
type Position struct{ Blocklet, Page int }

// Locate returns the first page that counts as starting at an offset or after it, and the number of its first row.
// Pages count as spread evenly over their blocklet, or if wholeBlocklets is set as all at its start.
func (f *File) Locate(offset int64, wholeBlocklets bool) (Position, int64) {
	for i := range f.blocklets {
		b := &f.blocklets[i]
		into := offset - b.starts[0]
		if into <= 0 {
			return Position{i, 0}, b.firstRows[0]
		}
		if page := (into-1)/(b.size()/int64(b.pages())) + 1; !wholeBlocklets && page < int64(b.pages()) {
			return Position{i, int(page)}, b.firstRows[page]
		}
	}
	return Position{len(f.blocklets), 0}, f.Rows
}

// Blocklets returns the offset of each, and the size of the largest.
func (f *File) Blocklets() (starts []int64, largest int64) {
	for i := range f.blocklets {
		starts, largest = append(starts, f.blocklets[i].starts[0]), max(largest, f.blocklets[i].size())
	}
	return starts, largest
}
