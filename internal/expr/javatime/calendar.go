// Package javatime reads and writes dates and times as Spark SQL does, which follows java.time.
//
// A time is microseconds since 1970-01-01 00:00: in UTC for an instant, and on the clocks of some
// zone for a local time. Spark's rules are stricter in places, and looser in others, than the
// SimpleDateFormat of a load's options, which package datetime serves.
package javatime

import (
	"bytes"
	"strconv"
	"time"
)

// Units, and the days of the years 1 to 9999.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
	secondsPerDay   = MicrosPerDay / MicrosPerSecond

	FirstDay = -719162
	LastDay  = 2932896
)

// FloorDiv divides by a positive unit, rounding down.
func FloorDiv(v, unit int64) int64 {
	if v < 0 {
		return (v+1)/unit - 1
	}
	return v / unit
}

// Days returns the day of a time, counted from 1970-01-01.
func Days(micros int64) int64 { return FloorDiv(micros, MicrosPerDay) }

// Midnight returns the start of a day, whose methods give its place in the calendar.
func Midnight(days int64) time.Time { return time.Unix(days*secondsPerDay, 0).UTC() }

// DayOf counts the days to a date, and reports whether the calendar has that date.
func DayOf(year, month, day int) (int64, bool) {
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	return date.Unix() / secondsPerDay, 1 <= month && month <= 12 && 1 <= day && (day <= 28 || date.Day() == day)
}

// AppendDate writes 2024-01-31.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := Midnight(days).Date()
	if year > 9999 {
		dst = append(dst, '+')
	}
	dst = append(appendPadded(dst, year, 4), '-')
	return appendPadded(append(appendPadded(dst, int(month), 2), '-'), day, 2)
}

// AppendTimestamp writes 2024-01-31 12:30:00, and as much of a fraction as is not zero.
func AppendTimestamp(dst []byte, local int64) []byte {
	days := Days(local)
	micros := int(local - days*MicrosPerDay)
	dst = appendPadded(append(AppendDate(dst, days), ' '), micros/MicrosPerHour, 2)
	dst = appendPadded(append(dst, ':'), micros/MicrosPerMinute%60, 2)
	dst = appendPadded(append(dst, ':'), micros/MicrosPerSecond%60, 2)
	if fraction := micros % MicrosPerSecond; fraction != 0 {
		dst = bytes.TrimRight(appendPadded(append(dst, '.'), fraction, 6), "0")
	}
	return dst
}

func appendPadded(dst []byte, v, width int) []byte {
	if v < 0 {
		dst, v = append(dst, '-'), -v
	}
	for rest := v / 10; width > 1; width, rest = width-1, rest/10 {
		if rest == 0 {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, int64(v), 10)
}
