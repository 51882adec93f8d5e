// Package blockstats turns what the block writer measured into the statistics of a table's log.
package blockstats

import (
	"encoding/json"
	"math"
	"time"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// JSON returns the statistics of a block with these stored columns, as the log holds them.
// Readers skip the wrong files when an indexed column is left out, so if one cannot be
// bounded, the statistics are the row count alone.
func JSON(columns []schema.Column, block blockwriter.Block) string {
	stats, _ := describe(delta.IndexedColumns(columns), block.Columns, block.Rows)
	stats.NumRecords = delta.Count(block.Rows)
	return stats.String()
}

// describe returns the statistics of columns or of a STRUCT's members, or none if they would not be complete.
func describe(columns []schema.Column, found []blockwriter.ColumnStats, rows int64) (delta.Stats, bool) {
	stats := delta.Stats{MinValues: map[string]any{}, MaxValues: map[string]any{}, NullCount: map[string]any{}}
	for i, column := range columns {
		name := column.Name
		if column.Type.Kind == schema.Struct {
			members, ok := describe(column.Type.Fields, found[i].Fields, rows)
			if !ok {
				return delta.Stats{}, false
			}
			stats.NullCount[name] = members.NullCount
			if len(members.MinValues) > 0 {
				stats.MinValues[name], stats.MaxValues[name] = members.MinValues, members.MaxValues
			}
			continue
		}
		stats.NullCount[name] = delta.Count(found[i].Nulls)
		if !hasBounds(column.Type.Kind) || found[i].Nulls == rows {
			continue
		}
		low, high := boundValue(column.Type, found[i].Min, 0), boundValue(column.Type, found[i].Max, time.Millisecond-1)
		if low == nil || high == nil || found[i].HasNaN {
			return delta.Stats{}, false
		}
		stats.MinValues[name], stats.MaxValues[name] = low, high
	}
	return stats, true
}

func hasBounds(kind schema.Kind) bool {
	return kind != schema.Boolean && kind != schema.Binary && !kind.Complex()
}

// boundValue returns a bound as a JSON value, or nil if it has none that readers understand.
// The log keeps whole milliseconds, to which a time is cut after adding roundUp.
func boundValue(t schema.Type, payload []byte, roundUp time.Duration) any {
	if payload == nil {
		return nil
	}
	switch t.Kind {
	case schema.String:
		if !utf8.Valid(payload) {
			return nil
		}
		return string(payload)
	case schema.Date, schema.Timestamp:
		instant, layout := value.Time(t, payload), time.DateOnly
		if t.Kind == schema.Timestamp {
			instant, layout = instant.Add(roundUp), "2006-01-02T15:04:05.000Z"
		}
		if !value.InRange(instant) {
			return nil
		}
		return instant.Format(layout)
	case schema.Double:
		if math.IsInf(row.Float(payload), 0) {
			return value.Text(t, payload)
		}
	}
	return json.Number(value.Text(t, payload))
}
