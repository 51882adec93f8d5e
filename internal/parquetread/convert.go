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
	reasonInexact  = "not exact in the column's type"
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
	halfAsDouble
	integerAsDouble
	asDecimal
	asLegacyDate
	asTimestamp
	int96AsTimestamp
	byCast
)

const (
	microsPerDay  = 86_400_000_000
	julianUnixDay = 2_440_588
	int96Size     = 12
	halfSize      = 2
)

// converter packs the stored values of one leaf as one wanted type.
type converter struct {
	method   method
	unsigned bool
	// least and most bound the words that asInteger takes.
	least, most int64
	decimal     *decimalScaler
	cast        *caster
	unit        time.Duration
	// zone is set when timestamps are local, and legacy when they are in Spark's legacy calendar.
	zone   *datetime.Zone
	legacy *legacyClock
}

// newConverter reports false unless the stored type widens safely to t, or may be cast to it.
func (r *Reader) newConverter(n *node, t schema.Type) (converter, bool) {
	c, ok := converterFor(n, t)
	if !ok && r.options.Cast {
		return castConverter(n, t)
	}
	if !ok || t.Kind != schema.Date && t.Kind != schema.Timestamp {
		return c, ok
	}
	stamp, isInt64 := n.logical.(*format.TimestampType)
	switch origin := &r.file.origin; {
	case isInt64 && !stamp.IsAdjustedToUTC, n.physical == format.Int96 && n.localInt96:
		c.zone = r.options.Zone
	case c.unit == time.Nanosecond || !origin.hasLegacyCalendar(n): // Spark rebases neither local times nor nanoseconds
	case t.Kind == schema.Date:
		c.method = asLegacyDate
	default:
		if r.legacyClock == nil {
			r.legacyClock = newLegacyClock(origin.sparkZone, r.options.Zone)
		}
		c.legacy = r.legacyClock
	}
	return c, true
}

// converterFor goes by the types alone.
func converterFor(n *node, t schema.Type) (converter, bool) {
	if !n.isLeaf || n.physical == format.FixedLenByteArray && n.size == 0 {
		return converter{}, false
	}
	if integer := integerType(n); integer != nil {
		return integerConverter(integer, t)
	}
	stored := n.physical
	isBytes := stored == format.ByteArray || stored == format.FixedLenByteArray
	switch logical := n.logical.(type) {
	case nil:
		return plainConverter(stored, t.Kind)
	case *format.StringType, *format.EnumType, *format.JsonType:
		return converter{method: asBytes}, isBytes && (t.Kind == schema.String || t.Kind == schema.Binary)
	case *format.UUIDType, *format.BsonType, *format.GeometryType, *format.GeographyType:
		return converter{method: asBytes}, isBytes && t.Kind == schema.Binary
	case *format.Float16Type:
		return converter{method: halfAsDouble}, stored == format.FixedLenByteArray && n.size == halfSize && t.Kind == schema.Double
	case *format.DateType:
		return wordsOf(32), stored == format.Int32 && t.Kind == schema.Date
	case *format.DecimalType:
		c, ok := decimalConverter(int(logical.Precision), int(logical.Scale), t)
		return c, ok && (isBytes || stored == format.Int32 || stored == format.Int64)
	case *format.TimestampType:
		if stored != format.Int64 || t.Kind != schema.Timestamp || logical.Unit.Value == nil {
			break
		}
		return converter{method: asTimestamp, unit: logical.Unit.Value.Duration()}, true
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
	if n.physical != format.Int32 && n.physical != format.Int64 {
		return nil
	}
	if n.logical == nil {
		return &format.IntType{BitWidth: int8(8 * n.size), IsSigned: true}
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
	case halfAsDouble:
		return row.AppendFloat(dst, halfToDouble(binary.LittleEndian.Uint16(v.bytes(i)))), nil
	case asLegacyDate:
		return row.AppendInt(dst, rebaseDays(v.words[i])), nil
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
		return c.packInt96(dst, v.bytes(i))
	case byCast:
		return c.cast.pack(dst, v, i)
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
	return c.packMicros(dst, micros)
}

// packMicros packs a timestamp as an instant in the proleptic Gregorian calendar.
func (c *converter) packMicros(dst []byte, stored int64) ([]byte, *Fault) {
	micros := stored
	switch {
	case c.zone != nil:
		var ok bool
		if micros, ok = momentOf(stored).Timestamp(c.zone); !ok {
			return dst, &Fault{Value: time.UnixMicro(stored).UTC().Format("2006-01-02T15:04:05.999999"), Reason: reasonRange}
		}
	case c.legacy != nil && stored < firstModernMicro:
		var fault *Fault
		if micros, fault = c.legacy.rebase(stored); fault != nil {
			return dst, fault
		}
	}
	return row.AppendInt(dst, micros), nil
}

// halfToDouble widens an IEEE 754 number of 16 bits: a sign, 5 bits of exponent and 10 of fraction.
func halfToDouble(half uint16) float64 {
	const fractionBits, bias, special = 10, 15, 0x1f
	exponent, fraction := int(half>>fractionBits&special), float64(half&(1<<fractionBits-1))
	var magnitude float64
	switch {
	case exponent == special && fraction != 0:
		return math.NaN()
	case exponent == special:
		magnitude = math.Inf(1)
	case exponent == 0:
		magnitude = math.Ldexp(fraction, 1-bias-fractionBits)
	default:
		magnitude = math.Ldexp(fraction+1<<fractionBits, exponent-bias-fractionBits)
	}
	return math.Copysign(magnitude, float64(int16(half)))
}

// packInt96 packs the old form of timestamp: nanoseconds since midnight, then a Julian day.
func (c *converter) packInt96(dst, stored []byte) ([]byte, *Fault) {
	nanos := int64(binary.LittleEndian.Uint64(stored))
	days := int64(int32(binary.LittleEndian.Uint32(stored[8:]))) - julianUnixDay
	if max(days, -days) > math.MaxInt64/2/microsPerDay {
		return dst, &Fault{Value: fmt.Sprintf("Julian day %d", days+julianUnixDay), Reason: reasonRange}
	}
	if nanos%1000 != 0 {
		return dst, tooExact(time.UnixMicro(days * microsPerDay).Add(time.Duration(nanos)))
	}
	return c.packMicros(dst, days*microsPerDay+nanos/1000)
}

func tooExact(t time.Time) *Fault {
	return &Fault{Value: t.UTC().Format(time.RFC3339Nano), Reason: ReasonTooExact}
}
