package spell

import (
	"fmt"
	"strconv"
	"strings"
)

// Count spells a number of things, as in "1 row" and "32,000 rows".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Digits(int64(n)) + " " + noun
}

// Digits spells a count with commas between the thousands.
func Digits(n int64) string {
	if n < 1000 {
		return strconv.FormatInt(n, 10)
	}
	return fmt.Sprintf("%s,%03d", Digits(n/1000), n%1000)
}

// Size spells a size as in "12.5 MB". As in table properties, an MB is 2^20 bytes.
func Size(b int64) string {
	if b < 1024 {
		return fmt.Sprintf("%d B", b)
	}
	size, units := float64(b)/1024, "KMGTPE"
	for size >= 1023.95 { // which would print as 1024.0
		size, units = size/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %cB", size, units[0])
}

// List joins the first few items with commas, and counts the rest.
func List(items []string) string {
	const most = 10
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), Digits(int64(len(items)-most)))
}
