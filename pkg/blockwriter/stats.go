package blockwriter

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// maxBound is the length to which the bounds of byte arrays are cut.
	maxBound = 64
	// boundSource is how much of a value decides its bounds.
	boundSource = maxBound + 1
)

// stats describes some entries of a leaf.
type stats struct {
	nulls int64
	// min and max are in PLAIN with no length, and at most boundSource long.
	// They are nil if there is no value but NaN.
	min, max []byte
	hasNaN   bool
}

// compare orders two values in PLAIN.
func compare(t format.Type, a, b []byte) int {
	switch t {
	case format.Int32, format.Int64:
		return cmp.Compare(row.Int(a), row.Int(b))
	case format.Double:
		return cmp.Compare(row.Float(a), row.Float(b))
	case format.FixedLenByteArray:
		return cmp.Or(cmp.Compare(int8(a[0]), int8(b[0])), bytes.Compare(a, b))
	default:
		return bytes.Compare(a, b)
	}
}

func (s *stats) merge(t format.Type, other stats) {
	s.nulls += other.nulls
	s.hasNaN = s.hasNaN || other.hasNaN
	if other.min == nil {
		return
	}
	if s.min == nil || compare(t, other.min, s.min) < 0 {
		s.min = other.min
	}
	if s.max == nil || compare(t, other.max, s.max) > 0 {
		s.max = other.max
	}
}

// statsOf finds the extremes of values.
func statsOf(v encode.Values) stats {
	switch {
	case v.Len() == 0:
		return stats{}
	case v.Type == format.Double:
		return statsOfDoubles(v.Numbers)
	case encode.IsBytes(v.Type):
		x, data := newExtremes(v.Type, v.Data[:v.Lengths[0]]), v.Data
		for _, n := range v.Lengths {
			if value := data[:n]; x.mayChange(value) {
				x.add(value)
			}
			data = data[n:]
		}
		return x.stats()
	}
	low, high := extremesOf(v.Numbers)
	size := encode.PlainSize(v.Type, 1, 0)
	return stats{min: plainNumber(uint64(low))[:size], max: plainNumber(uint64(high))[:size]}
}

// extremesOf takes four numbers at a time, since each comparison with an extreme must wait for the one before.
func extremesOf(numbers []int64) (low, high int64) {
	low, high = numbers[0], numbers[0]
	for i := 4; i <= len(numbers); i += 4 {
		n := (*[4]int64)(numbers[i-4 : i])
		low, high = min(low, min(min(n[0], n[1]), min(n[2], n[3]))), max(high, max(max(n[0], n[1]), max(n[2], n[3])))
	}
	for _, n := range numbers[len(numbers)&^3:] {
		low, high = min(low, n), max(high, n)
	}
	return low, high
}

func plainNumber(bits uint64) []byte { return binary.LittleEndian.AppendUint64(nil, bits) }

func statsOfDoubles(values []int64) (s stats) {
	low, high := math.Inf(1), math.Inf(-1)
	for _, bits := range values {
		f := math.Float64frombits(uint64(bits))
		if f >= low && f <= high {
			continue
		}
		if f < low {
			low = f
		}
		if f > high {
			high = f
		}
		if math.IsNaN(f) {
			s.hasNaN = true
		}
	}
	if low > high {
		return s
	}
	// Readers differ on whether -0 is below +0, so a bound of zero takes in both.
	if low == 0 {
		low = math.Copysign(0, -1)
	}
	if high == 0 {
		high = 0
	}
	s.min, s.max = plainNumber(math.Float64bits(low)), plainNumber(math.Float64bits(high))
	return s
}

// extremes tracks the least and greatest of byte arrays that are followed by padding.
type extremes struct {
	physical format.Type
	min, max []byte
	// The first 8 bytes of min and max, as numbers, let most values be passed over without a call.
	minHead, maxHead uint64
}

func newExtremes(t format.Type, first []byte) extremes {
	return extremes{physical: t, min: first, max: first, minHead: math.MaxUint64}
}

// head returns the first 8 bytes of a value, with zeros after its end.
func head(value []byte) uint64 {
	return binary.BigEndian.Uint64(value[:8]) &^ (math.MaxUint64 >> (8 * uint(len(value))))
}

func (x *extremes) mayChange(value []byte) bool {
	h := head(value)
	return h <= x.minHead || h >= x.maxHead
}

func (x *extremes) add(value []byte) {
	if x.physical == format.FixedLenByteArray {
		// Decimals are signed, so their heads are left unset and every one comes here.
		if compare(x.physical, value, x.max) > 0 {
			x.max = value
		} else if compare(x.physical, value, x.min) < 0 {
			x.min = value
		}
		return
	}
	if bytes.Compare(value, x.max) > 0 {
		x.max = value
	} else if bytes.Compare(value, x.min) < 0 {
		x.min = value
	}
	x.minHead, x.maxHead = head(x.min), head(x.max)
}

func (x *extremes) stats() stats { return stats{min: boundOf(x.min), max: boundOf(x.max)} }

// boundOf copies the part of a value that decides its bounds. The result is never nil.
func boundOf(value []byte) []byte { return append([]byte{}, value[:min(len(value), boundSource)]...) }

// bounds returns min and max with long values cut. high is nil if no short value is above them all.
func (s stats) bounds(kind schema.Kind) (low, high []byte) {
	low, high = s.min, s.max
	if len(low) > maxBound {
		low = cut(kind, low)
	}
	if len(high) > maxBound {
		high = successor(kind, cut(kind, high))
	}
	return low, high
}

// cut shortens a long value, and splits no character of a STRING.
func cut(kind schema.Kind, value []byte) []byte {
	end := maxBound
	for kind == schema.String && end > 0 && !utf8.RuneStart(value[end]) {
		end--
	}
	return value[:end]
}

// successor returns a short value above all that start with prefix, or nil if there is none.
func successor(kind schema.Kind, prefix []byte) []byte {
	for len(prefix) > 0 {
		if kind != schema.String {
			last := prefix[len(prefix)-1]
			if prefix = prefix[:len(prefix)-1]; last < 0xFF {
				return append(bytes.Clone(prefix), last+1)
			}
			continue
		}
		last, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		if last == utf8.MaxRune || last == utf8.RuneError && size == 1 {
			continue
		}
		for last++; !utf8.ValidRune(last); { // surrogates are no characters
			last++
		}
		return utf8.AppendRune(bytes.Clone(prefix), last)
	}
	return nil
}

// columnStats describes a node outside any list, given the stats of the leaves and the null counts of the rest.
func columnStats(n *node, leaves []stats, nulls []int64) ColumnStats {
	if !n.kind.Complex() {
		s := leaves[n.leaf]
		low, high := s.bounds(n.kind)
		return ColumnStats{Nulls: s.nulls, Min: payloadOf(n.physical, low), Max: payloadOf(n.physical, high), HasNaN: s.hasNaN}
	}
	result := ColumnStats{Nulls: nulls[n.id]}
	if n.kind == schema.Struct {
		for _, child := range n.children {
			result.Fields = append(result.Fields, columnStats(child, leaves, nulls))
		}
	}
	return result
}

// payloadOf turns a bound into a payload of package row.
func payloadOf(t format.Type, plain []byte) []byte {
	switch {
	case plain == nil, t == format.ByteArray, t == format.Double:
		return bytes.Clone(plain)
	case t == format.FixedLenByteArray:
		return row.AppendInt128(nil, int64(binary.BigEndian.Uint64(plain)), binary.BigEndian.Uint64(plain[8:]))[1:]
	default:
		return row.AppendInt(nil, row.Int(plain))[1:]
	}
}
