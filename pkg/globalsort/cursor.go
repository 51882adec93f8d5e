package globalsort

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/s2"
)

// cursor reads the records of a slice, or of a part of one.
type cursor struct {
	// key is the current record's, with room for keySlack after it, and shared is how much of it the record before had too.
	key    []byte
	shared int
	// records are those of the current frame. The current row lies in them from rowStart up to read,
	// and goes on with the tail bytes before wholeEnd.
	records                        []byte
	rowStart, read, tail, wholeEnd int

	// at is the next frame's offset. The cursor yields the records from from up to to.
	at       int64
	from, to position

	stream     io.ReadCloser
	unread     int64  // what is left of stream
	window     []byte // the run's bytes from at on, a part of buffer
	buffer     []byte
	compressed bool
	inflated   []byte
}

// position is a place between two records of a slice.
type position struct {
	// frame is a frame's offset, and within counts the bytes of its records that come before the place.
	frame  int64
	within int
	// wholeEnd is where the last whole row among those ends.
	wholeEnd int
	// end is where the frames that have any record before the place end.
	end int64
	// key is that of the record before the place, as far as the next record shares it.
	key []byte
}

// between returns the place between two frames.
func between(offset int64, key []byte) position {
	return position{frame: offset, end: offset, key: key}
}

// limit makes the cursor yield the records between two places of its stream, which it has not yet reached.
func (c *cursor) limit(from, to position) error {
	for c.at < from.frame {
		if err := c.fill(1); err != nil {
			return err
		}
		skipped := min(from.frame-c.at, int64(len(c.window)))
		c.window, c.at = c.window[skipped:], c.at+skipped
	}
	c.from, c.to, c.key = from, to, append(slices.Grow(c.key[:0], len(from.key)+keySlack), from.key...)
	return nil
}

// appendRow appends the current row.
func (c *cursor) appendRow(dst []byte) []byte {
	dst = append(dst, c.records[c.rowStart:c.read]...)
	if c.tail > 0 {
		dst = append(dst, c.records[c.wholeEnd-c.tail:c.wholeEnd]...)
	}
	return dst
}

// setRow moves to a row that starts at a place in records, where it has some size before its tail.
func (c *cursor) setRow(start, size, tail int) {
	if c.rowStart, c.read, c.tail = start, start+size, tail; tail == 0 {
		c.wholeEnd = c.read
	}
}

// next moves to the next record, and reports whether there was one.
func (c *cursor) next() (bool, error) {
	// The usual record has short sizes and little of a key, which one copy of a fixed size can take.
	const sizes, usualKey = 4, 24
	if c.read+sizes+usualKey <= len(c.records) {
		start := (*[sizes + usualKey]byte)(c.records[c.read:])
		shared, keySize, rowSize, tail := int(start[0]), int(start[1]), int(start[2]), int(start[3])
		if shared|rowSize|tail < 0x80 && keySize <= usualKey && shared+usualKey+keySlack <= cap(c.key) {
			c.setRow(c.read+sizes+keySize, rowSize, tail)
			rest := (*[usualKey]byte)(c.key[shared : shared+usualKey])
			*(*[16]byte)(rest[:]) = [16]byte(start[sizes:])
			*(*[8]byte)(rest[16:]) = [8]byte(start[sizes+16:])
			c.key, c.shared = c.key[:shared+keySize], shared
			// The CPU's prefetcher cannot follow this many runs. The row has time to arrive, since other runs' rows usually come first.
			prefetch(&start[0])
			return true, nil
		}
	}
	return c.nextOfAnySize()
}

func (c *cursor) nextOfAnySize() (bool, error) {
	for c.read == len(c.records) {
		if c.at >= c.to.end {
			return false, nil
		}
		if err := c.readFrame(); err != nil {
			return false, err
		}
	}
	rest := c.records[c.read:]
	prefetch(&rest[0])
	shared, rest := readVarint(rest)
	keySize, rest := readVarint(rest)
	rowSize, rest := readVarint(rest)
	tail, rest := readVarint(rest)
	c.shared = shared
	c.setRow(len(c.records)-len(rest)+keySize, rowSize, tail)
	c.key = append(slices.Grow(c.key[:shared], keySize+2*keySlack), rest[:keySize]...)
	return true, nil
}

func readVarint(data []byte) (int, []byte) {
	if data[0] < 0x80 {
		return int(data[0]), data[1:]
	}
	size, n := binary.Uvarint(data)
	return int(size), data[n:]
}

func (c *cursor) readFrame() (err error) {
	if err := c.fill(frameHeader); err != nil {
		return err
	}
	size := frameHeader + int(binary.LittleEndian.Uint32(c.window))
	if err := c.fill(size); err != nil {
		return err
	}
	records := c.window[frameHeader:size]
	if len(records) == 0 || binary.LittleEndian.Uint32(c.window[4:]) != checksum(c.at, records) {
		return fmt.Errorf("%w: bad checksum at byte %d", errDamaged, c.at)
	}
	if c.compressed {
		if c.inflated, err = s2.Decode(c.inflated[:cap(c.inflated)], records); err != nil {
			return fmt.Errorf("%w: %w", errDamaged, err)
		}
		records = c.inflated
	}
	if c.at == c.to.frame {
		records = records[:c.to.within]
	}
	if c.read = 0; c.at == c.from.frame {
		c.read, c.wholeEnd = c.from.within, c.from.wholeEnd
	}
	c.records, c.window, c.at = records, c.window[size:], c.at+int64(size)
	return nil
}

// fill makes the window hold at least need bytes.
func (c *cursor) fill(need int) error {
	if len(c.window) >= need {
		return nil
	}
	size := int(min(int64(len(c.buffer)), int64(len(c.window))+c.unread))
	if need > size {
		return fmt.Errorf("%w: bad frame size at byte %d", errDamaged, c.at)
	}
	kept := copy(c.buffer, c.window)
	c.window, c.unread = c.buffer[:size], c.unread-int64(size-kept)
	return readFull(c.stream, c.window[kept:])
}

// close ends the stream, and leaves the buffers for another use.
func (c *cursor) close() {
	if c.stream != nil {
		c.stream.Close()
	}
	*c = cursor{key: c.key[:0], buffer: c.buffer, inflated: c.inflated}
}
