package globalsort

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// cursor reads the records of one slice.
type cursor struct {
	// key and row are the current record's, and shared is how much of key the record before had too.
	key, row []byte
	shared   int

	records []byte // the rest of the current frame
	file    File
	run     Run
	left    slice // start is the next frame's offset; rows counts down

	window   []byte // the file's bytes from left.start on, a part of buffer
	buffer   []byte
	inflated []byte
}

// next moves to the next record, and reports whether there was one.
func (c *cursor) next() (bool, error) {
	if len(c.records) == 0 {
		if c.left.start == c.left.end {
			if c.left.rows != 0 {
				return false, fmt.Errorf("%w: its index is %d rows off", errDamaged, c.left.rows)
			}
			return false, nil
		}
		if err := c.readFrame(); err != nil {
			return false, err
		}
	}
	records := c.records
	// The CPU's prefetcher cannot follow this many runs. The row has time to arrive, since other runs' rows usually come first.
	prefetchAfter(&records[0])
	shared, keySize, rowSize := int(records[0]), int(records[1]), int(records[2])
	if shared|keySize|rowSize < 0x80 {
		records = records[3:]
	} else {
		shared, records = readSize(records)
		keySize, records = readSize(records)
		rowSize, records = readSize(records)
	}
	c.shared = shared
	if keySize > 0 {
		c.key = append(slices.Grow(c.key[:shared], keySize+keySlack), records[:keySize]...)
	}
	c.row, c.records = records[keySize:keySize+rowSize], records[keySize+rowSize:]
	c.left.rows--
	return true, nil
}

func readSize(data []byte) (int, []byte) {
	size, n := binary.Uvarint(data)
	return int(size), data[n:]
}

func (c *cursor) readFrame() error {
	if err := c.fill(frameHeader); err != nil {
		return err
	}
	size := frameHeader + int(binary.LittleEndian.Uint32(c.window))
	if err := c.fill(size); err != nil {
		return err
	}
	body := c.window[frameHeader:size]
	if len(body) == 0 || binary.LittleEndian.Uint32(c.window[4:]) != checksum(c.left.start, body) {
		return fmt.Errorf("%w: bad checksum at byte %d", errDamaged, c.left.start)
	}
	c.window, c.records = c.window[size:], body
	c.left.start += int64(size)
	if !c.run.Compressed {
		return nil
	}
	var err error
	if c.inflated, err = s2.Decode(c.inflated[:cap(c.inflated)], body); err != nil {
		return fmt.Errorf("%w: %w", errDamaged, err)
	}
	c.records = c.inflated
	return nil
}

// fill makes the window hold at least need bytes.
func (c *cursor) fill(need int) error {
	if len(c.window) >= need {
		return nil
	}
	size := int(min(int64(len(c.buffer)), c.left.end-c.left.start))
	if need > size {
		return fmt.Errorf("%w: bad frame size at byte %d", errDamaged, c.left.start)
	}
	kept := copy(c.buffer, c.window)
	c.window = c.buffer[:size]
	return readFull(c.file, c.window[kept:], c.left.start+int64(kept))
}

// File is an open run.
type File interface {
	io.ReaderAt
	io.Closer
}

const defaultReadSize = 128 << 10

// Source is a run that a Merger can open when its turn comes.
type Source struct {
	Run
	Open func() (File, error)
	// ReadSize is about how many bytes to read at once, memory allowing. The default, 128 KiB, stays
	// in the CPU's cache and suits a local disk. Where each request is costly, 4 MiB is better.
	ReadSize int64
}

// memory is the least that a cursor over the source needs.
func (s Source) memory() int64 {
	if s.Compressed {
		return 2 * int64(max(s.LargestFrame, 2*frameSize))
	}
	return int64(max(s.LargestFrame, 2*frameSize))
}

// cursor opens a partition's slice, with a read buffer of up to extra bytes beyond the least.
func (s Source) cursor(partition int, extra int64) (cursor, error) {
	file, err := s.Open()
	if err != nil {
		return cursor{}, err
	}
	left, err := readSlice(file, s.Run, partition)
	if err != nil {
		file.Close()
		return cursor{}, err
	}
	ideal := max(cmp.Or(s.ReadSize, defaultReadSize), frameSize)
	size := min(left.end-left.start, int64(max(s.LargestFrame, frameSize))+min(extra+frameSize, ideal))
	return cursor{file: file, run: s.Run, left: left, buffer: make([]byte, size)}, nil
}
