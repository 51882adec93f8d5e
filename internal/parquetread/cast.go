package parquetread

import (
	"encoding/binary"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/schema"
)

// caster packs numbers as a type that cannot hold them all. It spells each one and
// leaves the rest to package value, so that one rule says what fits.
type caster struct {
	stored *node
	// scale is that of a stored DECIMAL.
	scale  int
	target value.Scalar
}

// castConverter reports false unless both types are numbers, or an integer is wanted as a BOOLEAN.
func castConverter(n *node, t schema.Type) (converter, bool) {
	if !n.isLeaf || n.repeated {
		return converter{}, false
	}
	integer := integerType(n)
	switch bits, toInteger := integerBits[t.Kind]; {
	case integer != nil && toInteger:
		c := wordsOf(bits)
		if c.unsigned = !integer.IsSigned; c.unsigned {
			c.least = 0
		}
		return c, true
	case integer != nil && t.Kind == schema.Boolean:
		return converter{method: asInteger, most: 1, unsigned: !integer.IsSigned}, true
	case !toInteger && t.Kind != schema.Decimal && t.Kind != schema.Double:
		return converter{}, false
	}
	c := converter{method: byCast, cast: &caster{stored: n, target: value.NewScalar(t)}}
	if decimal, ok := n.logical.(*format.DecimalType); ok {
		const widest = 76 // Arrow's decimal256
		c.cast.scale = int(decimal.Scale)
		isBytes := n.physical == format.ByteArray || n.physical == format.FixedLenByteArray && n.size > 0
		return c, 0 <= decimal.Scale && decimal.Scale <= widest && (isBytes || n.physical == format.Int32 || n.physical == format.Int64)
	}
	_, isFloat := converterFor(n, schema.Type{Kind: schema.Double})
	return c, integer != nil || isFloat
}

func (c *caster) pack(dst []byte, v *values, i int) ([]byte, *Fault) {
	var room [64]byte
	text := c.spell(room[:0], v, i)
	packed, problem := c.target.AppendExact(dst, text)
	switch problem {
	case value.Fine:
		return packed, nil
	case value.Inexact:
		return dst, &Fault{Value: value.Excerpt(text), Reason: reasonInexact}
	}
	return dst, &Fault{Value: value.Excerpt(text), Reason: reasonRange}
}

// spell appends value i in decimal digits.
func (c *caster) spell(dst []byte, v *values, i int) []byte {
	switch n := c.stored; {
	case is[*format.Float16Type](n):
		return value.AppendShortest(dst, halfToDouble(binary.LittleEndian.Uint16(v.bytes(i))), 64)
	case n.physical == format.Float:
		return value.AppendShortest(dst, float64(math.Float32frombits(uint32(v.words[i]))), 32)
	case n.physical == format.Double:
		return value.AppendShortest(dst, math.Float64frombits(uint64(v.words[i])), 64)
	case n.isUnsigned():
		return strconv.AppendUint(dst, uint64(v.words[i]), 10)
	case n.hasWords():
		return withPoint(strconv.AppendInt(dst, v.words[i], 10), c.scale)
	}
	return withPoint(appendTwosComplement(dst, v.bytes(i)), c.scale)
}

// appendTwosComplement spells a big-endian integer, or a question mark if it is empty or longer than any DECIMAL.
func appendTwosComplement(dst, stored []byte) []byte {
	for len(stored) > 1 && stored[0] == byte(int8(stored[1])>>7) {
		stored = stored[1:]
	}
	switch {
	case len(stored) == 0 || len(stored) > 32:
		return append(dst, '?')
	case len(stored) <= 8:
		word := int64(int8(stored[0]))
		for _, b := range stored[1:] {
			word = word<<8 | int64(b)
		}
		return strconv.AppendInt(dst, word, 10)
	}
	number := new(big.Int).SetBytes(stored)
	if int8(stored[0]) < 0 {
		number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	return append(dst, number.String()...)
}

// withPoint puts a point before the last scale digits of an integer.
func withPoint(integer []byte, scale int) []byte {
	if scale == 0 {
		return integer
	}
	first := 0
	if integer[0] == '-' {
		first = 1
	}
	for len(integer)-first <= scale {
		integer = slices.Insert(integer, first, '0')
	}
	return slices.Insert(integer, len(integer)-scale, '.')
}
