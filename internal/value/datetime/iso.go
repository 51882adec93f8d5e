package datetime

import (
	"encoding/binary"

	"github.com/carbonload/carbonload/internal/value/digits"
)

// ParseDate reads a date such as 2024-01-31, as days since 1970-01-01.
func ParseDate(text []byte) (int64, bool) {
	if len(text) == FullDateSize {
		return FullDate((*[FullDateSize]byte)(text))
	}
	c := cursor{text: text}
	days := c.date()
	return days, c.done()
}

// ParseTimestamp reads a date and, after T or a space, an optional time: hours and
// minutes, then optional seconds, fraction and offset.
func ParseTimestamp(text []byte) (Moment, bool) {
	m, hasSeconds := fullDateTime(text)
	if hasSeconds {
		if micros, ok := usualFraction(text); ok {
			m.Micros += micros
			return m, true
		}
	}
	return finishTimestamp(text, m, hasSeconds)
}

// UsualTimestamp is ParseTimestamp in UTC, as microseconds, for text with every field at its full width,
// at most six decimals and no offset. It reports false for any other.
func UsualTimestamp(text []byte) (int64, bool) {
	m, ok := fullDateTime(text)
	micros := m.Days*secondsPerDay*microsPerSecond + m.Micros
	if !ok || len(text) == fullDateTimeSize {
		return micros, ok
	}
	fraction, ok := usualFraction(text)
	return micros + fraction, ok
}

// usualFraction reads what follows a fullDateTime, if that is nothing, or a point and up to six digits.
func usualFraction(text []byte) (micros int64, ok bool) {
	count := len(text) - fullDateTimeSize - 1
	if uint(count-1) >= 6 {
		return 0, count < 0
	}
	decimals, ok := digits.Eight(digits.WordAt(text, len(text)-8)>>((64-8*uint(count))&63), count)
	return int64(decimals * digits.PowersOfTen[6-count]), ok && text[fullDateTimeSize] == '.'
}

// finishTimestamp reads any timestamp. If hasSeconds, m is its fullDateTime.
func finishTimestamp(text []byte, m Moment, hasSeconds bool) (Moment, bool) {
	c := cursor{text: text}
	if hasSeconds {
		c.at = fullDateTimeSize
	} else {
		m = Moment{Days: c.date()}
		if !c.more() {
			return m, c.done()
		}
		m.Micros, hasSeconds = c.clock()
	}
	if hasSeconds && (c.accept('.') || c.accept(',')) {
		m.Micros += int64(c.fraction(1, 9))
	}
	if c.more() {
		c.accept(' ')
		m.Offset, m.HasOffset = c.offset(), true
	}
	return m, c.done()
}

func (c *cursor) date() int64 {
	year := c.number(4, 4)
	c.require(c.accept('-'))
	month := c.number(1, 2)
	c.require(c.accept('-'))
	days, ok := epochDays(year, month, c.number(1, 2))
	c.require(ok)
	return days
}

func (c *cursor) clock() (micros int64, hasSeconds bool) {
	c.require(c.accept(' ') || c.acceptWord("t"))
	hour := c.number(1, 2)
	c.require(c.accept(':'))
	minute, second := c.number(2, 2), uint(0)
	if hasSeconds = c.accept(':'); hasSeconds {
		second = c.number(2, 2)
	}
	micros, ok := clockMicros(hour, minute, second)
	c.require(ok)
	return micros, hasSeconds
}

const fullDateTimeSize = len("2024-01-31 23:59:59")

// fullDateTime reads the usual start of a timestamp, every field at its full width.
func fullDateTime(text []byte) (m Moment, ok bool) {
	if len(text) < fullDateTimeSize || text[10] != ' ' && text[10] != 'T' {
		return m, false
	}
	const layout, punctuation = 0x30303a30303a3030, 0x0000ff0000ff0000 // 00:00:00
	clock, isClock := digitPairs(text[11:], layout, punctuation)
	m.Micros, ok = clockMicros(uint(clock&0xff), uint(clock>>24&0xff), uint(clock>>48&0xff))
	days, isDate := FullDate((*[FullDateSize]byte)(text))
	m.Days = days
	return m, ok && isClock && isDate
}

// FullDateSize is that of a date with every field at its full width.
const FullDateSize = len("2024-01-31")

// FullDate reads yyyy-MM-dd as two overlapping words.
func FullDate(text *[FullDateSize]byte) (int64, bool) {
	head, headOK := digitPairs(text[:], 0x2d30302d30303030, 0xff0000ff00000000)  // 0000-00-
	tail, tailOK := digitPairs(text[2:], 0x30302d30302d3030, 0x0000ff0000ff0000) // 00-00-00
	days, ok := epochDays(uint(head&0xff*100+tail&0xff), uint(tail>>24&0xff), uint(tail>>48&0xff))
	return days, ok && headOK && tailOK
}

// digitPairs checks eight bytes against a layout of zeros and punctuation all at once.
// In its result, each byte is the two-digit number that starts there.
func digitPairs(text []byte, layout, punctuation uint64) (uint64, bool) {
	values := binary.LittleEndian.Uint64(text) ^ layout
	wrong := (values+0x7676767676767676|values)&0x8080808080808080 | values&punctuation
	return values*10 + values>>8, wrong == 0
}
