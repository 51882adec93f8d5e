package value

import (
	"fmt"
	"strings"
	"time"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Parse packs a scalar as a load without options would: a number, true or false, or ISO 8601 in UTC.
// No text stands for NULL.
func Parse(dst []byte, t schema.Type, text string) ([]byte, error) {
	if t.Kind.Complex() {
		return dst, fmt.Errorf("a value of type %s cannot be written as text here", t)
	}
	var notation Notation
	scalar, trimmed := NewScalar(t), text
	scalar.Long = true
	if !notation.Verbatim(t.Kind) {
		trimmed = strings.Trim(text, " \t")
	}
	packed, p := notation.Append(dst, &scalar, []byte(trimmed))
	if p != Fine {
		return dst, fmt.Errorf("%q is %s", Excerpt([]byte(text)), notation.Reason(p, t))
	}
	return packed, nil
}

// ParseStored packs a partition value from a table's log, as Text or another engine spelled it.
// Unlike Parse it takes the year 0, and it never rounds, which would alter rows that are stored.
func ParseStored(dst []byte, t schema.Type, text string) ([]byte, error) {
	if packed, err := Parse(dst, t, text); err == nil && !rounds(t, text) {
		return packed, nil
	}
	if day, err := time.Parse(time.DateOnly, text); err == nil && t.Kind == schema.Date {
		return row.AppendInt(dst, day.Unix()/secondsPerDay), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateTime} {
		if instant, err := time.Parse(layout, text); err == nil && t.Kind == schema.Timestamp {
			return row.AppendInt(dst, instant.UnixMicro()), nil
		}
	}
	return dst, fmt.Errorf("%.100q is not a value of type %s", text, t)
}

// rounds reports whether a DECIMAL cannot hold every digit of a number.
func rounds(t schema.Type, text string) bool {
	if t.Kind != schema.Decimal {
		return false
	}
	exact, ok := ParseLiteral(t, text)
	return !ok || exact.Above
}
