// Package codec decompresses input files within a stated memory.
//
// A stream that is cut off gives io.ErrUnexpectedEOF, one that needs more memory a *MemoryError,
// and one that is past a limit a *LimitError. Any other error means damage, unless it is the source's.
package codec

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// Codec is a compression format.
type Codec struct {
	Name, Extension string
	// magic holds the first bytes that mark a stream. None is plausible as text.
	magic []string
	open  func(source *bufio.Reader, memory int64) (Decoder, error)
}

// Decoder reads the bytes of a stream without their compression.
type Decoder interface {
	io.Reader
	// Memory returns what the stream needs, as far as it has been read. A few buffers count as 0.
	Memory() int64
}

var codecs = []*Codec{
	{"gzip", ".gz", []string{gzipMagic}, openGzip},
	{"bzip2", ".bz2", bzip2Magic(), openBzip2},
	{"zstd", ".zst", []string{"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}, openZstd},
	{"xz", ".xz", []string{xzMagic}, openXZ},
	{"zlib", ".deflate", nil, openZlib},
	{"snappy", ".snappy", []string{snappyMagic}, openSnappy},
	{"lz4", ".lz4", []string{lz4Magic, lz4LegacyMagic}, openLZ4},
}

// ForName returns the codec that a file's name ends with, in any case, or nil.
func ForName(name string) *Codec {
	for _, c := range codecs {
		if strings.EqualFold(name[max(0, len(name)-len(c.Extension)):], c.Extension) {
			return c
		}
	}
	return nil
}

// Label returns what ForLabel finds the codec by. That of nil is empty.
func (c *Codec) Label() string {
	if c == nil {
		return ""
	}
	return c.Name
}

// ForLabel returns the codec with a Label, or nil.
func ForLabel(label string) *Codec {
	for _, c := range codecs {
		if c.Name == label {
			return c
		}
	}
	return nil
}

// ForHead returns the codec that a file's first bytes plainly belong to, or nil.
func ForHead(head []byte) *Codec {
	for _, c := range codecs {
		for _, magic := range c.magic {
			if bytes.HasPrefix(head, []byte(magic)) {
				return c
			}
		}
	}
	for _, c := range codecs {
		if c.decodes(head) {
			return c
		}
	}
	return nil
}

// decodes reports whether head is a whole stream, or the start of one that yields more than itself.
// It tells the formats that have no magic number: zlib and Hadoop's blocks.
func (c *Codec) decodes(head []byte) bool {
	const memory, enough = 128 << 10, 1 << 20
	decoder, err := c.open(bufio.NewReaderSize(bytes.NewReader(head), 32), memory)
	if err != nil {
		return false
	}
	size, err := io.Copy(io.Discard, io.LimitReader(decoder, enough))
	return err == nil && size > 0 || errors.Is(err, io.ErrUnexpectedEOF) && size > int64(max(len(head), 1<<10))
}

// Open starts to read a stream of any number of members.
func (c *Codec) Open(source *bufio.Reader, memory int64) (Decoder, error) {
	return c.open(source, memory)
}

// MemoryError reports that a stream cannot be read within the memory given.
type MemoryError struct {
	// Need is the memory that would get past this place. A later one may need more.
	Need int64
	// What names the thing that does not fit, such as "a zstd window of 128 MiB".
	What string
	// Remedy, if not empty, says how to write the file so that it needs less.
	Remedy string
}

func (e *MemoryError) Error() string { return e.What + " does not fit the task's memory" }

// LimitError reports a stream that no memory would be enough for. It names the limit and the fix.
type LimitError struct{ Message string }

func (e *LimitError) Error() string { return e.Message }

// steady is a decoder whose memory does not depend on the stream.
type steady struct {
	io.Reader
	memory int64
}

func (s steady) Memory() int64 { return s.memory }

func newSteady(name string, decoder io.Reader, need, memory int64) (Decoder, error) {
	if need > memory {
		return nil, &MemoryError{Need: need, What: "the " + name + " decompressor"}
	}
	return steady{decoder, need}, nil
}

const gzipMagic = "\x1f\x8b\x08"

// IsGzip reports whether these are the first bytes of a gzip stream.
func IsGzip(head []byte) bool { return bytes.HasPrefix(head, []byte(gzipMagic)) }

// gzipMembers reads members that follow one another, and passes over the zeros that tapes and block devices pad them with.
type gzipMembers struct {
	source  *bufio.Reader
	current *gzip.Reader
}

func openGzip(source *bufio.Reader, _ int64) (Decoder, error) {
	first, err := gzip.NewReader(source)
	return steady{Reader: &gzipMembers{source, first}}, unexpectedEOF(err)
}

func (g *gzipMembers) Read(p []byte) (int, error) {
	for {
		g.current.Multistream(false) // which Reset undoes
		n, err := g.current.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if err = skipZeros(g.source); err == nil {
			err = unexpectedEOF(g.current.Reset(g.source))
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

// skipZeros reads up to the next byte that is not zero, or to io.EOF.
func skipZeros(source *bufio.Reader) error {
	for {
		if c, err := source.ReadByte(); err != nil {
			return err
		} else if c != 0 {
			return source.UnreadByte()
		}
	}
}

func bzip2Magic() (magic []string) {
	for _, level := range "123456789" {
		magic = append(magic, "BZh"+string(level)+"1AY&SY")
	}
	return magic
}

func openBzip2(source *bufio.Reader, memory int64) (Decoder, error) {
	const need = 4 << 20 // four bytes for each of a block's 900,000
	return newSteady("bzip2", bzip2.NewReader(source), need, memory)
}

// zlibStreams reads zlib streams that follow one another, as Hadoop's .deflate may hold.
type zlibStreams struct {
	source  *bufio.Reader
	current io.Reader
}

func openZlib(source *bufio.Reader, _ int64) (Decoder, error) {
	first, err := zlib.NewReader(source)
	return steady{Reader: &zlibStreams{source, first}}, err
}

func (z *zlibStreams) Read(p []byte) (int, error) {
	for {
		n, err := z.current.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if _, err = z.source.Peek(1); err == nil {
			err = z.current.(zlib.Resetter).Reset(z.source, nil)
		}
		if n > 0 || err != nil {
			return n, err
		}
	}
}

// unexpectedEOF is for reads at places where a stream may not end.
func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func mebibytes(size int64) int64 { return (size + 1<<20 - 1) >> 20 }
