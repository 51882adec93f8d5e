package codec

import (
	"encoding/binary"
	"io"
	"iter"
	"slices"
	"sync/atomic"

	"github.com/klauspost/compress/s2"

	"github.com/carbonload/carbonload/pkg/internal/parallel"
)

const (
	// fragmentSize keeps the match table and the window in the CPU's cache, and every offset within two bytes.
	fragmentSize = 64 << 10
	// roundFragments is how many fragments are shared out at once, and so held compressed.
	roundFragments = 16
	// leastFragments is the least that is worth another goroutine.
	leastFragments = 2
)

// Snappy writes the raw Snappy format, which has no streaming form. But its elements only
// refer backwards, so fragments compressed apart can follow one another under a single length.
type Snappy struct {
	goroutines int
	dst        io.Writer
	effort     Effort
	fragments  [roundFragments]fragment
}

// NewSnappy returns a Snappy that may use so many goroutines, which changes no output.
func NewSnappy(goroutines int) *Snappy { return &Snappy{goroutines: goroutines} }

// Start implements Compressor.
func (c *Snappy) Start(dst io.Writer, size int64, effort Effort) error {
	c.dst, c.effort = dst, effort
	_, err := dst.Write(binary.AppendUvarint(nil, uint64(size)))
	return err
}

// Write implements Compressor.
func (c *Snappy) Write(data []byte) (int, error) {
	for part := range c.parts(data, c.effort) {
		if _, err := c.dst.Write(part); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}

// parts yields the elements of each fragment of data. They are valid until the next.
func (c *Snappy) parts(data []byte, effort Effort) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for round := range slices.Chunk(data, roundFragments*fragmentSize) {
			for _, p := range c.compress(round, effort) {
				if !yield(p.elements()) {
					return
				}
			}
		}
	}
}

// compress spreads the fragments over the cores that are idle. Otherwise a page with one column of long
// text would be compressed by one core, while the encoders of its other columns wait.
func (c *Snappy) compress(round []byte, effort Effort) []fragment {
	fragments := c.fragments[:(len(round)+fragmentSize-1)/fragmentSize]
	if len(fragments) == 1 { // as for every small page
		fragments[0].compress(round, effort)
		return fragments
	}
	var taken atomic.Int64
	parallel.Spread(min(c.goroutines, len(fragments)/leastFragments), func() {
		for i := int(taken.Add(1)) - 1; i < len(fragments); i = int(taken.Add(1)) - 1 {
			fragments[i].compress(round[i*fragmentSize:min((i+1)*fragmentSize, len(round))], effort)
		}
	})
	return fragments
}

// Close implements Compressor.
func (c *Snappy) Close() error { return nil }

// Measure returns the size that data compresses to. No page may be under way.
func (c *Snappy) Measure(data []byte, effort Effort) (size int) {
	for part := range c.parts(data, effort) {
		size += len(part)
	}
	return size
}

// Append appends what Write would pass on for data. No page may be under way.
func (c *Snappy) Append(dst, data []byte, effort Effort) []byte {
	for part := range c.parts(data, effort) {
		dst = append(dst, part...)
	}
	return dst
}

// fragment is a whole Snappy block.
type fragment []byte

func (p *fragment) compress(data []byte, effort Effort) {
	compress := s2.EncodeSnappy
	if effort == Thorough {
		compress = s2.EncodeSnappyBetter
	}
	*p = compress((*p)[:cap(*p)], data)
}

// elements drops the length from the front.
func (p *fragment) elements() []byte {
	_, n := binary.Uvarint(*p)
	return (*p)[n:]
}
