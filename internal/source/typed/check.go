package typed

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// valueChecker holds the values of a file to the rules that those of a CSV file must meet.
type valueChecker struct {
	// columns ends with the last that has a rule.
	columns []source.Column
	// limits is off for a table's own blocks: whatever it already holds, compaction must keep.
	limits bool
	mended []byte
	keys   map[string]bool
}

// findings are what a valueChecker makes of one row.
type findings struct {
	// mended is the row with NULL for each bad value and empty partition value, or nil if it has neither.
	mended []byte
	// fault is that of the first bad column.
	fault       *source.BadRecord
	faultColumn int
	emptied     int64
}

func (f *findings) note(column int, fault *source.BadRecord) {
	if f.fault == nil || column < f.faultColumn {
		f.fault, f.faultColumn = fault, column
	}
}

func newValueChecker(columns []source.Column, limits bool) *valueChecker {
	c := &valueChecker{limits: limits, keys: map[string]bool{}}
	for i, column := range columns {
		if column.EmptyIsNull && string(column.Constant) != "\x00" || limits && hasRules(column.Type) {
			c.columns = columns[:i+1]
		}
	}
	return c
}

func hasRules(t schema.Type) bool {
	return t.Kind == schema.String || t.Kind == schema.Date || t.Kind == schema.Timestamp || t.Kind == schema.Map ||
		slices.ContainsFunc(t.Fields, func(member schema.Column) bool { return hasRules(member.Type) })
}

// check's findings are valid until the next call.
func (c *valueChecker) check(values []byte) (found findings) {
	c.mended = c.mended[:0]
	copied, rest := 0, values
	for i := range c.columns {
		column, start := &c.columns[i], len(values)-len(rest)
		var payload []byte
		if payload, rest = row.Next(rest); payload == nil {
			continue
		}
		var fault *source.BadRecord
		if c.limits {
			fault = c.checkValue(&column.Type, payload, column.Long)
		}
		switch {
		case fault != nil:
			fault.Column = column.Name
			found.note(i, fault)
		case len(payload) == 0 && column.EmptyIsNull:
			found.emptied++
		default:
			continue
		}
		c.mended, copied = row.AppendNull(append(c.mended, values[copied:start]...)), len(values)-len(rest)
	}
	if copied > 0 {
		c.mended = append(c.mended, values[copied:]...)
		found.mended = c.mended
	}
	return found
}

// checkValue takes the payload of a value that is not NULL.
func (c *valueChecker) checkValue(t *schema.Type, payload []byte, long bool) *source.BadRecord {
	switch t.Kind {
	case schema.String:
		return checkText(t, payload, long)
	case schema.Date:
		return checkInstant(t, value.Time(*t, payload), time.DateOnly)
	case schema.Timestamp:
		return checkInstant(t, value.Time(*t, payload), time.RFC3339Nano)
	case schema.Map:
		if fault := c.checkKeys(payload); fault != nil {
			return fault
		}
	}
	for i := 0; len(t.Fields) > 0 && len(payload) > 0; i++ {
		var part []byte
		if part, payload = row.Next(payload); part == nil {
			continue
		}
		if fault := c.checkValue(&t.Fields[i%len(t.Fields)].Type, part, false); fault != nil {
			if fault.Hint == value.LongStringHint {
				fault.Hint = value.LongMemberHint
			}
			return fault
		}
	}
	return nil
}

func checkText(t *schema.Type, text []byte, long bool) *source.BadRecord {
	switch {
	case !utf8.Valid(text):
		return &source.BadRecord{Value: value.Excerpt(text), Reason: "not valid UTF-8", Hint: "load it into a BINARY column"}
	case !long && value.IsLong(text):
		return &source.BadRecord{Value: value.Excerpt(text), Reason: new(value.Notation).Reason(value.TooLong, *t), Hint: value.LongStringHint}
	}
	return nil
}

func checkInstant(t *schema.Type, instant time.Time, layout string) *source.BadRecord {
	if value.InRange(instant) {
		return nil
	}
	return &source.BadRecord{
		Value: instant.Format(layout), Reason: "out of range for " + t.String(),
		Hint: "dates and timestamps must lie in the years 1 to 9999 in UTC",
	}
}

func (c *valueChecker) checkKeys(entries []byte) *source.BadRecord {
	clear(c.keys)
	for entry := 1; len(entries) > 0; entry++ {
		key, rest := row.Next(entries)
		switch {
		case key == nil:
			return &source.BadRecord{Value: fmt.Sprintf("entry %d", entry), Reason: "a NULL MAP key"}
		case c.keys[string(key)]:
			return &source.BadRecord{Value: fmt.Sprintf("entry %d", entry), Reason: "a repeated MAP key"}
		}
		c.keys[string(key)], entries = true, row.Skip(rest, 1)
	}
	return nil
}
