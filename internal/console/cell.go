package console

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/statement"
)

// cellText spells a cell for people. The text is not yet Safe.
func cellText(cell any) string {
	switch cell := cell.(type) {
	case nil:
		return "NULL"
	case string:
		return cell
	case int64:
		return strconv.FormatInt(cell, 10)
	case float64:
		return floatText(cell)
	case time.Time:
		return cell.UTC().Format(time.DateTime)
	case time.Duration:
		return durationText(cell)
	case statement.Bytes:
		return spell.Size(int64(cell))
	case statement.Fill:
		return fmt.Sprintf("%s %3.0f%%", bar(float64(cell), 10), 100*cell)
	case statement.Names:
		return spell.List(cell)
	case statement.KeyBounds:
		t := cell.Column.Type
		return fmt.Sprintf("%s: %.30s .. %.30s", cell.Column.Name, cellText(cellOf(t, cell.Min)), cellText(cellOf(t, cell.Max)))
	case []any:
		return "[" + joinMapped(cell, nestedText) + "]"
	case structMembers:
		return "{" + joinMapped(cell, func(m member) string { return m.name + ": " + nestedText(m.value) }) + "}"
	case mapEntries:
		return "{" + joinMapped(cell, func(pair [2]any) string { return nestedText(pair[0]) + ": " + nestedText(pair[1]) }) + "}"
	default:
		return fmt.Sprint(cell)
	}
}

// nestedText quotes strings, whose commas would otherwise look like the list's.
func nestedText(cell any) string {
	if text, ok := cell.(string); ok {
		return strconv.Quote(text)
	}
	return cellText(cell)
}

func joinMapped[T any](items []T, text func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return strings.Join(texts, ", ")
}

func isNumeric(cell any) bool {
	switch cell.(type) {
	case nil, int64, float64, decimal, statement.Bytes, time.Duration:
		return true
	default:
		return false
	}
}

func floatText(v float64) string {
	switch {
	case math.IsNaN(v):
		return "NaN"
	case math.IsInf(v, 1):
		return "Infinity"
	case math.IsInf(v, -1):
		return "-Infinity"
	default:
		return string(marshal(v)) // JSON uses an exponent only for the very large and the very small.
	}
}

func durationText(d time.Duration) string {
	if d >= time.Minute {
		return d.Round(time.Second).String()
	}
	return fmt.Sprintf("%.2fs", d.Seconds())
}

// bar draws a share of a width. Any share above zero shows.
func bar(share float64, width int) string {
	filled := min(width, int(math.Round(share*float64(width))))
	if share > 0 {
		filled = max(filled, 1)
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", width-filled)
}
