package expr

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// void is the kind of a bare NULL, which converts to every type.
const void schema.Kind = 0

var (
	voidType      = schema.Type{}
	booleanType   = schema.Type{Kind: schema.Boolean}
	intType       = schema.Type{Kind: schema.Int}
	longType      = schema.Type{Kind: schema.Long}
	doubleType    = schema.Type{Kind: schema.Double}
	stringType    = schema.Type{Kind: schema.String}
	binaryType    = schema.Type{Kind: schema.Binary}
	dateType      = schema.Type{Kind: schema.Date}
	timestampType = schema.Type{Kind: schema.Timestamp}
)

// integers holds each integer type's largest value, and the precision of the DECIMAL that stands for it.
var integers = [schema.Long + 1]struct {
	largest   int64
	precision int
}{
	schema.Byte: {math.MaxInt8, 3}, schema.Short: {math.MaxInt16, 5}, schema.Int: {math.MaxInt32, 10}, schema.Long: {math.MaxInt64, 20},
}

func fits(v int64, kind schema.Kind) bool { return v^v>>63 <= integers[kind].largest }

func isInteger(t schema.Type) bool { return schema.Byte <= t.Kind && t.Kind <= schema.Long }
func isNumber(t schema.Type) bool  { return schema.Byte <= t.Kind && t.Kind <= schema.Decimal }
func isTime(t schema.Type) bool    { return t.Kind == schema.Date || t.Kind == schema.Timestamp }

func decimalType(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

// asDecimal returns the DECIMAL that holds every value of an integer or DECIMAL type.
func asDecimal(t schema.Type) schema.Type {
	if isInteger(t) {
		return decimalType(integers[t.Kind].precision, 0)
	}
	return t
}

// operandType is the type that a node has beside one of another type.
func operandType(n node, other schema.Type) schema.Type {
	if n.literal && other.Kind == schema.Decimal {
		return decimalType(len(strings.TrimPrefix(strconv.FormatInt(row.Int(n.value), 10), "-")), 0)
	}
	return n.typ
}

// sameType ignores the names of members, which a payload does not hold.
func sameType(a, b schema.Type) bool {
	return a.Kind == b.Kind && a.Precision == b.Precision && a.Scale == b.Scale &&
		slices.EqualFunc(a.Fields, b.Fields, func(a, b schema.Column) bool { return sameType(a.Type, b.Type) })
}

// holds reports whether a type or any part of it is of a kind.
func holds(t schema.Type, kind schema.Kind) bool {
	return t.Kind == kind || slices.ContainsFunc(t.Fields, func(field schema.Column) bool { return holds(field.Type, kind) })
}

func nesting(t schema.Type) (depth int) {
	for _, field := range t.Fields {
		depth = max(depth, nesting(field.Type)+1)
	}
	return depth
}

// concrete replaces void by STRING.
func concrete(t schema.Type) schema.Type {
	if t.Kind == void {
		return stringType
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = concrete(t.Fields[i].Type)
	}
	return t
}

// describe names a type in a message.
func describe(t schema.Type) string {
	if t.Kind == void {
		return "NULL"
	}
	return strings.Trim(fmt.Sprintf("%.200q", concrete(t)), `"`) // named_struct takes any text as a name
}

// wider returns the type in which values of two types meet, if there is one.
func wider(a, b schema.Type) (schema.Type, bool) {
	switch {
	case a.Kind == void:
		return b, true
	case b.Kind == void:
		return a, true
	case a.Kind.Complex() || b.Kind.Complex():
		return widerComplex(a, b)
	case isNumber(a) && isNumber(b):
		return widerNumber(a, b), true
	case isTime(a) && isTime(b):
		return schema.Type{Kind: max(a.Kind, b.Kind)}, true
	case a.Kind == schema.String:
		return besideString(b), true
	case b.Kind == schema.String:
		return besideString(a), true
	}
	return a, a.Kind == b.Kind
}

// besideString returns the type that a STRING is read as when it meets another.
func besideString(t schema.Type) schema.Type {
	switch {
	case isInteger(t):
		return longType
	case isNumber(t):
		return doubleType
	}
	return t
}

func widerNumber(a, b schema.Type) schema.Type {
	switch {
	case a.Kind == schema.Double || b.Kind == schema.Double:
		return doubleType
	case isInteger(a) && isInteger(b):
		return schema.Type{Kind: max(a.Kind, b.Kind)}
	}
	a, b = asDecimal(a), asDecimal(b)
	whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
	scale := min(max(a.Scale, b.Scale), decimal.MaxPrecision-whole)
	return decimalType(whole+scale, scale)
}

func widerComplex(a, b schema.Type) (schema.Type, bool) {
	if a.Kind != b.Kind || len(a.Fields) != len(b.Fields) {
		return a, false
	}
	a.Fields = slices.Clone(a.Fields)
	for i, field := range b.Fields {
		t, ok := wider(a.Fields[i].Type, field.Type)
		if !ok || a.Kind == schema.Struct && !strings.EqualFold(a.Fields[i].Name, field.Name) {
			return a, false
		}
		a.Fields[i].Type = t
	}
	return a, true
}

// unify converts nodes to the type in which they all meet.
func (s site) unify(nodes ...node) ([]node, schema.Type) {
	common := voidType
	for _, n := range nodes {
		t, ok := wider(common, n.typ)
		if !ok {
			s.fail("%s and %s have no type in common; CAST one to the other", describe(common), describe(n.typ))
			break
		}
		common = t
	}
	unified := make([]node, len(nodes))
	for i, n := range nodes {
		unified[i] = s.cast(n, common)
	}
	return unified, common
}

// assignable reports whether a value converts without a CAST, as an argument or into a column.
// These are the rules of Spark's ANSI store assignment, and a checked cast from STRING.
func assignable(from, to schema.Type) bool {
	switch {
	case from.Kind == void:
		return true
	case from.Kind.Complex() || to.Kind.Complex():
		return from.Kind == to.Kind &&
			slices.EqualFunc(from.Fields, to.Fields, func(a, b schema.Column) bool { return assignable(a.Type, b.Type) })
	}
	return from.Kind == to.Kind || from.Kind == schema.String || to.Kind == schema.String ||
		isNumber(from) && isNumber(to) || isTime(from) && isTime(to)
}
