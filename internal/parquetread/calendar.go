package parquetread

import (
	"fmt"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/value/datetime"
)

// Before version 3, Spark counted days and instants as java.util's calendar does: Julian before 1582-10-15,
// and before 1900 with a zone's present standard offset in place of its local mean time. To rebase a
// value is to find the one that shows the same date and time in the proleptic Gregorian calendar.
const (
	firstGregorianDay = -141_427               // 1582-10-15
	firstModernMicro  = -25_567 * microsPerDay // 1900-01-01 00:00 UTC
)

// rebaseDays rebases a date. A leap day that only the Julian calendar has becomes 1 March.
func rebaseDays(days int64) int64 {
	const (
		julianMarchOfYear0 = -719_470
		daysIn4Years       = 4*365 + 1
	)
	if days >= firstGregorianDay {
		return days
	}
	// In years that start on 1 March, the calendars differ only in which years end with a leap day.
	cycles, day := floorDivide(days-julianMarchOfYear0, daysIn4Years)
	year := min(day/365, 3)
	march := time.Date(int(4*cycles+year), time.March, 1, 0, 0, 0, 0, time.UTC)
	return march.Unix()/(microsPerDay/1e6) + day - 365*year
}

func floorDivide(a, b int64) (quotient, remainder int64) {
	if quotient, remainder = a/b, a%b; remainder < 0 {
		return quotient - 1, remainder + b
	}
	return quotient, remainder
}

func momentOf(localMicros int64) datetime.Moment {
	days, micros := floorDivide(localMicros, microsPerDay)
	return datetime.Moment{Days: days, Micros: micros}
}

// legacyClock rebases instants, in the zone of the Spark that wrote them.
type legacyClock struct {
	zone *datetime.Zone
	// standard is the zone's present offset in winter, in microseconds.
	standard int64
	// unknownZone is the name that the file gives, if that names no zone.
	unknownZone string
}

// newLegacyClock takes the zone that the file names, or otherwise the reader's, as Spark takes its JVM's.
func newLegacyClock(name string, zone *datetime.Zone) *legacyClock {
	c := &legacyClock{zone: zone}
	if name != "" {
		var err error
		if c.zone, err = datetime.LoadZone(withoutOffsetPrefix(name)); err != nil {
			c.unknownZone = name
		}
	}
	// By this year every zone follows its last rules, and one of these months is winter.
	const settledYear = 2200
	offsetIn := func(month time.Month) int64 {
		return c.offset(time.Date(settledYear, month, 15, 0, 0, 0, 0, time.UTC).UnixMicro())
	}
	c.standard = min(offsetIn(time.January), offsetIn(time.July))
	return c
}

// withoutOffsetPrefix turns Java's GMT+08:00 into +08:00.
func withoutOffsetPrefix(name string) string {
	if sign := strings.IndexAny(name, "+-"); sign > 0 && (name[:sign] == "GMT" || name[:sign] == "UTC" || name[:sign] == "UT") {
		return name[sign:]
	}
	return name
}

// offset returns the zone's offset at a local time. For a time that clocks repeat, it is the earlier one.
func (c *legacyClock) offset(local int64) int64 {
	local = max(local, firstGregorianDay*microsPerDay) // no zone had changed by then
	instant, _ := momentOf(local).Timestamp(c.zone)
	return local - instant
}

// rebase rebases an instant that lies before 1900.
func (c *legacyClock) rebase(micros int64) (int64, *Fault) {
	const earliest = -1 << 62 // nothing below overflows from here on
	if c.unknownZone != "" || micros < earliest {
		fault := &Fault{Value: time.UnixMicro(micros).UTC().Format(time.RFC3339Nano), Reason: reasonRange}
		if c.unknownZone != "" {
			fault.Reason = fmt.Sprintf("in Spark's legacy calendar for the unknown time zone %.60q", c.unknownZone)
		}
		return 0, fault
	}
	shown := momentOf(micros + c.standard)
	local := rebaseDays(shown.Days)*microsPerDay + shown.Micros
	offset := c.offset(local)
	// Where clocks were put back, Spark takes the later of the two instants.
	if later := c.offset(local + microsPerDay); later < offset && c.offset(local+offset-later) == later {
		offset = later
	}
	return local - offset, nil
}
