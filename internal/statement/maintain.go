package statement

import (
	"context"
	"fmt"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/gc"
	"github.com/carbonload/carbonload/pkg/ddl"
)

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
	report.commit(SegmentsDeleted{ids})
	return nil
}

func (s *script) cleanFiles(ctx context.Context, clean *ddl.CleanFiles, report *Report) error {
	report.DryRun = clean.DryRun
	snapshot, err := s.open(ctx, clean.Table, report)
	if err != nil {
		return err
	}
	cleaned, err := gc.Clean(ctx, s.Store, snapshot, gc.Options{DryRun: clean.DryRun, Force: clean.Force, StaleInProgress: clean.StaleInProgress})
	if err != nil {
		return err
	}
	for _, load := range cleaned.Resumable {
		s.warn(report, fmt.Sprintf("the work of a stopped load with the label %.100q is kept for a rerun until %s UTC; 'stale_inprogress'='true' deletes it now",
			load.Label, load.Until.UTC().Format(time.DateTime)))
	}
	if cleaned.UploadsErr != nil {
		s.warn(report, fmt.Sprintf("unfinished uploads may be left: %v", cleaned.UploadsErr))
	}
	report.committed = !clean.DryRun && len(cleaned.Files)+len(cleaned.DeadLoads) > 0
	report.Outcome = Cleaned{Files: len(cleaned.Files), Bytes: cleaned.Bytes, RetainedFiles: cleaned.RetainedFiles, Retention: cleaned.Retention, Uploads: cleaned.Uploads}
	if !clean.Statistics && !clean.DryRun {
		return nil
	}
	return s.show([]string{"files_deleted", "bytes_freed", "files_retained", "bytes_retained", "dead_loads", "running_loads"}, [][]any{{
		int64(len(cleaned.Files)), Bytes(cleaned.Bytes), int64(cleaned.RetainedFiles), Bytes(cleaned.RetainedBytes),
		int64(len(cleaned.DeadLoads)), int64(len(cleaned.RunningLoads)),
	}})
}
