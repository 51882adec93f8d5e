package query

import (
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// literal is a constant placed among the values of a column's type. It is never
// rounded to that type: no INT equals 1.5, and every TINYINT is below 1000.
type literal struct {
	payload []byte
	// above says that the constant lies between payload and the next value up.
	above bool
}

var (
	number          = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$`)
	nonFinite       = regexp.MustCompile(`(?i)^(nan|[-+]?inf(inity)?)$`)
	finerThanMicros = regexp.MustCompile(`[.,]\d{6}0*[1-9]`)
)

func newLiteral(written ddl.Literal, t schema.Type) (literal, error) {
	text, quoted := strings.TrimSpace(written.Text), written.Kind == ddl.StringLiteral
	var l literal
	var ok bool
	example := "a number"
	switch t.Kind {
	case schema.String, schema.Binary:
		l, ok, example = literalOf(row.AppendBytes(nil, []byte(written.Text)), false), quoted, "text in single quotes"
	case schema.Boolean:
		l, ok = booleanLiteral(text)
		example = "TRUE or FALSE"
	case schema.Date, schema.Timestamp:
		l, ok = timeLiteral(text, t.Kind)
		example = "a date such as '2024-01-31', or a time such as '2024-01-31 23:59:59'"
	case schema.Double:
		l, ok = doubleLiteral(text)
	default:
		l, ok = exactLiteral(text, t.Scale)
	}
	if !ok {
		return l, fmt.Errorf("the %s %.100q cannot be compared with a value of type %s; write %s",
			strings.ToLower(string(written.Kind)), written.Text, t, example)
	}
	return l, nil
}

func literalOf(packed []byte, above bool) literal {
	payload, _ := row.Next(packed)
	return literal{payload, above}
}

func booleanLiteral(text string) (literal, bool) {
	if strings.EqualFold(text, "true") {
		return literalOf(row.AppendInt(nil, 1), false), true
	}
	return literalOf(row.AppendInt(nil, 0), false), strings.EqualFold(text, "false")
}

// timeLiteral reads a time in UTC unless it has an offset. A DATE stands for its first instant.
func timeLiteral(text string, kind schema.Kind) (literal, bool) {
	const microsPerSecond, microsPerDay = 1_000_000, 86_400_000_000
	moment, ok := datetime.ParseTimestamp([]byte(text))
	micros := moment.Days*microsPerDay + moment.Micros - int64(moment.Offset)*microsPerSecond
	unit := int64(1)
	if kind == schema.Date {
		unit = microsPerDay
	}
	l := floorOf(big.NewRat(micros, unit))
	l.above = l.above || finerThanMicros.MatchString(text)
	return l, ok
}

func doubleLiteral(text string) (literal, bool) {
	v, err := strconv.ParseFloat(text, 64)
	overflows := err != nil
	if overflows { // it lies between the last finite value and infinity
		v = min(v, math.MaxFloat64)
	}
	return literalOf(row.AppendFloat(nil, v), overflows), number.MatchString(text) || nonFinite.MatchString(text)
}

// exactLiteral serves integers and DECIMAL.
func exactLiteral(text string, scale int) (literal, bool) {
	if !number.MatchString(text) {
		return literal{}, false
	}
	v, ok := new(big.Rat).SetString(text)
	if !ok {
		return literal{}, false
	}
	shift := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)
	return floorOf(v.Mul(v, new(big.Rat).SetInt(shift))), true
}

// floorOf places a number among the 128-bit integers, whose two ends no column's value reaches.
func floorOf(v *big.Rat) literal {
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
