// Package row packs rows into bytes, and builds sort keys that compare as bytes.
//
// A row is its values, one after another in column order. A value is
//
//	uvarint(len(payload) + 1)  payload
//
// and NULL is a single zero byte, so a reader can step over a value without
// knowing its type. The payloads are:
//
//	BOOLEAN, integers   little-endian two's complement, as short as it can be (1 to 8 bytes)
//	DATE, TIMESTAMP     an integer: days, or microseconds, since 1970-01-01 UTC
//	DECIMAL             the unscaled integer (1 to 16 bytes; at most 8 if it fits an int64)
//	DOUBLE              IEEE 754, little-endian
//	STRING, BINARY      the bytes
//	ARRAY, STRUCT       the elements, or the members, as values
//	MAP                 key, value, key, value, ... as values
//
// Equal values of one type have equal bytes. Functions that read a row trust
// it to be well formed.
package row

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// Batch holds rows end to end, so that they pass between stages without an allocation each.
type Batch struct {
	Data []byte
	// Ends holds the offset in Data just past each row.
	Ends []uint32
}

// Len returns the number of rows.
func (b *Batch) Len() int { return len(b.Ends) }

// Row returns row i.
func (b *Batch) Row(i int) []byte {
	if i == 0 {
		return b.Data[:b.Ends[0]]
	}
	return b.Data[b.Ends[i-1]:b.Ends[i]]
}

// Append adds a copy of a row.
func (b *Batch) Append(row []byte) {
	b.Data = append(b.Data, row...)
	b.Ends = append(b.Ends, uint32(len(b.Data)))
}

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() { b.Data, b.Ends = b.Data[:0], b.Ends[:0] }

// AppendNull appends NULL.
func AppendNull(dst []byte) []byte { return append(dst, 0) }

// AppendBytes appends a STRING or BINARY, or a complex value whose payload is already packed.
func AppendBytes(dst, payload []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(payload))+1), payload...)
}

// AppendInt appends a BOOLEAN (0 or 1), an integer, a DATE, a TIMESTAMP or a DECIMAL that fits.
func AppendInt(dst []byte, v int64) []byte {
	size := bits.Len64(uint64(v^v>>63))>>3 + 1
	// Storing all eight bytes and dropping the surplus needs no branch on the size.
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(size+1)), uint64(v))
	return dst[:len(dst)-8+size]
}

// AppendInt128 appends a DECIMAL given as the halves of a two's complement integer.
func AppendInt128(dst []byte, high int64, low uint64) []byte {
	if high == int64(low)>>63 {
		return AppendInt(dst, int64(low))
	}
	size := bits.Len64(uint64(high^high>>63))>>3 + 9
	dst = binary.LittleEndian.AppendUint64(append(dst, byte(size+1)), low)
	dst = binary.LittleEndian.AppendUint64(dst, uint64(high))
	return dst[:len(dst)-16+size]
}

// AppendFloat appends a DOUBLE.
func AppendFloat(dst []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(append(dst, 9), math.Float64bits(v))
}

// Next splits the first value off a row or a complex payload. The payload of NULL is nil.
func Next(values []byte) (payload, rest []byte) {
	size, start := uint64(values[0]), uint64(1)
	if size == 0 {
		return nil, values[1:]
	}
	if size >= 0x80 {
		var n int
		size, n = binary.Uvarint(values)
		start = uint64(n)
	}
	end := start + size - 1
	return values[start:end], values[end:]
}

// Skip returns what follows the first n values.
func Skip(values []byte, n int) []byte {
	at := 0
	for range n {
		at += valueSize(values, at)
	}
	return values[at:]
}

// valueSize returns the bytes that the value at an offset takes. It makes no call, so that a loop around it keeps its registers.
func valueSize(values []byte, at int) (size int) {
	if size = int(int8(values[at])); size > 0 {
		return size
	}
	for i, size := 0, 0; ; i++ {
		if size |= int(values[at+i]&0x7f) << (7 * i & 63); values[at+i] < 0x80 {
			return i + max(size, 1)
		}
	}
}

// Int decodes the payload of AppendInt.
func Int(payload []byte) int64 {
	var word uint64
	if cap(payload) >= 8 {
		word = binary.LittleEndian.Uint64(payload[:8]) // the shifts drop what lies past the payload
	} else {
		for i, b := range payload {
			word |= uint64(b) << (8 * i)
		}
	}
	unused := uint(64-8*len(payload)) & 63
	return int64(word<<unused) >> unused
}

// Int128 decodes the payload of any DECIMAL.
func Int128(payload []byte) (high int64, low uint64) {
	if len(payload) <= 8 {
		v := Int(payload)
		return v >> 63, uint64(v)
	}
	return Int(payload[8:]), binary.LittleEndian.Uint64(payload)
}

// Float decodes the payload of AppendFloat.
func Float(payload []byte) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(payload))
}
