package convert

import (
	"fmt"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// step is a column, compiled.
type step struct {
	field    int
	shortcut schema.Kind // 0 for none; Long stands for every integer
	// guarded admits the shortcut only for fields that NULL_IF, TRIM, escapes and a guessed type leave as they are.
	guarded bool
	typ     valueType
	column  source.Column
	// noticed counts, by notice, the values that loaded but deserve a warning.
	noticed [noticeCount]int64
}

// Packer converts the records of one file. It is not safe for concurrent use.
type Packer struct {
	// Emptied counts the empty strings that became NULL in the last row.
	Emptied int

	rules   *Rules
	dialect *lex.Dialect
	steps   []step
	fields  int // how many a record needs for every step to find its own
	room    int // the most by which a row made of shortcuts can exceed its record
	stage   *stage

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

// NewPacker returns a packer of rows with these columns. Those that are not constant
// are read from the fields that places lists, or from the first ones, in order, if it is empty.
func (r *Rules) NewPacker(dialect *lex.Dialect, columns []source.Column, places []int) (*Packer, error) {
	p := &Packer{rules: r, dialect: dialect, steps: make([]step, len(columns))}
	p.trials = value.NewTrials(r.options, p.newTrial)
	p.room = widestValue*len(columns) + shortString
	if quote := dialect.OpeningQuote(); quote >= 0 {
		p.opensOther[quote] = true
	}
	if null := r.options.NullFormat; null != "" {
		p.opensOther[null[0]] = true
	}

	read, taken := 0, map[int]bool{}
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
			if !taken[field] { // the room for a row allows for each field once
				p.chooseShortcut(&p.steps[i])
			}
			taken[field] = true
			p.fields, read = max(p.fields, field+1), read+1
		} else if len(column.Constant) <= shortString && (column.Constant[0] != 1 || !column.EmptyIsNull) {
			p.steps[i].shortcut, p.room = column.Type.Kind, p.room+len(column.Constant)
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
	s.guarded = len(options.NullIf) > 0 || p.dialect.Escapes() || options.Trim && kind == schema.String || s.typ.scalar.Unaltered
}

// Pack appends the row of a record, with NULL for each bad or missing field, and returns the first fault, if any. decodable
// says that the record is known to be free of encoding errors. place is the record's in the group that Stage last returned.
func (p *Packer) Pack(dst []byte, r *lex.Record, decodable bool, place int) ([]byte, *source.BadRecord) {
	p.decodable, p.Emptied = decodable, 0
	if decodable && p.stage != nil && place < p.stage.count {
		dst = p.finishStaged(dst, place, r)
	} else {
		for i := range p.steps {
			dst = p.appendField(dst, &p.steps[i], r)
		}
	}
	fault := p.fault
	if fault != nil {
		p.fault = nil
	}
	return dst, fault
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
