package csv

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/source/csv/lex"
)

// layout says where a CSV file's records start and what they hold. Offsets are in its decoded text.
type layout struct {
	Delimiter string `json:"delimiter"`
	// Fields is the number of fields in a record.
	Fields int `json:"fields"`
	// Places holds the field of each column that is read. It is empty when they are in order.
	Places []int `json:"places,omitempty"`
	// TrailingDelimiter says that records end with a delimiter that starts no field.
	TrailingDelimiter bool `json:"trailing_delimiter,omitempty"`
	// The header lies in [HeaderStart, DataStart), and DataLine line ends come before DataStart.
	HeaderStart int64 `json:"header_start,omitempty"`
	DataStart   int64 `json:"data_start,omitempty"`
	DataLine    int64 `json:"data_line,omitempty"`
}

func layoutOf(file source.File) (l layout, err error) {
	if err := json.Unmarshal(file.Layout, &l); err != nil {
		return l, failure.Internal.Errorf("%q was not inspected: %w", file.Location, err)
	}
	return l, nil
}

// place finds the needed columns among the names of a file's fields, and returns the other names.
func (l *layout) place(needed, names []string) (extra []string, err error) {
	if missing := missingFrom(names, needed); len(missing) > 0 {
		return nil, fmt.Errorf("lacks %s: %s", source.Plural(len(missing), "column"), source.QuoteSome(missing))
	}
	places := make(map[string]int, len(needed))
	for _, name := range needed {
		places[name] = -1
	}
	for field, name := range names {
		switch place, isNeeded := places[name]; {
		case place >= 0 && isNeeded:
			return nil, fmt.Errorf("names the column %q twice, as fields %d and %d; rename one", name, place+1, field+1)
		case isNeeded:
			places[name] = field
		case name != "" || field < len(names)-1: // a last field without a name is only a trailing delimiter
			extra = append(extra, name)
		}
	}
	if l.Fields = len(names); !slices.Equal(needed, names[:len(needed)]) {
		for _, name := range needed {
			l.Places = append(l.Places, places[name])
		}
	}
	return extra, nil
}

func missingFrom(names, needed []string) (missing []string) {
	present := make(map[string]bool, len(names))
	for _, name := range names {
		present[name] = true
	}
	for _, name := range needed {
		if !present[name] {
			missing = append(missing, name)
		}
	}
	return missing
}

// unusedFields lists those that no column reads.
func (l *layout) unusedFields(columnsRead int) (unused []int) {
	used := make([]bool, l.Fields)
	for _, field := range l.Places {
		used[field] = true
	}
	for field := range used {
		if inOrder := len(l.Places) == 0 && field < columnsRead; !inOrder && !used[field] {
			unused = append(unused, field)
		}
	}
	return unused
}

// fieldCount returns the number of a record's fields, less the one that a trailing delimiter seems to start.
func (l *layout) fieldCount(record *lex.Record) int {
	if l.TrailingDelimiter && endsInDelimiter(record) {
		return record.Len() - 1
	}
	return record.Len()
}

func endsInDelimiter(record *lex.Record) bool {
	return record.Len() > 1 && len(lex.TrimSpace(record.Field(record.Len()-1))) == 0
}
