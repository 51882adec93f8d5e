package statement

import (
	"context"

	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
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
	return prepared.Run(ctx, func(batch *row.Batch) error { return s.Output.PackedRows(columns, batch) })
}

func (s *script) explain(ctx context.Context, explain *ddl.Explain, report *Report) error {
	prepared, err := s.prepare(ctx, explain.Select, report)
	if err != nil {
		return err
	}
	explanation, err := prepared.Explain(ctx)
	if err != nil {
		return err
	}
	report.Outcome = Explained(explanation)
	var rows [][]any
	for i, split := range explanation.Splits {
		rows = append(rows, []any{int64(i), split.Block, split.FirstRow, split.Rows, int64(split.Pages)})
	}
	return s.show([]string{"split", "block", "first_row", "rows", "pages"}, rows)
}
