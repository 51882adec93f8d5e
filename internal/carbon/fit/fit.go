// Package fit finds the values that CarbonData's own files cannot hold, and would give back as others.
package fit

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// NullPartition stands for NULL in the name of a partition.
	NullPartition = "__HIVE_DEFAULT_PARTITION__"
	// maxStringBytes is the limit of a string that is not a long one.
	maxStringBytes = 32000
)

// Fault is a value that does not fit.
type Fault struct {
	Column, Value string
	// Reason is one of a few phrases. Hint names what lets the record through.
	Reason, Hint string
}

// Checker checks packed rows. It is safe for concurrent use.
type Checker struct {
	// columns ends with the last that has a rule. always ends with the last that may break one in a row
	// that is short and lacks the text for NULL.
	columns, always []column
}

type column struct {
	schema.Column
	hasRule, long, partition bool
}

// NewChecker takes the places of the long strings, and the number of columns at the end that are partition columns.
func NewChecker(columns []schema.Column, longStrings []int, partitionColumns int) *Checker {
	all, c := make([]column, len(columns)), &Checker{}
	for i, given := range columns {
		kind := given.Type.Kind
		all[i] = column{
			Column: given, long: slices.Contains(longStrings, i), partition: i >= len(columns)-partitionColumns,
			hasRule: kind == schema.String || kind == schema.Binary || kind == schema.Timestamp || kind.Complex(),
		}
		if all[i].hasRule {
			c.columns = all[:i+1]
		}
		if all[i].hasRule && (kind != schema.String || all[i].partition) {
			c.always = all[:i+1]
		}
	}
	return c
}

// Mend puts NULL in place of each value that does not fit, in the row that ends data, from start on.
// It returns the fault of the first, or nil.
func (c *Checker) Mend(data []byte, start int) (_ []byte, first *Fault) {
	rest, columns := data[start:], c.always
	if len(rest) > maxStringBytes || bytes.IndexByte(rest, '#') >= 0 && bytes.Contains(rest, []byte(format.NullText)) { // One byte is quicker to find.
		columns = c.columns
	}
	for i := range columns {
		column, at := &columns[i], len(data)-len(rest)
		var payload []byte
		if payload, rest = row.Next(rest); payload == nil || !column.hasRule {
			continue
		}
		found := column.check(payload)
		if found == fits {
			continue
		}
		if first == nil {
			first = column.explain(found, payload)
		}
		data = append(row.AppendNull(data[:at]), rest...)
		rest = data[at+1:]
	}
	return data, first
}

// flaw is why a value does not fit.
type flaw uint8

const (
	fits flaw = iota
	microseconds
	nullAsText
	longString
	emptyBinary
	loneNullElement
	onlyNullMembers
)

var reasons = [...]string{
	microseconds:    "finer than CarbonData's milliseconds",
	nullAsText:      "CarbonData's text for NULL",
	longString:      fmt.Sprintf("longer than CarbonData's %d bytes", maxStringBytes),
	emptyBinary:     "an empty BINARY, which is NULL to CarbonData",
	loneNullElement: "an ARRAY of one NULL, which is NULL to CarbonData",
	onlyNullMembers: "a STRUCT of only NULLs, which is NULL to CarbonData",
}

func (c *column) check(payload []byte) flaw {
	if c.partition && string(payload) == NullPartition {
		return nullAsText
	}
	return check(&c.Type, payload, c.long)
}

// check takes the payload of a value that is not NULL.
func check(t *schema.Type, payload []byte, long bool) flaw {
	switch kind := t.Kind; {
	case (kind == schema.String || kind == schema.Binary) && string(payload) == format.NullText:
		return nullAsText
	case kind == schema.String && len(payload) > maxStringBytes && !long:
		return longString
	case kind == schema.Timestamp && row.Int(payload)%1000 != 0:
		return microseconds
	case kind == schema.Binary && len(payload) == 0:
		return emptyBinary
	case kind == schema.Array && len(payload) == 1 && payload[0] == 0:
		return loneNullElement
	case kind == schema.Struct && !slices.ContainsFunc(payload, func(b byte) bool { return b != 0 }):
		return onlyNullMembers
	}
	for i := 0; len(t.Fields) > 0 && len(payload) > 0; i++ {
		var part []byte
		if part, payload = row.Next(payload); part == nil {
			continue
		}
		if found := check(&t.Fields[i%len(t.Fields)].Type, part, false); found != fits {
			return found
		}
	}
	return fits
}

// excerpt spells the innermost part of a value that has its flaw.
func excerpt(t *schema.Type, payload []byte, found flaw) string {
	for i, rest := 0, payload; len(t.Fields) > 0 && len(rest) > 0; i++ {
		var part []byte
		partType := &t.Fields[i%len(t.Fields)].Type
		if part, rest = row.Next(rest); part != nil && check(partType, part, false) == found {
			return excerpt(partType, part, found)
		}
	}
	switch t.Kind {
	case schema.Array:
		return "[NULL]"
	case schema.Struct:
		return "{NULL" + strings.Repeat(", NULL", len(t.Fields)-1) + "}"
	}
	return value.Excerpt([]byte(value.Text(*t, payload)))
}

func (c *column) explain(found flaw, payload []byte) *Fault {
	text := excerpt(&c.Type, payload, found)
	fault := &Fault{Column: c.Name, Value: text, Reason: reasons[found]}
	const inQuery = "in AS SELECT, write "
	switch {
	case c.Type.Kind.Complex() || c.Type.Kind == schema.Binary && found == nullAsText:
		fault.Hint = "BAD_RECORDS_ACTION='FORCE' exports NULL in place of the whole " + c.Type.Kind.String()
	case found == microseconds:
		fault.Hint = inQuery + fmt.Sprintf("date_trunc('MILLISECOND', %s)", c.Name)
	case found == nullAsText:
		fault.Hint = inQuery + fmt.Sprintf("nullif(%s, '%s')", c.Name, text)
	case found == emptyBinary:
		fault.Hint = inQuery + fmt.Sprintf("if(length(%s) = 0, NULL, %[1]s)", c.Name)
	default:
		fault.Hint = value.LongStringHint
	}
	return fault
}
