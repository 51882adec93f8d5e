package source

import (
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/parquetread"
	"github.com/carbonload/carbonload/internal/source/convert"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// The instants that a table holds, in seconds: the years 1 to 9999.
const (
	firstTableSecond = -62135596800
	endTableSecond   = 253402300800
)

// valueChecker holds the values of a Parquet file to the rules that those of a CSV file must meet.
type valueChecker struct {
	// columns ends with the last that has a rule.
	columns []convert.Column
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
	fault       *convert.Fault
	faultColumn int
	emptied     int64
}

func (f *findings) note(column int, fault *convert.Fault) {
	if f.fault == nil || column < f.faultColumn {
		f.fault, f.faultColumn = fault, column
	}
}

func newValueChecker(columns []convert.Column, limits bool) *valueChecker {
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
		var fault *convert.Fault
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
func (c *valueChecker) checkValue(t *schema.Type, payload []byte, long bool) *convert.Fault {
	switch t.Kind {
	case schema.String:
		return checkText(payload, long)
	case schema.Date:
		return checkInstant(t, time.Unix(row.Int(payload)*24*60*60, 0), time.DateOnly)
	case schema.Timestamp:
		return checkInstant(t, time.UnixMicro(row.Int(payload)), time.RFC3339Nano)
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
			return fault
		}
	}
	return nil
}

func checkText(text []byte, long bool) *convert.Fault {
	switch {
	case !utf8.Valid(text):
		return &convert.Fault{Value: convert.Excerpt(text), Reason: "not valid UTF-8", Hint: "load it into a BINARY column"}
	case !long && len(text) > convert.MaxStringLength && utf8.RuneCount(text) > convert.MaxStringLength:
		return &convert.Fault{
			Value: convert.Excerpt(text), Reason: fmt.Sprintf("longer than %d characters", convert.MaxStringLength),
			Hint: "name the column in the table property LONG_STRING_COLUMNS",
		}
	}
	return nil
}

func checkInstant(t *schema.Type, instant time.Time, layout string) *convert.Fault {
	if seconds := instant.Unix(); firstTableSecond <= seconds && seconds < endTableSecond {
		return nil
	}
	return &convert.Fault{
		Value: instant.UTC().Format(layout), Reason: "out of range for " + t.String(),
		Hint: "dates and timestamps must lie in the years 1 to 9999 in UTC",
	}
}

func (c *valueChecker) checkKeys(entries []byte) *convert.Fault {
	clear(c.keys)
	for entry := 1; len(entries) > 0; entry++ {
		key, rest := row.Next(entries)
		switch {
		case key == nil:
			return &convert.Fault{Value: fmt.Sprintf("entry %d", entry), Reason: "a NULL MAP key"}
		case c.keys[string(key)]:
			return &convert.Fault{Value: fmt.Sprintf("entry %d", entry), Reason: "a repeated MAP key"}
		}
		c.keys[string(key)], entries = true, row.Skip(rest, 1)
	}
	return nil
}

// storedFault explains a value that did not survive the change to its column's type.
func storedFault(fault parquetread.Fault, column schema.Column) *convert.Fault {
	hint := "give the column a wider type, or mend the value where the file is written"
	if fault.Reason == parquetread.ReasonTooExact {
		hint = "a TIMESTAMP holds microseconds; round the values to that where the file is written"
	}
	return &convert.Fault{Column: column.Name, Value: fault.Value, Reason: fault.Reason, Hint: hint}
}
