package javatime

import (
	"regexp"
	"sync"

	"github.com/carbonload/carbonload/internal/value/datetime"
)

// Zone converts between instants and local times. The zero Zone is UTC.
type Zone struct {
	// rules is nil for a fixed offset, which is in microseconds east of UTC.
	rules  *datetime.Zone
	offset int64
}

var (
	// regions holds the zones found so far, since rows may name theirs. regionName
	// admits one spelling of each, which keeps it small.
	regions    sync.Map
	regionName = regexp.MustCompile(`^[A-Z][\w+-]{1,30}(/[A-Z][\w+-]{1,30}){0,2}$`)
)

// LoadZone finds a zone by its IANA name or its offset. The empty name is UTC.
func LoadZone(name string) (Zone, error) {
	if zone, ok := zoneOf([]byte(name)); ok {
		return zone, nil
	}
	rules, err := datetime.LoadZone(name)
	return Zone{rules: rules}, err
}

// zoneOf reads the zone that follows a time: Z, an offset with perhaps UTC or GMT before it, or a name.
func zoneOf(text []byte) (Zone, bool) {
	s := scanner{text: text}
	if s.skip("Z") && s.done() {
		return Zone{}, true
	}
	s = scanner{text: text}
	if (s.skip("UTC") || s.skip("GMT") || s.skip("UT")) && s.done() {
		return Zone{}, true
	}
	if offset := s.offset(); s.done() {
		return Zone{offset: offset}, true
	}
	if zone, ok := regions.Load(string(text)); ok {
		return zone.(Zone), true
	}
	if !regionName.Match(text) {
		return Zone{}, false
	}
	rules, err := datetime.LoadZone(string(text))
	if err == nil {
		regions.Store(string(text), Zone{rules: rules})
	}
	return Zone{rules: rules}, err == nil
}

// Instant returns the instant of a local time. One that clocks skip or repeat has the offset from before the change.
func (z Zone) Instant(local int64) int64 {
	if z.rules == nil {
		return local - z.offset
	}
	days := Days(local)
	instant, _ := datetime.Moment{Days: days, Micros: local - days*MicrosPerDay}.Timestamp(z.rules)
	return instant
}

// Local returns the local time of an instant.
func (z Zone) Local(instant int64) int64 {
	if z.rules == nil {
		return instant + z.offset
	}
	return instant + z.offsetAt(instant)
}

// offsetAt relies on the rules changing offset at the later of the two local times of a change.
func (z Zone) offsetAt(instant int64) int64 {
	offset := func(local int64) int64 { return local - z.Instant(local) }
	before, after := offset(instant-MicrosPerDay), offset(instant+MicrosPerDay)
	if before == after {
		return before
	}
	return offset(instant + max(before, after))
}
