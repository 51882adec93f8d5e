package json

import (
	"bytes"
	"math"
	"slices"

	"github.com/carbonload/carbonload/internal/source/json/token"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/internal/value/digits"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// shortString is the size up to which copying a fixed amount beats a call of memmove.
const shortString = 32

// appendValue appends any value. It takes a shortcut for the usual spellings, which must
// give the same bytes as appendAny, and leaves all else to that.
func (p *packer) appendValue(dst []byte, v *valueType, at int) ([]byte, int) {
	text := p.tokens.Text
	switch v.shortcut {
	case schema.String:
		if text[at] != '"' {
			break
		}
		end := token.PlainEnd(text, at+1)
		size := end - at - 1
		if text[end] != '"' || size == 0 || size > value.MaxStringLength {
			break
		}
		if size > shortString || cap(dst)-len(dst) <= shortString {
			return row.AppendBytes(dst, text[at+1:end]), end + 1
		}
		room, from := (*[1 + shortString]byte)(dst[len(dst):len(dst)+1+shortString]), (*[shortString]byte)(text[at+1:])
		room[0] = byte(size + 1)
		*(*[16]byte)(room[1:]) = [16]byte(from[:16])
		*(*[16]byte)(room[17:]) = [16]byte(from[16:])
		return dst[:len(dst)+1+size], end + 1
	case schema.Long:
		negative := digits.Minus(uint64(text[at]))
		start := at + negative
		end := token.DigitsEnd(text, start)
		if c := text[end]; c == '.' || c|0x20 == 'e' || text[start] == '0' && end > start+1 {
			break
		}
		var number uint64
		var ok bool
		if count := end - start; uint(count-1) < 8 {
			number, ok = digits.Eight(digits.WordAt(text, start), count)
		} else {
			number, ok = digits.Integer((*digits.Window)(text[start:]), count)
		}
		if ok && number <= v.scalar.Largest {
			return row.AppendInt(dst, digits.WithSign(number, negative)), end
		}
	case schema.Decimal, schema.Double:
		negative := digits.Minus(uint64(text[at]))
		number, decimals, end, ok := fixedPoint(text, at+negative)
		if !ok || v.scalar.Unaltered && value.MayAlter(v.shortcut, text[at:end]) {
			break
		}
		if v.shortcut == schema.Double {
			bits := math.Float64bits(digits.NearestDouble(number, decimals)) | uint64(negative)<<63
			return row.AppendFloat(dst, math.Float64frombits(bits)), end
		}
		if unscaled, ok := v.scalar.Rescale(number, decimals); ok {
			return unscaled.Append(dst, negative == 1), end
		}
	case schema.Date, schema.Timestamp:
		if text[at] != '"' {
			break
		}
		end := token.PlainEnd(text, at+1)
		if text[end] != '"' || end == at+1 || text[at+1] == ' ' || text[end-1] == ' ' || v.scalar.Unaltered && value.MayAlter(v.shortcut, text[at+1:end]) {
			break
		}
		if number, problem := p.format.quoted.ParseAsInteger(v.shortcut, text[at+1:end]); problem == value.Fine {
			return row.AppendInt(dst, number), end + 1
		}
	}
	return p.appendAny(dst, v, at)
}

// fixedPoint reads a JSON number without its sign, unless it has an exponent or too many digits.
func fixedPoint(text []byte, start int) (number uint64, decimals, end int, ok bool) {
	end = token.DigitsEnd(text, start)
	if end == start || text[start] == '0' && end > start+1 {
		return 0, 0, 0, false
	}
	if text[end] == '.' {
		end = token.DigitsEnd(text, end+1)
	}
	if text[end-1] == '.' || text[end]|0x20 == 'e' {
		return 0, 0, 0, false
	}
	number, decimals, ok = digits.FixedPoint((*digits.Window)(text[start:]), end-start)
	return number, decimals, end, ok
}

// appendAny defines what each type makes of each kind of value.
func (p *packer) appendAny(dst []byte, v *valueType, at int) ([]byte, int) {
	t, kind := p.tokens, v.scalar.Type.Kind
	at = t.Space(at)
	first := t.Text[at]
	switch {
	case t.IsNull(at):
		return row.AppendNull(dst), at + len("null")
	case first == '"' && !kind.Complex():
		end, escaped := t.String(at)
		if t.Error != token.None {
			return row.AppendNull(dst), end
		}
		return p.appendString(dst, v, t.Text[at+1:end-1], escaped), end
	case first == '[' && kind == schema.Array, first == '{' && (kind == schema.Struct || kind == schema.Map):
		return p.appendComplex(dst, v, at)
	}
	end := t.Value(at, v.levels)
	switch text := t.Text[at:end]; {
	case t.Error != token.None:
	case t.Flaw != token.None:
		p.failFlaw(v, text)
	case kind.Complex() && first == '"' && p.meansNull(text[1:len(text)-1]):
	case kind.Complex(), kind == schema.Binary, kind != schema.String && (first == '{' || first == '['):
		p.failShape(v, text)
	case !p.meansNull(text):
		return p.appendScalar(dst, v, p.format.bare, text), end
	}
	return row.AppendNull(dst), end
}

func (p *packer) appendComplex(dst []byte, v *valueType, at int) ([]byte, int) {
	start := len(dst)
	switch dst = append(dst, 0); v.scalar.Type.Kind {
	case schema.Array:
		dst, at = p.appendElements(dst, v, at)
	case schema.Struct:
		dst, at = p.appendMembers(dst, v, at)
	default:
		dst, at = p.appendEntries(dst, v, at)
	}
	return value.Seal(dst, start), at
}

// appendString converts what stands between the quotes of the string that was just passed, as CSV does a quoted field.
func (p *packer) appendString(dst []byte, v *valueType, text []byte, escaped bool) []byte {
	if p.tokens.Flaw != token.None {
		p.failFlaw(v, text)
		return row.AppendNull(dst)
	}
	if escaped {
		p.unescaped = token.AppendUnescaped(p.unescaped[:0], text)
		text = p.unescaped
	}
	options, kind := &p.format.options, v.scalar.Type.Kind
	if options.Trim || !p.format.quoted.Verbatim(kind) {
		text = bytes.Trim(text, " \t")
	}
	switch {
	case kind == schema.String && len(text) == 0 && v.emptyIsNull:
		p.emptied++
	case kind != schema.String && p.meansNull(text):
	case kind != schema.String && len(text) == 0:
		if options.EmptyIsBad {
			p.fail(v, text, "empty", "IS_EMPTY_DATA_BAD_RECORD='false' loads an empty string as NULL")
		}
	default:
		return p.appendScalar(dst, v, p.format.quoted, text)
	}
	return row.AppendNull(dst)
}

// meansNull reports whether NULL_IF lists a text.
func (p *packer) meansNull(text []byte) bool {
	return slices.ContainsFunc(p.format.options.NullIf, func(item string) bool { return item == string(text) })
}

func (p *packer) appendScalar(dst []byte, v *valueType, notation *value.Notation, text []byte) []byte {
	packed, problem := notation.Append(dst, &v.scalar, text)
	if problem == value.Fine {
		return packed
	}
	p.failToParse(v, notation, problem, text)
	return row.AppendNull(dst)
}
