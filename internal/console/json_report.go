package console

import (
	"strconv"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/statement"
	"github.com/carbonload/carbonload/internal/storage"
)

type reportJSON struct {
	Statement string           `json:"statement"`
	Table     string           `json:"table,omitempty"`
	Status    statement.Status `json:"status"`
	*loadJSON
	*changesJSON
	*filesJSON
	*restoredJSON
	RowsRemoved *count            `json:"rows_removed,omitempty"`
	DryRun      bool              `json:"dry_run,omitempty"`
	Compactions []mergeJSON       `json:"compactions,omitempty"`
	Deleted     []string          `json:"deleted_segments,omitempty"`
	Pruning     *pruningJSON      `json:"pruning,omitempty"`
	CreateTable string            `json:"create_table,omitempty"`
	Options     map[string]string `json:"options,omitempty"`
	Folder      string            `json:"folder,omitempty"`
	Next        []string          `json:"next_statements,omitempty"`
	S3          storage.Traffic   `json:"s3,omitempty"`
	Message     string            `json:"message,omitempty"`
	Seconds     float64           `json:"seconds"`
	Warnings    []string          `json:"warnings"`
	Error       string            `json:"error,omitempty"`
	ErrorCode   string            `json:"error_code,omitempty"`
}

// count is null if it is negative, which means unknown.
type count int64

func (c count) MarshalJSON() ([]byte, error) {
	if c < 0 {
		return []byte("null"), nil
	}
	return strconv.AppendInt(nil, int64(c), 10), nil
}

type filesJSON struct {
	New     int `json:"files_new"`
	Skipped int `json:"files_skipped"`
}

type restoredJSON struct {
	Version       int64 `json:"restored_version"`
	BlocksAdded   int   `json:"blocks_added"`
	BlocksRemoved int   `json:"blocks_removed"`
	RowsAdded     count `json:"rows_added"`
}

type mergeJSON struct {
	Segment    string   `json:"segment"`
	Inputs     []string `json:"inputs"`
	Rows       int64    `json:"rows"`
	Blocks     int      `json:"blocks"`
	Bytes      int64    `json:"bytes"`
	BlocksKept int      `json:"blocks_kept,omitempty"`
}

type pruningJSON struct {
	Blocks    countJSON `json:"blocks"`
	Blocklets countJSON `json:"blocklets"`
	Pages     countJSON `json:"pages"`
}

type countJSON struct {
	Total int `json:"total"`
	Kept  int `json:"kept"`
}

type loadJSON struct {
	Segment       *string         `json:"segment"`
	RowsRead      int64           `json:"rows_read"`
	RowsLoaded    int64           `json:"rows_loaded"`
	RowsRejected  int64           `json:"rows_rejected"`
	RowsFiltered  *int64          `json:"rows_filtered,omitempty"`
	Partitions    int             `json:"partitions"`
	PartitionRows []int64         `json:"partition_rows"`
	Blocks        int             `json:"blocks"`
	BytesIn       int64           `json:"bytes_in"`
	BytesOut      int64           `json:"bytes_out"`
	TasksReused   int             `json:"tasks_reused"`
	BadRecords    *badRecordsJSON `json:"bad_records,omitempty"`
}

type badRecordsJSON struct {
	Count  int64                   `json:"count"`
	Causes []causeJSON             `json:"causes"`
	First  []coordinator.BadRecord `json:"first"`
	Folder string                  `json:"folder,omitempty"`
}

type causeJSON struct {
	Column string `json:"column"`
	Reason string `json:"reason"`
	Count  int64  `json:"count"`
}

func reportJSONOf(report statement.Report) reportJSON {
	object := reportJSON{
		Statement: report.Statement, Table: report.Table, Status: report.Status, loadJSON: loadJSONOf(report.Load),
		changesJSON: changesJSONOf(report), DryRun: report.DryRun, Message: message(report), Seconds: seconds(report.Took), Warnings: orEmpty(report.Warnings),
		S3: report.Traffic,
	}
	if report.Load != nil && report.Filters {
		object.RowsFiltered = &report.Load.RowsFiltered
	}
	if object.filesJSON = (*filesJSON)(report.Files); report.Load != nil {
		object.RowsRemoved = (*count)(report.Load.RowsRemoved)
	}
	for _, merge := range report.Merges {
		object.Compactions = append(object.Compactions, mergeJSON(merge))
	}
	switch outcome := report.Outcome.(type) {
	case statement.SegmentsDeleted:
		object.Deleted = outcome.IDs
	case statement.Restored:
		object.restoredJSON = &restoredJSON{outcome.Version, outcome.BlocksAdded, outcome.BlocksRemoved, count(outcome.RowsAdded)}
		object.RowsRemoved = new(count(outcome.RowsRemoved))
	case statement.Exported:
		object.Folder, object.Next = outcome.Folder, outcome.Next
	case statement.Suggested:
		object.CreateTable, object.Options = outcome.CreateTable, outcome.Options
	case statement.Explained:
		object.Pruning = &pruningJSON{countJSON(outcome.Blocks), countJSON(outcome.Blocklets), countJSON(outcome.Pages)}
	}
	if report.Err != nil {
		object.Error, object.ErrorCode = report.Err.Error(), failure.CodeOf(report.Err).Name
	}
	return object
}

func loadJSONOf(result *coordinator.Result) *loadJSON {
	if result == nil {
		return nil
	}
	load := &loadJSON{
		TasksReused: result.TasksReused,
		RowsRead:    result.RowsRead, RowsLoaded: result.RowsLoaded, RowsRejected: result.RowsRejected,
		Partitions: len(result.PartitionRows), PartitionRows: orEmpty(result.PartitionRows),
		Blocks: result.Blocks, BytesIn: result.BytesIn, BytesOut: result.BytesOut,
	}
	if result.Segment != "" {
		load.Segment = &result.Segment
	}
	if bad := result.BadRecords; bad.Count > 0 {
		load.BadRecords = &badRecordsJSON{Count: bad.Count, Causes: []causeJSON{}, First: orEmpty(bad.First), Folder: bad.Folder}
		for _, cause := range bad.Causes {
			load.BadRecords.Causes = append(load.BadRecords.Causes, causeJSON(cause))
		}
	}
	return load
}

// orEmpty makes a missing list [] rather than null.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }
