package expr

import (
	"math"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// places reads the optional second argument of round, floor or ceil. It reports false for NULL.
func (s site) places(args []node) (int, bool) {
	if len(args) == 1 {
		return 0, true
	}
	places := s.argument(args[1], intType)
	if !places.constant {
		s.fail("the number of decimals must be a constant")
	}
	if places.value == nil {
		return 0, false
	}
	return int(row.Int(places.value)), true
}

func round(s site, args []node) node {
	t := s.numberType(args[0].typ)
	n := s.cast(args[0], t)
	places, ok := s.places(args)
	switch {
	case t.Kind == schema.Double:
		n = unary(t, n, func(e *Evaluator, v []byte) []byte { return e.float(roundDouble(row.Float(v), places)) })
	case t.Kind == schema.Decimal:
		n = roundDecimal(n, places, decimal.HalfUp)
	case places < 0:
		n = s.cast(roundDecimal(s.cast(n, asDecimal(t)), places, decimal.HalfUp), t)
	}
	if !ok {
		return null(n.typ)
	}
	return n
}

func roundDouble(v float64, places int) float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return v
	}
	if n, ok := decimal.QuickFromFloat(v, places); ok {
		return float64(n) / math.Pow10(places)
	}
	n, scale := decimal.Shortest(v)
	places = min(places, scale)
	return n.Shift(places-scale, decimal.HalfUp).Float(places)
}

func roundDecimal(n node, places int, rounding decimal.Rounding) node {
	from := n.typ
	places = min(places, from.Scale)
	scale := max(places, 0)
	t := decimalType(min(max(wholeDigits(from), -places)+1+scale, decimal.MaxPrecision), scale)
	overflow := outOfRange(t)
	return unary(t, n, func(e *Evaluator, v []byte) []byte {
		if rounded := decimal.Of(v).Shift(places-from.Scale, rounding).Shift(scale-places, rounding); rounded.Fits(t.Precision) {
			return e.decimal(rounded)
		}
		return e.failOn(overflow, from, v)
	})
}

// roundToward makes floor or ceil.
func roundToward(rounding decimal.Rounding, double func(float64) float64) binder {
	return func(s site, args []node) node {
		t := s.numberType(args[0].typ)
		n := s.cast(args[0], t)
		switch places, ok := s.places(args); {
		case !ok:
			return s.fail("the number of decimals cannot be NULL")
		case len(args) == 2 && t.Kind == schema.Double:
			return s.fail("with a number of decimals, %s takes a DECIMAL or an integer; add a CAST", s.tree.Name)
		case len(args) == 2 || t.Scale > 0:
			return roundDecimal(s.cast(n, asDecimal(t)), places, rounding)
		case t.Kind == schema.Decimal:
			return n
		case t.Kind == schema.Double:
			return s.cast(unary(t, n, func(e *Evaluator, v []byte) []byte { return e.float(double(row.Float(v))) }), longType)
		}
		return s.cast(n, longType)
	}
}
