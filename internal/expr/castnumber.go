package expr

import (
	"math"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/internal/expr/javatime"
	"github.com/carbonload/carbonload/internal/value/digits"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// microDigits is the scale at which a TIMESTAMP is a number of seconds.
const microDigits = 6

// numberConversion converts between numbers, and between a number and a BOOLEAN or a TIMESTAMP.
func numberConversion(from, to schema.Type) unaryOp {
	overflow := outOfRange(to)
	if to.Kind == schema.Timestamp {
		overflow = outsideYears
	}
	refuse := func(e *Evaluator, v []byte) []byte { return e.failOn(overflow, from, v) }
	if from.Kind == schema.Double {
		return fromDouble(to, refuse)
	}
	return fromExact(from, to, refuse)
}

func fromDouble(to schema.Type, refuse unaryOp) unaryOp {
	switch to.Kind {
	case schema.Boolean:
		return func(_ *Evaluator, v []byte) []byte { return boolean(row.Float(v) != 0) }
	case schema.Decimal:
		bound := int64(digits.PowersOfTen[min(to.Precision, digits.Most-1)])
		return func(e *Evaluator, v []byte) []byte {
			if n, ok := decimal.QuickFromFloat(row.Float(v), to.Scale); ok && -bound < n && n < bound {
				return e.int(n)
			}
			if n, ok := decimal.FromFloat(row.Float(v), to.Scale); ok && n.Fits(to.Precision) {
				return e.decimal(n)
			}
			return refuse(e, v)
		}
	case schema.Timestamp:
		return func(e *Evaluator, v []byte) []byte {
			if micros, ok := truncate(row.Float(v) * javatime.MicrosPerSecond); ok {
				return e.timestamp(micros)
			}
			return refuse(e, v)
		}
	}
	return func(e *Evaluator, v []byte) []byte {
		if n, ok := truncate(row.Float(v)); ok && fits(n, to.Kind) {
			return e.int(n)
		}
		return refuse(e, v)
	}
}

// truncate drops the fraction. Like Spark it takes 2^63, the DOUBLE nearest to the largest BIGINT, for that BIGINT.
func truncate(v float64) (int64, bool) {
	if v == 1<<63 {
		return math.MaxInt64, true
	}
	return int64(v), math.Abs(v) <= 1<<63
}

func fromExact(from, to schema.Type, refuse unaryOp) unaryOp {
	scale := from.Scale
	if from.Kind == schema.Timestamp {
		scale = microDigits
	}
	switch {
	case to.Kind == schema.Boolean:
		return func(_ *Evaluator, v []byte) []byte { return boolean(len(v) > 1 || v[0] != 0) }
	case to.Kind == schema.Double && from.Kind == schema.Decimal:
		return func(e *Evaluator, v []byte) []byte { return e.float(decimal.Of(v).Float(scale)) }
	case to.Kind == schema.Double && from.Kind == schema.Timestamp:
		return func(e *Evaluator, v []byte) []byte { return e.float(float64(row.Int(v)) / javatime.MicrosPerSecond) }
	case to.Kind == schema.Double:
		return func(e *Evaluator, v []byte) []byte { return e.float(float64(row.Int(v))) }
	case to.Kind == schema.Decimal:
		return func(e *Evaluator, v []byte) []byte {
			if n := decimal.Of(v).Shift(to.Scale-scale, decimal.HalfUp); n.Fits(to.Precision) {
				return e.decimal(n)
			}
			return refuse(e, v)
		}
	case to.Kind == schema.Timestamp:
		return func(e *Evaluator, v []byte) []byte {
			if micros, ok := decimal.Of(v).Shift(microDigits-scale, decimal.Down).Int64(); ok {
				return e.timestamp(micros)
			}
			return refuse(e, v)
		}
	case from.Kind == schema.Decimal || from.Kind == schema.Timestamp:
		rounding := decimal.Down
		if from.Kind == schema.Timestamp {
			rounding = decimal.Floor
		}
		return func(e *Evaluator, v []byte) []byte {
			if n, ok := decimal.Of(v).Shift(-scale, rounding).Int64(); ok && fits(n, to.Kind) {
				return e.int(n)
			}
			return refuse(e, v)
		}
	}
	return func(e *Evaluator, v []byte) []byte {
		if fits(row.Int(v), to.Kind) {
			return v
		}
		return refuse(e, v)
	}
}
