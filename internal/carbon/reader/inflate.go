package reader

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"

	"github.com/carbonload/carbonload/internal/carbon/format"
)

// codec is a compressor whose output states the size of its input.
type codec struct {
	size func(src []byte) (int, error)
	// decode makes no more than dst holds.
	decode func(dst, src []byte) ([]byte, error)
	// mostGrowth is the format's highest ratio, past which a size must be damaged.
	mostGrowth int
}

var codecs = map[string]codec{
	"snappy": {snappy.DecodedLen, snappy.Decode, 32},
	"zstd":   {zstdSize, decodeZstd, 1 << 15},
	"gzip":   {gzipSize, decodeGzip, 1032},
}

func codecOf(compression format.Compression) (codec, error) {
	if compression.Codec != format.NamedCodec {
		return codecs["snappy"], nil
	}
	found, ok := codecs[strings.ToLower(compression.Compressor)]
	if !ok {
		return found, unsupported("the file has the compressor %.80q, and only snappy, zstd and gzip are read", compression.Compressor)
	}
	return found, nil
}

// anySize is the limit of what has no other than Java's for an array.
const anySize = math.MaxInt32

// inflate replaces dst by what src stands for, which must be no more than most bytes.
func (c codec) inflate(memory *budget, dst *[]byte, src []byte, most int) error {
	size, err := c.size(src)
	if err != nil {
		return fmt.Errorf("it cannot be decompressed: %w", err)
	}
	if size < 0 || size > most || size/c.mostGrowth > len(src) {
		return fmt.Errorf("%d bytes claim to hold %d", len(src), size)
	}
	if err := resize(memory, dst, size, 1); err != nil || size == 0 {
		return err
	}
	out, err := c.decode(*dst, src)
	if err == nil && len(out) != size {
		err = errWrongSize
	}
	if err != nil {
		return fmt.Errorf("it cannot be decompressed: %w", err)
	}
	if &out[0] != &(*dst)[0] {
		copy(*dst, out)
	}
	return nil
}

var errWrongSize = errors.New("its size is not what it says")

func zstdSize(src []byte) (int, error) {
	var header zstd.Header
	if len(src) == 0 {
		return 0, nil
	} else if err := header.Decode(src); err != nil {
		return 0, err
	}
	if !header.HasFCS {
		return 0, errors.New("the zstd frame does not state its size")
	}
	return int(header.FrameContentSize), nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func decodeZstd(dst, src []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	return decoder.DecodeAll(src, dst[:0])
}

func gzipSize(src []byte) (int, error) {
	if len(src) < 4 {
		return 0, io.ErrUnexpectedEOF
	}
	return int(binary.LittleEndian.Uint32(src[len(src)-4:])), nil
}

var gzipReaders = sync.Pool{New: func() any { return new(gzip.Reader) }}

func decodeGzip(dst, src []byte) ([]byte, error) {
	stream := gzipReaders.Get().(*gzip.Reader)
	defer gzipReaders.Put(stream)
	if err := stream.Reset(bytes.NewReader(src)); err != nil {
		return nil, err
	}
	if _, err := io.ReadFull(stream, dst); err != nil {
		return nil, err
	}
	surplus, err := io.Copy(io.Discard, io.LimitReader(stream, 1)) // The checksum is checked at the end.
	if surplus > 0 {
		err = errWrongSize
	}
	return dst, err
}
