package convert

import (
	"math/bits"
	"sync"

	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// stage holds the rows of a group of records, made a column at a time: a loop that does one thing takes a
// third of the instructions of one that asks each field for its type. It has only the values of a usual form,
// and leaves a hole for any other. So it finds no fault and counts nothing, and may be thrown away.
type stage struct {
	// Row i lies in rows from starts[i] to ends[i].
	starts, ends [lex.MostGrouped]uint16
	// The column in hand has its text in each of count records at from, of these sizes. A field of no size is left alone.
	from, sizes [lex.MostGrouped]uint16
	count       int
	opensOther  [256]bool
	text, rows  area

	// holes lists those of each row that has its bit set in holed.
	holes [lex.MostGrouped][]hole
	holed uint64
}

// area holds any place of 16 bits and the slack that shortcuts need after it, which spares every bounds check.
type area [1<<16 + lex.Slack]byte

// hole is the place in stage.rows at which the value of a step is missing.
type hole struct {
	step *step
	at   uint16
}

var stages = sync.Pool{New: func() any { return new(stage) }}

// Stage converts what is usual in the records that follow, up to an offset, and returns them without moving the
// scanner. A record's row is then Staged, unless its bit in unfinished is set or it has an encoding error.
func (p *Packer) Stage(scanner *lex.Scanner, before int64) (g *lex.Group, unfinished uint64) {
	if p.stage == nil {
		p.stage = stages.Get().(*stage)
		p.stage.opensOther = p.opensOther
	}
	g, t := scanner.Peek(before, p.room), p.stage
	if t.count, t.holed = g.Len, 0; g.Len == 0 || g.Fields < p.fields {
		t.count = 0
		return g, ^uint64(0)
	}
	copy(t.text[:], g.Text)
	for i := range min(t.count, lex.MostGrouped) {
		t.starts[i] = g.Starts[i] + uint16(i*p.room)
	}
	t.ends = t.starts
	for i := range p.steps {
		s := &p.steps[i]
		for left := p.stageColumn(s, g); left != 0; left &= left - 1 {
			t.leaveHole(lowest(left), s)
		}
	}
	return g, t.holed
}

// Staged returns the row of one of the records that Stage has finished.
func (p *Packer) Staged(record int) []byte {
	return p.stage.rows[p.stage.starts[record]:p.stage.ends[record]]
}

// AppendStaged adds to a batch the rows of the records from first up to end, which Stage has finished.
func (p *Packer) AppendStaged(batch *row.Batch, first, end int) {
	t, data, ends := p.stage, batch.Data, batch.Ends
	for i := first; i < end; i++ {
		data = append(data, t.rows[t.starts[i]:t.ends[i]]...)
		ends = append(ends, uint32(len(data)))
	}
	batch.Data, batch.Ends = data, ends
}

// Release lets other packers use the memory of the staged rows.
func (p *Packer) Release() {
	if p.stage != nil {
		stages.Put(p.stage)
		p.stage = nil
	}
}

func (t *stage) leaveHole(record int, s *step) {
	if t.holed>>record&1 == 0 {
		t.holed, t.holes[record] = t.holed|1<<record, t.holes[record][:0]
	}
	t.holes[record] = append(t.holes[record], hole{s, t.ends[record]})
}

// finishStaged appends a staged row with its holes filled.
func (p *Packer) finishStaged(dst []byte, record int, r *lex.Record) []byte {
	t := p.stage
	from := t.starts[record]
	if t.holed>>record&1 == 1 {
		for _, h := range t.holes[record] {
			dst, from = p.appendField(append(dst, t.rows[from:h.at]...), h.step, r), h.at
		}
	}
	return append(dst, t.rows[from:t.ends[record]]...)
}

// stageColumn adds a value to each row, and returns the records for which it could not.
func (p *Packer) stageColumn(s *step, g *lex.Group) (left uint64) {
	t, all := p.stage, ^uint64(0)>>(64-g.Len)
	switch {
	case s.shortcut == 0:
		return all
	case s.column.Constant != nil:
		t.putConstant(s.column.Constant)
		return 0
	}
	var done uint64
	unusual := t.find(g, s.field)
	if unusual != 0 {
		unusual &^= t.unquote(unusual&^g.Irregular, p.dialect.OpeningQuote())
	}
	for i := 0; s.guarded && i < g.Len; i++ {
		if p.forbids(s, t.field(i), unusual>>i&1 == 1) {
			t.sizes[i], unusual = 0, unusual&^(1<<i)
		}
	}
	for ; unusual != 0; unusual &= unusual - 1 {
		if i := lowest(unusual); p.stageUnusual(s, i, g.Irregular>>i&1 == 0) {
			done |= 1 << i
		}
	}
	return t.putAll(s, p.rules.notation) &^ done
}

func (t *stage) field(record int) []byte { return t.text[t.from[record]:][:t.sizes[record]] }

// find takes one field of each record in hand, and returns those that are empty, or may be NULL or quoted.
func (t *stage) find(g *lex.Group, field int) (unusual uint64) {
	marks, stride, base, gap := g.Marks, uint(g.Fields), uint16(g.Base), uint16(g.Gap)
	if field == 0 {
		for i := range min(t.count, lex.MostGrouped) {
			if t.set(i, g.Starts[i], uint16(marks[uint(i)*stride+1])-base) {
				unusual |= 1 << i
			}
		}
		return unusual
	}
	at, afterGap := uint(field), base-gap
	for i := range min(t.count, lex.MostGrouped) {
		if t.set(i, uint16(marks[at])-afterGap, uint16(marks[at+1])-base) {
			unusual |= 1 << i
		}
		at += stride
	}
	return unusual
}

func (t *stage) set(record int, start, end uint16) (unusual bool) {
	t.from[record], t.sizes[record] = start, end-start
	return start == end || t.opensOther[t.text[start]]
}

// unquote drops the quotes around some text from the fields of these records, whose quotes are simple, and returns those that had any.
func (t *stage) unquote(records uint64, quote int) (unquoted uint64) {
	for ; records != 0; records &= records - 1 {
		if i := lowest(records); t.sizes[i] > 2 && int(t.text[t.from[i]]) == quote {
			t.from[i], t.sizes[i], unquoted = t.from[i]+1, t.sizes[i]-2, unquoted|1<<i
		}
	}
	return unquoted
}

// lowest returns the first of some records.
func lowest(records uint64) int { return bits.TrailingZeros64(records) & (lex.MostGrouped - 1) }

// forbids reports whether NULL_IF, TRIM, an escape or a guessed type may change a field. If it is asWritten, it may have quotes.
func (p *Packer) forbids(s *step, text []byte, asWritten bool) bool {
	if asWritten && len(text) > 1 && int(text[0]) == p.dialect.OpeningQuote() {
		text = text[1 : len(text)-1]
	}
	return p.rules.nullIf.has(text) || p.dialect.HasEscape(text) || p.rules.options.Trim && len(lex.TrimSpace(text)) < len(text) ||
		s.column.Guessed && value.MayAlter(s.shortcut, text)
}

// stageUnusual adds a NULL or an empty string and reports that it has, or else leaves in hand what a shortcut may take.
func (p *Packer) stageUnusual(s *step, record int, simpleQuotes bool) (done bool) {
	t, size := p.stage, &p.stage.sizes[record]
	switch written := t.field(record); {
	case *size > 0 && int(written[0]) == p.dialect.OpeningQuote():
		if !simpleQuotes && !p.dialect.IsSimplyQuoted(written) {
			*size = 0
			return false
		}
		t.from[record], *size = t.from[record]+1, *size-2
	case string(written) == p.rules.options.NullFormat:
		*size = 0
		t.advance(record, row.AppendNull(t.room(record)))
		return true
	}
	switch {
	case *size > 0:
		return false
	case s.shortcut == schema.String && !s.column.EmptyIsNull:
		t.advance(record, row.AppendBytes(t.room(record), nil))
	case s.shortcut != schema.String && !p.rules.options.EmptyIsBad:
		t.advance(record, row.AppendNull(t.room(record)))
	default:
		return false
	}
	return true
}

// room returns the end of a row, to which a value may be appended and then given to advance.
func (t *stage) room(record int) []byte { return t.rows[t.ends[record]:][:0] }

func (t *stage) advance(record int, appended []byte) { t.ends[record] += uint16(len(appended)) }
