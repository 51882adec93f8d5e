package convert

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/internal/value/digits"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// step is a column, compiled.
type step struct {
	field    int
	shortcut schema.Kind // 0 for none; Long stands for every integer
	typ      valueType
	column   source.Column
	// noticed counts, by notice, the values that loaded but deserve a warning.
	noticed [noticeCount]int64
}

// guard admits a step's shortcut only for fields that NULL_IF, TRIM, escapes and a guessed type leave as they are.
// Guards run before packFast, so that a load without those pays nothing for them.
type guard struct {
	step     *step
	shortcut schema.Kind
}

// Packer converts the records of one file. It is not safe for concurrent use.
type Packer struct {
	// Emptied counts the empty strings that became NULL in the last row.
	Emptied int

	rules   *Rules
	dialect *lex.Dialect
	steps   []step
	guards  []guard
	fields  int // how many a record needs for every step to find its own
	room    int // the most by which a row made of shortcuts can exceed its record

	// opensOther holds the first bytes of a quoted field and of the marker for NULL.
	opensOther [256]bool
	unquoted   []byte

	// decodable says that the record in hand is known to be free of encoding errors, and fault is its first.
	decodable bool
	fault     *source.BadRecord
	// inHand is the column being converted. escaped says that its field is bare and has an escape.
	inHand  *step
	escaped bool

	// trials is nil in a packer that is itself a trial, and so explains nothing.
	trials *value.Trials[*Packer]
	// tried holds what a trial packs.
	tried []byte
}

// shortString is the size up to which copying a fixed amount beats a call of memmove.
const shortString = 32

// NewPacker returns a packer of rows with these columns. Those that are not constant
// are read from the fields that places lists, or from the first ones, in order, if it is empty.
func (r *Rules) NewPacker(dialect *lex.Dialect, columns []source.Column, places []int) (*Packer, error) {
	p := &Packer{rules: r, dialect: dialect, steps: make([]step, len(columns))}
	p.trials = value.NewTrials(r.options, p.newTrial)
	const widestNumber = 17
	p.room = widestNumber*len(columns) + shortString
	if quote := dialect.OpeningQuote(); quote >= 0 {
		p.opensOther[quote] = true
	}
	if null := r.options.NullFormat; null != "" {
		p.opensOther[null[0]] = true
	}

	read := 0
	for i, column := range columns {
		v, levels := newValueType(column.Type, 0)
		if levels > len(r.complexDelimiters) && !r.postgresNesting {
			return nil, fmt.Errorf("column %s nests too deeply for CSV, which has %d levels of delimiters, of which a MAP takes two; load it from Parquet",
				column.Name, len(r.complexDelimiters))
		}
		v.scalar.Long, v.scalar.Unaltered = column.Long, column.Guessed && column.Type.Kind != schema.String
		p.steps[i] = step{typ: v, column: column}
		if column.Constant == nil {
			field := read
			if len(places) > 0 {
				field = places[read]
			}
			p.steps[i].field = field
			p.chooseShortcut(&p.steps[i])
			p.fields, read = max(p.fields, field+1), read+1
		}
	}
	return p, nil
}

func (p *Packer) chooseShortcut(s *step) {
	options, kind := &p.rules.options, s.column.Type.Kind
	switch {
	case s.typ.scalar.Largest > 0:
		kind = schema.Long
	case kind.Complex(), kind == schema.Binary, options.DecimalMark == "," && (kind == schema.Decimal || kind == schema.Double):
		return
	}
	s.shortcut = kind
	if len(options.NullIf) > 0 || p.dialect.Escapes() || options.Trim && kind == schema.String || s.typ.scalar.Unaltered {
		p.guards = append(p.guards, guard{s, kind})
	}
}

// applyGuards gives or denies each guarded step its shortcut, for one record.
func (p *Packer) applyGuards(r *lex.Record) {
	for _, g := range p.guards {
		text := r.Field(g.step.field)
		if len(text) > 1 && int(text[0]) == p.dialect.OpeningQuote() {
			text = text[1 : len(text)-1]
		}
		g.step.shortcut = g.shortcut
		if p.rules.nullIf.has(text) || p.dialect.HasEscape(text) || p.rules.options.Trim && len(lex.TrimSpace(text)) < len(text) ||
			g.step.column.Guessed && value.MayAlter(g.shortcut, text) {
			g.step.shortcut = 0
		}
	}
}

// Pack appends the row of a record, with NULL for each bad or missing field, and returns the
// first fault, if any. decodable says that the record is known to be free of encoding errors.
func (p *Packer) Pack(dst []byte, r *lex.Record, decodable bool) ([]byte, *source.BadRecord) {
	p.decodable, p.Emptied = decodable, 0
	if decodable && r.Len() >= p.fields {
		if len(p.guards) > 0 {
			p.applyGuards(r)
		}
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

func (p *Packer) packPlain(dst []byte, r *lex.Record) []byte {
	for i := range p.steps {
		dst = p.appendField(dst, &p.steps[i], r)
	}
	return dst
}

// appendField converts any field.
func (p *Packer) appendField(dst []byte, s *step, r *lex.Record) []byte {
	start, earlier := len(dst), p.fault
	switch {
	case s.column.Constant != nil:
		dst = append(dst, s.column.Constant...)
	case s.field >= r.Len() || p.fields > 1 && len(r.Content()) == 0:
		dst = row.AppendNull(dst)
	default:
		dst = p.appendWritten(dst, s, r.Field(s.field))
	}
	if p.fault != earlier {
		p.fault.Column = s.column.Name
		p.advise(p.fault, s, r.Field(s.field))
	}
	if s.column.EmptyIsNull && dst[start] == 1 {
		dst[start] = 0
		p.Emptied++
	}
	return dst
}

// CheckQuotes returns a fault if a field has text after its closing quote.
func (p *Packer) CheckQuotes(r *lex.Record, field int) *source.BadRecord {
	text, quoting := p.dialect.Unquote(r.Field(field), &p.unquoted)
	if quoting != lex.Malformed {
		return nil
	}
	fault := &source.BadRecord{Value: value.Excerpt(text)}
	fault.Reason, fault.Hint = p.rules.explain(textAfterQuote, nil)
	anyBytes, _ := newValueType(schema.Type{Kind: schema.String}, 0)
	p.advise(fault, &step{typ: anyBytes}, r.Field(field))
	return fault
}

// packFast is packPlain for a record that has every field and no encoding error. It is the
// hottest loop of a load, and so one function: it reserves room once, then writes each usual
// value straight into place, and leaves any other to appendField.
func (p *Packer) packFast(dst []byte, r *lex.Record) []byte {
	at := len(dst)
	out := slices.Grow(dst, p.roomFor(len(p.steps), r))
	out = out[:cap(out)]

	for i := range p.steps {
		s := &p.steps[i]
		start, end := int(r.Bounds[s.field]+r.Gap), int(r.Bounds[s.field+1])
		from, shortcut := (*[shortString]byte)(r.Text[start:start+shortString]), s.shortcut
		if p.opensOther[from[0]] || start == end {
			switch field := r.Text[start:end]; {
			case shortcut == 0:
			case start < end && int(from[0]) == p.dialect.OpeningQuote():
				if start, end = start+1, end-1; !r.SimpleQuotes && !p.dialect.IsSimplyQuoted(field) {
					shortcut = 0
				}
				from = (*[shortString]byte)(r.Text[start:])
			case string(field) == p.rules.options.NullFormat:
				out[at] = 0
				at++
				continue
			}
			if start == end && shortcut != 0 && shortcut != schema.String && !p.rules.options.EmptyIsBad {
				out[at] = 0
				at++
				continue
			}
		}

		size := end - start
		switch shortcut {
		case schema.String:
			if size == 0 && s.column.EmptyIsNull || size > value.MaxStringLength {
				break
			}
			if size <= shortString {
				room := (*[1 + shortString]byte)(out[at : at+1+shortString])
				room[0] = byte(size + 1)
				*(*[16]byte)(room[1:]) = [16]byte(from[:16])
				*(*[16]byte)(room[17:]) = [16]byte(from[16:])
				at += 1 + size
			} else {
				at += binary.PutUvarint(out[at:], uint64(size+1))
				at += copy(out[at:], r.Text[start:end])
			}
			continue
		case schema.Long:
			negative := digits.Minus(uint64(from[0]))
			var number uint64
			var ok bool
			if count := size - negative; uint(count-1) < 8 {
				number, ok = digits.Eight(binary.LittleEndian.Uint64(from[negative&1:]), count)
			} else {
				number, ok = digits.Integer(r.Text, start+negative, end)
			}
			if ok && number <= s.typ.scalar.Largest {
				at = putInt(out, at, digits.WithSign(number, negative))
				continue
			}
		case schema.Decimal:
			negative := digits.Minus(uint64(from[0]))
			number, decimals, ok := digits.FixedPoint(r.Text, start+negative, end)
			if !ok {
				break
			}
			if unscaled, ok := s.typ.scalar.Rescale(number, decimals); ok {
				if unscaled.High == 0 && unscaled.Low <= math.MaxInt64 {
					at = putInt(out, at, digits.WithSign(unscaled.Low, negative))
				} else {
					at = len(unscaled.Append(out[:at], negative == 1))
				}
				continue
			}
		case schema.Double:
			negative := digits.Minus(uint64(from[0]))
			if number, decimals, ok := digits.FixedPoint(r.Text, start+negative, end); ok {
				out[at] = 9
				binary.LittleEndian.PutUint64(out[at+1:], math.Float64bits(digits.NearestDouble(number, decimals))|uint64(negative)<<63)
				at += 9
				continue
			}
		case schema.Date, schema.Timestamp, schema.Boolean:
			if size == 0 || lex.IsSpace(from[0]) || lex.IsSpace(r.Text[end-1]) {
				break
			}
			if number, problem := p.rules.notation.ParseAsInteger(shortcut, r.Text[start:end]); problem == value.Fine {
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
func (p *Packer) roomFor(shortcuts int, r *lex.Record) int {
	return min(len(r.Content()), shortcuts*value.MaxStringLength) + p.room
}

// putInt is row.AppendInt for a place that is known to have room. It returns the next place.
func putInt(out []byte, at int, number int64) int {
	size := bits.Len64(uint64(number^number>>63))>>3 + 2
	room := (*[9]byte)(out[at : at+9])
	room[0] = byte(size)
	binary.LittleEndian.PutUint64(room[1:], uint64(number))
	return at + size
}
