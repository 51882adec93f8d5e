package convert

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/carbonload/carbonload/internal/source/csv/lex"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/internal/value/datetime"
	"github.com/carbonload/carbonload/internal/value/digits"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Each shortcut adds the fields in hand to the rows as values of one type, and returns the records that it has left out.
// These are the hottest loops of a load. What they take, they must read as the parsers of package value do.

const (
	// shortString is the size up to which copying a fixed amount beats a call of memmove.
	shortString = 32
	// widestValue is the most by which a shortcut's value is longer than its text.
	widestValue = 9
)

func (t *stage) putAll(s *step, notation *value.Notation) (left uint64) {
	switch s.shortcut {
	case schema.String:
		return t.putLongStrings(t.putShortStrings())
	case schema.Long:
		return t.putLongIntegers(t.putShortIntegers(s.typ.scalar.Largest), s.typ.scalar.Largest)
	case schema.Decimal:
		return t.putDecimals(t.putDecimalsAtScale(s.typ.scalar.Type), &s.typ.scalar)
	case schema.Double:
		return t.putDoubles()
	case schema.Date:
		if notation.ISODates() {
			return t.putParsed(t.putFullDates(), s.shortcut, notation)
		}
	case schema.Timestamp:
		if notation.ISOTimestampsInUTC() {
			return t.putParsed(t.putUsualTimestamps(), s.shortcut, notation)
		}
	}
	return t.putParsed(^uint64(0)>>(64-t.count), s.shortcut, notation)
}

// sixteen returns the bytes from a place on, which one instruction can copy.
func (a *area) sixteen(at uint16) *[16]byte { return (*[16]byte)(a[at:]) }

func (a *area) word(at uint16) uint64 { return binary.LittleEndian.Uint64(a.sixteen(at)[:]) }

// number returns a field without its minus sign, and 1 if it had one.
func (t *stage) number(record int) (start uint16, size, negative int) {
	negative = digits.Minus(uint64(t.text[t.from[record]]))
	return t.from[record] + uint16(negative), int(t.sizes[record]) - negative, negative
}

func (t *stage) window(at uint16) *digits.Window { return (*digits.Window)(t.text[at:]) }

// putWord adds a value whose payload is the start of a word, and whose size in the row is given.
func (t *stage) putWord(record int, word uint64, size int) {
	room := t.rows.sixteen(t.ends[record])
	t.ends[record] += uint16(size)
	room[0] = byte(size)
	binary.LittleEndian.PutUint64(room[1:], word)
}

// putSmall adds an integer of up to eight digits.
func (t *stage) putSmall(record int, number uint32) {
	room, size := t.rows.sixteen(t.ends[record]), bits.Len32(number)>>3+2
	t.ends[record] += uint16(size)
	room[0] = byte(size)
	binary.LittleEndian.PutUint32(room[1:], number)
}

// intSize is that of an integer in a row.
func intSize(number int64) int { return bits.Len64(uint64(number^number>>63))>>3 + 2 }

func (t *stage) putConstant(packed []byte) {
	for i := range t.count {
		if len(packed) == 1 { // as the NULL of a column that nothing reads
			t.advance(i, append(t.room(i), packed[0]))
		} else {
			t.advance(i, append(t.room(i), packed...))
		}
	}
}

func (t *stage) putShortStrings() (left uint64) {
	for i := range min(t.count, lex.MostGrouped) {
		size, at := t.sizes[i], t.ends[i]
		if size-1 >= shortString {
			left |= 1 << i
			continue
		}
		from, room := (*[shortString]byte)(t.text[t.from[i]:]), (*[1 + shortString]byte)(t.rows[at:])
		room[0], t.ends[i] = byte(size+1), at+size+1
		*(*[16]byte)(room[1:]) = [16]byte(from[:16])
		*(*[16]byte)(room[17:]) = [16]byte(from[16:])
	}
	return left
}

func (t *stage) putLongStrings(records uint64) (left uint64) {
	for ; records != 0; records &= records - 1 {
		i := lowest(records)
		if text := t.field(i); len(text) > 0 && len(text) <= value.MaxStringLength {
			t.advance(i, row.AppendBytes(t.room(i), text))
		} else {
			left |= 1 << i
		}
	}
	return left
}

func (t *stage) putShortIntegers(largest uint64) (left uint64) {
	for i := range min(t.count, lex.MostGrouped) {
		size := t.sizes[i]
		if size-1 < 8 {
			if number, ok := digits.Eight(t.text.word(t.from[i]), int(size)); ok && number <= largest {
				t.putSmall(i, uint32(number))
				continue
			}
		}
		left |= 1 << i
	}
	return left
}

func (t *stage) putLongIntegers(records, largest uint64) (left uint64) {
	for ; records != 0; records &= records - 1 {
		i := lowest(records)
		start, size, negative := t.number(i)
		if number, ok := digits.Integer(t.window(start), size); ok && number <= largest {
			signed := digits.WithSign(number, negative)
			t.putWord(i, uint64(signed), intSize(signed))
		} else {
			left |= 1 << i
		}
	}
	return left
}

// putDecimalsAtScale takes the short ones that have no sign, and just as many decimals as their type.
func (t *stage) putDecimalsAtScale(decimal schema.Type) (left uint64) {
	if decimal.Scale < 1 || decimal.Scale > 6 {
		return ^uint64(0) >> (64 - t.count)
	}
	// With the text at the top of a word, the point is always in the same byte.
	point := uint(56-8*decimal.Scale) & 63
	decimals, bound := ^uint64(0xff)<<point, digits.PowersOfTen[min(decimal.Precision, 8)]
	for i := range min(t.count, lex.MostGrouped) {
		size := t.sizes[i]
		values := (t.text.word(t.from[i]) ^ digits.Zeros) << (uint(-8*int(size)) & 63)
		number, ok := digits.Join(values&decimals | values<<8&^decimals)
		if ok && size-1 < 8 && byte(values>>point) == '.'^'0' && number < bound {
			t.putSmall(i, uint32(number))
		} else {
			left |= 1 << i
		}
	}
	return left
}

func (t *stage) putDecimals(records uint64, decimal *value.Scalar) (left uint64) {
	for ; records != 0; records &= records - 1 {
		i := lowest(records)
		start, size, negative := t.number(i)
		if number, decimals, ok := digits.FixedPoint(t.window(start), size); ok {
			if unscaled, ok := decimal.Rescale(number, decimals); ok && unscaled.High == 0 && unscaled.Low <= math.MaxInt64 {
				signed := digits.WithSign(unscaled.Low, negative)
				t.putWord(i, uint64(signed), intSize(signed))
				continue
			}
		}
		left |= 1 << i
	}
	return left
}

func (t *stage) putDoubles() (left uint64) {
	for i := range min(t.count, lex.MostGrouped) {
		start, size, negative := t.number(i)
		if number, decimals, ok := digits.FixedPoint(t.window(start), size); ok {
			t.putWord(i, math.Float64bits(digits.NearestDouble(number, decimals))|uint64(negative)<<63, 9)
		} else {
			left |= 1 << i
		}
	}
	return left
}

func (t *stage) putFullDates() (left uint64) {
	for i := range min(t.count, lex.MostGrouped) {
		size := t.sizes[i]
		if days, ok := datetime.FullDate((*[datetime.FullDateSize]byte)(t.text[t.from[i]:])); ok && int(size) == datetime.FullDateSize {
			t.putWord(i, uint64(days), intSize(days))
		} else {
			left |= 1 << i
		}
	}
	return left
}

func (t *stage) putUsualTimestamps() (left uint64) {
	for i := range min(t.count, lex.MostGrouped) {
		if micros, ok := datetime.UsualTimestamp(t.field(i)); ok {
			t.putWord(i, uint64(micros), intSize(micros))
		} else {
			left |= 1 << i
		}
	}
	return left
}

// putParsed takes values of a BOOLEAN, DATE or TIMESTAMP that have no spaces around them.
func (t *stage) putParsed(records uint64, kind schema.Kind, notation *value.Notation) (left uint64) {
	for ; records != 0; records &= records - 1 {
		i := lowest(records)
		if text := t.field(i); len(text) > 0 && !lex.IsSpace(text[0]) && !lex.IsSpace(text[len(text)-1]) {
			if number, problem := notation.ParseAsInteger(kind, text); problem == value.Fine {
				t.putWord(i, uint64(number), intSize(number))
				continue
			}
		}
		left |= 1 << i
	}
	return left
}
