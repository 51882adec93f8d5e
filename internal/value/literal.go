package value

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Literal is a constant placed among the values of a type, to be compared with them. It is
// never rounded to that type: no INT equals 1.5, and every TINYINT is below 1000.
type Literal struct {
	Payload []byte
	// Above says that the constant lies between Payload and the next value up.
	Above bool
}

var (
	numeral         = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	nonFinite       = regexp.MustCompile(`(?i)^(nan|[-+]?inf(inity)?)$`)
	finerThanMicros = regexp.MustCompile(`[.,]\d{6}0*[1-9]`)
)

// ParseLiteral reads a constant that is to be compared with values of a type, and reports whether it can be.
func ParseLiteral(t schema.Type, text string) (Literal, bool) {
	switch trimmed := strings.TrimSpace(text); t.Kind {
	case schema.String, schema.Binary:
		return literalOf(row.AppendBytes(nil, []byte(text)), false), true
	case schema.Boolean:
		truth, problem := new(Notation).parseBoolean([]byte(trimmed))
		return literalOf(row.AppendInt(nil, truth), false), problem == Fine
	case schema.Date, schema.Timestamp:
		return timeLiteral(trimmed, t.Kind)
	case schema.Double:
		return doubleLiteral(trimmed)
	default:
		return exactLiteral(trimmed, t.Scale)
	}
}

func literalOf(packed []byte, above bool) Literal {
	payload, _ := row.Next(packed)
	return Literal{payload, above}
}

// timeLiteral reads a time in UTC unless it has an offset. A DATE stands for its first instant.
func timeLiteral(text string, kind schema.Kind) (Literal, bool) {
	const microsPerSecond, microsPerDay = 1_000_000, 86_400_000_000
	moment, ok := datetime.ParseTimestamp([]byte(text))
	micros := moment.Days*microsPerDay + moment.Micros - int64(moment.Offset)*microsPerSecond
	unit := int64(1)
	if kind == schema.Date {
		unit = microsPerDay
	}
	l := floorOf(big.NewRat(micros, unit))
	l.Above = l.Above || finerThanMicros.MatchString(text)
	return l, ok
}

func doubleLiteral(text string) (Literal, bool) {
	v, err := strconv.ParseFloat(text, 64)
	overflows := err != nil
	if overflows { // it lies between the last finite value and infinity
		v = min(v, math.MaxFloat64)
	}
	return literalOf(row.AppendFloat(nil, v), overflows), numeral.MatchString(text) || nonFinite.MatchString(text)
}

// exactLiteral serves integers and DECIMAL.
func exactLiteral(text string, scale int) (Literal, bool) {
	if !numeral.MatchString(text) {
		return Literal{}, false
	}
	v, ok := new(big.Rat).SetString(text)
	if !ok {
		return Literal{}, false
	}
	return floorOf(v.Mul(v, new(big.Rat).SetInt(powerOfTen(scale)))), true
}

// floorOf places a number among the 128-bit integers, whose two ends no column's value reaches.
func floorOf(v *big.Rat) Literal {
	floor := new(big.Int).Div(v.Num(), v.Denom())
	switch {
	case floor.BitLen() > 127 && floor.Sign() > 0:
		return literalOf(row.AppendInt128(nil, math.MaxInt64, math.MaxUint64), true)
	case floor.BitLen() > 127:
		return literalOf(row.AppendInt128(nil, math.MinInt64, 0), true)
	}
	low := new(big.Int).And(floor, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
	return literalOf(row.AppendInt128(nil, floor.Rsh(floor, 64).Int64(), low), !v.IsInt())
}
