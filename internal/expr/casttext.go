package expr

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/carbonload/carbonload/internal/expr/decimal"
	"github.com/carbonload/carbonload/internal/expr/javatime"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// fromString reads text as Spark's CAST does, which admits more spellings than a load's files may have.
func (c caster) fromString(to schema.Type) unaryOp {
	bad, overflow := malformed(to), outOfRange(to)
	var parse unaryOp // gives nil for malformed text
	switch to.Kind {
	case schema.Boolean:
		parse = parseBoolean
	case schema.Double:
		parse = parseDouble
	case schema.Date:
		parse = func(e *Evaluator, text []byte) []byte {
			if days, ok := javatime.ParseDate(text); ok {
				return e.date(days)
			}
			return nil
		}
	case schema.Timestamp:
		parse = func(e *Evaluator, text []byte) []byte {
			if micros, ok := javatime.ParseTimestamp(text, c.zone); ok {
				return e.timestamp(micros)
			}
			return nil
		}
	default:
		var notation value.Notation
		scalar := value.NewScalar(to)
		parse = func(e *Evaluator, text []byte) []byte {
			switch grown, problem := notation.Append(e.buffer, &scalar, text); problem {
			case value.Fine:
				return e.number(grown)
			case value.OutOfRange:
				return e.fail(overflow, value.Excerpt(text))
			}
			return nil
		}
	}
	return func(e *Evaluator, text []byte) []byte {
		switch result := parse(e, trimControls(text)); {
		case result != nil:
			return result
		case c.try: // nobody will see the value
			return nil
		}
		return e.fail(bad, value.Excerpt(text))
	}
}

// trimControls drops spaces and control characters from both ends.
func trimControls(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}

func parseBoolean(e *Evaluator, text []byte) []byte {
	if len(text) > len("false") {
		return nil
	}
	switch string(lower(e, text)) {
	case "t", "true", "y", "yes", "1":
		return yes
	case "f", "false", "n", "no", "0":
		return no
	}
	return nil
}

// parseDouble reads Java's syntax, in which a number may end with D or F and an overflow is infinite.
func parseDouble(e *Evaluator, text []byte) []byte {
	if n := len(text); n > 1 && text[n-2] <= '9' && (text[n-1]|0x20 == 'd' || text[n-1]|0x20 == 'f') {
		text = text[:n-1]
	}
	if string(text) == "+NaN" || string(text) == "-NaN" {
		text = text[1:]
	}
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil && !errors.Is(err, strconv.ErrRange) || bytes.IndexByte(text, '_') >= 0 {
		return nil
	}
	return e.float(v)
}

// speller writes values as Spark's cast to STRING does.
type speller struct{ zone javatime.Zone }

func (s speller) append(dst []byte, t *schema.Type, payload []byte) []byte {
	if payload == nil {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case schema.Boolean:
		return strconv.AppendBool(dst, isTrue(payload))
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		return strconv.AppendInt(dst, row.Int(payload), 10)
	case schema.Double:
		return appendDouble(dst, row.Float(payload))
	case schema.Decimal:
		return decimal.Of(payload).AppendText(dst, t.Scale)
	case schema.Date:
		return javatime.AppendDate(dst, row.Int(payload))
	case schema.Timestamp:
		return javatime.AppendTimestamp(dst, s.zone.Local(row.Int(payload)))
	case schema.Array:
		return append(s.appendParts(append(dst, '['), t, payload), ']')
	case schema.Map, schema.Struct:
		return append(s.appendParts(append(dst, '{'), t, payload), '}')
	default:
		return append(dst, payload...)
	}
}

func (s speller) appendParts(dst []byte, t *schema.Type, parts []byte) []byte {
	for i := 0; len(parts) > 0 && !overfull(dst); i++ {
		if t.Kind == schema.Map && i%2 == 1 {
			dst = append(dst, " -> "...)
		} else if i > 0 {
			dst = append(dst, ", "...)
		}
		var part []byte
		part, parts = row.Next(parts)
		dst = s.append(dst, &t.Fields[i%len(t.Fields)].Type, part)
	}
	return dst
}

// appendDouble writes Java's notation: 1.0, 0.001, 1.0E-4, 1.0E7.
func appendDouble(dst []byte, v float64) []byte {
	var buffer [32]byte
	var digits, exponent []byte
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || 1e-3 <= size && size < 1e7:
		digits = strconv.AppendFloat(buffer[:0], v, 'f', -1, 64)
	default:
		digits, exponent, _ = bytes.Cut(strconv.AppendFloat(buffer[:0], v, 'e', -1, 64), []byte("e"))
	}
	if dst = append(dst, digits...); bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	if exponent != nil {
		power, _ := strconv.Atoi(string(exponent))
		dst = strconv.AppendInt(append(dst, 'E'), int64(power), 10)
	}
	return dst
}
