package parquetread

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Fault is a stored value that its column cannot hold without loss. The row has NULL in that column.
type Fault struct {
	// Row is a place in the batch, and Column a place in the row.
	Row, Column int
	Value       string
	Reason      string
}

// The reasons for a Fault.
const (
	reasonRange    = "out of range"
	ReasonTooExact = "finer than a microsecond"
)

// method is a way to turn a stored value into a packed one.
type method uint8

const (
	asNull method = iota
	asInteger
	asBytes
	asDouble
	floatAsDouble
	integerAsDouble
	asDecimal
	asTimestamp
	int96AsTimestamp
)

const (
	microsPerDay  = 86_400_000_000
	julianUnixDay = 2_440_588
	int96Size     = 12
)

// converter packs the stored values of one leaf as one wanted type.
type converter struct {
	method method
	// least and most bound the words that asInteger takes.
	least, most int64
	unsigned    bool
	decimal     decimalScaler
	unit        time.Duration
	// zone is set when timestamps are local.
	zone *datetime.Zone
}

// newConverter reports false unless the stored type widens safely to t.
func newConverter(n *node, t schema.Type, zone *datetime.Zone) (converter, bool) {
	if !n.isLeaf() || n.Type.V == format.FixedLenByteArray && n.TypeLength.V <= 0 {
		return converter{}, false
	}
	if integer := integerType(n); integer != nil {
		return integerConverter(integer, t)
	}
	stored := n.Type.V
	isBytes := stored == format.ByteArray || stored == format.FixedLenByteArray
	switch logical := n.logical.(type) {
	case nil:
		return plainConverter(stored, t.Kind)
	case *format.StringType, *format.EnumType, *format.JsonType:
		return converter{method: asBytes}, isBytes && (t.Kind == schema.String || t.Kind == schema.Binary)
	case *format.UUIDType, *format.BsonType, *format.GeometryType, *format.GeographyType:
		return converter{method: asBytes}, isBytes && t.Kind == schema.Binary
	case *format.DateType:
		return wordsOf(32), stored == format.Int32 && t.Kind == schema.Date
	case *format.DecimalType:
		c, ok := decimalConverter(int(logical.Precision), int(logical.Scale), t)
		return c, ok && (isBytes || stored == format.Int32 || stored == format.Int64)
	case *format.TimestampType:
		if stored != format.Int64 || t.Kind != schema.Timestamp || logical.Unit.Value == nil {
			break
		}
		if logical.IsAdjustedToUTC {
			zone = nil
		}
		return converter{method: asTimestamp, unit: logical.Unit.Value.Duration(), zone: zone}, true
	}
	return converter{}, false
}

// plainConverter serves the types other than integers that have no annotation.
func plainConverter(stored format.Type, kind schema.Kind) (converter, bool) {
	switch stored {
	case format.Boolean:
		return converter{method: asInteger, most: 1}, kind == schema.Boolean
	case format.Float:
		return converter{method: floatAsDouble}, kind == schema.Double
	case format.Double:
		return converter{method: asDouble}, kind == schema.Double
	case format.Int96:
		return converter{method: int96AsTimestamp}, kind == schema.Timestamp
	case format.ByteArray, format.FixedLenByteArray: // older writers leave text unmarked
		return converter{method: asBytes}, kind == schema.Binary || kind == schema.String
	}
	return converter{}, false
}

// integerType returns nil unless the leaf holds plain integers.
func integerType(n *node) *format.IntType {
	if n.Type.V != format.Int32 && n.Type.V != format.Int64 {
		return nil
	}
	if n.logical == nil {
		return &format.IntType{BitWidth: int8(8 * wordSize(n.Type.V)), IsSigned: true}
	}
	integer, _ := n.logical.(*format.IntType)
	return integer
}

var (
	integerBits   = map[schema.Kind]int8{schema.Byte: 8, schema.Short: 16, schema.Int: 32, schema.Long: 64}
	integerDigits = map[int8]int{8: 3, 16: 5, 32: 10, 64: 19}
)

func integerConverter(stored *format.IntType, t schema.Type) (c converter, ok bool) {
	switch bits, isInteger := integerBits[t.Kind]; {
	case isInteger:
		// No integer is wider than UINT64, so it goes into BIGINT where the value fits.
		c, ok = wordsOf(bits), stored.BitWidth < bits || stored.BitWidth == bits && (stored.IsSigned || bits == 64)
		if !stored.IsSigned {
			c.least = 0
		}
	case t.Kind == schema.Double:
		c, ok = converter{method: integerAsDouble}, stored.BitWidth <= 32
	default:
		digits := integerDigits[stored.BitWidth]
		if stored.BitWidth == 64 && !stored.IsSigned {
			digits++
		}
		c, ok = decimalConverter(digits, 0, t)
	}
	c.unsigned = !stored.IsSigned
	return c, ok
}

func wordsOf(bits int8) converter {
	return converter{method: asInteger, least: math.MinInt64 >> (64 - bits), most: math.MaxInt64 >> (64 - bits)}
}

func decimalConverter(precision, scale int, t schema.Type) (converter, bool) {
	if t.Kind != schema.Decimal || precision < 1 || scale < 0 || scale > t.Scale || precision-scale > t.Precision-t.Scale {
		return converter{}, false
	}
	return converter{method: asDecimal, decimal: newDecimalScaler(scale, t)}, true
}

// pack appends value i. On a fault it appends nothing.
func (c *converter) pack(dst []byte, v *values, i int) ([]byte, *Fault) {
	switch c.method {
	case asInteger:
		word := v.words[i]
		if word < c.least || word > c.most {
			return dst, c.outOfRange(word)
		}
		return row.AppendInt(dst, word), nil
	case asBytes:
		return row.AppendBytes(dst, v.bytes(i)), nil
	case asDouble:
		return row.AppendFloat(dst, math.Float64frombits(uint64(v.words[i]))), nil
	case floatAsDouble:
		return row.AppendFloat(dst, float64(math.Float32frombits(uint32(v.words[i])))), nil
	case integerAsDouble:
		return row.AppendFloat(dst, float64(v.words[i])), nil
	case asDecimal:
		if len(v.offsets) > 0 {
			return c.decimal.packBytes(dst, v.bytes(i))
		}
		return c.decimal.packWord(dst, v.words[i], c.unsigned)
	case asTimestamp:
		return c.packTimestamp(dst, v.words[i])
	case int96AsTimestamp:
		return packInt96(dst, v.bytes(i))
	}
	return row.AppendNull(dst), nil
}

func (c *converter) outOfRange(word int64) *Fault {
	if c.unsigned {
		return &Fault{Value: strconv.FormatUint(uint64(word), 10), Reason: reasonRange}
	}
	return &Fault{Value: strconv.FormatInt(word, 10), Reason: reasonRange}
}

func (c *converter) packTimestamp(dst []byte, word int64) ([]byte, *Fault) {
	micros := word
	switch c.unit {
	case time.Millisecond:
		if micros *= 1000; micros/1000 != word {
			return dst, c.outOfRange(word)
		}
	case time.Nanosecond:
		if micros /= 1000; micros*1000 != word {
			return dst, tooExact(time.Unix(0, word))
		}
	}
	if c.zone != nil {
		local := datetime.Moment{Days: micros / microsPerDay, Micros: micros % microsPerDay}
		if local.Micros < 0 {
			local.Days, local.Micros = local.Days-1, local.Micros+microsPerDay
		}
		var ok bool
		if micros, ok = local.Timestamp(c.zone); !ok {
			return dst, c.outOfRange(word)
		}
	}
	return row.AppendInt(dst, micros), nil
}

// packInt96 packs the old form of timestamp: nanoseconds since midnight, then a Julian day.
func packInt96(dst, stored []byte) ([]byte, *Fault) {
	nanos := int64(binary.LittleEndian.Uint64(stored))
	days := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - julianUnixDay
	if max(days, -days) > math.MaxInt64/2/microsPerDay {
		return dst, &Fault{Value: fmt.Sprintf("Julian day %d", days+julianUnixDay), Reason: reasonRange}
	}
	if nanos%1000 != 0 {
		return dst, tooExact(time.UnixMicro(days * microsPerDay).Add(time.Duration(nanos)))
	}
	return row.AppendInt(dst, days*microsPerDay+nanos/1000), nil
}

func tooExact(t time.Time) *Fault {
	return &Fault{Value: t.UTC().Format(time.RFC3339Nano), Reason: ReasonTooExact}
}
