package statement

import (
	"time"

	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/query"
	"github.com/carbonload/carbonload/internal/storage"
)

// Status is how a statement ended.
type Status string

// The statuses. Only a load ends in PartialSuccess or AlreadyLoaded.
const (
	Success        Status = "success"
	PartialSuccess Status = "partial_success"
	AlreadyLoaded  Status = "already_loaded"
	Failed         Status = "failed"
)

// Report says what one statement did.
type Report struct {
	// Statement is the statement's kind, such as "LOAD".
	Statement string
	// Table is "database.table", or empty if the statement is about no table.
	Table  string
	Status Status
	// Outcome is nil when rows, Load or Merges tell all.
	Outcome  Outcome
	Warnings []string
	Took     time.Duration
	// Traffic is what the statement, and the attempts whose results it took, asked of stores of objects.
	Traffic storage.Traffic
	// Err is set when Status is Failed.
	Err error

	// Load is set for every statement that loads rows, also a failed one. Filters says that it is one that can have a WHERE.
	Load    *coordinator.Result
	Filters bool
	// Files is set once a load under SKIP_LOADED_FILES has chosen its own.
	Files *FileCounts
	// DryRun says that the statement was asked to change nothing.
	DryRun bool
	// Merges are the compactions committed, by COMPACT or by AUTO_LOAD_MERGE.
	Merges []Merge

	// committed says that the statement changed the warehouse.
	committed bool
}

// commit notes that the statement changed the warehouse, and how.
func (r *Report) commit(outcome Outcome) { r.committed, r.Outcome = true, outcome }

func (r *Report) table() Object { return Object{Kind: "table", Name: r.Table} }

// Merge is one committed compaction.
type Merge struct {
	Segment string
	Inputs  []string
	Rows    int64
	Blocks  int
	Bytes   int64
	// BlocksKept counts those of Blocks that had nothing to merge with, and so were not written again.
	BlocksKept int
}

// Outcome is what a statement did, as one of the types below.
type Outcome any

// Object is a table, a temporary view or a database.
type Object struct{ Kind, Name string }

// The outcomes that need no more than their object.
type (
	// Created is the outcome of CREATE.
	Created Object
	// AlreadyExists is the outcome of a CREATE ... IF NOT EXISTS that did nothing.
	AlreadyExists Object
	// Altered is the outcome of ALTER.
	Altered Object
	// Unchanged is the outcome of an ADD COLUMNS IF NOT EXISTS that did nothing.
	Unchanged Object
	// NotFound is the outcome of a DROP ... IF EXISTS that did nothing.
	NotFound Object
	// Refreshed is the outcome of REFRESH TABLE.
	Refreshed Object
	// Using is the outcome of USE.
	Using Object
)

// Dropped is the outcome of DROP.
type Dropped struct {
	Object Object
	// Tables counts those that went with a database.
	Tables int
	// KeptAt is where the files of a table made with LOCATION stay.
	KeptAt string
}

// LabelRepeated is the outcome of a LOAD whose label the table has already.
type LabelRepeated struct{ Label string }

// DefaultSet is the outcome of a SET whose key stands for a load option.
type DefaultSet struct{ Option, Value string }

// Staged is the outcome of a LOAD into a staging table.
type Staged struct {
	Files int
	Bytes int64
}

// Suggested is the outcome of DESCRIBE for files: a statement that creates a table for their rows,
// and the options that a LOAD into it needs besides those that were given.
type Suggested struct {
	CreateTable string
	Options     map[string]string
}

// NothingToCompact is the outcome of a MINOR or MAJOR compaction for which no segments qualify.
type NothingToCompact struct{ Major bool }

// SegmentsDeleted is the outcome of DELETE.
type SegmentsDeleted struct{ IDs []string }

// Cleaned is the outcome of CLEAN FILES.
type Cleaned struct {
	// Uploads counts the unfinished ones, in a store of objects.
	Uploads int
	Files   int
	Bytes   int64
	// RetainedFiles were removed from the table less than Retention ago.
	RetainedFiles int
	Retention     time.Duration
}

// Explained is the outcome of EXPLAIN.
type Explained query.Explanation
