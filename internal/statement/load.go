package statement

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/catalog"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) load(ctx context.Context, load *ddl.Load, report *Report) error {
	report.DryRun = load.Options.DryRun
	snapshot, err := s.open(ctx, load.Table, report)
	if errors.Is(err, catalog.ErrStaging) {
		if staging, err := s.stagingOf(ctx, load.Table); err != nil {
			return err
		} else if staging != nil {
			return s.stage(ctx, load, staging, report)
		}
	}
	s.keepStdin(load.Given)
	tried := false
	return s.measureLoad(ctx, report, func() (*table.Snapshot, error) {
		if err != nil {
			return nil, err
		}
		if tried {
			if snapshot, err = s.open(ctx, load.Table, report); err != nil {
				return nil, err
			}
		}
		tried = true
		return snapshot, s.loadInto(ctx, snapshot, load, report)
	})
}

// measureLoad runs a load of any kind, and then does AUTO_LOAD_MERGE in the table that it returns, if any.
func (s *script) measureLoad(ctx context.Context, report *Report, load func() (*table.Snapshot, error)) error {
	started := time.Now()
	var target *table.Snapshot
	// A panic must be counted as a failed load too.
	err := failure.Catch(func() (err error) {
		return s.redoIfOvertaken(ctx, report, func() error {
			target, err = load()
			return err
		})
	})
	if err != nil {
		report.Status = Failed
	}
	if !report.DryRun && report.Load != nil {
		s.Metrics.LoadDone(metrics.Load{
			Table: report.Table, Status: metrics.Status(report.Status), Duration: time.Since(started),
			Rows: report.Load.RowsLoaded, Rejected: report.Load.RowsRejected, Skew: Skew(report.Load.PartitionRows),
		})
	}
	if report.committed && target != nil {
		s.mergeAfterLoad(ctx, target, report)
	}
	return err
}

func (s *script) loadInto(ctx context.Context, snapshot *table.Snapshot, load *ddl.Load, report *Report) error {
	options, warnings, err := s.loadOptions(snapshot.Definition, load.Given)
	if err != nil {
		return err
	}
	s.warn(report, warnings...)
	request, err := s.requestOf(snapshot, load.Partition, load.Overwrite, options, report)
	if err == nil {
		request.Paths, request.Stdin, err = s.inputs("INPATH", load.Paths)
	}
	if err == nil && options.SkipLoadedFiles && snapshot.CheckLabel(options.Label) == nil {
		err = s.chooseNewFiles(ctx, &request, report)
	}
	if err != nil {
		return err
	}
	return s.runLoad(ctx, request, report)
}

func (s *script) runLoad(ctx context.Context, request coordinator.Load, report *Report) error {
	result, err := s.Loader.Load(ctx, request)
	s.warn(report, result.Warnings...)
	if repeat, ok := errors.AsType[*table.AlreadyLoadedError](err); ok {
		report.Status, report.Outcome, report.Load.Segment = AlreadyLoaded, LabelRepeated{repeat.Label}, repeat.Segment
		s.warnOfOtherInput(ctx, request, repeat, report)
		return nil
	}
	if errors.Is(err, table.ErrNoNewFiles) {
		report.Status, report.Outcome = AlreadyLoaded, NoNewFiles{}
		return nil
	}
	report.Load = &result
	if err != nil {
		return err
	}
	report.committed = result.Segment != ""
	if request.Overwrite && result.RowsLoaded == 0 && len(request.Static) == len(request.Table.Definition.PartitionBy) {
		s.warn(report, "the input has no rows, so OVERWRITE leaves nothing in place of what it replaces")
	}
	if request.Overwrite && report.Files != nil && report.Files.Skipped > 0 && result.RowsRemoved != nil && *result.RowsRemoved != 0 {
		s.warn(report, "OVERWRITE put the rows of the new files alone in place of what it replaces; the files that were skipped are not loaded again")
	}
	if result.BadRecords.Count > 0 {
		report.Status = PartialSuccess
	}
	return nil
}

// requestOf checks a load against its table. The caller adds the input.
func (s *script) requestOf(snapshot *table.Snapshot, partition []ddl.PartitionValue, overwrite bool, options schema.LoadOptions, report *Report) (coordinator.Load, error) {
	report.DryRun = options.DryRun
	static, err := staticValues(partition, snapshot.Definition.PartitionBy)
	if path := options.BadRecordPath; path != "" && err == nil {
		options.BadRecordPath, err = s.absolute("BAD_RECORD_PATH", path)
	}
	return coordinator.Load{Name: report.Table, Table: snapshot, Static: static, Overwrite: overwrite, DeleteOn: deleteOnOf(options), Options: options}, err
}

// inputs makes the paths of a clause absolute. stdin is nil unless one of them stands for it.
func (s *script) inputs(clause string, paths []string) (locations []string, stdin io.Reader, err error) {
	for _, path := range paths {
		if path == stdinPath {
			stdin = s.stdin()
			continue
		}
		location, err := s.absolute(clause, path)
		if err != nil {
			return nil, nil, err
		}
		locations = append(locations, location)
	}
	return locations, stdin, nil
}

// staticValues returns the values that a PARTITION clause fixes. The columns that it leaves out are dynamic.
func staticValues(clause []ddl.PartitionValue, columns []schema.Column) (map[string]*string, error) {
	if len(clause) == 0 {
		return nil, nil
	}
	if len(columns) == 0 {
		return nil, failure.Usage.Errorf("the table is not PARTITIONED BY anything; remove the PARTITION clause")
	}
	names, static := columnNames(columns), map[string]*string{}
	for _, item := range clause {
		// A partition column keeps the capitals that another engine gave it.
		place := slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, item.Column) })
		if place < 0 {
			return nil, failure.Usage.Errorf("PARTITION names %s, which is not a partition column; the table is partitioned by %s",
				item.Column, strings.Join(names, ", "))
		}
		if item.Static {
			static[names[place]] = item.Value
		}
		if item.Value != nil {
			if err := checkStaticValue(columns[place], *item.Value); err != nil {
				return nil, failure.Usage.Errorf("PARTITION: %v", err)
			}
		}
	}
	return static, nil
}

// checkStaticValue refuses, before any input is read, a value that its column or a folder's name cannot hold.
func checkStaticValue(column schema.Column, text string) error {
	packed, err := value.Parse(nil, column.Type, text)
	if err != nil {
		return fmt.Errorf("column %s: %w", column.Name, err)
	}
	_, _, err = table.PartitionOf([]schema.Column{column}, packed)
	return err
}

func columnNames(columns []schema.Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}

// Skew returns the rows of the largest range over the mean, or 0 if there are no rows.
func Skew(rangeRows []int64) float64 {
	var total int64
	for _, rows := range rangeRows {
		total += rows
	}
	if total == 0 {
		return 0
	}
	return float64(slices.Max(rangeRows)) * float64(len(rangeRows)) / float64(total)
}
