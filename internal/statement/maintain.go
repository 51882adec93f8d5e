package statement

import (
	"context"
	"fmt"
	"strings"
	"time"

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
	pick, rule := (*table.Snapshot).PickMinor, "too few segments qualify for COMPACTION_LEVEL_THRESHOLD"
	switch compact.Mode {
	case ddl.Custom:
		choice, err := snapshot.PickCustom(compact.Segments)
		if err != nil {
			return err
		}
		return s.merge(ctx, snapshot, choice, report)
	case ddl.Major:
		pick, rule = (*table.Snapshot).PickMajor, "it has no two neighboring segments that qualify and stay below MAJOR_COMPACTION_SIZE"
	}
	if err := s.mergeRepeatedly(ctx, snapshot, pick, report); err != nil {
		return err
	}
	if len(report.Merges) == 0 {
		report.say("Nothing to compact in %s: %s.", report.Table, rule)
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

func (s *script) deleteSegments(ctx context.Context, remove *ddl.DeleteSegments, report *Report) error {
	snapshot, err := s.open(ctx, remove.Table, report)
	if err != nil {
		return err
	}
	ids := remove.Segments
	if len(ids) == 0 {
		if ids = snapshot.SegmentsStartedBefore(remove.Before); len(ids) == 0 {
			return failure.Usage.Errorf("no live segment started before %s UTC; SHOW SEGMENTS gives the times",
				remove.Before.UTC().Format(time.DateTime))
		}
	}
	if err := snapshot.DeleteSegments(ctx, ids); err != nil {
		return err
	}
	report.Deleted = ids
	report.commit("Deleted %s from %s: %s. The files stay until CLEAN FILES.", spell.Count(len(ids), "segment"), report.Table, spell.List(ids))
	return nil
}

func (s *script) cleanFiles(ctx context.Context, clean *ddl.CleanFiles, report *Report) error {
	report.DryRun = clean.DryRun
	snapshot, err := s.open(ctx, clean.Table, report)
	if err != nil {
		return err
	}
	cleaned, err := snapshot.Clean(ctx, table.CleanOptions{DryRun: clean.DryRun, Force: clean.Force})
	if err != nil {
		return err
	}
	report.committed = !clean.DryRun && len(cleaned.Files)+len(cleaned.DeadLoads) > 0
	report.Message = cleanMessage(cleaned, clean.DryRun)
	if !clean.Statistics && !clean.DryRun {
		return nil
	}
	return s.show([]string{"files_deleted", "bytes_freed", "files_retained", "bytes_retained", "dead_loads", "running_loads"}, [][]any{{
		int64(len(cleaned.Files)), Bytes(cleaned.Bytes), int64(cleaned.RetainedFiles), Bytes(cleaned.RetainedBytes),
		int64(len(cleaned.DeadLoads)), int64(len(cleaned.RunningLoads)),
	}})
}

func cleanMessage(cleaned table.CleanReport, dryRun bool) string {
	verb := "Deleted"
	if dryRun {
		verb = "Dry run: would delete"
	}
	sentences := []string{fmt.Sprintf("%s %s (%s).", verb, spell.Count(len(cleaned.Files), "file"), spell.Size(cleaned.Bytes))}
	if cleaned.RetainedFiles > 0 {
		sentences = append(sentences, fmt.Sprintf("Files removed from the table in the last %d days stay for its readers, unless 'force'='true'.",
			table.Retention/(24*time.Hour)))
	}
	return strings.Join(sentences, " ")
}
