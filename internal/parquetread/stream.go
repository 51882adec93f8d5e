package parquetread

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// The codecs of this file decompress a page of any size into a scratch file. The libraries decode
// the block forms of Snappy and LZ4 only from memory to memory, so those two are decoded here.

const (
	// streamBuffer is how many stored bytes are decompressed at a time.
	streamBuffer = 32 << 10
	// historySize is how far back LZ4 can refer, and how far the usual writers of Snappy do.
	historySize = 64 << 10
	// outputSize holds the history, and what is gathered for one write.
	outputSize = 3 * historySize
	// streamMemory is what decompressing into scratch takes, beside the window of zstd or brotli.
	streamMemory = 2*streamBuffer + outputSize + 64<<10
)

var errMatch = errors.New("it refers to bytes before its start")

// output writes a decompressed page to a scratch file, and keeps the last of it in memory for matches.
type output struct {
	file *scratchFile
	// buffer is the end of the output. Its first written bytes are in the file too.
	buffer  []byte
	written int
	// left is how many more bytes the page has.
	left int64
}

func (o *output) size() int64 { return o.file.size + int64(len(o.buffer)-o.written) }

func (o *output) flush() error {
	_, err := o.file.Write(o.buffer[o.written:])
	o.written = copy(o.buffer, o.buffer[max(len(o.buffer)-historySize, 0):])
	o.buffer = o.buffer[:o.written]
	return err
}

// grow lengthens the output by at most n bytes, and returns them to be filled.
func (o *output) grow(n int64) ([]byte, error) {
	if n > o.left {
		return nil, errPageSize
	}
	if len(o.buffer) == cap(o.buffer) {
		if err := o.flush(); err != nil {
			return nil, err
		}
	}
	start := len(o.buffer)
	n = min(n, int64(cap(o.buffer)-start))
	o.buffer, o.left = o.buffer[:start+int(n)], o.left-n
	return o.buffer[start:], nil
}

// literal appends the next n bytes of src.
func (o *output) literal(src io.Reader, n int64) error {
	for n > 0 {
		part, err := o.grow(n)
		if err != nil {
			return err
		}
		if _, err := io.ReadFull(src, part); err != nil {
			return err
		}
		n -= int64(len(part))
	}
	return nil
}

// match appends n bytes that repeat those from distance bytes earlier.
func (o *output) match(distance, n int64) error {
	if distance == 0 || distance > o.size() {
		return errMatch
	}
	for n > 0 {
		part, err := o.grow(n)
		if err != nil {
			return err
		}
		n -= int64(len(part))
		at := len(o.buffer) - len(part)
		from := int64(at) - distance
		if from < 0 { // the start has left the buffer
			far := part[:min(-from, int64(len(part)))]
			if err := o.file.readAt(far, o.file.size-int64(o.written)+from); err != nil {
				return err
			}
			at, from = at+len(far), 0
		}
		for at < len(o.buffer) {
			at += copy(o.buffer[at:], o.buffer[from:at])
		}
	}
	return nil
}

// all appends what is left of the page from a stream. It also reads the stream's end, where a checksum is checked.
func (o *output) all(stream io.Reader) error {
	if err := o.literal(stream, o.left); err != nil {
		return err
	}
	return expectEnd(stream)
}

func streamCopy(dst *output, src *bufio.Reader) error { return dst.all(src) }

func streamBrotli(dst *output, src *bufio.Reader) error { return dst.all(brotli.NewReader(src)) }

func streamGzip(dst *output, src *bufio.Reader) error {
	reader, err := gzip.NewReader(src)
	if err != nil {
		return err
	}
	return dst.all(reader)
}

func streamZstd(dst *output, src *bufio.Reader) error {
	reader, err := zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true))
	if err != nil {
		return err
	}
	defer reader.Close()
	return dst.all(reader)
}

// zstdWindow returns the memory that streamZstd takes for a page that starts with head.
func zstdWindow(head []byte) int64 {
	const blockBuffers = 1<<20 + 512<<10
	var header zstd.Header
	if header.Decode(head) != nil {
		return 0
	}
	if header.SingleSegment {
		header.WindowSize = header.FrameContentSize
	}
	return int64(min(header.WindowSize, zstd.MaxWindowSize)) + blockBuffers
}

// brotliWindow is zstdWindow for streamBrotli. The stream's first bits give the window's size, as in RFC 7932, 9.1.
func brotliWindow(head []byte) int64 {
	const smallWindow = 1 << 17
	if len(head) == 0 || head[0]&1 == 0 {
		return smallWindow
	}
	return smallWindow << (head[0] >> 1 & 7)
}

// littleEndian reads a number of size bytes.
func littleEndian(src *bufio.Reader, size int) (number int64, err error) {
	for i := range size {
		b, err := src.ReadByte()
		if err != nil {
			return 0, err
		}
		number |= int64(b) << (8 * i)
	}
	return number, nil
}

// streamSnappy reads the decompressed size, and then elements. The low two bits of an
// element's tag say that it is a literal, or a match with a distance of 1, 2 or 4 bytes.
func streamSnappy(dst *output, src *bufio.Reader) error {
	const longestInTag = 60
	size, err := binary.ReadUvarint(src)
	if err == nil && size != uint64(dst.left) {
		return errPageSize
	}
	for err == nil && dst.left > 0 {
		var tag byte
		if tag, err = src.ReadByte(); err != nil {
			break
		}
		var distance int64
		switch length := int64(tag >> 2); tag & 3 {
		case 0:
			if length >= longestInTag {
				length, err = littleEndian(src, int(length-longestInTag+1))
			}
			if err == nil {
				err = dst.literal(src, length+1)
			}
		case 1:
			if distance, err = littleEndian(src, 1); err == nil {
				err = dst.match(length>>3<<8|distance, length&7+4)
			}
		default:
			if distance, err = littleEndian(src, 1<<(tag&3-1)); err == nil {
				err = dst.match(distance, length+1)
			}
		}
	}
	if err != nil {
		return err
	}
	return expectEnd(src)
}

// streamLZ4 reads one block: a token with two lengths, literals, the distance of a match, and so on. It ends after literals.
func streamLZ4(dst *output, src *bufio.Reader) error {
	const shortestMatch = 4
	for {
		token, err := src.ReadByte()
		if err != nil {
			return err
		}
		length, err := lz4Length(src, token>>4)
		if err != nil {
			return err
		}
		if err := dst.literal(src, length); err != nil {
			return err
		}
		if _, err := src.Peek(1); errors.Is(err, io.EOF) {
			return nil
		}
		distance, err := littleEndian(src, 2)
		if err != nil {
			return err
		}
		if length, err = lz4Length(src, token&15); err != nil {
			return err
		}
		if err := dst.match(distance, length+shortestMatch); err != nil {
			return err
		}
	}
}

// lz4Length completes a length of four bits: if they are all set, bytes are added to it up to one that is not 255.
func lz4Length(src *bufio.Reader, nibble byte) (int64, error) {
	length := int64(nibble)
	for more := nibble == 15; more; {
		b, err := src.ReadByte()
		if err != nil {
			return 0, err
		}
		length, more = length+int64(b), b == 255
	}
	return length, nil
}

// streamLZ4Frames reads the frames that decodeLZ4Frames does.
func streamLZ4Frames(dst *output, src *bufio.Reader) error {
	block := bufio.NewReader(nil)
	for frameEnd := dst.left; dst.left > 0; {
		var size uint32
		if err := binary.Read(src, binary.BigEndian, &size); err != nil {
			return err
		}
		if dst.left == frameEnd {
			frameEnd -= int64(size)
			continue
		}
		block.Reset(io.LimitReader(src, int64(size)))
		if err := streamLZ4(dst, block); err != nil {
			return err
		}
		if dst.left < frameEnd || frameEnd < 0 {
			return errPageSize
		}
	}
	return expectEnd(src)
}
