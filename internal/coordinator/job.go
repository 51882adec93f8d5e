package coordinator

import (
	"encoding/json"
	"io"

	"github.com/carbonload/carbonload/internal/expr"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Load is one LOAD DATA, INSERT or EXPORT.
type Load struct {
	// Name is "database.table", for logs.
	Name  string
	Table *table.Snapshot
	// Export, if set, is the location of a folder that takes the rows in CarbonData's own format. Table then only
	// gives the columns and properties.
	Export string
	// Paths are the absolute locations of files, folders and globs.
	Paths []string
	// Listed, if not nil, are the files to take of those that Paths have. A load under SKIP_LOADED_FILES
	// needs it unless its table is new, and fails with table.ErrNoNewFiles if it is empty.
	Listed []source.File
	// Model is that of source.Spec. It comes with Listed, and no Paths.
	Model json.RawMessage
	// Stdin, if not nil, is read to its end as one more file.
	Stdin io.Reader
	// Blocks, if not nil, are read in place of files.
	Blocks *table.Contents
	// Query, if not nil, makes the columns that are not Static out of those of the input, which may then be empty.
	Query *expr.Spec
	// Guess is set if the types of the query's input were inferred from a part of it.
	Guess *source.Guess
	// Static gives the text of the partition columns that the statement fixes. Nil is NULL.
	Static    map[string]*string
	Overwrite bool
	// DeleteOn has that option's condition as its Where, and no columns yet. A Query ends with those of ExtraNames.
	DeleteOn *expr.Spec
	// Options are as parsed, except that BadRecordPath is absolute.
	Options schema.LoadOptions
}

// Result says what a load or a compaction did. After a failure it holds what was known by then.
type Result struct {
	// Segment is empty if nothing was committed.
	Segment string
	// RowsRead counts good and bad records. A bad one that FORCE kept is in RowsLoaded and in BadRecords.
	RowsRead, RowsLoaded, RowsRejected int64
	// RowsFiltered counts those that a WHERE dropped. With the loaded and the rejected, they are all that were read.
	RowsFiltered      int64
	BytesIn, BytesOut int64
	Blocks            int
	// RowsRemoved is set for an overwrite that succeeded: the rows that it replaced, or -1 if they are unknown.
	RowsRemoved *int64
	// Changes is set for an upsert and for a Change. An upsert's RowsLoaded include those that lost to another, and those that only deleted.
	Changes *Changes
	// PartitionRows has the rows of each partition, empty ones included.
	PartitionRows []int64
	// TasksReused counts the splits, combined runs and ranges that were taken over from a coordinator that had stopped.
	TasksReused int
	BadRecords  BadRecords
	Warnings    []string
}

// BadRecords sums up the records that could not be converted.
type BadRecords struct {
	Count int64
	// Causes has the commonest first.
	Causes []Cause
	// First holds the first few, in input order.
	First []BadRecord
	// Folder is where the redirected records and the log are, if any were written.
	Folder string
}

// Cause counts the bad records that share a column and a reason.
type Cause struct {
	// Column is empty when whole records are at fault.
	Column, Reason string
	Count          int64
}

// BadRecord is one line of the bad record log. Value may hold any text.
type BadRecord struct {
	File   string `json:"file"`
	Line   int64  `json:"line"`
	Column string `json:"column"`
	Value  string `json:"value"`
	Reason string `json:"reason"`
	Hint   string `json:"hint,omitempty"`
}

// Progress follows a job through its phases, one at a time. It is called from one goroutine.
type Progress interface {
	// Begin starts a phase, such as "scan", that has total units of work: "bytes" or "rows".
	Begin(phase string, total int64, unit string)
	// Advance gives the units done so far. They may fall when work is redone.
	Advance(done int64)
	// End ends the phase, which is complete if ok.
	End(ok bool)
}
