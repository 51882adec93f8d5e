package statement

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/row"
)

func (s *script) prepare(ctx context.Context, statement *ddl.Select, report *Report) (*query.Query, error) {
	s.nameSource(s.tableOrPath(ctx, statement.From).Table, report)
	from, err := s.openSource(ctx, statement.From, report)
	if err != nil {
		return nil, err
	}
	return query.Prepare(s.Store, from, statement, s.queryOptions(nil, report))
}

// nameSource makes the name of a table or a temporary view, if there is one, the report's.
func (s *script) nameSource(name ddl.TableName, report *Report) {
	if _, isView := s.view(name); isView || name.Name == "" {
		report.Table = name.Name
	} else {
		s.resolve(name, report)
	}
}

// queryOptions takes the closing options of an INSERT, or nil.
func (s *script) queryOptions(closing map[string]string, report *Report) query.Options {
	return query.Options{
		Memory: s.Memory, Scratch: s.Scratch, Now: time.Now(), TimeZone: strings.TrimSpace(cmp.Or(closing["timezone"], s.defaults["timezone"])),
		Warn: func(warnings ...string) { s.warn(report, warnings...) },
	}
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
