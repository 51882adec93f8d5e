// Package codec compresses Parquet pages.
package codec

import (
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
)

// Bound returns the most that size bytes can become under any of the codecs,
// all of which store what they cannot shrink.
func Bound(size int64) int64 { return size + size/64 + 128 }

// Effort is how hard Snappy looks for matches. The other codecs always look hard.
type Effort uint8

const (
	// Quick passes over most matches of under 6 bytes.
	Quick Effort = iota
	// Thorough finds them, in about twice the time.
	Thorough
)

// Compressor compresses one page at a time: Start, any number of Writes, Close.
// The output depends on how the page is divided between Writes.
type Compressor interface {
	// Start begins a page of size bytes, which goes to dst once compressed.
	Start(dst io.Writer, size int64, effort Effort) error
	io.WriteCloser
}

// New returns a compressor for Zstd, Gzip or Snappy. It may use several goroutines, which changes no output.
func New(codec format.CompressionCodec, goroutines int) Compressor {
	switch codec {
	case format.Zstd:
		return new(zstdCompressor)
	case format.Gzip:
		return gzipCompressor{gzip.NewWriter(nil)}
	default:
		return NewSnappy(goroutines)
	}
}

type gzipCompressor struct{ *gzip.Writer }

func (c gzipCompressor) Start(dst io.Writer, _ int64, _ Effort) error {
	c.Reset(dst)
	return nil
}

type zstdCompressor struct{ *zstd.Encoder }

func (c *zstdCompressor) Start(dst io.Writer, size int64, _ Effort) (err error) {
	if c.Encoder == nil {
		c.Encoder, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20),
			zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
		if err != nil {
			return err
		}
	}
	c.ResetContentSize(dst, size)
	return nil
}
