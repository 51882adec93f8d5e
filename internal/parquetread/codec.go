package parquetread

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// codec is a way in which pages are compressed.
type codec struct {
	// decode fills all of dst from src, and never makes more than dst holds.
	decode func(dst, src []byte) error
	// stream does the same for a page that goes to scratch.
	stream func(dst *output, src *bufio.Reader) error
	// window, if not nil, gives the memory that stream keeps for a page that starts with head.
	window func(head []byte) int64
	// otherwise, if not nil, is what some writers mean by the same name.
	otherwise *codec
}

var bareLZ4 = codec{decode: decodeLZ4, stream: streamLZ4}

var codecs = map[format.CompressionCodec]codec{
	format.Uncompressed: {decode: copyPage, stream: streamCopy},
	format.Snappy:       {decode: decodeSnappy, stream: streamSnappy},
	format.Gzip:         {decode: decodeGzip, stream: streamGzip},
	format.Brotli:       {decode: decodeBrotli, stream: streamBrotli, window: brotliWindow},
	format.Zstd:         {decode: decodeZstd, stream: streamZstd, window: zstdWindow},
	format.Lz4:          {decode: decodeLZ4Frames, stream: streamLZ4Frames, otherwise: &bareLZ4},
	format.Lz4Raw:       bareLZ4,
}

var errPageSize = errors.New("its size is not what its header says")

func filled(dst []byte, n int, err error) error {
	if err == nil && n != len(dst) {
		return errPageSize
	}
	return err
}

func copyPage(dst, src []byte) error {
	copy(dst, src)
	return filled(dst, len(src), nil)
}

func decodeSnappy(dst, src []byte) error {
	n, err := snappy.DecodedLen(src)
	if err = filled(dst, n, err); err == nil {
		_, err = snappy.Decode(dst, src)
	}
	return err
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecodeAllCapLimit(true))
})

func decodeZstd(dst, src []byte) error {
	decoder, err := zstdDecoder()
	if err != nil {
		return err
	}
	out, err := decoder.DecodeAll(src, dst[:0])
	if len(out) > 0 && len(dst) > 0 && &out[0] != &dst[0] {
		copy(dst, out)
	}
	return filled(dst, len(out), err)
}

func decodeGzip(dst, src []byte) error {
	reader, err := gzip.NewReader(bytes.NewReader(src))
	if err != nil {
		return err
	}
	return readWhole(dst, reader)
}

func decodeBrotli(dst, src []byte) error {
	return readWhole(dst, brotli.NewReader(bytes.NewReader(src)))
}

// readWhole also reads the end of the stream, which is where a checksum is checked.
func readWhole(dst []byte, stream io.Reader) error {
	if _, err := io.ReadFull(stream, dst); err != nil {
		return err
	}
	return expectEnd(stream)
}

func expectEnd(stream io.Reader) error {
	surplus, err := io.Copy(io.Discard, io.LimitReader(stream, 1))
	return filled(nil, int(surplus), err)
}

func decodeLZ4(dst, src []byte) error {
	n, err := lz4.UncompressBlock(src, dst)
	return filled(dst, n, err)
}

// decodeLZ4Frames reads LZ4 as Hadoop writes it.
// A frame is its raw size and then blocks, each after its stored size.
func decodeLZ4Frames(dst, src []byte) error {
	out, in := dst, src
	for frameLeft := 0; len(in) >= 4; {
		size := int(binary.BigEndian.Uint32(in))
		if in = in[4:]; frameLeft == 0 {
			frameLeft = size
			continue
		}
		if size > len(in) || frameLeft > len(out) {
			break
		}
		n, err := lz4.UncompressBlock(in[:size], out[:frameLeft])
		if err != nil {
			break
		}
		in, out, frameLeft = in[size:], out[n:], frameLeft-n
	}
	if len(in) == 0 && len(out) == 0 {
		return nil
	}
	return errPageSize
}
