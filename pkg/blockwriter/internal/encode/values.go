// Package encode turns vectors of values into Parquet's encodings.
package encode

import (
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/plain"
	"github.com/parquet-go/parquet-go/format"
)

// Padding is the spare capacity that must follow Values.Data, so that short
// values can be read as whole words with no branch on their length.
const Padding = 32

// Values is a sequence of values of one physical type, with no NULLs.
type Values struct {
	Type format.Type
	// Numbers holds booleans, integers and the bits of doubles.
	Numbers []int64
	// Lengths and Data hold byte arrays, end to end.
	Lengths []int32
	Data    []byte
}

// IsBytes reports whether values of a type are held in Lengths and Data.
func IsBytes(t format.Type) bool { return t == format.ByteArray || t == format.FixedLenByteArray }

// Len returns the number of values.
func (v Values) Len() int { return len(v.Numbers) + len(v.Lengths) }

// Slice returns the values from i up to j.
func (v Values) Slice(i, j int) Values {
	if !IsBytes(v.Type) {
		return Values{Type: v.Type, Numbers: v.Numbers[i:j]}
	}
	start := sum(v.Lengths[:i])
	return Values{Type: v.Type, Lengths: v.Lengths[i:j], Data: v.Data[start : start+sum(v.Lengths[i:j])]}
}

// Window is Slice for a caller who knows where value i starts in Data. Its Data runs on to the end of v's.
func (v Values) Window(i, j, start int) Values {
	if !IsBytes(v.Type) {
		return Values{Type: v.Type, Numbers: v.Numbers[i:j]}
	}
	return Values{Type: v.Type, Lengths: v.Lengths[i:j], Data: v.Data[start:]}
}

// Split returns the first n values and the rest.
func (v Values) Split(n int) (first, rest Values) {
	if first = v.Slice(0, n); !IsBytes(v.Type) {
		return first, v.Slice(n, v.Len())
	}
	return first, Values{Type: v.Type, Lengths: v.Lengths[n:], Data: v.Data[len(first.Data):]}
}

func sum(lengths []int32) (total int) {
	for _, n := range lengths {
		total += int(n)
	}
	return total
}

// PlainSize returns the size in PLAIN of count values whose Data has the given size.
func PlainSize(t format.Type, count, data int) int64 {
	switch t {
	case format.Boolean:
		return int64(count+7) / 8
	case format.Int64, format.Double:
		return 8 * int64(count)
	case format.FixedLenByteArray:
		return int64(data)
	default:
		return 4*int64(count) + int64(data)
	}
}

// PlainSize returns the values' size in PLAIN.
func (v Values) PlainSize() int64 { return PlainSize(v.Type, v.Len(), len(v.Data)) }

// AppendPlain appends values in PLAIN.
func AppendPlain(dst []byte, v Values) []byte {
	dst, out := extend(dst, int(v.PlainSize()))
	switch v.Type {
	case format.Boolean:
		clear(out)
		for i, n := range v.Numbers {
			out[i/8] |= byte(n&1) << (i % 8)
		}
	case format.Int32:
		for i, n := range v.Numbers {
			binary.LittleEndian.PutUint32(out[4*i:], uint32(n))
		}
	case format.Int64, format.Double:
		_, _ = (&plain.Encoding{}).EncodeInt64(out[:0], v.Numbers) // it cannot fail, and out has room
	case format.FixedLenByteArray:
		copy(out, v.Data)
	default:
		data := v.Data
		for _, n := range v.Lengths {
			binary.LittleEndian.PutUint32(out, uint32(n))
			// The next value overwrites the surplus of a fixed copy, which needs no call and no branch on the length.
			if n <= Padding && len(data) >= Padding && len(out) >= 4+Padding {
				*(*[Padding / 2]byte)(out[4:]) = [Padding / 2]byte(data)
				*(*[Padding / 2]byte)(out[4+Padding/2:]) = [Padding / 2]byte(data[Padding/2:])
			} else {
				copy(out[4:], data[:n])
			}
			out, data = out[4+n:], data[n:]
		}
	}
	return dst
}

// extend lengthens dst by n bytes, which it also returns.
func extend(dst []byte, n int) (whole, added []byte) {
	whole = slices.Grow(dst, n)[:len(dst)+n]
	return whole, whole[len(dst):]
}

// Resize returns a slice of n elements with any contents, in buffer's memory if that has room.
func Resize[T any](buffer []T, n int) []T { return slices.Grow(buffer[:0], n)[:n] }
