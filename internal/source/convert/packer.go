package convert

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/carbonload/carbonload/internal/source/csv"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Column says where one column of a row comes from.
type Column struct {
	schema.Column
	// Constant is the packed value of a column that is not read. Otherwise Field is its place in a record.
	Constant []byte
	Field    int
	// Long admits strings of any length.
	Long bool
	// EmptyIsNull turns an empty string into NULL.
	EmptyIsNull bool
}

// step is a Column, compiled.
type step struct {
	field    int
	shortcut schema.Kind // 0 for none; Long stands for every integer
	value
	column Column
}

// Packer converts the records of one file. It is not safe for concurrent use.
type Packer struct {
	// Emptied counts the empty strings that became NULL in the last row.
	Emptied int

	converter
	dialect *csv.Dialect
	steps   []step
	fields  int // how many a record needs for every step to find its own
	room    int // the most by which a row made of shortcuts can exceed its record

	// A field may be the marker for NULL only if its first word, under nullMask, is nullWord.
	nullWord, nullMask uint64
	unquoted           []byte
}

// shortString is the size up to which copying a fixed amount beats a call of memmove.
const shortString = 32

// NewPacker returns a packer of rows with these columns.
func (r *Rules) NewPacker(dialect *csv.Dialect, columns []Column) (*Packer, error) {
	p := &Packer{converter: converter{Rules: r}, dialect: dialect, steps: make([]step, len(columns))}
	const widestNumber = 17
	p.room = widestNumber*len(columns) + shortString
	var null [8]byte
	size := copy(null[:], r.options.NullFormat)
	p.nullWord, p.nullMask = binary.LittleEndian.Uint64(null[:]), 1<<(8*size)-1

	for i, column := range columns {
		v, ok := newValue(column.Type, r.complexDelimiters[:])
		if !ok {
			return nil, fmt.Errorf("column %s nests too deeply for CSV, which has %d levels of delimiters, of which a MAP takes two; load it from Parquet",
				column.Name, len(r.complexDelimiters))
		}
		v.long = column.Long
		p.steps[i] = step{value: v, column: column}
		if column.Constant == nil {
			p.steps[i].field, p.steps[i].shortcut = column.Field, shortcutFor(&v)
			p.fields = max(p.fields, column.Field+1)
		}
	}
	return p, nil
}

func shortcutFor(v *value) schema.Kind {
	switch {
	case v.largest > 0:
		return schema.Long
	case v.kind.Complex() || v.kind == schema.Binary:
		return 0
	}
	return v.kind
}

// Pack appends the row of a record, with NULL for each bad or missing field, and returns the
// first fault, if any. decodable says that the record is known to be free of encoding errors.
func (p *Packer) Pack(dst []byte, r *csv.Record, decodable bool) ([]byte, *Fault) {
	p.decodable, p.Emptied = decodable, 0
	if decodable && r.Len() >= p.fields {
		dst = p.packFast(dst, r)
	} else {
		dst = p.packPlain(dst, r)
	}
	fault := p.fault
	if fault != nil {
		p.fault = nil
	}
	return dst, fault
}

func (p *Packer) packPlain(dst []byte, r *csv.Record) []byte {
	for i := range p.steps {
		dst = p.appendField(dst, &p.steps[i], r)
	}
	return dst
}

// appendField converts any field.
func (p *Packer) appendField(dst []byte, s *step, r *csv.Record) []byte {
	start, earlier := len(dst), p.fault
	switch {
	case s.column.Constant != nil:
		dst = append(dst, s.column.Constant...)
	case s.field >= r.Len() || p.fields > 1 && len(r.Content()) == 0:
		dst = row.AppendNull(dst)
	default:
		text, quoting := p.dialect.Unquote(r.Field(s.field), &p.unquoted)
		if quoting == csv.Malformed {
			p.fail(textAfterQuote, &s.value, text)
			dst = row.AppendNull(dst)
		} else {
			dst = p.appendValue(dst, &s.value, text, quoting == csv.Quoted)
		}
	}
	if p.fault != earlier {
		p.fault.Column = s.column.Name
	}
	if s.column.EmptyIsNull && dst[start] == 1 {
		dst[start] = 0
		p.Emptied++
	}
	return dst
}

// CheckQuotes returns a fault if a field has text after its closing quote.
func (p *Packer) CheckQuotes(r *csv.Record, field int) *Fault {
	text, quoting := p.dialect.Unquote(r.Field(field), &p.unquoted)
	if quoting != csv.Malformed {
		return nil
	}
	return &Fault{Value: Excerpt(text), Reason: p.reason(textAfterQuote, nil), Hint: p.hint(textAfterQuote, nil, "")}
}

// packFast is packPlain for a record that has every field and no encoding error. It is the
// hottest loop of a load, and so one function: it reserves room once, then writes each usual
// value straight into place, and leaves any other to appendField.
func (p *Packer) packFast(dst []byte, r *csv.Record) []byte {
	at := len(dst)
	out := slices.Grow(dst, p.roomFor(len(p.steps), r))
	out = out[:cap(out)]
	text, bounds, quote := r.Text, r.Bounds, p.dialect.Quote()

	for i := range p.steps {
		s := &p.steps[i]
		start, end := int(bounds[s.field]+r.Gap), int(bounds[s.field+1])
		word, shortcut := wordAt(text, start), s.shortcut
		if byte(word) == quote && start < end {
			start, end, word = start+1, end-1, wordAt(text, start+1)
			if !r.Tidy && !p.dialect.IsTidy(text[start-1:end+1]) {
				shortcut = 0
			}
		} else if word&p.nullMask == p.nullWord && end-start == len(p.options.NullFormat) {
			if shortcut != 0 && end-start <= 8 {
				out[at] = 0
				at++
				continue
			}
			shortcut = 0
		}
		size := end - start
		if size == 0 && shortcut != 0 && shortcut != schema.String && !p.options.EmptyIsBad {
			out[at] = 0
			at++
			continue
		}

		switch shortcut {
		case schema.String:
			if size == 0 && s.column.EmptyIsNull || size > MaxStringLength ||
				p.options.Trim && size > 0 && (csv.IsSpace(byte(word)) || csv.IsSpace(text[end-1])) {
				break
			}
			if size <= shortString {
				room, from := (*[1 + shortString]byte)(out[at:]), (*[shortString]byte)(text[start:])
				room[0] = byte(size + 1)
				*(*[16]byte)(room[1:]) = [16]byte(from[:16])
				*(*[16]byte)(room[17:]) = [16]byte(from[16:])
				at += 1 + size
			} else {
				at += binary.PutUvarint(out[at:], uint64(size+1))
				at += copy(out[at:], text[start:end])
			}
			continue
		case schema.Long:
			negative := minus(word)
			var number uint64
			var ok bool
			if count := size - negative; uint(count-1) < 8 {
				number, ok = eightDigits(wordAt(text, start+negative), count)
			} else {
				number, ok = digits(text, start+negative, end)
			}
			if ok && number <= s.largest {
				at = putInt(out, at, withSign(number, negative))
				continue
			}
		case schema.Decimal:
			negative := minus(word)
			number, decimals, ok := fixedPoint(text, start+negative, end)
			if !ok {
				break
			}
			if unscaled, ok := s.rescale(number, decimals); ok {
				if unscaled.high == 0 && unscaled.low <= math.MaxInt64 {
					at = putInt(out, at, withSign(unscaled.low, negative))
				} else {
					at = len(unscaled.appendTo(out[:at], negative == 1))
				}
				continue
			}
		case schema.Double:
			negative := minus(word)
			if number, decimals, ok := fixedPoint(text, start+negative, end); ok {
				out[at] = 9
				binary.LittleEndian.PutUint64(out[at+1:], math.Float64bits(nearestDouble(number, decimals))|uint64(negative)<<63)
				at += 9
				continue
			}
		case schema.Date, schema.Timestamp, schema.Boolean:
			if size == 0 || csv.IsSpace(byte(word)) || csv.IsSpace(text[end-1]) {
				break
			}
			if number, problem := p.parseAsInteger(shortcut, text[start:end]); problem == fine {
				at = putInt(out, at, number)
				continue
			}
		}
		out = p.appendField(out[:at], s, r)
		at = len(out)
		out = slices.Grow(out, p.roomFor(len(p.steps)-i-1, r))
		out = out[:cap(out)]
	}
	return out[:at]
}

// roomFor returns the room that so many shortcuts can need.
func (p *Packer) roomFor(shortcuts int, r *csv.Record) int {
	return min(len(r.Content()), shortcuts*MaxStringLength) + p.room
}
