package javatime

import (
	"bytes"
	"strings"
	"time"
)

type field uint8

const (
	year field = iota
	month
	day
	dayOfYear
	hour
	hourOfHalf
	half
	minute
	second
	micros
	fieldCount
)

// parser holds what has been read of one text. A copy of it is a bookmark.
type parser struct {
	in     scanner
	values [fieldCount]int
	given  [fieldCount]bool
	zone   Zone
}

// Parse reads the whole of text, in zone unless it names its own.
// The parts that the pattern lacks are those of 1970-01-01 00:00:00.
func (p *Pattern) Parse(text []byte, zone Zone) (instant int64, ok bool) {
	r := parser{in: scanner{text: text}, zone: zone, values: [fieldCount]int{year: 1970, month: 1, day: 1}}
	r.read(p.items)
	days, exists := DayOf(r.values[year], r.values[month], r.values[day])
	if r.given[dayOfYear] {
		days, _ = DayOf(r.values[year], 1, 1)
		days += int64(r.values[dayOfYear] - 1)
		y, m, d := Midnight(days).Date()
		exists = y == r.values[year] && r.agrees(month, int(m)) && r.agrees(day, d)
	}
	if !r.given[hour] {
		r.values[hour] = r.values[hourOfHalf] + 12*r.values[half]
	}
	h := r.values[hour]
	clock := int64((h*60+r.values[minute])*60+r.values[second])*MicrosPerSecond + int64(r.values[micros])
	return r.zone.Instant(days*MicrosPerDay + clock), r.in.done() && exists && r.agrees(half, h/12) && r.agrees(hourOfHalf, h%12)
}

func (r *parser) agrees(f field, v int) bool { return !r.given[f] || r.values[f] == v }

func (r *parser) set(f field, v int) {
	r.in.require(r.agrees(f, v))
	r.values[f], r.given[f] = v, true
}

func (r *parser) read(items []item) {
	for i := 0; i < len(items) && !r.in.failed; i++ {
		switch it := &items[i]; it.letter {
		case 0:
			r.in.require(r.word(it.text))
		case '[':
			bookmark := *r
			if r.read(it.section); r.in.failed {
				*r = bookmark
			}
		case 'y':
			if it.count == 2 {
				r.set(year, 2000+r.number(it, 0, 99))
			} else {
				r.set(year, r.number(it, 0, 99999))
			}
		case 'M', 'L':
			r.set(month, r.month(it))
		case 'd':
			r.set(day, r.number(it, 1, 31))
		case 'D':
			r.set(dayOfYear, r.number(it, 1, 366))
		case 'H':
			r.set(hour, r.number(it, 0, 23))
		case 'k':
			r.set(hour, r.number(it, 1, 24)%24)
		case 'K':
			r.set(hourOfHalf, r.number(it, 0, 11))
		case 'h':
			r.set(hourOfHalf, r.number(it, 1, 12)%12)
		case 'a':
			if r.word(halves[1]) {
				r.set(half, 1)
			} else {
				r.in.require(r.word(halves[0]))
				r.set(half, 0)
			}
		case 'm':
			r.set(minute, r.number(it, 0, 59))
		case 's':
			r.set(second, r.number(it, 0, 59))
		case 'S':
			r.set(micros, r.in.fraction(1, it.count))
		case 'V', 'z':
			r.namedZone()
		default:
			r.zone = Zone{offset: r.offset(it.offsetStyle())}
		}
	}
}

// word passes text in any case, if it comes next.
func (r *parser) word(text string) bool {
	rest := r.in.text
	found := len(rest) >= len(text) && strings.EqualFold(string(rest[:len(text)]), text)
	if found {
		r.in.text = rest[len(text):]
	}
	return found
}

func (r *parser) number(it *item, lowest, highest int) int {
	least, most := it.widths()
	if least < most {
		most = max(least, min(most, r.in.digits()-it.reserved))
	}
	v := r.in.number(least, most)
	r.in.require(lowest <= v && v <= highest)
	return v
}

func (r *parser) month(it *item) int {
	if it.count <= 2 {
		return r.number(it, 1, 12)
	}
	for m := time.January; m <= time.December; m++ {
		if r.word(nameOf(m.String(), it.count)) {
			return int(m)
		}
	}
	r.in.require(false)
	return 1
}

func (r *parser) offset(style offsetStyle) int64 {
	if style.zulu && r.word("Z") {
		return 0
	}
	s := &r.in
	part := func(optional bool) int {
		ahead := *s
		ahead.require(ahead.skip(style.separator))
		v := ahead.number(2, 2)
		if ahead.require(v < 60); ahead.failed && optional {
			return 0
		}
		*s = ahead
		return v
	}
	sign := s.sign()
	seconds := (s.number(2, 2)*60 + part(style.optionalMinutes)) * 60
	if style.seconds {
		seconds += part(true)
	}
	s.require(sign != 0 && seconds <= maxOffset)
	return int64(sign*seconds) * MicrosPerSecond
}

func (r *parser) namedZone() {
	text := r.in.text
	if end := bytes.IndexAny(text, " ,)]"); end >= 0 {
		text = text[:end]
	}
	zone, ok := zoneOf(text)
	if sign := bytes.IndexAny(text, "+-"); sign >= 0 && zone.rules == nil { // here an offset is always +hh:mm
		ok = ok && len(text) >= sign+len("+hh:mm") && text[sign+3] == ':'
	}
	r.zone, r.in.text = zone, r.in.text[len(text):]
	r.in.require(ok)
}
