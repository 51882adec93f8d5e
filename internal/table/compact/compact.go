// Package compact chooses the segments that a compaction merges.
package compact

import (
	"context"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Choice is some segments to merge into one.
type Choice struct {
	// Inputs are the ids of the segments, oldest first, and Blocks the blocks to merge, in order.
	Inputs []string
	Blocks []table.Block
	// Kept are their other blocks, which join the merged segment as they are.
	Kept  []table.Block
	Major bool

	partitionBy []schema.Column
}

func choiceOf(s *table.Snapshot, inputs []table.Segment) *Choice {
	choice := &Choice{}
	for _, segment := range inputs {
		choice.Inputs = append(choice.Inputs, segment.ID)
		choice.Blocks = append(choice.Blocks, segment.Blocks...)
	}
	choice.leaveLonePartitions(s)
	return choice
}

// Edit returns the edit that puts the merged blocks in place of the inputs.
func (c *Choice) Edit(merged []table.Block, started time.Time) table.Edit {
	merged, kept := interleave(merged, c.Kept, c.partitionBy)
	return table.Edit{Kind: table.Compaction, Adds: merged, Keeps: kept, Removes: table.Scope{Segments: c.Inputs}, Started: started, Major: c.Major}
}

// Repeat has merge commit one choice after another, since a merged segment may complete the next level.
func Repeat(ctx context.Context, snapshot *table.Snapshot, policy Policy, merge func(*table.Snapshot, *Choice) error) error {
	// Each merge leaves fewer segments, so this bound only keeps a stream of new loads from holding the job forever.
	for range snapshot.Segments() {
		settings, err := snapshot.Definition.Settings()
		if err != nil {
			return failure.Usage.Mark(err)
		}
		choice := policy(snapshot, settings)
		if choice == nil {
			break
		}
		if err := merge(snapshot, choice); err != nil {
			return err
		}
		if snapshot, err = snapshot.Refresh(ctx); err != nil {
			return err
		}
	}
	return nil
}
