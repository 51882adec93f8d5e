package console

import (
	"encoding/hex"
	"time"

	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// A packed value becomes a cell of one of these types, or nil, bool, int64, float64, string or []any.
type (
	// decimal is the exact text of a DECIMAL.
	decimal string
	// mapEntries holds a MAP's keys and values in order.
	mapEntries [][2]any
	// structMembers holds a STRUCT's members in order.
	structMembers []member
	member        struct {
		name  string
		value any
	}
)

// unpack passes on the cells of each row of a batch.
func unpack(columns []schema.Column, batch *row.Batch, take func(cells []any) error) error {
	for i := range batch.Len() {
		cells, _ := cellsOf(columns, batch.Row(i))
		if err := take(cells); err != nil {
			return err
		}
	}
	return nil
}

// cellsOf unpacks one value for each column.
func cellsOf(columns []schema.Column, values []byte) (cells []any, rest []byte) {
	cells = make([]any, len(columns))
	for i, column := range columns {
		var payload []byte
		payload, values = row.Next(values)
		cells[i] = cellOf(column.Type, payload)
	}
	return cells, values
}

func cellOf(t schema.Type, payload []byte) any {
	if payload == nil {
		return nil
	}
	switch t.Kind {
	case schema.Boolean:
		return row.Int(payload) != 0
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		return row.Int(payload)
	case schema.Double:
		return row.Float(payload)
	case schema.Decimal:
		return decimal(value.Text(t, payload))
	case schema.Binary:
		return hex.EncodeToString(payload)
	case schema.Timestamp:
		return value.Time(t, payload).Format(time.DateTime + ".999999")
	case schema.Array, schema.Struct, schema.Map:
		return complexCell(t, payload)
	default:
		return value.Text(t, payload)
	}
}

func complexCell(t schema.Type, payload []byte) any {
	var cells []any
	switch t.Kind {
	case schema.Array:
		elements := []any{}
		for len(payload) > 0 {
			cells, payload = cellsOf(t.Fields, payload)
			elements = append(elements, cells[0])
		}
		return elements
	case schema.Map:
		entries := mapEntries{}
		for len(payload) > 0 {
			cells, payload = cellsOf(t.Fields, payload)
			entries = append(entries, [2]any(cells))
		}
		return entries
	default:
		cells, _ = cellsOf(t.Fields, payload)
		members := make(structMembers, len(cells))
		for i, cell := range cells {
			members[i] = member{t.Fields[i].Name, cell}
		}
		return members
	}
}
