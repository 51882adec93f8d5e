package expr

import (
	"errors"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/expr/javatime"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const defaultTimePattern = "yyyy-MM-dd HH:mm:ss"

var misfit = &problem{"does not fit the pattern", "the whole text must fit, and exist in the calendar; dd and MM need two digits, where d and M take one or two"}

func currentTimestamp(s site, _ []node) node {
	return constant(timestampType, s.folder.int(s.spec.Now.UnixMicro()))
}

func currentDate(s site, _ []node) node { return s.cast(currentTimestamp(s, nil), dateType) }

// timeOrText leaves a DATE or a TIMESTAMP as it is, and makes a STRING of anything else.
func (s site) timeOrText(n node) node {
	if isTime(n.typ) {
		return n
	}
	return s.argument(n, stringType)
}

// parseTime reads text by a pattern, as a TIMESTAMP. A DATE or a TIMESTAMP needs no pattern.
func (s site) parseTime(n, pattern node) node {
	if n, pattern = s.timeOrText(n), s.argument(pattern, stringType); isTime(n.typ) {
		return s.cast(n, timestampType)
	}
	zone := s.zone
	return withPattern(s, timestampType, n, pattern, javatime.CompileParser, func(e *Evaluator, text []byte, p *javatime.Pattern) []byte {
		if micros, ok := p.Parse(text, zone); ok {
			return e.timestamp(micros)
		}
		return e.fail(misfit, value.Excerpt(text))
	})
}

func toDate(s site, args []node) node {
	if len(args) == 2 {
		return s.cast(s.parseTime(args[0], args[1]), dateType)
	}
	return s.cast(s.timeOrText(args[0]), dateType)
}

func toTimestamp(s site, args []node) node {
	switch {
	case len(args) == 2:
		return s.parseTime(args[0], args[1])
	case isNumber(args[0].typ):
		return s.cast(args[0], timestampType)
	}
	return s.cast(s.timeOrText(args[0]), timestampType)
}

func unixTimestamp(s site, args []node) node {
	if len(args) == 0 {
		args = []node{currentTimestamp(s, nil), null(stringType)}
	}
	if t := args[0].typ; !isTime(t) && t.Kind != schema.String && t.Kind != void {
		return s.fail("unix_timestamp takes a STRING, a DATE or a TIMESTAMP, not %s; add a CAST", describe(t))
	}
	return unary(longType, s.parseTime(args[0], args[1]), func(e *Evaluator, v []byte) []byte {
		return e.int(row.Int(v) / javatime.MicrosPerSecond)
	})
}

func dateFormat(s site, args []node) node {
	zone := s.zone
	return withPattern(s, stringType, args[0], args[1], javatime.CompileFormat, func(e *Evaluator, v []byte, p *javatime.Pattern) []byte {
		return e.keep(p.Append(e.buffer, row.Int(v), zone))
	})
}

func fromUnixTime(s site, args []node) node {
	return dateFormat(s, []node{s.cast(args[0], timestampType), args[1]})
}

// addDays makes date_add, for the sign 1, or date_sub, for -1.
func addDays(sign int64) binder {
	return func(s site, args []node) node {
		return binary(dateType, s.argument(args[0], dateType), s.argument(args[1], intType), func(e *Evaluator, date, days []byte) []byte {
			return e.date(row.Int(date) + sign*row.Int(days))
		})
	}
}

// dayOperator is date + days or date - days, where Spark takes no other type for the days.
func dayOperator(s site, sign int64, date, days node) node {
	if kind := days.typ.Kind; kind > schema.Int {
		return s.fail("the days to add to a DATE must be an INT, not %s; add a CAST", describe(days.typ))
	}
	return addDays(sign)(s, []node{date, days})
}

func dateDiff(_ site, args []node) node {
	return binary(intType, args[0], args[1], func(e *Evaluator, end, start []byte) []byte { return e.int(row.Int(end) - row.Int(start)) })
}

func calendarField(of func(time.Time) int) function {
	return simple(dateType, intType, func(e *Evaluator, date []byte) []byte { return e.int(int64(of(javatime.Midnight(row.Int(date))))) })
}

func month(t time.Time) int   { return int(t.Month()) }
func quarter(t time.Time) int { return (month(t) + 2) / 3 }

// clockField counts the units of local time within the next larger unit.
func clockField(unit, larger int64) function {
	return typed(1, func(s site, args []node) node {
		zone := s.zone
		return unary(intType, args[0], func(e *Evaluator, v []byte) []byte {
			local := zone.Local(row.Int(v))
			return e.int((local - floorTo(local, larger)) / unit)
		})
	}, timestampType)
}

func floorTo(v, unit int64) int64 { return javatime.FloorDiv(v, unit) * unit }

// truncation returns the start of the period that holds a local time.
type truncation struct{ start func(local int64) int64 }

func truncationTo(unit string) (*truncation, error) {
	fixed := func(length, shift int64) *truncation {
		return &truncation{func(local int64) int64 { return floorTo(local+shift, length) - shift }}
	}
	months := func(count int) *truncation {
		return &truncation{func(local int64) int64 {
			year, month, _ := javatime.Midnight(javatime.Days(local)).Date()
			days, _ := javatime.DayOf(year, (int(month)-1)/count*count+1, 1)
			return days * javatime.MicrosPerDay
		}}
	}
	switch strings.ToUpper(unit) {
	case "MICROSECOND":
		return fixed(1, 0), nil
	case "MILLISECOND":
		return fixed(1000, 0), nil
	case "SECOND":
		return fixed(javatime.MicrosPerSecond, 0), nil
	case "MINUTE":
		return fixed(javatime.MicrosPerMinute, 0), nil
	case "HOUR":
		return fixed(javatime.MicrosPerHour, 0), nil
	case "DAY", "DD":
		return fixed(javatime.MicrosPerDay, 0), nil
	case "WEEK":
		return fixed(7*javatime.MicrosPerDay, 3*javatime.MicrosPerDay), nil // 1970 began three days after a Monday
	case "MONTH", "MON", "MM":
		return months(1), nil
	case "QUARTER":
		return months(3), nil
	case "YEAR", "YYYY", "YY":
		return months(12), nil
	}
	return nil, errUnit
}

var errUnit = errors.New("the units are YEAR, QUARTER, MONTH, WEEK, DAY, HOUR, MINUTE, SECOND, MILLISECOND and MICROSECOND")

func dateTrunc(s site, args []node) node {
	zone := s.zone
	return withPattern(s, timestampType, args[1], args[0], truncationTo, func(e *Evaluator, v []byte, t *truncation) []byte {
		instant := row.Int(v)
		local := zone.Local(instant)
		start := t.start(local)
		// In an hour that clocks repeat, a time keeps its offset.
		if same := instant - (local - start); local-start < javatime.MicrosPerHour && zone.Local(same) == start {
			return e.timestamp(same)
		}
		return e.timestamp(zone.Instant(start))
	})
}
