package datetime

import "encoding/binary"

// ParseDate reads a date such as 2024-01-31, as days since 1970-01-01.
func ParseDate(text []byte) (int64, bool) {
	if len(text) == 10 {
		return fullDate((*[10]byte)(text))
	}
	c := cursor{text: text}
	days := c.date()
	return days, c.done()
}

// ParseTimestamp reads a date and, after T or a space, an optional time: hours and
// minutes, then optional seconds, fraction and offset.
func ParseTimestamp(text []byte) (Moment, bool) {
	c := cursor{text: text}
	m, ok := fullDateTime(text)
	hasSeconds := ok
	switch {
	case ok && len(text) == fullDateTimeSize:
		return m, true
	case ok:
		c.at = fullDateTimeSize
	default:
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
	days, isDate := fullDate((*[10]byte)(text))
	m.Days = days
	return m, ok && isClock && isDate
}

// fullDate reads yyyy-MM-dd as two overlapping words.
func fullDate(text *[10]byte) (int64, bool) {
	head, headOK := digitPairs(text[:], 0x2d30302d30303030, 0xff0000ff00000000)  // 0000-00-
	tail, tailOK := digitPairs(text[2:], 0x30302d30302d3030, 0x0000ff0000ff0000) // 00-00-00
	days, ok := epochDays(uint(head&0xff*100+tail&0xff), uint(tail>>24&0xff), uint(tail>>48&0xff))
	return days, ok && headOK && tailOK
}

// digitPairs checks eight bytes against a layout of zeros and punctuation all at once.
// In its result, each byte is the two-digit number that starts there.
func digitPairs(text []byte, layout, punctuation uint64) (uint64, bool) {
	digits := binary.LittleEndian.Uint64(text) ^ layout
	wrong := (digits+0x7676767676767676|digits)&0x8080808080808080 | digits&punctuation
	return digits*10 + digits>>8, wrong == 0
}
