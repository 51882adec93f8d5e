package expr

import (
	endian "encoding/binary"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/internal/expr/javatime"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s site) explicitCast(n node) node {
	if !wellFormed(s.tree.Type) {
		return s.fail("a DECIMAL has a precision of 1 to %d, and a scale of no more than that", decimal.MaxPrecision)
	}
	n = s.convert(n, s.tree.Type, caster{zone: s.zone, try: s.tree.Name == "try_cast"})
	n.literal = hasSuffix(s.tree) && n.value != nil && (n.typ.Kind == schema.Short || n.typ.Kind == schema.Long)
	return n
}

func wellFormed(t schema.Type) bool {
	for _, field := range t.Fields {
		if !wellFormed(field.Type) {
			return false
		}
	}
	return t.Kind != schema.Decimal || max(1, t.Scale) <= t.Precision && t.Precision <= decimal.MaxPrecision
}

func (s site) cast(n node, to schema.Type) node { return s.convert(n, to, caster{zone: s.zone}) }

func (s site) convert(n node, to schema.Type, c caster) node {
	if sameType(n.typ, to) {
		n.typ, n.literal = to, false
		return n
	}
	op := c.conversion(n.typ, to)
	if op == nil {
		return s.fail("%s cannot be cast to %s", describe(n.typ), describe(to))
	}
	return s.fold(unary(to, n, op), n)
}

// store converts a result to the type of a table's column.
func (s site) store(n node, column schema.Column) node {
	if !assignable(n.typ, column.Type) {
		return s.fail("column %.80q is %s, and this is %s; values go to columns by position, so check their order, or add a CAST",
			column.Name, describe(column.Type), describe(n.typ))
	}
	s.guards++ // a constant that does not suit its column is a bad record, like any other value
	defer func() { s.guards-- }()
	return s.cast(n, column.Type)
}

// checkLengths fails if a value is, or holds, a string that is too long for a table.
func (e *Evaluator) checkLengths(t *schema.Type, payload []byte, p *problem) {
	if t.Kind == schema.String && value.IsLong(payload) {
		e.fail(p, value.Excerpt(payload))
	}
	for i := 0; t.Kind.Complex() && len(payload) > 0; i++ {
		var part []byte
		part, payload = row.Next(payload)
		e.checkLengths(&t.Fields[i%len(t.Fields)].Type, part, memberTooLong)
	}
}

// caster makes conversions between types.
type caster struct {
	zone javatime.Zone
	// try makes NULL of each value, or part of one, that does not convert.
	try bool
}

// conversion returns nil if Spark has no such cast.
func (c caster) conversion(from, to schema.Type) unaryOp {
	op := c.checked(from, to)
	if op == nil || !c.try {
		return op
	}
	return func(e *Evaluator, v []byte) []byte {
		earlier := e.problem
		result := op(e, v)
		if e.problem != tooLarge {
			e.problem = earlier
		}
		return result
	}
}

func unchanged(_ *Evaluator, v []byte) []byte { return v }

func (c caster) checked(from, to schema.Type) unaryOp {
	switch zone := c.zone; {
	case from.Kind == void || sameType(from, to) || from.Kind == schema.String && to.Kind == schema.Binary:
		return unchanged
	case to.Kind == schema.String:
		return c.toString(from)
	case from.Kind.Complex() || to.Kind.Complex():
		return c.complex(from, to)
	case from.Kind == schema.String:
		return c.fromString(to)
	case from.Kind == schema.Date && to.Kind == schema.Timestamp:
		return func(e *Evaluator, v []byte) []byte {
			return e.timestamp(zone.Instant(row.Int(v) * javatime.MicrosPerDay))
		}
	case from.Kind == schema.Timestamp && to.Kind == schema.Date:
		return func(e *Evaluator, v []byte) []byte { return e.date(javatime.Days(zone.Local(row.Int(v)))) }
	case isNumber(from) && (isNumber(to) || to.Kind == schema.Boolean || to.Kind == schema.Timestamp),
		isNumber(to) && (from.Kind == schema.Boolean || from.Kind == schema.Timestamp):
		return numberConversion(from, to)
	}
	return nil
}

func (c caster) toString(from schema.Type) unaryOp {
	spell, mayBeInvalid := speller{c.zone}, holds(from, schema.Binary)
	return func(e *Evaluator, v []byte) []byte {
		text := e.keep(spell.append(e.buffer, &from, v))
		if mayBeInvalid && !utf8.Valid(text) {
			return e.fail(notUTF8, value.Excerpt(text))
		}
		return text
	}
}

// complex converts the parts of an ARRAY, a MAP or a STRUCT, whose types repeat in the order of Fields.
func (c caster) complex(from, to schema.Type) unaryOp {
	if from.Kind != to.Kind || len(from.Fields) != len(to.Fields) {
		return nil
	}
	parts := make([]unaryOp, len(from.Fields))
	for i := range parts {
		if parts[i] = c.conversion(from.Fields[i].Type, to.Fields[i].Type); parts[i] == nil {
			return nil
		}
	}
	changesKeys := to.Kind == schema.Map && !sameType(from.Fields[0].Type, to.Fields[0].Type)
	return func(e *Evaluator, v []byte) []byte {
		start := len(e.buffer)
		for i := 0; len(v) > 0 && !overfull(e.buffer); i++ {
			// The part is computed behind room for its length, and then moved up to that length.
			end := len(e.buffer)
			e.buffer = append(e.buffer, make([]byte, endian.MaxVarintLen64)...)
			var part []byte
			if part, v = row.Next(v); part != nil {
				part = parts[i%len(parts)](e, part)
			}
			e.buffer = appendValue(e.buffer[:end], part)
		}
		grown := e.buffer
		e.buffer = grown[:start]
		result := e.keep(grown)
		if changesKeys && !e.checkKeys(to.Fields[0].Type, result) {
			return nil
		}
		return result
	}
}

// date and timestamp pack a value, if a table can hold it.
func (e *Evaluator) date(days int64) []byte {
	if days < javatime.FirstDay || days > javatime.LastDay {
		return e.fail(outsideYears, string(javatime.AppendDate(nil, days)))
	}
	return e.int(days)
}

func (e *Evaluator) timestamp(micros int64) []byte {
	if micros < javatime.FirstDay*javatime.MicrosPerDay || micros >= (javatime.LastDay+1)*javatime.MicrosPerDay {
		return e.fail(outsideYears, string(javatime.AppendTimestamp(nil, micros)))
	}
	return e.int(micros)
}
