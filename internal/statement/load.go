package statement

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/metrics"
	"github.com/carbonload/carbonload/pkg/schema"
)

func (s *script) load(ctx context.Context, load *ddl.Load, report *Report) error {
	started := time.Now()
	report.DryRun = load.Options.DryRun
	snapshot, err := s.open(ctx, load.Table, report)
	if err == nil {
		// A panic must be counted as a failed load too.
		err = failure.Catch(func() error { return s.loadInto(ctx, snapshot, load, report) })
	}
	if err != nil {
		report.Status = Failed
	}
	if !report.DryRun {
		s.Metrics.LoadDone(metrics.Load{
			Table: report.Table, Status: metrics.Status(report.Status), Duration: time.Since(started),
			Rows: report.Load.RowsLoaded, Rejected: report.Load.RowsRejected, Skew: Skew(report.Load.PartitionRows),
		})
	}
	if report.committed {
		s.mergeAfterLoad(ctx, snapshot, report)
	}
	return err
}

func (s *script) loadInto(ctx context.Context, snapshot *table.Snapshot, load *ddl.Load, report *Report) error {
	s.warn(report, load.Warnings...)
	request, err := s.requestOf(load, snapshot, report.Table)
	if err != nil {
		return err
	}
	result, err := s.Loader.Load(ctx, request)
	s.warn(report, result.Warnings...)
	if repeat, ok := errors.AsType[*table.AlreadyLoadedError](err); ok {
		report.Status, report.Outcome, report.Load.Segment = AlreadyLoaded, LabelRepeated{repeat.Label}, repeat.Segment
		return nil
	}
	report.Load = &result
	if err != nil {
		return err
	}
	report.committed = result.Segment != ""
	if load.Overwrite && result.RowsLoaded == 0 && len(request.Static) == len(snapshot.Definition.PartitionBy) {
		s.warn(report, "the input has no rows, so OVERWRITE leaves nothing in place of what it replaces")
	}
	if result.BadRecords.Count > 0 {
		report.Status = PartialSuccess
	}
	return nil
}

// requestOf checks a LOAD against its table and makes its paths absolute.
func (s *script) requestOf(load *ddl.Load, snapshot *table.Snapshot, name string) (coordinator.Load, error) {
	static, err := staticValues(load.Partition, snapshot.Definition.PartitionBy)
	if err != nil {
		return coordinator.Load{}, err
	}
	request := coordinator.Load{Name: name, Table: snapshot, Static: static, Overwrite: load.Overwrite, Options: load.Options}
	for _, path := range load.Paths {
		if path == stdinPath {
			request.Stdin = s.Stdin
			continue
		}
		location, err := s.absolute("INPATH", path)
		if err != nil {
			return coordinator.Load{}, err
		}
		request.Paths = append(request.Paths, location)
	}
	if path := load.Options.BadRecordPath; path != "" {
		request.Options.BadRecordPath, err = s.absolute("BAD_RECORD_PATH", path)
	}
	return request, err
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
