package table

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Bounds is what the log knows about one column of a block.
type Bounds struct {
	// Nulls is -1 if unknown.
	Nulls int64
	// Min and Max are pkg/row payloads that enclose the values, not always tightly, or nil if unknown.
	// A column with NaN has neither.
	Min, Max []byte
}

// Bounds returns the bounds of each of these columns, partition columns included. The statistics of
// other engines' files are not trusted, since each engine cuts strings and times in a way of its own.
func (b Block) Bounds(columns []schema.Column) []Bounds {
	var stats delta.Stats
	if b.Segment != ExternalSegment {
		stats, _ = delta.DecodeStats(b.Stats) // What cannot be read is unknown.
	}
	spelling := map[string]string{}
	for name := range stats.NullCount {
		spelling[strings.ToLower(name)] = name
	}
	all := make([]Bounds, len(columns))
	for i, column := range columns {
		bounds, name := Bounds{Nulls: -1}, spelling[column.Name]
		if text, ok := b.PartitionValues[column.Name]; ok {
			bounds = b.partitionBounds(column.Type, text)
		} else if count, ok := stats.NullCount[name].(json.Number); ok {
			if nulls, err := count.Int64(); err == nil {
				bounds = Bounds{nulls, payloadOf(column.Type, stats.MinValues[name]), payloadOf(column.Type, stats.MaxValues[name])}
			}
		}
		all[i] = bounds
	}
	return all
}

func (b Block) partitionBounds(t schema.Type, text *string) Bounds {
	switch {
	case text == nil || *text == "":
		return Bounds{Nulls: b.Rows}
	case t.Kind == schema.Double && *text == "NaN":
		return Bounds{}
	default:
		payload := payloadOf(t, *text)
		return Bounds{Min: payload, Max: payload}
	}
}

// payloadOf returns the payload of a JSON scalar, or nil if it is not of this type.
func payloadOf(t schema.Type, scalar any) []byte {
	if scalar == nil {
		return nil
	}
	packed, err := value.ParseStored(nil, t, fmt.Sprint(scalar))
	if err != nil {
		return nil
	}
	payload, _ := row.Next(packed)
	return payload
}
