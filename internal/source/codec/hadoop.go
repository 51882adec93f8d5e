package codec

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

// The standard framed formats share their endings with Hadoop's. Only they have magic numbers.
const (
	snappyMagic    = "\xff\x06\x00\x00sNaPpY"
	lz4Magic       = "\x04\x22\x4d\x18"
	lz4LegacyMagic = "\x02\x21\x4c\x18"
)

func startsWith(source *bufio.Reader, magic string) bool {
	head, _ := source.Peek(len(magic)) // the next read meets any error again
	return string(head) == magic
}

func openSnappy(source *bufio.Reader, memory int64) (Decoder, error) {
	if startsWith(source, snappyMagic) {
		return steady{Reader: snappy.NewReader(source)}, nil
	}
	return &hadoopBlocks{source: source, memory: memory, measure: snappy.DecodedLen, decode: decodeSnappy}, nil
}

func openLZ4(source *bufio.Reader, memory int64) (Decoder, error) {
	// The decoder holds a block both ways. Blocks are at most 4 MiB, or 8 MiB in the legacy format.
	switch {
	case startsWith(source, lz4Magic):
		return newSteady("lz4", lz4.NewReader(source), 9<<20, memory)
	case startsWith(source, lz4LegacyMagic):
		return newSteady("lz4", lz4.NewReader(source), 17<<20, memory)
	}
	return &hadoopBlocks{source: source, memory: memory, measure: measureLZ4, decode: decodeLZ4}, nil
}

// maxHadoopBuffer bounds what is compressed at once. Hadoop's default is 256 KiB.
const maxHadoopBuffer = 64 << 20

// hadoopBlocks reads what Hadoop's BlockCompressorStream writes. Sizes are 32 bits, big-endian:
//
//	stream = block...
//	block  = size of its text, buffer...    as many as that text takes; none if it is empty
//	buffer = compressed size, raw snappy or lz4
//
// There is no checksum, and no mark at the end.
type hadoopBlocks struct {
	source *bufio.Reader
	memory int64
	// measure returns the size of a buffer's text, which decode then writes to a slice of that size.
	measure func(compressed []byte) (int, error)
	decode  func(text, compressed []byte) error

	blockLeft        int64 // the text of this block that is not decoded yet
	compressed, text []byte
	unread           []byte
	largest          int64 // of the buffers so far, compressed or not
}

// Memory leaves room for buffers that are a little larger than those seen, or compress worse.
func (h *hadoopBlocks) Memory() int64 { return 2 * withSlack(h.largest) }

func withSlack(size int64) int64 { return size + size/4 }

func (h *hadoopBlocks) Read(p []byte) (int, error) {
	for len(h.unread) == 0 {
		if err := h.nextBuffer(); err != nil {
			return 0, err
		}
	}
	n := copy(p, h.unread)
	h.unread = h.unread[n:]
	return n, nil
}

func (h *hadoopBlocks) nextBuffer() (err error) {
	for h.blockLeft == 0 {
		if h.blockLeft, err = h.readSize(); err != nil {
			return err
		}
	}
	size, err := h.readSize()
	if err != nil {
		return unexpectedEOF(err)
	}
	if err := h.resize(&h.compressed, size); err != nil {
		return err
	}
	if _, err := io.ReadFull(h.source, h.compressed); err != nil {
		return unexpectedEOF(err)
	}
	textSize, err := h.measure(h.compressed)
	if err != nil {
		return err
	}
	if int64(textSize) > h.blockLeft {
		return errors.New("a block holds more than it says")
	}
	if err := h.resize(&h.text, int64(textSize)); err != nil {
		return err
	}
	if err := h.decode(h.text, h.compressed); err != nil {
		return err
	}
	h.unread, h.blockLeft = h.text, h.blockLeft-int64(textSize)
	return nil
}

func (h *hadoopBlocks) readSize() (int64, error) {
	var size [4]byte
	if _, err := io.ReadFull(h.source, size[:]); err != nil {
		return 0, err
	}
	return int64(binary.BigEndian.Uint32(size[:])), nil
}

// resize gives one of the two slices a length, within its half of the memory. Its contents are lost.
func (h *hadoopBlocks) resize(slice *[]byte, size int64) error {
	if size > maxHadoopBuffer {
		return &LimitError{fmt.Sprintf(
			"the file is damaged, is not what its extension says, or has a block above the limit of %d MiB; compress it again, in smaller blocks",
			maxHadoopBuffer>>20)}
	}
	if h.largest = max(h.largest, size); 2*size > h.memory {
		return &MemoryError{Need: h.Memory(), What: fmt.Sprintf("a compressed block of %d MiB", mebibytes(size)), Remedy: "compress the file again, in smaller blocks"}
	}
	if size > int64(cap(*slice)) {
		*slice = make([]byte, min(withSlack(size), h.memory/2))
	}
	*slice = (*slice)[:size]
	return nil
}

func decodeSnappy(text, compressed []byte) error {
	_, err := snappy.DecodeStrict(text, compressed)
	return err
}

var errLZ4Block = errors.New("an lz4 block is malformed")

// measureLZ4 adds up the lengths in a raw lz4 block, which does not state its size. Each sequence is
// a byte of two lengths, literals, and, in all but the last, a 2-byte offset for a match of 4 or more.
func measureLZ4(block []byte) (size int, err error) {
	at := 0
	length := func(nibble byte) int {
		total := int(nibble)
		for more := nibble == 15; more && at < len(block) && total <= maxHadoopBuffer; at++ {
			total, more = total+int(block[at]), block[at] == 255
		}
		return total
	}
	for at < len(block) && size <= maxHadoopBuffer {
		token := block[at]
		at++
		literals := length(token >> 4)
		if at, size = at+literals, size+literals; at == len(block) {
			return size, nil
		}
		at += 2
		size += 4 + length(token&15)
	}
	if size <= maxHadoopBuffer {
		return 0, errLZ4Block
	}
	return size, nil
}

func decodeLZ4(text, compressed []byte) error {
	if len(text) == 0 {
		return nil
	}
	if n, err := lz4.UncompressBlock(compressed, text); err != nil || n != len(text) {
		return errLZ4Block
	}
	return nil
}
