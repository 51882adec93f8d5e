package statement

import (
	"context"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// Restored is the outcome of RESTORE.
type Restored struct {
	table.Restored
	Version int64
}

func (s *script) describeHistory(ctx context.Context, describe *ddl.DescribeHistory, report *Report) error {
	snapshot, err := s.open(ctx, describe.Table, report)
	if err != nil {
		return err
	}
	versions, err := snapshot.Versions(ctx, describe.Limit)
	if err != nil {
		return err
	}
	rows := make([][]any, len(versions))
	for i, v := range versions {
		var change any
		if v.RowsBefore >= 0 && v.RowsAfter >= 0 {
			change = v.RowsAfter - v.RowsBefore
		}
		rows[i] = []any{
			v.Number, nullIfZero(v.Time), nullIfZero(v.Operation), nullIfZero(v.Segment), nullIfZero(v.Label),
			knownCount(v.RowsAfter), change, v.BlocksAdded, v.BlocksRemoved, nullIfZero(v.Engine),
		}
	}
	return s.show([]string{"version", "timestamp", "operation", "segment", "label", "rows", "rows_change", "blocks_added", "blocks_removed", "engine"}, rows)
}

func nullIfZero[T comparable](cell T) any {
	if cell == *new(T) {
		return nil
	}
	return cell
}

func (s *script) restore(ctx context.Context, restore *ddl.Restore, report *Report) error {
	snapshot, err := s.open(ctx, restore.Table, report)
	if err != nil {
		return err
	}
	restored, err := snapshot.Restore(ctx, restore.Version)
	if err != nil {
		return err
	}
	report.committed, report.Outcome = restored.Changed, Restored{restored, restore.Version}
	return nil
}
