package expr

import (
	"math"
	"math/bits"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// operator is arithmetic on each family of numbers.
type operator struct {
	// integer reports false for an overflow. Where it is nil, integers are taken as DOUBLE.
	integer func(a, b int64) (int64, bool)
	double  func(a, b float64) float64
	// exactType gives the digits that the result for two DECIMALs needs, however many.
	exactType func(a, b schema.Type) (whole, scale int)
	// decimal takes operands of the scales aScale and bScale, and gives a result of the last.
	decimal func(a, b decimal.Number, aScale, bScale, scale int) decimal.Number
	divides bool
}

// leastScale is the number of decimals that a quotient has at least, and that no result loses to its whole digits.
const leastScale = 6

var (
	addition = operator{
		integer:   func(a, b int64) (int64, bool) { return a + b, (a+b > a) == (b > 0) },
		double:    func(a, b float64) float64 { return a + b },
		exactType: sumType,
		decimal:   aligned(decimal.Number.Add),
	}
	subtraction = operator{
		integer:   func(a, b int64) (int64, bool) { return a - b, (a-b < a) == (b > 0) },
		double:    func(a, b float64) float64 { return a - b },
		exactType: sumType,
		decimal:   aligned(func(a, b decimal.Number) decimal.Number { return a.Add(b.Neg()) }),
	}
	multiplication = operator{
		integer:   multiply,
		double:    func(a, b float64) float64 { return a * b },
		exactType: func(a, b schema.Type) (int, int) { return wholeDigits(a) + wholeDigits(b) + 1, a.Scale + b.Scale },
		decimal: func(a, b decimal.Number, aScale, bScale, scale int) decimal.Number {
			return a.Mul(b).Shift(scale-aScale-bScale, decimal.HalfUp)
		},
	}
	division = operator{
		divides: true,
		double:  func(a, b float64) float64 { return a / b },
		exactType: func(a, b schema.Type) (int, int) {
			return wholeDigits(a) + b.Scale, max(leastScale, a.Scale+b.Precision+1)
		},
		decimal: func(a, b decimal.Number, aScale, bScale, scale int) decimal.Number {
			return quotient(a, b, scale-aScale+bScale, decimal.HalfUp)
		},
	}
	remainder = operator{
		divides:   true,
		integer:   func(a, b int64) (int64, bool) { return a % b, true },
		double:    math.Mod,
		exactType: func(a, b schema.Type) (int, int) { return min(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale) },
		decimal:   aligned(decimal.Number.Rem),
	}
	wholeDivision = operator{
		divides:   true,
		integer:   func(a, b int64) (int64, bool) { return a / b, a != math.MinInt64 || b != -1 },
		exactType: func(schema.Type, schema.Type) (int, int) { return decimal.MaxPrecision, 0 },
		decimal: func(a, b decimal.Number, aScale, bScale, _ int) decimal.Number {
			return quotient(a, b, bScale-aScale, decimal.Down)
		},
	}
)

func wholeDigits(t schema.Type) int { return t.Precision - t.Scale }

func sumType(a, b schema.Type) (whole, scale int) {
	return max(wholeDigits(a), wholeDigits(b)) + 1, max(a.Scale, b.Scale)
}

// aligned applies an operation that needs its operands at one scale.
func aligned(op func(a, b decimal.Number) decimal.Number) func(a, b decimal.Number, aScale, bScale, scale int) decimal.Number {
	return func(a, b decimal.Number, aScale, bScale, scale int) decimal.Number {
		common := max(aScale, bScale)
		return op(a.Shift(common-aScale, decimal.Down), b.Shift(common-bScale, decimal.Down)).Shift(scale-common, decimal.HalfUp)
	}
}

// quotient returns a / b times a power of ten.
func quotient(a, b decimal.Number, places int, rounding decimal.Rounding) decimal.Number {
	return a.Shift(max(places, 0), rounding).Div(b.Shift(max(-places, 0), rounding), rounding)
}

func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-a>>63&b-b>>63&a == int64(low)>>63 // the signed high half must only extend the sign
}

func plus(s site, args []node) node {
	switch {
	case len(args) == 1:
		return s.cast(args[0], s.numberType(args[0].typ))
	case args[0].typ.Kind == schema.Date:
		return dayOperator(s, 1, args[0], args[1])
	case args[1].typ.Kind == schema.Date:
		return dayOperator(s, 1, args[1], args[0])
	}
	return addition.bind(s, args)
}

func minus(s site, args []node) node {
	switch {
	case len(args) == 1:
		return s.changeSign(args[0], func(v int64) int64 { return -v }, func(v float64) float64 { return -v }, decimal.Number.Neg)
	case isTime(args[1].typ) || args[0].typ.Kind == schema.Date && args[1].typ.Kind == schema.String:
		return s.fail("this gives an INTERVAL, which is not supported; use datediff, or subtract two unix_timestamps")
	case args[0].typ.Kind == schema.Date:
		return dayOperator(s, -1, args[0], args[1])
	}
	return subtraction.bind(s, args)
}

func div(s site, args []node) node {
	for i, arg := range args {
		if other := args[1-i].typ.Kind; isInteger(arg.typ) && other != schema.Decimal || arg.typ.Kind == void && other != schema.String {
			args[i] = s.cast(arg, longType)
		}
	}
	return s.cast(wholeDivision.bind(s, args), longType)
}

func abs(s site, args []node) node {
	return s.changeSign(args[0], func(v int64) int64 { return max(v, -v) }, math.Abs, decimal.Number.Abs)
}

// numberType returns the type in which a function of any number takes a value.
func (s site) numberType(t schema.Type) schema.Type {
	if isNumber(t) {
		return t
	}
	if t.Kind != void && t.Kind != schema.String {
		s.fail("%s takes a number, not %s", s.tree.Name, describe(t))
	}
	return doubleType
}

func (s site) changeSign(n node, integer func(int64) int64, double func(float64) float64, exact func(decimal.Number) decimal.Number) node {
	t := s.numberType(n.typ)
	n, overflow := s.cast(n, t), outOfRange(t)
	switch t.Kind {
	case schema.Double:
		return unary(t, n, func(e *Evaluator, v []byte) []byte { return e.float(double(row.Float(v))) })
	case schema.Decimal:
		return unary(t, n, func(e *Evaluator, v []byte) []byte { return e.decimal(exact(decimal.Of(v))) })
	}
	return unary(t, n, func(e *Evaluator, v []byte) []byte {
		if old := row.Int(v); old >= -integers[t.Kind].largest {
			return e.int(integer(old))
		}
		return e.failOn(overflow, t, v)
	})
}

func (o operator) bind(s site, args []node) node {
	left, right := s.operands(args[0], args[1])
	t, ok := wider(left.typ, right.typ)
	if t.Kind == void || o.integer == nil && (isInteger(t) || isNumber(t) && left.typ.Kind == void) {
		if ok && isInteger(t) {
			left, right = s.cast(left, t), s.cast(right, t)
		}
		t = doubleType
	}
	if !ok || !isNumber(t) || t.Kind == schema.Double && o.double == nil {
		return s.fail("%s cannot take %s and %s; CAST them to numbers that it takes", s.tree.Name, describe(left.typ), describe(right.typ))
	}
	if t.Kind == schema.Decimal && left.typ.Kind != void && right.typ.Kind != void {
		left, right = s.cast(left, asDecimal(left.typ)), s.cast(right, asDecimal(right.typ))
	} else {
		left, right = s.cast(left, t), s.cast(right, t)
	}
	t, op := o.operation(s.tree.Name, left.typ, right.typ)
	if !o.divides {
		return binary(t, left, right, op)
	}
	a, b := left.typ, right.typ
	isZero := func(y []byte) bool { return len(y) == 1 && y[0] == 0 || b.Kind == schema.Double && row.Float(y) == 0 }
	if s.err == nil && right.value != nil && !isZero(right.value) {
		return binary(t, left, right, op)
	}
	// As in Spark the divisor comes first, so that nullif(divisor, 0) spares the dividend too.
	return binary(t, right, left, func(e *Evaluator, y, x []byte) []byte {
		if isZero(y) {
			return e.fail(divisionByZero, excerpt(a, x)+" "+s.tree.Name+" "+excerpt(b, y))
		}
		return op(e, x, y)
	})
}

// operation returns the type of the result, and the operation for a divisor that is not zero.
func (o operator) operation(symbol string, a, b schema.Type) (schema.Type, binaryOp) {
	t := a
	if a.Kind == schema.Decimal {
		whole, scale := o.exactType(a, b)
		scale = min(scale, max(decimal.MaxPrecision-whole, leastScale))
		t = decimalType(min(whole+scale, decimal.MaxPrecision), scale)
	}
	overflow := outOfRange(t)
	refuse := func(e *Evaluator, x, y []byte) []byte {
		return e.fail(overflow, excerpt(a, x)+" "+symbol+" "+excerpt(b, y))
	}
	switch t.Kind {
	case schema.Double:
		return t, func(e *Evaluator, x, y []byte) []byte { return e.float(o.double(row.Float(x), row.Float(y))) }
	case schema.Decimal:
		return t, func(e *Evaluator, x, y []byte) []byte {
			if n := o.decimal(decimal.Of(x), decimal.Of(y), a.Scale, b.Scale, t.Scale); n.Fits(t.Precision) {
				return e.decimal(n)
			}
			return refuse(e, x, y)
		}
	}
	return t, func(e *Evaluator, x, y []byte) []byte {
		if n, ok := o.integer(row.Int(x), row.Int(y)); ok && fits(n, t.Kind) {
			return e.int(n)
		}
		return refuse(e, x, y)
	}
}
