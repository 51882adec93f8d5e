package statement

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) prepare(ctx context.Context, statement *ddl.Select, report *Report) (*query.Query, error) {
	snapshot, err := s.open(ctx, statement.Table, report)
	if err != nil {
		return nil, err
	}
	return query.Prepare(s.Store, snapshot, statement, query.Options{Memory: s.Memory, Scratch: s.Scratch})
}

func (s *script) selectRows(ctx context.Context, statement *ddl.Select, report *Report) error {
	prepared, err := s.prepare(ctx, statement, report)
	if err != nil {
		return err
	}
	columns := prepared.Columns()
	if err := s.Output.Header(columnNames(columns)); err != nil {
		return err
	}
	return prepared.Run(ctx, func(batch *row.Batch) error {
		for i := range batch.Len() {
			cells, _ := cellsOf(columns, batch.Row(i))
			if err := s.Output.Row(cells); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *script) explain(ctx context.Context, explain *ddl.Explain, report *Report) error {
	prepared, err := s.prepare(ctx, explain.Select, report)
	if err != nil {
		return err
	}
	plan, err := prepared.Explain(ctx)
	if err != nil {
		return err
	}
	report.Pruning = &Pruning{Kept(plan.Blocks), Kept(plan.Blocklets), Kept(plan.Pages)}
	report.say("Reads %s of %s, %s of %s and %s of %s, in %s.",
		spell.Digits(int64(plan.Blocks.Kept)), spell.Count(plan.Blocks.Total, "block"),
		spell.Digits(int64(plan.Blocklets.Kept)), spell.Count(plan.Blocklets.Total, "blocklet"),
		spell.Digits(int64(plan.Pages.Kept)), spell.Count(plan.Pages.Total, "page"), spell.Count(len(plan.Splits), "split"))
	var rows [][]any
	for i, split := range plan.Splits {
		rows = append(rows, []any{int64(i), split.Block, split.FirstRow, split.Rows, int64(split.Pages)})
	}
	return s.show([]string{"split", "block", "first_row", "rows", "pages"}, rows)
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
		return Number(table.ValueText(t, payload))
	case schema.Binary:
		return hex.EncodeToString(payload)
	case schema.Timestamp:
		return time.UnixMicro(row.Int(payload)).UTC().Format(time.DateTime + ".999999")
	case schema.Array, schema.Struct, schema.Map:
		return complexCell(t, payload)
	default:
		return table.ValueText(t, payload)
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
		entries := Map{}
		for len(payload) > 0 {
			cells, payload = cellsOf(t.Fields, payload)
			entries = append(entries, [2]any(cells))
		}
		return entries
	default:
		cells, _ = cellsOf(t.Fields, payload)
		members := make(Struct, len(cells))
		for i, cell := range cells {
			members[i] = Member{t.Fields[i].Name, cell}
		}
		return members
	}
}
