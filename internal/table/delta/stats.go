package delta

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/carbonload/carbonload/pkg/schema"
)

// IndexedColumnCount is how many columns have statistics in the log, by Delta's default. Some engines count
// each member of a STRUCT and some only the STRUCT, so whole columns are indexed, which serves both.
const IndexedColumnCount = 32

// IndexedColumns returns those of a table's stored columns that have statistics.
func IndexedColumns(columns []schema.Column) []schema.Column {
	return columns[:min(len(columns), IndexedColumnCount)]
}

// Stats is the statistics JSON of an Add. Its maps have values by column name, and a STRUCT's value is a map
// of its members. Numbers stay text, since a bound that passed through a float64 may no longer hold.
//
// Some readers skip the wrong files if an indexed column is left out, so the maps are complete or absent.
type Stats struct {
	NumRecords json.Number    `json:"numRecords"`
	MinValues  map[string]any `json:"minValues,omitzero"`
	MaxValues  map[string]any `json:"maxValues,omitzero"`
	NullCount  map[string]any `json:"nullCount,omitzero"`
}

// Count returns a count as Stats holds it.
func Count(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) }

// String returns the JSON.
func (s Stats) String() string { return string(mustJSON(s)) }

// DecodeStats reads the statistics of an Add.
func DecodeStats(text string) (stats Stats, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&stats)
	return stats, err
}

// WidenStats returns the statistics of a file once its table's stored columns have grown from before to after:
// the new columns and members are all NULL. It returns the same text if that needs no change.
func WidenStats(text string, before, after []schema.Column) string {
	stats, err := DecodeStats(text)
	if err != nil || stats.NullCount == nil {
		return text
	}
	for _, column := range IndexedColumns(after) {
		if placeOf(before, column.Name) >= IndexedColumnCount { // It has moved up, and nothing is known of it.
			return Stats{NumRecords: stats.NumRecords}.String()
		}
	}
	var whole Unknown
	if !countAsNull(stats.NullCount, before, IndexedColumns(after), stats.NumRecords) || json.Unmarshal([]byte(text), &whole) != nil {
		return text
	}
	whole["nullCount"] = mustJSON(stats.NullCount)
	return string(mustJSON(whole))
}

// countAsNull adds counts for what is in after and not in before, and reports whether there is any such.
func countAsNull(counts map[string]any, before, after []schema.Column, rows json.Number) (added bool) {
	for _, column := range after {
		place := placeOf(before, column.Name)
		if place < 0 {
			counts[column.Name], added = allNull(column.Type, rows), true
		} else if members, ok := counts[column.Name].(map[string]any); ok && column.Type.Kind == schema.Struct {
			added = countAsNull(members, before[place].Type.Fields, column.Type.Fields, rows) || added
		}
	}
	return added
}

func allNull(t schema.Type, rows json.Number) any {
	if t.Kind != schema.Struct {
		return rows
	}
	counts := map[string]any{}
	countAsNull(counts, nil, t.Fields, rows)
	return counts
}

func placeOf(columns []schema.Column, name string) int {
	return slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == name })
}
