package writer

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"

	"github.com/carbonload/carbonload/pkg/schema"
)

// compressor holds what one goroutine needs to compress.
type compressor struct {
	buffer []byte
	gzip   *gzip.Writer
	zstd   *zstd.Encoder
}

var compressors = sync.Pool{New: func() any { return new(compressor) }}

// compress returns a new slice. Nothing here can fail: the options are fixed, and the output is memory.
// count is the number of values in the data.
func compress(codec schema.Compressor, data []byte, count int) []byte {
	c := compressors.Get().(*compressor)
	defer compressors.Put(c)
	switch codec {
	case schema.Gzip:
		if c.gzip == nil {
			c.gzip = gzip.NewWriter(nil)
		}
		out := bytes.NewBuffer(c.buffer[:0])
		c.gzip.Reset(out)
		_, _ = c.gzip.Write(data)
		_ = c.gzip.Close()
		c.buffer = out.Bytes()
	case schema.Zstd:
		if c.zstd == nil { // CarbonData needs each frame to state its size, which a single segment always does.
			c.zstd, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20),
				zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true), zstd.WithSingleSegment(true))
		}
		c.buffer = c.zstd.EncodeAll(data, c.buffer[:0])
	default:
		c.buffer = snappy(c.buffer[:cap(c.buffer)], data, count)
	}
	return bytes.Clone(c.buffer)
}

// snappy aims at no more bytes than the reference encoder, which CarbonData uses. On long text the quick encoder
// gets there, by its longer reach, in half the time. On all else, such as ids or near copies, only the thorough one does.
func snappy(dst, data []byte, count int) []byte {
	const longValue = 48
	if len(data) > longValue*count {
		if dst = s2.EncodeSnappy(dst, data); len(data)/4 < len(dst) && len(dst) < len(data)*3/4 {
			return dst
		}
	}
	return s2.EncodeSnappyBetter(dst[:cap(dst)], data)
}

// compressedBound returns the most that any compressor makes of so many bytes.
func compressedBound(size int) int64 { return int64(size + size/6 + 64) }
