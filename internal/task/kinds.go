package task

import (
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/table"
)

// Input is what a task reads.
type Input struct {
	Split Split `json:"split"`
	// Proven says that a record is known to start at Split.From.
	Proven bool `json:"proven,omitempty"`
}

// Peers is the number of tasks in a phase. The fewer they are, the more of a worker each should use.
type Peers int

// Sample draws keys from a split: from a window in every Stride bytes, or from all of it
// if the window is as long. Files in which a window is not cheap are read whole.
type Sample struct {
	Split     Split `json:"split"`
	Stride    int64 `json:"stride"`
	Window    int64 `json:"window"`
	MaxPoints int   `json:"max_points"`
	MaxBytes  int   `json:"max_bytes"`
}

// Sampled is the result of a Sample.
type Sampled struct {
	// Keys holds a row for each key that was drawn, in order.
	Keys     shuffle.Run `json:"keys,omitzero"`
	KeyBytes int64       `json:"key_bytes"`
}

// Cut merges the samples and cuts them into bounds.
type Cut struct {
	// Samples has a run from each Sampled.
	Samples Runs `json:"samples"`
	Ranges  int  `json:"ranges"`
}

// Divided is the result of a Cut.
type Divided struct {
	Bounds Bounds `json:"bounds,omitzero"`
	// Lost, if set, says that the task made nothing.
	Lost *LostRun `json:"lost,omitempty"`
}

// Bounds divide rows into ranges, which may be fewer than a Cut asked for.
type Bounds struct {
	// Location is that of the rangepart.Bounds. It is empty when there are none, and so one range.
	Location string `json:"location,omitempty"`
	Ranges   int    `json:"ranges"`
}

// Scan sorts a split into runs, each with a slice for each range.
type Scan struct {
	Input  Input  `json:"input"`
	Bounds Bounds `json:"bounds"`
	// MaxRuns is how many runs the task may make. The last takes all the rows that are left.
	MaxRuns int   `json:"max_runs"`
	Peers   Peers `json:"peers"`
}

// Scanned is the result of a Scan. Its runs are in input order.
type Scanned struct {
	Tally Tally         `json:"tally"`
	Runs  []shuffle.Run `json:"runs,omitempty"`
}

// Runs names the runs First up to End of a list.
type Runs struct {
	// List is the location of a []shuffle.Run.
	List  string `json:"list"`
	First int    `json:"first"`
	End   int    `json:"end"`
}

// Combine merges adjacent slices of some runs into one run, in which they count from 0.
type Combine struct {
	Runs       Runs `json:"runs"`
	FirstSlice int  `json:"first_slice"`
	EndSlice   int  `json:"end_slice"`
}

// Combined is the result of a Combine.
type Combined struct {
	Run shuffle.Run `json:"run,omitzero"`
	// Lost, if set, says that the task made nothing.
	Lost *LostRun `json:"lost,omitempty"`
}

// Write merges one slice of some runs into the blocks of a range.
type Write struct {
	Range int   `json:"range"`
	Runs  Runs  `json:"runs"`
	Slice int   `json:"slice"`
	Peers Peers `json:"peers"`
	// Kept is not written again, and is not in the result.
	Kept Kept `json:"kept,omitzero"`
}

// Written is the result of a Write.
type Written struct {
	Blocks []table.Block `json:"blocks,omitempty"`
	// Lost, if set, says that the task made nothing.
	Lost *LostRun `json:"lost,omitempty"`
}

// LostRun is a run that is missing or damaged, and so must be made again.
type LostRun struct {
	// Index is its place in the list of runs.
	Index  int    `json:"index"`
	Reason string `json:"reason"`
}

// Stream turns a split straight into the blocks of a range, in input order.
type Stream struct {
	Input Input `json:"input"`
	Range int   `json:"range"`
	Peers Peers `json:"peers"`
	// Unsorted keeps the blocks from declaring the order of the plan's Settings.
	Unsorted bool `json:"unsorted,omitempty"`
}

// Streamed is the result of a Stream.
type Streamed struct {
	Tally  Tally         `json:"tally"`
	Blocks []table.Block `json:"blocks,omitempty"`
}

// Check reads a split and only counts.
type Check struct {
	Input  Input  `json:"input"`
	Bounds Bounds `json:"bounds"`
}

// Checked is the result of a Check.
type Checked struct {
	Tally Tally `json:"tally"`
	// RangeRows has a count for each range of the Bounds.
	RangeRows []int64 `json:"range_rows"`
}

// The kinds of task.
const (
	SampleKind  Kind = "sample"
	CutKind     Kind = "cut"
	ScanKind    Kind = "scan"
	CombineKind Kind = "combine"
	WriteKind   Kind = "write"
	StreamKind  Kind = "stream"
	CheckKind   Kind = "check"
)

// Kind implements Work.
func (Sample) Kind() Kind     { return SampleKind }
func (Sample) yields(Sampled) {}

// Kind implements Work.
func (Cut) Kind() Kind     { return CutKind }
func (Cut) yields(Divided) {}

// Kind implements Work.
func (Scan) Kind() Kind     { return ScanKind }
func (Scan) yields(Scanned) {}

// Kind implements Work.
func (Combine) Kind() Kind      { return CombineKind }
func (Combine) yields(Combined) {}

// Kind implements Work.
func (Write) Kind() Kind     { return WriteKind }
func (Write) yields(Written) {}

// Kind implements Work.
func (Stream) Kind() Kind      { return StreamKind }
func (Stream) yields(Streamed) {}

// Kind implements Work.
func (Check) Kind() Kind     { return CheckKind }
func (Check) yields(Checked) {}
