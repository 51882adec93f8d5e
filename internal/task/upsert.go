package task

import (
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/upsert"
)

// Keys sorts an upsert.Entry for each row of a split into a run, with a slice for each bucket of keys.
type Keys struct {
	Input   Input         `json:"input"`
	Places  upsert.Places `json:"places"`
	Buckets int           `json:"buckets"`
	// Zone goes into each entry, and so does the number of its file plus FirstFile.
	Zone      int `json:"zone"`
	FirstFile int `json:"first_file,omitempty"`
	// Stored says that the files are the table's blocks. Filter is then the location of an upsert.Filter, if there is one.
	Stored bool   `json:"stored,omitempty"`
	Filter string `json:"filter,omitempty"`
}

// Keyed is the result of a Keys.
type Keyed struct {
	Tally Tally `json:"tally"`
	// Runs has one run, or none if there are no entries.
	Runs []shuffle.Run `json:"runs,omitempty"`
	// Spans enclose the keys, unless they are Stored.
	Spans []upsert.Span `json:"spans,omitempty"`
}

// Filter makes an upsert.Filter of all the entries in some runs.
type Filter struct {
	Runs    Runs `json:"runs"`
	Buckets int  `json:"buckets"`
}

// Filtered is the result of a Filter.
type Filtered struct {
	Location string `json:"location,omitempty"`
	// Lost, if set, says that the task made nothing.
	Lost *LostRun `json:"lost,omitempty"`
}

// Resolve finds the rows that lose among the entries of one bucket.
type Resolve struct {
	// Runs has the input's in order, and then the table's.
	Runs   Runs `json:"runs"`
	Bucket int  `json:"bucket"`
	Zones  int  `json:"zones"`
}

// Resolved is the result of a Resolve.
type Resolved struct {
	// Losers holds their positions in order, with a slice for each zone.
	Losers shuffle.Run   `json:"losers,omitzero"`
	Counts upsert.Counts `json:"counts"`
	// ByFile counts the losers in each of the table's blocks.
	ByFile map[int]int64 `json:"by_file,omitempty"`
	// Lost, if set, says that the task made nothing.
	Lost *LostRun `json:"lost,omitempty"`
}

// Omissions name the rows that a plan's tasks leave out as they read.
type Omissions struct {
	// Runs are the Losers of each Resolve.
	Runs []shuffle.Run `json:"runs"`
	// ZoneEnds has the end of each zone's split.
	ZoneEnds []Position `json:"zone_ends"`
	// Numbers has the number that each of the plan's files goes by in these. If it is empty, that is its own.
	Numbers []int `json:"numbers,omitempty"`
}

// The kinds of task that only an upsert has.
const (
	KeysKind    Kind = "keys"
	FilterKind  Kind = "filter"
	ResolveKind Kind = "resolve"
)

// Kind implements Work.
func (Keys) Kind() Kind   { return KeysKind }
func (Keys) yields(Keyed) {}

// Kind implements Work.
func (Filter) Kind() Kind      { return FilterKind }
func (Filter) yields(Filtered) {}

// Kind implements Work.
func (Resolve) Kind() Kind      { return ResolveKind }
func (Resolve) yields(Resolved) {}
