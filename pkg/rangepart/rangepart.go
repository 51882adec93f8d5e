// Package rangepart divides rows into ranges of about equal size: it decides
// how many, draws a sample, cuts it into bounds and finds each row's range.
package rangepart

import (
	"bytes"
	"cmp"
)

// Count returns how many partitions an input gets when the table does not say.
// It is CarbonData's rule: each takes scaleFactor times what should fill a block.
func Count(inputBytes, blockSize, blockletSize int64, scaleFactor int) int {
	each := max(blockletSize, blockSize-blockletSize) * int64(scaleFactor)
	return int(max(1, (inputBytes+each-1)/each))
}

// Position is a place in the input: a file, by its number in path order, and an offset in it.
type Position struct {
	File   int   `json:"file"`
	Offset int64 `json:"offset"`
}

// Compare orders positions as the input does.
func (p Position) Compare(other Position) int {
	return cmp.Or(cmp.Compare(p.File, other.File), cmp.Compare(p.Offset, other.Offset))
}

// Point is a row's place in the order that bounds cut. Value decides its range.
// SortKey and Position only matter for a value too common for one partition.
type Point struct {
	Value   []byte `json:"value,omitempty"`
	SortKey []byte `json:"sort_key,omitempty"`
	Position
}

func (p *Point) compare(other *Point) int {
	if order := bytes.Compare(p.Value, other.Value); order != 0 {
		return order
	}
	if order := bytes.Compare(p.SortKey, other.SortKey); order != 0 {
		return order
	}
	return p.Compare(other.Position)
}

// Bounds holds, in order, the first point of each partition but the first.
type Bounds []Point

// Partitions returns the number of partitions.
func (b Bounds) Partitions() int { return len(b) + 1 }
