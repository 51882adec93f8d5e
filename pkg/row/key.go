package row

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/carbonload/carbonload/pkg/schema"
)

// KeyEncoder turns chosen scalar columns of a row into bytes whose order is
// the rows' order: ascending, NULL first, strings by bytes, NaN last. No key
// is a prefix of another. An encoder is not safe for concurrent use.
type KeyEncoder struct {
	parts []keyPart
	// starts holds where the current row's values start, up to the last one that the key needs.
	starts []int
}

type keyPart struct {
	column int
	kind   schema.Kind
	// width is the size of a number in the key, and 0 for text.
	width int
}

// NewKeyEncoder returns an encoder of the key made of the columns at these places.
func NewKeyEncoder(columns []schema.Column, key []int) *KeyEncoder {
	e := &KeyEncoder{}
	for _, column := range key {
		t := columns[column].Type
		e.parts = append(e.parts, keyPart{column: column, kind: t.Kind, width: keyWidth(t.Kind)})
	}
	if len(key) > 0 {
		e.starts = make([]int, slices.Max(key)+1)
	}
	return e
}

func keyWidth(kind schema.Kind) int {
	switch kind {
	case schema.String, schema.Binary:
		return 0
	case schema.Boolean, schema.Byte:
		return 1
	case schema.Short:
		return 2
	case schema.Int, schema.Date:
		return 4
	case schema.Decimal:
		return 16
	default:
		return 8
	}
}

// Append appends the key of a row to dst.
func (e *KeyEncoder) Append(dst, row []byte) []byte {
	e.locate(row)
	for _, part := range e.parts {
		value := row[e.starts[part.column]:]
		size := int(value[0]) - 1
		if cap(value) >= shortPart && cap(dst)-len(dst) >= shortPart && uint(size) <= shortText {
			from, to := (*[shortPart]byte)(value[:shortPart]), (*[shortPart]byte)(dst[len(dst):cap(dst)])
			if part.width == 0 && putShortText(to, from, size) {
				dst = dst[:len(dst)+size+2]
				continue
			}
			if uint(part.width-1) < 8 && part.kind != schema.Double {
				number := int64(binary.LittleEndian.Uint64(from[1:])<<(uint(-8*size)&63)) >> (uint(-8*size) & 63)
				to[0] = 1
				binary.BigEndian.PutUint64(to[1:], orderedInt(number, part.width))
				dst = dst[:len(dst)+1+part.width]
				continue
			}
		}
		payload, _ := Next(value)
		dst = part.append(dst, payload)
	}
	return dst
}

// A usual value goes into a key by copies of a fixed size, where both sides have room for shortPart bytes.
const (
	shortText = 24
	shortPart = 1 + shortText + 1
)

// textMasks[n] has the top bit of each of the first n bytes.
var textMasks = func() (masks [shortText + 1][shortText / 8]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0x80 << (i % 8 * 8)
		}
	}
	return masks
}()

// putShortText is keyPart.append for a packed value, unless its text needs escapes.
func putShortText(to, from *[shortPart]byte, size int) (ok bool) {
	a, b, c := binary.LittleEndian.Uint64(from[1:]), binary.LittleEndian.Uint64(from[9:]), binary.LittleEndian.Uint64(from[17:])
	masks := &textMasks[size]
	binary.LittleEndian.PutUint64(to[1:], a)
	binary.LittleEndian.PutUint64(to[9:], b)
	binary.LittleEndian.PutUint64(to[17:], c)
	to[0], to[1+size] = 1, 0
	return belowTwo(a)&masks[0]|belowTwo(b)&masks[1]|belowTwo(c)&masks[2] == 0
}

func (part keyPart) append(dst, payload []byte) []byte {
	if payload == nil {
		return append(dst, 0)
	}
	dst = append(dst, 1)
	switch part.kind {
	case schema.String, schema.Binary:
		return appendTerminated(dst, payload)
	case schema.Double:
		return binary.BigEndian.AppendUint64(dst, orderedBits(Float(payload)))
	case schema.Decimal:
		high, low := Int128(payload)
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, orderedInt(high, 8)), low)
	default:
		return binary.BigEndian.AppendUint64(dst, orderedInt(Int(payload), part.width))[:len(dst)+part.width]
	}
}

// Leading returns the start of a key, which is the key of its first column alone.
func (e *KeyEncoder) Leading(key []byte) []byte {
	switch part := e.parts[0]; {
	case key[0] == 0:
		return key[:1]
	case part.width == 0:
		return key[:bytes.IndexByte(key, 0)+1]
	default:
		return key[:1+part.width]
	}
}

func (e *KeyEncoder) locate(row []byte) {
	starts, at := e.starts, 0
	for i := 1; i < len(starts); i++ {
		at += valueSize(row, at)
		starts[i] = at
	}
}

const signBit = 1 << 63

// orderedInt moves a number of some bytes to the top of a word. It flips the sign bit, which puts negative numbers first.
func orderedInt(v int64, width int) uint64 { return uint64(v)<<(uint(-8*width)&63) ^ signBit }

func orderedBits(v float64) uint64 {
	switch {
	case math.IsNaN(v):
		return math.MaxUint64
	case math.Signbit(v):
		return ^math.Float64bits(v)
	default:
		return math.Float64bits(v) | signBit
	}
}

// appendTerminated ends text with a zero byte, so that a shorter string sorts
// first whatever follows it. Bytes 0 and 1 inside it become 1,1 and 1,2.
func appendTerminated(dst, text []byte) []byte {
	if !hasZeroOrOne(text) {
		return append(append(dst, text...), 0)
	}
	for _, b := range text {
		if b <= 1 {
			dst = append(dst, 1, b+1)
		} else {
			dst = append(dst, b)
		}
	}
	return append(dst, 0)
}

// belowTwo sets the top bit of the first byte of a word that is 0 or 1, and of none before it.
func belowTwo(word uint64) uint64 { return (word - 0x0202020202020202) &^ word }

func hasZeroOrOne(text []byte) bool {
	if len(text) < 8 {
		return slices.ContainsFunc(text, func(b byte) bool { return b <= 1 })
	}
	found := belowTwo(binary.LittleEndian.Uint64(text[len(text)-8:]))
	for ; len(text) > 8; text = text[8:] {
		found |= belowTwo(binary.LittleEndian.Uint64(text))
	}
	return found&0x8080808080808080 != 0
}
