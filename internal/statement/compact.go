package statement

import (
	"context"
	"fmt"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) compact(ctx context.Context, compact *ddl.Compact, report *Report) error {
	snapshot, err := s.open(ctx, compact.Table, report)
	if err != nil {
		return err
	}
	pick := (*table.Snapshot).PickMinor
	switch compact.Mode {
	case ddl.Custom:
		choice, err := snapshot.PickCustom(compact.Segments)
		if err != nil {
			return err
		}
		return s.merge(ctx, snapshot, choice, report)
	case ddl.Major:
		pick = (*table.Snapshot).PickMajor
	}
	if err := s.mergeRepeatedly(ctx, snapshot, pick, report); err != nil {
		return err
	}
	if len(report.Merges) == 0 {
		report.Outcome = NothingToCompact{Major: compact.Mode == ddl.Major}
	}
	return nil
}

// picker chooses the next segments to merge, or returns nil.
type picker func(*table.Snapshot, schema.Settings) *table.Compaction

// mergeRepeatedly commits one merge after another, since a merged segment may complete the next level.
func (s *script) mergeRepeatedly(ctx context.Context, snapshot *table.Snapshot, pick picker, report *Report) error {
	// Each merge leaves fewer segments, so this bound only keeps a stream of new loads from holding the job forever.
	for range snapshot.Segments() {
		settings, err := settingsOf(snapshot)
		if err != nil {
			return err
		}
		choice := pick(snapshot, settings)
		if choice == nil {
			break
		}
		if err := s.merge(ctx, snapshot, choice, report); err != nil {
			return err
		}
		if snapshot, err = table.Open(ctx, s.Store, snapshot.Location); err != nil {
			return err
		}
	}
	return nil
}

func (s *script) merge(ctx context.Context, snapshot *table.Snapshot, choice *table.Compaction, report *Report) error {
	result, err := s.Loader.Compact(ctx, report.Table, snapshot, choice)
	s.warn(report, result.Warnings...)
	if err != nil {
		return fmt.Errorf("merging segments %s: %w", spell.List(choice.Inputs), err)
	}
	report.committed = true
	report.Merges = append(report.Merges, Merge{
		Segment: result.Segment, Inputs: choice.Inputs, Rows: result.RowsLoaded, Blocks: result.Blocks, Bytes: result.BytesOut,
	})
	return nil
}

func settingsOf(snapshot *table.Snapshot) (schema.Settings, error) {
	settings, err := snapshot.Definition.Settings()
	return settings, failure.Usage.Mark(err)
}

// mergeAfterLoad runs AUTO_LOAD_MERGE. The load is committed, so nothing here may fail the statement.
func (s *script) mergeAfterLoad(ctx context.Context, before *table.Snapshot, report *Report) {
	settings, err := before.Definition.Settings()
	if err == nil && settings.AutoLoadMerge {
		var after *table.Snapshot
		if after, err = table.Open(ctx, s.Store, before.Location); err == nil {
			err = s.mergeRepeatedly(ctx, after, (*table.Snapshot).PickMinor, report)
		}
	}
	if err != nil {
		s.warn(report, fmt.Sprintf("the load is committed, but AUTO_LOAD_MERGE failed and will be tried after the next one: %v", err))
	}
}
