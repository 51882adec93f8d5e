// Package datetime parses dates and timestamps, in ISO 8601 or by a Java pattern,
// on the proleptic Gregorian calendar. Parsing never allocates.
package datetime

const (
	secondsPerDay   = 86400
	microsPerSecond = 1_000_000
	// The first and last days of the years 1 to 9999, counted from 1970-01-01.
	firstDay, lastDay = -719162, 2932896
)

// Moment is a date and time as it was written.
type Moment struct {
	// Days counts from 1970-01-01, and Micros from midnight.
	Days, Micros int64
	// Offset is in seconds east of UTC, if HasOffset.
	Offset    int32
	HasOffset bool
}

// Timestamp returns the microseconds since 1970-01-01 UTC, reading a moment without
// an offset in zone. It reports false outside the years 1 to 9999.
func (m Moment) Timestamp(zone *Zone) (int64, bool) {
	micros := m.Days*secondsPerDay*microsPerSecond + m.Micros
	offset := int64(m.Offset)
	if !m.HasOffset && zone != nil {
		offset = zone.offset(m.Days*secondsPerDay + m.Micros/microsPerSecond)
	}
	micros -= offset * microsPerSecond
	const day = secondsPerDay * microsPerSecond
	return micros, firstDay*day <= micros && micros < (lastDay+1)*day
}

// daysBeforeMonth is for common years, then for leap years.
var daysBeforeMonth = [2][13]uint16{
	{0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365},
	{0, 31, 60, 91, 121, 152, 182, 213, 244, 274, 305, 335, 366},
}

// daysBeforeYear counts from 0001-01-01. A table spares every date three divisions.
var daysBeforeYear = func() (days [10001]uint32) {
	for year := uint32(1); year < uint32(len(days)); year++ {
		past := year - 1
		days[year] = past*365 + past/4 - past/100 + past/400
	}
	return days
}()

// epochDays returns the days since 1970-01-01, or false if there is no such date.
func epochDays(year, month, day uint) (int64, bool) {
	if year-1 >= 9999 || month-1 >= 12 {
		return 0, false
	}
	start := daysBeforeYear[year]
	months := &daysBeforeMonth[(daysBeforeYear[year+1]-start-365)&1]
	before := uint(months[month-1])
	return int64(uint(start)+before+day-1) + firstDay, day-1 < uint(months[month])-before
}

// clockMicros returns the microseconds since midnight, or false if there is no such time.
func clockMicros(hour, minute, second uint) (int64, bool) {
	return int64((hour*60+minute)*60+second) * microsPerSecond, hour < 24 && minute < 60 && second < 60
}
