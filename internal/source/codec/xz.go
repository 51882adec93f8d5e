package codec

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"hash/crc64"
	"io"
	"runtime"
	"slices"

	"github.com/ulikunitz/xz/lzma"
)

const (
	xzMagic = "\xfd7zXZ\x00"
	// maxXZDictionary is twice that of xz -9.
	maxXZDictionary = 128 << 20
	// xzOverhead is what a decoder holds beside its dictionary.
	xzOverhead = 1 << 20
	// lzma2Chunk is the most text that the library decodes ahead of its reader.
	lzma2Chunk = 2 << 20
)

var crc64Table = crc64.MakeTable(crc64.ECMA)

// xzBlocks reads the container of .xz (tukaani.org/xz/xz-file-format.txt), and leaves the LZMA2 in
// each block to the library. The library's own container sets aside whatever dictionary a block
// states, and takes a file that is cut between two blocks for a whole one.
//
// A dictionary that does not fit the memory is narrowed, and the block fails only if it refers further back.
type xzBlocks struct {
	source countingReader
	memory int64
	// flags are those of the stream in hand, or nil between streams. It has had so many blocks.
	flags  []byte
	blocks uint64

	// block is nil between blocks. It wants one dictionary, has another, and has given so much text.
	block                    io.Reader
	check                    hash.Hash
	wanted, dictionary, text int64
	// earlier is the largest dictionary that a finished block needed.
	earlier int64
}

func openXZ(source *bufio.Reader, memory int64) (Decoder, error) {
	x := &xzBlocks{source: countingReader{buffered: source}, memory: memory}
	return x, unexpectedEOF(x.startStream())
}

func (x *xzBlocks) Memory() int64 { return max(x.earlier, x.wanted) + xzOverhead }

func (x *xzBlocks) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		switch {
		case x.flags == nil:
			if err = skipZeros(x.source.buffered); err == nil {
				err = unexpectedEOF(x.startStream())
			}
		case x.block == nil:
			err = unexpectedEOF(x.startBlock())
		default:
			n, err = x.readBlock(p)
		}
	}
	return n, err
}

func (x *xzBlocks) startStream() error {
	header, err := x.source.next(12)
	if err != nil {
		return err
	}
	if !bytes.HasPrefix(header, []byte(xzMagic)) || !endsWithCRC(header[len(xzMagic):]) {
		return errors.New("xz: invalid header")
	}
	x.flags, x.blocks, x.source.count = header[6:8], 0, 0
	switch string(x.flags) {
	case "\x00\x00":
		x.check = nil
	case "\x00\x01":
		x.check = crc32.NewIEEE()
	case "\x00\x04":
		x.check = crc64.New(crc64Table)
	case "\x00\x0a":
		x.check = sha256.New()
	default:
		return errors.New("xz: unknown kind of checksum")
	}
	return nil
}

// startBlock starts a block, or ends the stream if its index comes next.
func (x *xzBlocks) startBlock() error {
	first, err := x.source.buffered.Peek(1)
	if err != nil {
		return err
	}
	if first[0] == 0 {
		return x.endStream()
	}
	header, err := x.source.next(4 * (int(first[0]) + 1))
	if err != nil {
		return err
	}
	if x.wanted, err = dictionaryOf(header); err != nil {
		return err
	}
	if x.dictionary = min(x.wanted, x.memory-xzOverhead); x.dictionary < lzma.MinDictCap {
		return x.memoryError()
	}
	if x.dictionary >= largeWindow {
		runtime.GC() // or the dictionary would stand beside that of the block before
	}
	x.text = 0
	x.block, err = lzma.Reader2Config{DictCap: int(x.dictionary)}.NewReader2(&x.source)
	return err
}

// dictionaryOf returns as much of the dictionary that a block's header states as its text can use.
func dictionaryOf(header []byte) (int64, error) {
	const hasStoredSize, hasTextSize, lzma2Filter = 0x40, 0x80, "\x21\x01"
	invalid := errors.New("xz: invalid block header")
	if !endsWithCRC(header) {
		return 0, invalid
	}
	flags, rest, useful := header[1], header[2:], uint64(lzma.MaxDictCap)
	for _, field := range []byte{hasStoredSize, hasTextSize} {
		if flags&field == 0 {
			continue
		}
		size, length := binary.Uvarint(rest)
		if length <= 0 {
			return 0, invalid
		}
		if rest = rest[length:]; field == hasTextSize {
			useful = min(useful, size)
		}
	}
	if flags&^(hasStoredSize|hasTextSize) != 0 || len(rest) < 3 || string(rest[:2]) != lzma2Filter {
		return 0, &LimitError{"the xz stream has a filter other than LZMA2, such as --delta or --x86; compress the file again without it"}
	}
	stated, err := lzma.DecodeDictCap(rest[2])
	if stated = max(min(stated, int64(useful)), lzma.MinDictCap); stated > maxXZDictionary {
		return 0, &LimitError{fmt.Sprintf("the xz stream needs a dictionary above the limit of %d MiB; compress the file again with a preset, such as xz -6", maxXZDictionary>>20)}
	}
	return stated, err
}

func (x *xzBlocks) readBlock(p []byte) (int, error) {
	n, err := x.block.Read(p)
	if x.text += int64(n); x.check != nil {
		x.check.Write(p[:n])
	}
	switch {
	case err == nil:
	case errors.Is(err, io.EOF):
		err = unexpectedEOF(x.endBlock())
	case x.dictionary < x.wanted && x.text+lzma2Chunk > x.dictionary && !errors.Is(err, io.ErrUnexpectedEOF):
		err = x.memoryError()
	}
	return n, err
}

func (x *xzBlocks) memoryError() error {
	return &MemoryError{
		Need: x.Memory(), What: fmt.Sprintf("an xz dictionary of %d MiB", mebibytes(x.wanted)),
		Remedy: "compress the file again with a lower preset, such as xz -1",
	}
}

func (x *xzBlocks) endBlock() error {
	x.earlier = max(x.earlier, min(x.wanted, max(x.text, lzma.MinDictCap)))
	x.block, x.wanted = nil, 0
	x.blocks++
	var sum []byte
	if x.check != nil {
		if sum = x.check.Sum(nil); len(sum) < sha256.Size {
			slices.Reverse(sum) // a CRC is stored with its low byte first
		}
		x.check.Reset()
	}
	want := append(make([]byte, x.source.padding()), sum...)
	stored, err := x.source.next(len(want))
	if err == nil && !bytes.Equal(stored, want) {
		err = errors.New("xz: invalid checksum")
	}
	return err
}

// endStream reads the index, which shows whether a block is missing, and the footer.
func (x *xzBlocks) endStream() error {
	const checksumSize, footerSize = 4, 12
	_, _ = x.source.ReadByte() // the zero that marks the index, which has been seen
	listed, err := binary.ReadUvarint(&x.source)
	if err == nil && listed != x.blocks {
		err = fmt.Errorf("xz: the index lists %d blocks, not %d", listed, x.blocks)
	}
	for sizes := 2 * x.blocks; sizes > 0 && err == nil; sizes-- {
		_, err = binary.ReadUvarint(&x.source)
	}
	if err != nil {
		return err
	}
	tail, err := x.source.next(x.source.padding() + checksumSize + footerSize)
	if err == nil && !bytes.HasSuffix(tail, append(x.flags[:2:2], "YZ"...)) {
		err = errors.New("xz: invalid footer")
	}
	x.flags = nil
	return err
}

func endsWithCRC(field []byte) bool {
	end := len(field) - crc32.Size
	return crc32.ChecksumIEEE(field[:end]) == binary.LittleEndian.Uint32(field[end:])
}

// countingReader counts the bytes of a stream, whose parts each start at a multiple of four.
// They never end where it does, so it has no io.EOF.
type countingReader struct {
	buffered *bufio.Reader
	count    int64
}

func (c *countingReader) Read(p []byte) (int, error) {
	n, err := c.buffered.Read(p)
	c.count += int64(n)
	return n, unexpectedEOF(err)
}

func (c *countingReader) ReadByte() (byte, error) {
	c.count++
	return c.buffered.ReadByte()
}

func (c *countingReader) next(size int) ([]byte, error) {
	field := make([]byte, size)
	_, err := io.ReadFull(c, field)
	return field, err
}

func (c *countingReader) padding() int { return int(-c.count & 3) }
