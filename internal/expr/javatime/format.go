package javatime

import (
	"strconv"
	"time"
)

// Append writes an instant as a zone's clocks show it.
func (p *Pattern) Append(dst []byte, instant int64, zone Zone) []byte {
	local := zone.Local(instant)
	m := moment{at: time.UnixMicro(local).UTC(), offset: int((local - instant) / MicrosPerSecond)}
	m.year, m.month, m.day = m.at.Date()
	return m.append(dst, p.items)
}

// moment is a local time, with its offset in seconds.
type moment struct {
	at        time.Time
	year, day int
	month     time.Month
	offset    int
}

var quarters = [...]string{"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"}

func (m *moment) append(dst []byte, items []item) []byte {
	for i := range items {
		switch it := &items[i]; it.letter {
		case 0:
			dst = append(dst, it.text...)
		case '[':
			dst = m.append(dst, it.section)
		case 'M', 'L':
			if it.count <= 2 {
				dst = appendPadded(dst, int(m.month), it.count)
			} else {
				dst = append(dst, nameOf(m.month.String(), it.count)...)
			}
		case 'Q', 'q':
			switch quarter := int(m.month+2) / 3; it.count {
			case 3:
				dst = strconv.AppendInt(append(dst, 'Q'), int64(quarter), 10)
			case 4:
				dst = append(dst, quarters[quarter-1]...)
			default:
				dst = appendPadded(dst, quarter, it.count)
			}
		case 'E':
			dst = append(dst, nameOf(m.at.Weekday().String(), it.count)...)
		case 'a':
			dst = append(dst, halves[m.at.Hour()/12]...)
		case 'S':
			dst = appendPadded(dst, m.at.Nanosecond(), 9)
			dst = dst[:len(dst)-9+it.count]
		case 'X', 'x', 'Z':
			dst = it.offsetStyle().append(dst, m.offset)
		default:
			dst = appendPadded(dst, m.number(it), it.count)
		}
	}
	return dst
}

var halves = [...]string{"AM", "PM"}

// nameOf shortens the name of a month or a day, unless it has four letters in the pattern.
func nameOf(name string, count int) string {
	if count < 4 {
		return name[:3]
	}
	return name
}

func (m *moment) number(it *item) int {
	switch it.letter {
	case 'y':
		if it.count == 2 {
			return m.year % 100
		}
		return m.year
	case 'd':
		return m.day
	case 'D':
		return m.at.YearDay()
	case 'H':
		return m.at.Hour()
	case 'k':
		return (m.at.Hour()+23)%24 + 1
	case 'K':
		return m.at.Hour() % 12
	case 'h':
		return (m.at.Hour()+11)%12 + 1
	case 'm':
		return m.at.Minute()
	default:
		return m.at.Second()
	}
}

// offsetStyle is how a run of X, x or Z spells an offset.
type offsetStyle struct {
	separator string
	// zulu writes no offset as Z. The optional minutes and the seconds are left out when they are zero.
	zulu, optionalMinutes, seconds bool
}

func (it *item) offsetStyle() offsetStyle {
	if it.letter == 'Z' && it.count < 5 {
		return offsetStyle{}
	}
	style := offsetStyle{zulu: it.letter != 'x', optionalMinutes: it.count == 1, seconds: it.count >= 4}
	if it.count == 3 || it.count == 5 {
		style.separator = ":"
	}
	return style
}

func (o offsetStyle) append(dst []byte, offset int) []byte {
	if !o.seconds {
		offset -= offset % 60
	}
	sign := byte('+')
	switch {
	case offset == 0 && o.zulu:
		return append(dst, 'Z')
	case offset < 0:
		sign, offset = '-', -offset
	}
	dst = appendPadded(append(dst, sign), offset/3600, 2)
	if offset%3600 != 0 || !o.optionalMinutes {
		dst = appendPadded(append(dst, o.separator...), offset/60%60, 2)
	}
	if offset%60 != 0 {
		dst = appendPadded(append(dst, o.separator...), offset%60, 2)
	}
	return dst
}
