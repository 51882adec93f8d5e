package expr

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// comparator orders the payloads of a type. NaN equals itself and comes last, and -0 equals 0.
func comparator(t schema.Type) func(a, b []byte) int {
	switch t.Kind {
	case schema.String, schema.Binary:
		return bytes.Compare
	case schema.Double:
		// cmp.Compare puts NaN first, so compare the negations backwards.
		return func(a, b []byte) int { return cmp.Compare(-row.Float(b), -row.Float(a)) }
	case schema.Decimal:
		return func(a, b []byte) int {
			aHigh, aLow := row.Int128(a)
			bHigh, bLow := row.Int128(b)
			return cmp.Or(cmp.Compare(aHigh, bHigh), cmp.Compare(aLow, bLow))
		}
	case schema.Array, schema.Struct:
		return partsComparator(t.Fields)
	default:
		return func(a, b []byte) int { return cmp.Compare(row.Int(a), row.Int(b)) }
	}
}

// partsComparator orders by the first part that differs, with NULL first.
func partsComparator(fields []schema.Column) func(a, b []byte) int {
	var parts []func(a, b []byte) int
	for _, field := range fields {
		parts = append(parts, comparator(field.Type))
	}
	return func(a, b []byte) int {
		for i := 0; len(a) > 0 && len(b) > 0; i++ {
			var x, y []byte
			x, a = row.Next(a)
			switch y, b = row.Next(b); {
			case x == nil && y == nil:
			case x == nil:
				return -1
			case y == nil:
				return 1
			default:
				if order := parts[i%len(parts)](x, y); order != 0 {
					return order
				}
			}
		}
		return cmp.Compare(len(a), len(b))
	}
}

// comparands converts values to one type, and returns its order.
func (s site) comparands(args ...node) ([]node, func(a, b []byte) int) {
	args, t := s.unify(args...)
	if holds(t, schema.Map) {
		s.fail("a MAP cannot be compared")
	}
	return args, comparator(t)
}

// operands prepares the two sides of a comparison or of arithmetic.
func (s site) operands(left, right node) (node, node) {
	if sameType(left.typ, right.typ) { // structs compare by position
		right.typ = left.typ
	}
	return s.cast(left, operandType(left, right.typ)), s.cast(right, operandType(right, left.typ))
}

// comparison makes an operator from its result for less, equal and greater.
func comparison(less, equal, greater bool) binder {
	results := [3][]byte{boolean(less), boolean(equal), boolean(greater)}
	return func(s site, args []node) node {
		args, compare := s.comparands(s.operands(args[0], args[1]))
		return binary(booleanType, args[0], args[1], func(_ *Evaluator, a, b []byte) []byte { return results[compare(a, b)+1] })
	}
}

var (
	equal   = comparison(false, true, false)
	atMost  = comparison(true, true, false)
	atLeast = comparison(false, true, true)
)

// nullSafeEqual is <=>.
func nullSafeEqual(s site, args []node) node {
	args, compare := s.comparands(s.operands(args[0], args[1]))
	return withNulls(booleanType, args, func(_ *Evaluator, v [][]byte) []byte {
		if v[0] == nil || v[1] == nil {
			return boolean(v[0] == nil && v[1] == nil)
		}
		return boolean(compare(v[0], v[1]) == 0)
	})
}

func between(s site, args []node) node {
	return s.share(args[0], func(v node) node {
		return and(s, []node{atLeast(s, []node{v, args[1]}), atMost(s, []node{v, args[2]})})
	})
}

// in searches a list of constants, which it sorts. It tries any other list in turn.
func in(s site, args []node) node {
	args, compare := s.comparands(args...)
	list := args[1:]
	if s.err == nil && !slices.ContainsFunc(list, func(n node) bool { return n.value == nil }) {
		constants := make([][]byte, len(list))
		for i := range list {
			constants[i] = list[i].value
		}
		slices.SortFunc(constants, compare)
		return unary(booleanType, args[0], func(_ *Evaluator, v []byte) []byte {
			_, found := slices.BinarySearchFunc(constants, v, compare)
			return boolean(found)
		})
	}
	candidates := evalsOf(list)
	return unary(booleanType, args[0], func(e *Evaluator, v []byte) []byte {
		result := no
		for _, next := range candidates {
			if candidate := next(e); candidate == nil {
				result = nil
			} else if compare(v, candidate) == 0 {
				return yes
			}
		}
		return result
	})
}

// extreme makes greatest, for the order 1, or least, for -1. Both pass over NULL.
func extreme(order int) binder {
	return func(s site, args []node) node {
		isString := func(n node) bool { return n.typ.Kind == schema.String }
		if slices.ContainsFunc(args, isString) && slices.ContainsFunc(args, func(n node) bool { return !isString(n) && n.typ.Kind != void }) {
			return s.fail("%s cannot mix STRING with another type; add a CAST", s.tree.Name)
		}
		args, compare := s.comparands(args...)
		return withNulls(args[0].typ, args, func(_ *Evaluator, values [][]byte) (best []byte) {
			for _, v := range values {
				if v != nil && (best == nil || compare(v, best) == order) {
					best = v
				}
			}
			return best
		})
	}
}
