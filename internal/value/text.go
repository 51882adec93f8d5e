package value

import (
	"math"
	"math/big"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	secondsPerDay   = 24 * 60 * 60
	timestampLayout = "2006-01-02T15:04:05.000000Z"
)

// Text spells the payload of a scalar as a table's log does in partition values. ParseStored undoes it.
func Text(t schema.Type, payload []byte) string {
	switch t.Kind {
	case schema.Boolean:
		return strconv.FormatBool(row.Int(payload) != 0)
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		return strconv.FormatInt(row.Int(payload), 10)
	case schema.Double:
		return doubleText(row.Float(payload))
	case schema.Decimal:
		high, low := row.Int128(payload)
		unscaled := big.NewInt(high)
		unscaled.Lsh(unscaled, 64).Add(unscaled, new(big.Int).SetUint64(low))
		return new(big.Rat).SetFrac(unscaled, powerOfTen(t.Scale)).FloatString(t.Scale)
	case schema.Date:
		return Time(t, payload).Format(time.DateOnly)
	case schema.Timestamp:
		return Time(t, payload).Format(timestampLayout)
	default:
		return string(payload)
	}
}

// Time returns the instant of a TIMESTAMP, or the first of a DATE, in UTC.
func Time(t schema.Type, payload []byte) time.Time {
	if t.Kind == schema.Date {
		return time.Unix(row.Int(payload)*secondsPerDay, 0).UTC()
	}
	return time.UnixMicro(row.Int(payload)).UTC()
}

// InRange reports whether a time in UTC lies in the years 1 to 9999: those that a load
// admits, and whose text other engines can parse.
func InRange(t time.Time) bool {
	const first, end = -62135596800, 253402300800 // in seconds since 1970
	return first <= t.Unix() && t.Unix() < end
}

func doubleText(v float64) string {
	switch {
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	default:
		return strconv.FormatFloat(v, 'g', -1, 64)
	}
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// Excerpt returns text, cut to a length that suits a message.
func Excerpt(text []byte) string {
	const most = 200
	end := 0
	for count := 0; count < most && end < len(text); count++ {
		_, size := utf8.DecodeRune(text[end:])
		end += size
	}
	if end < len(text) {
		return string(text[:end]) + "..."
	}
	return string(text)
}
