package datetime

import (
	"errors"
	"fmt"
	"strings"
)

// part is what an element of a pattern stands for.
type part uint8

const (
	literal part = iota
	year
	month
	day
	dayOfYear
	weekday
	halfDay
	hour
	minute
	second
	fraction
	offset
	partCount
)

var letterParts = map[byte]part{
	'y': year, 'u': year, 'M': month, 'L': month, 'd': day, 'D': dayOfYear, 'E': weekday, 'a': halfDay,
	'H': hour, 'k': hour, 'h': hour, 'K': hour, 'm': minute, 's': second, 'S': fraction,
	'X': offset, 'x': offset, 'Z': offset, 'z': offset,
}

var (
	monthNames   = strings.Fields("january february march april may june july august september october november december")
	weekdayNames = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
	halfDayNames = []string{"am", "pm"}
)

// element is one byte of literal text, or one run of a letter.
type element struct {
	part        part
	char        byte
	least, most int      // digits, if it is a number
	names       []string // if it is a word
}

// Pattern is a compiled Java date pattern.
type Pattern struct {
	elements  []element
	letters   [partCount]byte // the letter that gives each part, or 0
	shortYear bool
}

// Compile reads a pattern of java.text.SimpleDateFormat. It refuses those that
// Java accepts but that nearly always mean something else than their author did.
func Compile(pattern string) (*Pattern, error) {
	p := &Pattern{}
	quoted := false
	for rest := pattern; rest != ""; {
		char, size := rest[0], 1
		switch {
		case strings.HasPrefix(rest, "''"):
			p.elements, size = append(p.elements, element{char: char}), 2
		case char == '\'':
			quoted = !quoted
		case quoted || char|0x20 < 'a' || char|0x20 > 'z':
			p.elements = append(p.elements, element{char: char})
		case strings.HasSuffix(pattern[:len(pattern)-len(rest)], "%"):
			return nil, errors.New("it is written for strftime; write a Java pattern, such as yyyy-MM-dd HH:mm:ss")
		default:
			size = len(rest) - len(strings.TrimLeft(rest, rest[:1]))
			if err := p.addLetter(char, size, startsWithNumber(rest[size:])); err != nil {
				return nil, err
			}
		}
		rest = rest[size:]
	}
	if quoted {
		return nil, errors.New("a ' is never closed; write '' for the character itself")
	}
	return p, p.checkParts()
}

func startsWithNumber(pattern string) bool {
	return pattern != "" && strings.IndexByte("yuMLdDHkhKmsS", pattern[0]) >= 0 &&
		!strings.HasPrefix(pattern, "MMM") && !strings.HasPrefix(pattern, "LLL")
}

// addLetter adds a run of a letter. Where another number abuts it, only its width tells where it ends.
func (p *Pattern) addLetter(letter byte, count int, abuts bool) error {
	e := element{part: letterParts[letter], char: letter, least: 1, most: 2}
	switch {
	case letter == 'Y':
		return errors.New("the letter Y is the year of the week, which is wrong around New Year; write y, as in yyyy-MM-dd")
	case e.part == literal:
		return fmt.Errorf("the letter %c is not supported; put literal text in single quotes, as in '%[1]c'", letter)
	case p.letters[e.part] != 0 && (e.part == month || e.part == minute):
		return fmt.Errorf("the letter %c appears twice; MM is the month and mm the minute", letter)
	case p.letters[e.part] != 0:
		return fmt.Errorf("the letter %c repeats an earlier field", letter)
	case letter == 'u' && count == 1:
		return errors.New("the letter u alone is the number of the weekday; write yyyy for the year or E for the weekday")
	case e.part == year && count == 2:
		e.least, p.shortYear = 2, true
	case e.part == year:
		e.least, e.most = 4, 4
	case e.part == month && count >= 3:
		e.names = monthNames
	case e.part == weekday:
		e.names = weekdayNames
	case e.part == halfDay:
		e.names = halfDayNames
	case e.part == dayOfYear:
		e.most = 3
	case e.part == fraction:
		e.most = 9
	}
	// The last of a row of abutting numbers has a fixed width too, or 2024111 would pass for yyyyMMdd.
	if last := len(p.elements) - 1; abuts || last >= 0 && p.elements[last].isNumber() && e.part != fraction {
		e.least = min(max(e.least, count), e.most)
	}
	if abuts {
		e.most = e.least
	}
	p.elements, p.letters[e.part] = append(p.elements, e), letter
	return nil
}

func (e *element) isNumber() bool { return e.part != literal && e.part != offset && e.names == nil }

func (p *Pattern) checkParts() error {
	has := func(part part) bool { return p.letters[part] != 0 }
	twelveHours := p.letters[hour] == 'h' || p.letters[hour] == 'K'
	switch {
	case has(minute) && !has(hour):
		return errors.New("mm is the minute; write MM for the month")
	case has(dayOfYear) && (has(month) || has(day)):
		return errors.New("DD is the day of the year; write dd for the day of the month")
	case has(fraction) && !has(second):
		return errors.New("SS is the fraction of a second; write ss for seconds")
	case has(second) && !has(minute):
		return errors.New("it has seconds but no minute; mm is the minute and MM the month")
	case twelveHours && !has(halfDay):
		return fmt.Errorf("%c%[1]c is an hour of the 12-hour clock; write HH, or add a for AM and PM", p.letters[hour])
	case has(halfDay) && !twelveHours:
		return errors.New("a (AM or PM) needs an hour of the 12-hour clock; write hh")
	case has(day) && !has(month):
		return errors.New("it has a day but no month; add MM")
	case !has(year) && (has(month) || has(dayOfYear) || has(weekday) || !has(hour)):
		return errors.New("it has no year; add yyyy")
	}
	return nil
}

// HasDate reports whether the pattern gives more than a time of day.
func (p *Pattern) HasDate() bool { return p.letters[year] != 0 }

// Parse reads the whole of text. Parts that the pattern lacks are those of 1970-01-01 00:00:00.
func (p *Pattern) Parse(text []byte) (m Moment, ok bool) {
	values := [partCount]uint{year: 1970, month: 1, day: 1}
	c := cursor{text: text}
	for i := range p.elements {
		switch e := &p.elements[i]; {
		case e.part == literal:
			c.require(c.accept(e.char))
		case e.names != nil:
			values[e.part] = c.name(e.names)
		case e.part == fraction:
			values[fraction] = c.fraction(e.least, e.most)
		case e.part == offset:
			m.Offset, m.HasOffset = c.offset(), true
		default:
			values[e.part] = c.number(e.least, e.most)
		}
	}
	days, isDate := p.date(&values)
	micros, isTime := p.clock(&values)
	m.Days, m.Micros = days, micros
	return m, c.done() && isDate && isTime
}

func (p *Pattern) date(values *[partCount]uint) (int64, bool) {
	fullYear := values[year]
	if p.shortYear {
		// Java's window moves with today's date; a load must give the same rows on any day.
		fullYear = 1950 + (fullYear+50)%100
	}
	days, ok := epochDays(fullYear, values[month], values[day])
	if p.letters[dayOfYear] != 0 {
		last, _ := epochDays(fullYear, 12, 31)
		days += int64(values[dayOfYear]) - 1
		ok = ok && values[dayOfYear] > 0 && days <= last
	}
	if p.letters[weekday] != 0 {
		ok = ok && uint(days-firstDay)%7+1 == values[weekday] // 0001-01-01 was a Monday
	}
	return days, ok
}

func (p *Pattern) clock(values *[partCount]uint) (int64, bool) {
	hours, inRange := values[hour], true
	switch p.letters[hour] {
	case 'k':
		hours, inRange = hours%24, hours-1 < 24
	case 'h':
		hours, inRange = hours%12, hours-1 < 12
	case 'K':
		inRange = hours < 12
	}
	if values[halfDay] == 2 {
		hours += 12
	}
	micros, ok := clockMicros(hours, values[minute], values[second])
	return micros + int64(values[fraction]), ok && inRange
}
