package globalsort

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// readSize stays in the CPU's cache, and makes system calls cheap.
const readSize = 128 << 10

var errDamaged = errors.New("the run is damaged")

// File is an open run.
type File interface {
	io.ReaderAt
	io.Closer
}

// Source is a run that a Merger can open when its turn comes.
type Source struct {
	Run
	Open func() (File, error)
	// Stream, if set, takes the place of Open where each request is costly. It returns some of the
	// run's bytes, and ends early with io.EOF only if the run does. A merge then reads the run in
	// two requests. It may open several runs at once, but merges them on one goroutine.
	Stream func(offset, length int64) (io.ReadCloser, error)
}

// memory is the least that a cursor over the source needs.
func (s Source) memory() int64 {
	if s.Compressed {
		return 2 * int64(max(s.LargestFrame, 2*frameSize))
	}
	return int64(max(s.LargestFrame, 2*frameSize))
}

// openRun is a run of which some adjacent slices are to be read.
type openRun struct {
	source Source
	file   File // nil if the source streams
	slices []slice
}

// open reads the index entries of the partitions from first up to end. The run must be closed, even after an error.
func (r *openRun) open(first, end int) (err error) {
	run := r.source.Run
	if first < 0 || end <= first || end > run.Partitions {
		return fmt.Errorf("partition %d is not one of the run's %d", max(first, end-1), run.Partitions)
	}
	if r.source.Stream == nil {
		file, err := r.source.Open()
		if err != nil {
			return err
		}
		r.file = file
	}
	offset := run.Size - int64(run.Partitions-first)*indexEntrySize
	entries, err := r.readAll(offset, offset+int64(end-first)*indexEntrySize)
	for ; err == nil && len(entries) > 0; entries, offset = entries[indexEntrySize:], offset+indexEntrySize {
		if binary.LittleEndian.Uint32(entries) != runVersion || binary.LittleEndian.Uint32(entries[4:]) != checksum(offset, entries[8:indexEntrySize]) {
			return fmt.Errorf("%w: bad index entry at byte %d", errDamaged, offset)
		}
		field := func(at int) int64 { return int64(binary.LittleEndian.Uint64(entries[at:])) }
		r.slices = append(r.slices, slice{start: field(8), end: field(16), marksEnd: field(24), rows: field(32)})
	}
	return err
}

func (r *openRun) close() {
	if r.file != nil {
		r.file.Close()
		r.file = nil
	}
}

func (r *openRun) read(start, end int64) (io.ReadCloser, error) {
	if r.file == nil {
		return r.source.Stream(start, end-start)
	}
	return io.NopCloser(io.NewSectionReader(r.file, start, end-start)), nil
}

func (r *openRun) readAll(start, end int64) ([]byte, error) {
	stream, err := r.read(start, end)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	data := make([]byte, end-start)
	return data, readFull(stream, data)
}

// extent returns where the frames of all the open slices start and end.
func (r *openRun) extent() (start, end int64) {
	for _, s := range r.slices {
		if s.rows == 0 {
			continue
		}
		if end == 0 {
			start = s.start
		}
		end = s.end
	}
	return start, end
}

// attach gives a closed cursor the bytes from start to end, and a buffer of up to extra bytes beyond the least.
func (r *openRun) attach(c *cursor, start, end, extra int64) error {
	c.at, c.unread, c.compressed = start, end-start, r.source.Compressed
	if start == end {
		return nil
	}
	size := min(end-start, int64(max(r.source.LargestFrame, frameSize))+min(extra+frameSize, readSize))
	if int64(cap(c.buffer)) < size {
		c.buffer = make([]byte, size)
	}
	c.buffer = c.buffer[:size]
	stream, err := r.read(start, end)
	if err == nil {
		c.stream = stream
	}
	return err
}

func readFull(stream io.Reader, data []byte) error {
	for len(data) > 0 {
		n, err := stream.Read(data)
		switch data = data[n:]; {
		case len(data) == 0:
		case err == io.EOF: // an error that only wraps EOF is a broken connection, not the file's end
			return fmt.Errorf("%w: it is cut short", errDamaged)
		case err != nil:
			return err
		}
	}
	return nil
}
