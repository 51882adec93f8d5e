package source

import (
	"cmp"
	"fmt"
	"slices"
)

// Warning is something that a scan passes over and counts. It is shown as "What: 12; Advice".
type Warning struct {
	What   string `json:"what"`
	Advice string `json:"advice,omitempty"`
}

// The warnings that every format shares.
var (
	BlankLine           = Warning{"blank lines skipped", "SKIP_EMPTY_LINE='false' makes them rows"}
	EmptyPartitionValue = Warning{What: "empty partition values stored as NULL, because readers cannot tell the two apart"}
)

// CountedWarning is a warning and how often it was met.
type CountedWarning struct {
	Warning
	Count int64 `json:"count"`
}

func (w CountedWarning) String() string {
	text := fmt.Sprintf("%s: %d", w.What, w.Count)
	if w.Advice != "" {
		text += "; " + w.Advice
	}
	return text
}

// Warnings counts warnings, in the order of their texts. The zero value is empty.
//
// It keeps the first mostWarnings in that order, each with its exact count, and one more that counts
// all the others. So the sum over a file is the same however the file is cut into chunks.
type Warnings []CountedWarning

const (
	mostWarnings = 20
	// longestWarning is in characters, and holds for each of the two texts.
	longestWarning = 300
)

var otherWarnings = Warning{What: "other things passed over, of kinds not listed here"}

// Add counts a warning some more times. It searches, so a hot loop should count by itself and add once.
func (w *Warnings) Add(warning Warning, count int64) {
	if count == 0 {
		return
	}
	if len(warning.What) > longestWarning || len(warning.Advice) > longestWarning {
		warning = Warning{fmt.Sprintf("%.*s", longestWarning, warning.What), fmt.Sprintf("%.*s", longestWarning, warning.Advice)}
	}
	at, found := slices.BinarySearchFunc(*w, warning, CountedWarning.compare)
	if found {
		(*w)[at].Count += count
		return
	}
	*w = slices.Insert(*w, at, CountedWarning{warning, count})
	if len(*w) > mostWarnings && (*w)[mostWarnings].Warning != otherWarnings {
		dropped := (*w)[mostWarnings].Count
		*w = slices.Delete(*w, mostWarnings, mostWarnings+1)
		w.Add(otherWarnings, dropped)
	}
}

// compare puts otherWarnings last.
func (w CountedWarning) compare(to Warning) int {
	switch {
	case w.Warning == to:
		return 0
	case w.Warning == otherWarnings:
		return 1
	case to == otherWarnings:
		return -1
	}
	return cmp.Or(cmp.Compare(w.What, to.What), cmp.Compare(w.Advice, to.Advice))
}

// Merge adds all of another's counts.
func (w *Warnings) Merge(other Warnings) {
	for _, counted := range other {
		w.Add(counted.Warning, counted.Count)
	}
}

// Count returns how often a warning was met.
func (w Warnings) Count(warning Warning) int64 {
	if at, found := slices.BinarySearchFunc(w, warning, CountedWarning.compare); found {
		return w[at].Count
	}
	return 0
}

// Texts words each warning with its count.
func (w Warnings) Texts() (texts []string) {
	for _, counted := range w {
		texts = append(texts, counted.String())
	}
	return texts
}
