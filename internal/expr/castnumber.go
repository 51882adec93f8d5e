package expr

import (
	"math"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/internal/expr/javatime"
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
	convert := fromExact(from, to)
	if from.Kind == schema.Double {
		convert = fromDouble(to)
	}
	return func(e *Evaluator, v []byte) []byte {
		if result := convert(e, v); result != nil {
			return result
		}
		return e.failOn(overflow, from, v)
	}
}

// fromDouble and fromExact return conversions that give nil for a value out of range.
func fromDouble(to schema.Type) unaryOp {
	switch to.Kind {
	case schema.Boolean:
		return func(_ *Evaluator, v []byte) []byte { return boolean(row.Float(v) != 0) }
	case schema.Decimal:
		return func(e *Evaluator, v []byte) []byte {
			if n, ok := decimal.FromFloat(row.Float(v), to.Scale); ok && n.Fits(to.Precision) {
				return e.decimal(n)
			}
			return nil
		}
	case schema.Timestamp:
		return func(e *Evaluator, v []byte) []byte {
			if micros, ok := truncate(row.Float(v) * javatime.MicrosPerSecond); ok {
				return e.timestamp(micros)
			}
			return nil
		}
	}
	return func(e *Evaluator, v []byte) []byte {
		if n, ok := truncate(row.Float(v)); ok && fits(n, to.Kind) {
			return e.int(n)
		}
		return nil
	}
}

// truncate drops the fraction. Like Spark it takes 2^63, the DOUBLE nearest to the largest BIGINT, for that BIGINT.
func truncate(v float64) (int64, bool) {
	if v == 1<<63 {
		return math.MaxInt64, true
	}
	return int64(v), math.Abs(v) <= 1<<63
}

func fromExact(from, to schema.Type) unaryOp {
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
			return nil
		}
	case to.Kind == schema.Timestamp:
		return func(e *Evaluator, v []byte) []byte {
			if micros, ok := decimal.Of(v).Shift(microDigits-scale, decimal.Down).Int64(); ok {
				return e.timestamp(micros)
			}
			return nil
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
			return nil
		}
	}
	return func(_ *Evaluator, v []byte) []byte {
		if fits(row.Int(v), to.Kind) {
			return v
		}
		return nil
	}
}
