package javatime

import (
	"bytes"
	"math"
)

// ParseDate reads yyyy, yyyy-m or yyyy-m-d, and ignores what follows a whole date after a space or T.
func ParseDate(text []byte) (days int64, ok bool) {
	s := scanner{text: text}
	days, whole := s.date(7)
	return days, s.done() || !s.failed && whole && (s.skip(" ") || s.skip("T"))
}

// date reports too whether the day was given.
func (s *scanner) date(yearDigits int) (days int64, whole bool) {
	negative := s.sign() < 0
	year, month, day := s.number(4, yearDigits), 1, 1
	if negative {
		year = -year
	}
	if s.skip("-") {
		month = s.number(1, 2)
		if whole = s.skip("-"); whole {
			day = s.number(1, 2)
		}
	}
	days, exists := DayOf(year, month, day)
	s.require(exists)
	return days, whole
}

// ParseTimestamp reads a date and then, after a space or T, any of h, h:m and h:m:s.
// The seconds may have a fraction, and a zone that replaces the given one.
func ParseTimestamp(text []byte, zone Zone) (instant int64, ok bool) {
	s := scanner{text: text}
	days, whole := s.date(5)
	var hour, minute, second, micros int
	if whole && (s.skip(" ") || s.skip("T")) {
		if hour = s.number(1, 2); s.skip(":") {
			if minute = s.number(1, 2); s.skip(":") {
				if second = s.number(1, 2); s.skip(".") {
					micros = s.fraction(0, math.MaxInt)
				}
				if len(s.text) > 0 && !s.failed {
					zone, ok = zoneOf(bytes.TrimSpace(s.text))
					s = scanner{failed: !ok}
				}
			}
		}
	}
	s.require(hour < 24 && minute < 60 && second < 60)
	return zone.Instant(days*MicrosPerDay + int64((hour*60+minute)*60+second)*MicrosPerSecond + int64(micros)), s.done()
}
