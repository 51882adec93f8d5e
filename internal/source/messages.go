package source

import (
	"fmt"
	"strings"
)

// Plural spells a count of things.
func Plural(count int, thing string) string {
	if count == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", count, thing)
}

// QuoteSome lists the first few of some names.
func QuoteSome(names []string) string {
	const most = 10
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}

// ExtraColumnsWarning words the columns of a file that are not loaded.
func ExtraColumnsWarning(names []string) string {
	return "not loading " + Plural(len(names), "column") + " that the table does not take: " + QuoteSome(names)
}
