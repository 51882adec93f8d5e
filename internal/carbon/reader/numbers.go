package reader

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// numbering turns what a page stores into numbers.
type numbering struct {
	storedType format.ValueType
	// delta says that a stored integer is to be taken from base. A DOUBLE or a FLOAT is then divided by factor.
	delta  bool
	base   int64
	factor float64
	// scale is that of a DECIMAL.
	scale int
}

func numberingOf(node format.Node, page *format.Page) (n numbering, width int, err error) {
	encoding := page.Encodings[0]
	floating := encoding == format.EncodingFloating || encoding == format.EncodingDeltaFloating
	if !floating && (encoding < format.EncodingDirect || encoding > format.EncodingDelta) {
		return n, 0, unsupported("column %.80q has the encoding %d, which CarbonData 2 does not write", node.Name, encoding)
	}
	meta, err := format.ParseMeta(page.Meta[0])
	if err != nil {
		return n, 0, err
	}
	n = numbering{storedType: meta.Stored, factor: 1, scale: int(node.Scale)}
	kind, width := node.Type.Kind(), meta.Stored.Width()
	if meta.Stored == format.ValueDecimal && kind == schema.Decimal {
		width = format.DecimalWidth(int(node.Precision))
	}
	if width == 0 || kind != schema.Double && (floating || n.storesFloats()) || floating && (meta.Places < 0 || meta.Places > 18) {
		return n, 0, fmt.Errorf("its encoding does not suit a %s", kind)
	}
	if floating {
		n.factor = math.Pow10(int(meta.Places))
	}
	if n.delta = encoding == format.EncodingDelta || encoding == format.EncodingDeltaFloating; n.delta {
		n.base, err = baseOf(meta, n.factor)
	}
	return n, width, err
}

func (n *numbering) storesFloats() bool {
	return n.storedType == format.ValueFloat32 || n.storedType == format.ValueFloat64
}

// baseOf returns a page's maximum as an integer. The rounding must be the writer's.
func baseOf(meta format.Meta, factor float64) (int64, error) {
	switch maximum := meta.Max; {
	case meta.Value == format.ValueFloat64:
		return int64(factor * math.Float64frombits(binary.BigEndian.Uint64(maximum))), nil
	case meta.Value == format.ValueFloat32:
		return int64(float32(factor) * math.Float32frombits(binary.BigEndian.Uint32(maximum))), nil
	case meta.Value == format.ValueDecimal && len(maximum) > 1:
		_, low := bigEndian(maximum[1:])
		return int64(low), nil
	case len(maximum) > 0:
		_, low := bigEndian(maximum)
		return int64(low), nil
	}
	return 0, errors.New("it has no maximum")
}

// bigEndian decodes two's complement, of which it keeps the last 16 bytes.
func bigEndian(data []byte) (high int64, low uint64) {
	high = int64(int8(data[0])) >> 63
	low = uint64(high)
	for _, b := range data {
		high, low = high<<8|int64(low>>56), low<<8|uint64(b)
	}
	return high, low
}

func (n *numbering) integer(stored []byte) (x int64) {
	switch len(stored) {
	case 1:
		x = int64(int8(stored[0]))
	case 2:
		x = int64(int16(binary.LittleEndian.Uint16(stored)))
	case 3: // The one size that is big-endian.
		x = int64(int8(stored[0]))<<16 | int64(stored[1])<<8 | int64(stored[2])
	case 4:
		x = int64(int32(binary.LittleEndian.Uint32(stored)))
	default:
		x = int64(binary.LittleEndian.Uint64(stored))
	}
	if n.delta {
		return n.base - x
	}
	return x
}

// float returns a DOUBLE, or if single is set a FLOAT.
func (n *numbering) float(stored []byte, single bool) float64 {
	switch {
	case n.storedType == format.ValueFloat64:
		return math.Float64frombits(binary.LittleEndian.Uint64(stored))
	case n.storedType == format.ValueFloat32:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(stored)))
	case single:
		return float64(float32(float64(n.integer(stored)) / n.factor))
	}
	return float64(n.integer(stored)) / n.factor
}

// appendDecimal packs an unscaled value of some scale as a type, if that holds it.
func appendDecimal(dst []byte, high int64, low uint64, scale int, t *schema.Type) (_ []byte, ok bool) {
	packed := row.AppendInt128(dst, high, low)
	number := decimal.Of(packed[len(dst)+1:])
	if scale != t.Scale {
		number = number.Shift(t.Scale-scale, decimal.HalfUp)
		packed = number.Append(dst)
	}
	return packed, number.Fits(t.Precision)
}

// appendScaled is appendDecimal for a byte of scale and then the unscaled value.
func appendScaled(dst, stored []byte, t *schema.Type) (_ []byte, ok bool) {
	if len(stored) < 2 || len(stored) > 17 {
		return dst, false
	}
	high, low := bigEndian(stored[1:])
	return appendDecimal(dst, high, low, int(int8(stored[0])), t)
}
