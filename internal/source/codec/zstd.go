package codec

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxZstdWindow is the most that the zstd tool accepts without being told otherwise.
	maxZstdWindow = 128 << 20
	// zstdBlock is the most text in a block, and so the least that a window may be narrowed to.
	zstdBlock = 128 << 10
	// zstdOverhead is what a decoder holds beside its window.
	zstdOverhead = 1 << 20
	// largeWindow is one that must not stand beside the garbage of the one before.
	largeWindow = 32 << 20
)

// zstdFrames decodes one frame at a time, since each states its own window (RFC 8878, section 3.1.1).
//
// The library sets aside the whole window that a frame states, though no match can reach further back
// than the frame's text so far. So a window that does not fit the memory is narrowed in the header that
// the library sees, and the frame fails only if its text outgrows that. This lets a header be read, and
// a short file load, in a small part of the 128 MiB that zstd --long asks for.
type zstdFrames struct {
	source  *bufio.Reader
	memory  int64
	decoder *zstd.Decoder

	inFrame bool
	// The frame in hand wants one window, has another, and has given so much text.
	wanted, window, text int64
	// earlier is the largest window that a finished frame needed, and allocated the largest that any had.
	earlier, allocated int64
}

func openZstd(source *bufio.Reader, memory int64) (Decoder, error) {
	z := &zstdFrames{source: source, memory: memory}
	return z, z.nextFrame()
}

func (z *zstdFrames) Memory() int64 { return max(z.earlier, z.wanted) + zstdOverhead }

func (z *zstdFrames) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if !z.inFrame {
			err = z.nextFrame()
			continue
		}
		n, err = z.decoder.Read(p)
		z.text += int64(n)
		ended, reached := errors.Is(err, io.EOF), z.text
		if err != nil && !ended {
			reached += zstdBlock // the block that failed
		}
		if z.window < z.wanted && reached > z.window {
			return 0, z.memoryError()
		}
		if ended {
			z.earlier = max(z.earlier, windowOf(descriptorFor(min(z.wanted, z.text))))
			z.inFrame, z.wanted, err = false, 0, nil
		}
	}
	return n, err
}

func (z *zstdFrames) memoryError() error {
	return &MemoryError{
		Need: z.Memory(), What: fmt.Sprintf("a zstd window of %d MiB", mebibytes(z.wanted)),
		Remedy: "compress the file again without --long or --ultra",
	}
}

// nextFrame starts a frame, or passes over one that is to be skipped.
func (z *zstdFrames) nextFrame() error {
	head, readErr := z.source.Peek(zstd.HeaderMaxSize + 4) // which leaves out the magic number
	if len(head) == 0 {
		return readErr
	}
	var header zstd.Header
	if err := header.Decode(head); err != nil {
		return err
	}
	head = slices.Clone(head[:header.HeaderSize])
	if _, err := z.source.Discard(header.HeaderSize + int(header.SkippableSize)); err != nil || header.Skippable {
		return unexpectedEOF(err)
	}
	head, err := z.fitWindow(head, &header)
	if err != nil {
		return err
	}
	if z.decoder == nil { // with no goroutines, it needs no Close
		if z.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return err
		}
	}
	if z.window >= largeWindow && z.window > z.allocated {
		runtime.GC() // left to itself, the collector starts only after the allocation
	}
	z.inFrame, z.text, z.allocated = true, 0, max(z.allocated, z.window)
	return z.decoder.Reset(io.MultiReader(bytes.NewReader(head), &zstdBlocks{source: z.source, checksum: header.HasCheckSum}))
}

// fitWindow chooses a frame's window, and returns a header that states it.
func (z *zstdFrames) fitWindow(head []byte, header *zstd.Header) ([]byte, error) {
	const flagsAt, windowAt, singleSegment = 4, 5, 1 << 5
	stated := header.WindowSize
	if header.SingleSegment {
		stated = header.FrameContentSize
	}
	if stated > maxZstdWindow {
		return nil, &LimitError{fmt.Sprintf("the zstd stream needs a window above the limit of %d MiB; compress the file again without --long", maxZstdWindow>>20)}
	}
	useful := stated
	if header.HasFCS {
		useful = min(stated, header.FrameContentSize)
	}
	descriptor := descriptorFor(int64(useful))
	z.wanted = windowOf(descriptor)
	for windowOf(descriptor)+zstdOverhead > z.memory {
		if descriptor--; windowOf(descriptor) < zstdBlock {
			return nil, z.memoryError()
		}
	}
	switch z.window = windowOf(descriptor); {
	case int64(stated) <= z.window:
	case header.SingleSegment:
		head[flagsAt] &^= singleSegment
		head = slices.Insert(head, windowAt, descriptor)
	default:
		head[windowAt] = descriptor
	}
	return head, nil
}

// windowOf decodes a window descriptor: five bits of exponent, and three of mantissa.
func windowOf(descriptor byte) int64 { return int64(8+descriptor&7) << (7 + descriptor>>3) }

// descriptorFor returns that of the least window that holds size bytes, and a block.
func descriptorFor(size int64) (descriptor byte) {
	for windowOf(descriptor) < max(size, zstdBlock) {
		descriptor++
	}
	return descriptor
}

// zstdBlocks passes on the rest of one frame, as it is stored.
type zstdBlocks struct {
	source   *bufio.Reader
	checksum bool
	left     int // of the block in hand
	last     bool
}

func (b *zstdBlocks) Read(p []byte) (int, error) {
	const headerSize, checksumSize, runLength = 3, 4, 1
	if b.left == 0 {
		if b.last {
			return 0, io.EOF
		}
		head, err := b.source.Peek(headerSize)
		if err != nil {
			return 0, unexpectedEOF(err)
		}
		header := int(head[0]) | int(head[1])<<8 | int(head[2])<<16
		b.last, b.left = header&1 == 1, headerSize+header>>3
		if header>>1&3 == runLength {
			b.left = headerSize + 1
		}
		if b.last && b.checksum {
			b.left += checksumSize
		}
	}
	n, err := b.source.Read(p[:min(len(p), b.left)])
	b.left -= n
	return n, unexpectedEOF(err)
}
