package writer

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/schema"
)

// maxBound is the longest bound that CarbonData keeps. A string that is longer makes its bounds unusable.
const maxBound = 200

// bounds enclose the values of a node, in a form that compares as bytes. That is the stored form of strings and dates,
// which count what stands for NULL as a value. Numbers leave NULL out, and have the form of ordered128 or orderedFloat.
type bounds struct {
	// min and max are nil if there is no value.
	min, max []byte
	// hasNull is kept for strings only.
	hasNull bool
}

func (b *bounds) merge(other bounds) {
	b.hasNull = b.hasNull || other.hasNull
	if other.min == nil {
		return
	}
	if b.min == nil || bytes.Compare(other.min, b.min) < 0 {
		b.min = other.min
	}
	if b.max == nil || bytes.Compare(other.max, b.max) > 0 {
		b.max = other.max
	}
}

// cutBound copies as much of a string as shows whether it is too long.
func cutBound(text []byte) []byte { return append([]byte{}, text[:min(len(text), maxBound+1)]...) }

const signBit = 1 << 63

func ordered128(high int64, low uint64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, uint64(high)^signBit), low)
}

func ordered64(v int64) []byte { return ordered128(v>>63, uint64(v)) }

// floatRank orders as Java's Double.compare does: -0 is below 0, and NaN above all else.
func floatRank(v float64) int64 {
	if math.IsNaN(v) {
		v = math.NaN()
	}
	return flipNegative(int64(math.Float64bits(v)))
}

// flipNegative turns the bits of a float into its rank, and back.
func flipNegative(bits int64) int64 { return bits ^ int64(uint64(bits>>63)>>1) }

func orderedFloat(v float64) []byte { return ordered64(floatRank(v)) }

// appendTo adds the bounds of a node, as they are stored.
func (b bounds) appendTo(all *format.Bounds, n *node) {
	if n.kind == schema.Timestamp && b.min != nil {
		// CarbonData drops a literal's milliseconds before it prunes, so the bound must lie below the whole second.
		_, least := numberOf(b.min)
		b.min = ordered64(int64(least) - (int64(least)%1000+1000)%1000 - 1)
	}
	low, high := storedBound(n, b.min), storedBound(n, b.max)
	if n.Type == format.TypeLongString && b.hasNull {
		low = []byte{} // That is what CarbonData looks for when it prunes by IS NULL.
	}
	usable := !n.nested() && n.kind != schema.Binary && max(len(low), len(high)) <= maxBound
	if !usable && n.valueType() == format.ValueBytes { // CarbonData decodes those of numbers all the same.
		low, high = []byte{}, []byte{}
	}
	all.Min, all.Max, all.Usable = append(all.Min, low), append(all.Max, high), append(all.Usable, usable)
}

func storedBound(n *node, bound []byte) []byte {
	if n.valueType() == format.ValueBytes {
		return bound
	}
	high, low := numberOf(bound)
	switch n.kind {
	case schema.Decimal:
		return appendDecimal(nil, n, high, low)
	case schema.Boolean:
		return []byte{byte(low)}
	case schema.Double:
		low = uint64(flipNegative(int64(low)))
	}
	if n.role == format.RoleMeasure {
		return binary.BigEndian.AppendUint64(nil, low)
	}
	flipped := bigEndian(low, n.valueType().Width())
	flipped[0] ^= 0x80
	return flipped
}

// numberOf undoes ordered128. No bound at all is zero.
func numberOf(bound []byte) (high int64, low uint64) {
	if bound == nil {
		return 0, 0
	}
	return int64(binary.BigEndian.Uint64(bound) ^ signBit), binary.BigEndian.Uint64(bound[8:])
}

// statistic returns a bound as a Meta has it.
func statistic(n *node, bound []byte) []byte {
	high, low := numberOf(bound)
	switch n.kind {
	case schema.Decimal:
		return appendDecimal(nil, n, high, low)
	case schema.Double:
		low = uint64(flipNegative(int64(low)))
	}
	return bigEndian(low, n.valueType().Width())
}

func bigEndian(v uint64, width int) []byte { return binary.BigEndian.AppendUint64(nil, v)[8-width:] }

// appendDecimal appends the scale, and the unscaled value in its shortest two's complement.
func appendDecimal(dst []byte, n *node, high int64, low uint64) []byte {
	all := bytesOf128(high, low)
	digits := all[:]
	for len(digits) > 1 && digits[0] == byte(int8(digits[1])>>7) {
		digits = digits[1:]
	}
	return append(append(dst, byte(n.Scale)), digits...)
}

func bytesOf128(high int64, low uint64) (all [16]byte) {
	binary.BigEndian.PutUint64(all[:], uint64(high))
	binary.BigEndian.PutUint64(all[8:], low)
	return all
}
