package writer

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// maxShortDecimal is the highest precision that is stored as an integer.
	maxShortDecimal = 18
	// maxPlaces is the most decimal places with which a DOUBLE is stored as an integer.
	maxPlaces = 9
)

// valueType returns the type of a node's values, which is ValueBytes for all but numbers.
func (n *node) valueType() format.ValueType {
	switch n.kind {
	case schema.Boolean:
		return format.ValueBoolean
	case schema.Short:
		return format.ValueInt16
	case schema.Int:
		return format.ValueInt32
	case schema.Long:
		return format.ValueInt64
	case schema.Timestamp:
		return format.ValueTimestamp
	case schema.Double:
		return format.ValueFloat64
	case schema.Decimal:
		if !n.nested() {
			return format.ValueDecimal
		}
	}
	return format.ValueBytes
}

// integers are the numbers of a page. What stands in the place of a NULL is undefined.
type integers struct {
	values []int64
	nulls  []byte
	// min is above max if all are NULL.
	min, max int64
}

func (e *encoder) newIntegers(count int) integers {
	e.numbers = resized(e.numbers, count)
	return integers{values: e.numbers, min: math.MaxInt64, max: math.MinInt64}
}

func (e *encoder) encodeIntegers(n *node, p *part, values []span) {
	numbers, inMicros := e.newIntegers(len(values)), n.kind == schema.Timestamp
	for i, value := range values {
		if value.isNull() {
			numbers.nulls = withBit(numbers.nulls, i)
			continue
		}
		v := row.Int(e.payload(value))
		if inMicros {
			v /= 1000
		}
		numbers.values[i], numbers.min, numbers.max = v, min(numbers.min, v), max(numbers.max, v)
	}
	if numbers.min <= numbers.max {
		p.bounds = bounds{min: ordered64(numbers.min), max: ordered64(numbers.max)}
	}
	encoding, stored := format.EncodingDirect, format.ValueInt8
	if n.kind != schema.Boolean {
		encoding, stored = numbers.narrow(numbers.max, format.EncodingNarrowed, format.EncodingDelta)
	}
	e.raw = numbers.appendAs(e.raw[:0], stored)
	e.finishNumbers(n, p, numbers.nulls, encoding, stored, 0)
}

// narrow chooses between the values and their distances below a base, and puts the distances in their place if those are narrower.
func (s *integers) narrow(base int64, plain, delta format.Encoding) (format.Encoding, format.ValueType) {
	if s.min > s.max {
		return plain, format.ValueInt8
	}
	stored, farthest := narrowest(s.min, s.max), base-s.min
	distances := narrowest(base-s.max, farthest)
	if overflows := base >= s.min && farthest < 0; overflows || distances.Width() >= stored.Width() {
		return plain, stored
	}
	for i, v := range s.values {
		s.values[i] = base - v
	}
	return delta, distances
}

func narrowest(low, high int64) format.ValueType {
	for _, t := range []format.ValueType{format.ValueInt8, format.ValueInt16, format.ValueInt24, format.ValueInt32} {
		if limit := int64(1) << (8*t.Width() - 1); -limit <= low && high < limit {
			return t
		}
	}
	return format.ValueInt64
}

// appendAs appends the values in the width of a type, with zero for NULL.
func (s *integers) appendAs(dst []byte, stored format.ValueType) []byte {
	for i, bits := range s.nulls {
		for bit := 0; bits != 0; bit, bits = bit+1, bits>>1 {
			if bits&1 != 0 {
				s.values[8*i+bit] = 0
			}
		}
	}
	// Each value is stored in eight bytes, of which the next overwrites the surplus.
	width, start := stored.Width(), len(dst)
	dst = append(dst, make([]byte, width*len(s.values)+8)...)
	if stored == format.ValueInt24 { // the only one that is big-endian
		for i, v := range s.values {
			binary.BigEndian.PutUint32(dst[start+3*i:], uint32(v)<<8)
		}
	} else {
		for i, v := range s.values {
			binary.LittleEndian.PutUint64(dst[start+width*i:], uint64(v))
		}
	}
	return dst[:len(dst)-8]
}

// finishNumbers takes the values from e.raw.
func (e *encoder) finishNumbers(n *node, p *part, nulls []byte, encoding format.Encoding, stored format.ValueType, places int) {
	meta := e.meta(n, n.valueType(), stored)
	meta.Places, meta.Min, meta.Max = int32(places), statistic(n, p.bounds.min), statistic(n, p.bounds.max)
	p.header.Meta = [][]byte{meta.Append(nil)}
	e.finish(n, p, e.raw, nulls, nil, encoding)
}

func (e *encoder) encodeDoubles(n *node, p *part, values []span) {
	numbers := e.newIntegers(len(values))
	for i, value := range values {
		if value.isNull() {
			numbers.nulls = withBit(numbers.nulls, i)
			continue
		}
		v := row.Float(e.payload(value))
		rank := floatRank(v)
		numbers.values[i], numbers.min, numbers.max = int64(math.Float64bits(v)), min(numbers.min, rank), max(numbers.max, rank)
	}
	encoding, stored, places := format.EncodingDirect, format.ValueFloat64, 0
	if numbers.min <= numbers.max {
		low, high := math.Float64frombits(uint64(flipNegative(numbers.min))), math.Float64frombits(uint64(flipNegative(numbers.max)))
		p.bounds = floatBounds(low, high)
		if found, ok := e.placesOf(values, max(-low, high)); ok {
			places = found
			encoding, stored = numbers.scale(low, high, places)
		}
	}
	e.raw = numbers.appendAs(e.raw[:0], stored)
	e.finishNumbers(n, p, numbers.nulls, encoding, stored, places)
}

func floatBounds(low, high float64) bounds {
	return bounds{min: orderedFloat(low), max: orderedFloat(high)}
}

// placesOf returns the fewest decimal places with which every value, to the bit, is an integer of 32 bits over a power of ten.
func (e *encoder) placesOf(values []span, largest float64) (places int, ok bool) {
	factor := 1.0
	for _, value := range values {
		for !value.isNull() && !isExact(row.Float(e.payload(value)), factor) {
			if places, factor = places+1, factor*10; places > maxPlaces {
				return 0, false
			}
		}
	}
	// With integers this small, more places keep exact what fewer did: both quotients are the same fraction, rounded once.
	return places, largest*factor < math.MaxInt32
}

func isExact(v, factor float64) bool {
	return math.Float64bits(float64(scaled(v, factor))/factor) == math.Float64bits(v)
}

func scaled(v, factor float64) int64 { return int64(math.RoundToEven(v * factor)) }

// scale turns the bits of floats into narrow integers.
func (s *integers) scale(low, high float64, places int) (format.Encoding, format.ValueType) {
	factor := math.Pow10(places)
	for i, bits := range s.values {
		s.values[i] = scaled(math.Float64frombits(uint64(bits)), factor)
	}
	if s.min, s.max = scaled(low, factor), scaled(high, factor); places == 0 {
		return s.narrow(s.max, format.EncodingNarrowed, format.EncodingDelta)
	}
	// CarbonData finds the base by cutting off, so it may be one short of the highest value.
	return s.narrow(int64(high*factor), format.EncodingFloating, format.EncodingDeltaFloating)
}

func (e *encoder) encodeLongDecimals(n *node, p *part, values []span) {
	var nulls []byte
	var low, high [16]byte
	width, seen := format.DecimalWidth(int(n.Precision)), false
	e.raw = e.raw[:0]
	for i, value := range values {
		if value.isNull() {
			e.raw, nulls = append(e.raw, make([]byte, width)...), withBit(nulls, i)
			continue
		}
		v := bytesOf128(row.Int128(e.payload(value)))
		e.raw = append(e.raw, v[16-width:]...)
		if v[0] ^= 0x80; !seen || bytes.Compare(v[:], low[:]) < 0 {
			low = v
		}
		if !seen || bytes.Compare(v[:], high[:]) > 0 {
			high = v
		}
		seen = true
	}
	if seen {
		p.bounds = bounds{min: low[:], max: high[:]}
	}
	e.finishNumbers(n, p, nulls, format.EncodingDirect, format.ValueDecimal, 0)
}
