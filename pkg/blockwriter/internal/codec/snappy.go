package codec

import (
	"encoding/binary"
	"io"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"github.com/carbonload/carbonload/pkg/internal/parallel"
)

const (
	// snappyPiece keeps the match table and the window in the CPU's cache, and every offset within two bytes.
	snappyPiece = 64 << 10
	// roundPieces is how many pieces are shared out at once, and so held compressed.
	roundPieces = 16
	// leastPieces is the least that is worth another goroutine.
	leastPieces = 4
)

// Snappy writes the raw Snappy format, which has no streaming form. But its elements only
// refer backwards, so pieces compressed apart can follow one another under a single length.
type Snappy struct {
	goroutines int
	dst        io.Writer
	effort     Effort
	pieces     [roundPieces]piece
}

// Start implements Compressor.
func (c *Snappy) Start(dst io.Writer, size int64, effort Effort) error {
	c.dst, c.effort = dst, effort
	_, err := dst.Write(binary.AppendUvarint(nil, uint64(size)))
	return err
}

// Write implements Compressor.
func (c *Snappy) Write(data []byte) (int, error) {
	for round := range slices.Chunk(data, roundPieces*snappyPiece) {
		for _, p := range c.compress(round) {
			if _, err := c.dst.Write(p.elements()); err != nil {
				return 0, err
			}
		}
	}
	return len(data), nil
}

// compress shares pieces out, or one column of long text would keep all the others waiting.
func (c *Snappy) compress(round []byte) []piece {
	pieces := c.pieces[:(len(round)+snappyPiece-1)/snappyPiece]
	var taken atomic.Int64
	_ = parallel.Run(min(c.goroutines, len(pieces)/leastPieces), func(int) error {
		for i := int(taken.Add(1)) - 1; i < len(pieces); i = int(taken.Add(1)) - 1 {
			pieces[i].compress(round[i*snappyPiece:min((i+1)*snappyPiece, len(round))], c.effort)
		}
		return nil
	})
	return pieces
}

// Close implements Compressor.
func (c *Snappy) Close() error { return nil }

// Measure returns the size that data compresses to.
func (c *Snappy) Measure(data []byte, effort Effort) (size int) {
	for part := range slices.Chunk(data, snappyPiece) {
		c.pieces[0].compress(part, effort)
		size += len(c.pieces[0].elements())
	}
	return size
}

// piece is a whole Snappy block.
type piece []byte

func (p *piece) compress(data []byte, effort Effort) {
	compress := s2.EncodeSnappy
	if effort == Thorough {
		compress = s2.EncodeSnappyBetter
	}
	*p = compress((*p)[:cap(*p)], data)
}

// elements drops the length from the front.
func (p *piece) elements() []byte {
	_, n := binary.Uvarint(*p)
	return (*p)[n:]
}
