package task

import "github.com/carbonload/carbonload/internal/table"

// FinishedBlock is a durable block of a range whose Write is still under way.
type FinishedBlock struct {
	table.Block
	// FirstRow counts the rows of the range that come before the block.
	FirstRow int64 `json:"first_row"`
}

// Kept counts the first blocks of a range, which an earlier coordinator had written, and their rows.
type Kept struct {
	Blocks int   `json:"blocks"`
	Rows   int64 `json:"rows"`
}
