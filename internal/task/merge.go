package task

import "github.com/carbonload/carbonload/internal/table"

// Merge turns blocks that are sorted already into those of one range, with no run in between.
type Merge struct {
	// Chains divide the input. Each is whole files, whose rows should follow one another in the plan's order.
	Chains []Split `json:"chains"`
}

// Merged is the result of a Merge.
type Merged struct {
	Rows   int64         `json:"rows"`
	Blocks []table.Block `json:"blocks,omitempty"`
	// Declined, if set, says why the task made nothing. The rows must then be sorted.
	Declined string `json:"declined,omitempty"`
}

// MergeKind is the kind of a Merge.
const MergeKind Kind = "merge"

// Kind implements Work.
func (Merge) Kind() Kind    { return MergeKind }
func (Merge) yields(Merged) {}
