package datetime

import (
	"fmt"
	"slices"
	"time"
	_ "time/tzdata" // a machine without a zone database still knows every name
)

// Zone gives the offset from UTC of a local time. A nil Zone is UTC.
type Zone struct {
	// offsets[i] holds for local times before changes[i], and the last for all later ones.
	changes []int64
	offsets []int64
}

// A zone's rules, like the calendar, end up repeating every 400 years,
// so a table that reaches the horizon answers for all later years too.
const (
	horizon = 16725225600 // 2500-01-01
	cycle   = 146097 * secondsPerDay
)

// LoadZone finds a zone by its IANA name or its offset. The empty name is UTC.
func LoadZone(name string) (*Zone, error) {
	if name == "" || name == "UTC" {
		return nil, nil
	}
	c := cursor{text: []byte(name)}
	if offset := c.offset(); c.done() {
		return &Zone{offsets: []int64{int64(offset)}}, nil
	}
	location, err := time.LoadLocation(name)
	if err != nil || location == time.Local { // workers need not share a local zone
		return nil, fmt.Errorf("%q is not a time zone: give a name such as Asia/Shanghai, or an offset such as +08:00", name)
	}
	return tabulate(location), nil
}

// tabulate lists a location's changes by local time. As in java.time, a time that
// clocks skip or repeat takes the offset from before the change.
func tabulate(location *time.Location) *Zone {
	at := time.Date(1, 1, 2, 0, 0, 0, 0, location)
	_, offset := at.Zone()
	zone := &Zone{offsets: []int64{int64(offset)}}
	for at.Unix() < horizon {
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // on the last day of a leap year, ZoneBounds ends the period early
			end = at.Add(24 * time.Hour)
		}
		at = end
		if _, next := at.Zone(); next != offset {
			zone.changes = append(zone.changes, at.Unix()+int64(max(offset, next)))
			zone.offsets = append(zone.offsets, int64(next))
			offset = next
		}
	}
	return zone
}

func (z *Zone) offset(localSeconds int64) int64 {
	if localSeconds >= horizon {
		localSeconds = horizon - cycle + (localSeconds-horizon)%cycle
	}
	passed, _ := slices.BinarySearch(z.changes, localSeconds+1)
	return z.offsets[passed]
}
