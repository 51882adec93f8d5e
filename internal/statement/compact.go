package statement

import (
	"context"
	"fmt"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/pkg/ddl"
)

func (s *script) compact(ctx context.Context, statement *ddl.Compact, report *Report) error {
	snapshot, err := s.open(ctx, statement.Table, report)
	if err != nil {
		return err
	}
	policy := compact.Minor
	switch statement.Mode {
	case ddl.Custom:
		choice, err := compact.Custom(snapshot, statement.Segments)
		if err != nil {
			return err
		}
		return s.merge(ctx, snapshot, choice, report)
	case ddl.Major:
		policy = compact.Major
	}
	if err := s.mergeAll(ctx, snapshot, policy, report); err != nil {
		return err
	}
	if len(report.Merges) == 0 {
		report.Outcome = NothingToCompact{Major: statement.Mode == ddl.Major}
	}
	return nil
}

// mergeAll commits merges until the policy finds no more.
func (s *script) mergeAll(ctx context.Context, snapshot *table.Snapshot, policy compact.Policy, report *Report) error {
	return compact.Repeat(ctx, snapshot, policy, func(current *table.Snapshot, choice *compact.Choice) error {
		return s.merge(ctx, current, choice, report)
	})
}

func (s *script) merge(ctx context.Context, snapshot *table.Snapshot, choice *compact.Choice, report *Report) error {
	result, err := s.Loader.Compact(ctx, report.Table, snapshot, choice)
	s.warn(report, result.Warnings...)
	if err != nil {
		return fmt.Errorf("merging segments %s: %w", spell.List(choice.Inputs), err)
	}
	report.committed = true
	merge := Merge{
		Segment: result.Segment, Inputs: choice.Inputs, Rows: result.RowsLoaded, Blocks: result.Blocks + len(choice.Kept), Bytes: result.BytesOut,
		BlocksKept: len(choice.Kept),
	}
	for _, block := range choice.Kept {
		merge.Rows, merge.Bytes = merge.Rows+block.Rows, merge.Bytes+block.Size
	}
	report.Merges = append(report.Merges, merge)
	return nil
}

// mergeAfterLoad runs AUTO_LOAD_MERGE. The load is committed, so nothing here may fail the statement.
func (s *script) mergeAfterLoad(ctx context.Context, before *table.Snapshot, report *Report) {
	settings, err := before.Definition.Settings()
	if err == nil && settings.AutoLoadMerge {
		var after *table.Snapshot
		if after, err = before.Refresh(ctx); err == nil {
			err = s.mergeAll(ctx, after, compact.Minor, report)
		}
	}
	if err != nil {
		s.warn(report, fmt.Sprintf("the load is committed, but AUTO_LOAD_MERGE failed and will be tried after the next one: %v", err))
	}
}
