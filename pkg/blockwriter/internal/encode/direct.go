package encode

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

var (
	plainOnly        = []format.Encoding{format.Plain}
	integerEncodings = []format.Encoding{format.Plain, format.DeltaBinaryPacked}
	bytesEncodings   = []format.Encoding{format.Plain, format.DeltaLengthByteArray, format.DeltaByteArray}
)

// DirectEncodings lists the encodings of a type that need no dictionary, the quickest to read first.
// BYTE_STREAM_SPLIT is left out because Spark's vectorized reader has long refused it.
func DirectEncodings(t format.Type, withDelta bool) []format.Encoding {
	switch {
	case withDelta && (t == format.Int32 || t == format.Int64):
		return integerEncodings
	case withDelta && t == format.ByteArray:
		return bytesEncodings
	default:
		return plainOnly
	}
}

// Direct holds the buffers that the DirectEncodings need.
type Direct struct {
	delta              delta.BinaryPackedEncoding
	packed             []byte
	narrow             []int32
	prefixes, suffixes []int32
}

// Append appends values in one of their type's DirectEncodings.
func (d *Direct) Append(dst []byte, v Values, encoding format.Encoding) []byte {
	switch encoding {
	case format.DeltaBinaryPacked:
		return d.appendIntegers(dst, v)
	case format.DeltaLengthByteArray:
		return append(d.appendInt32s(dst, v.Lengths), v.Data...)
	case format.DeltaByteArray:
		return d.appendFrontCoded(dst, v)
	default:
		return AppendPlain(dst, v)
	}
}

func (d *Direct) appendIntegers(dst []byte, v Values) []byte {
	if v.Type == format.Int64 {
		d.packed, _ = d.delta.EncodeInt64(d.packed, v.Numbers) // it cannot fail
		return append(dst, d.packed...)
	}
	// The differences of an INT32 column must wrap around at 32 bits.
	narrow := Resize(d.narrow, len(v.Numbers))
	for i, n := range v.Numbers {
		narrow[i] = int32(n)
	}
	d.narrow = narrow
	return d.appendInt32s(dst, narrow)
}

func (d *Direct) appendInt32s(dst []byte, values []int32) []byte {
	d.packed, _ = d.delta.EncodeInt32(d.packed, values) // it cannot fail
	return append(dst, d.packed...)
}

// appendFrontCoded writes DELTA_BYTE_ARRAY: what each value shares with the one before, then the rest.
func (d *Direct) appendFrontCoded(dst []byte, v Values) []byte {
	d.prefixes, d.suffixes = Resize(d.prefixes, v.Len()), Resize(d.suffixes, v.Len())
	var previous []byte
	data := v.Data
	for i, n := range v.Lengths {
		shared := int32(sharedPrefix(previous, data[:n]))
		d.prefixes[i], d.suffixes[i] = shared, n-shared
		previous, data = data[:n], data[n:]
	}
	dst = d.appendInt32s(d.appendInt32s(dst, d.prefixes), d.suffixes)
	data = v.Data
	for i, n := range v.Lengths {
		dst, data = append(dst, data[d.prefixes[i]:n]...), data[n:]
	}
	return dst
}

// sharedPrefix compares a word at a time, reading into the padding.
func sharedPrefix(a, b []byte) int {
	limit := min(len(a), len(b))
	for i := 0; i < limit; i += 8 {
		if diff := binary.LittleEndian.Uint64(a[i:i+8]) ^ binary.LittleEndian.Uint64(b[i:i+8]); diff != 0 {
			return min(limit, i+bits.TrailingZeros64(diff)/8)
		}
	}
	return limit
}
