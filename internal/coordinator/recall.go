package coordinator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/shuffle"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
	"github.com/carbonload/carbonload/pkg/rangepart"
)

// Each phase notes its results in the journal, and recalls those of earlier terms. A key names the work
// and not the task, whose number differs from term to term. A note counts only while its files are there.

const boundsKey = "bounds"

// sampledBounds is findBounds, unless an earlier term has found them.
func (j *job) sampledBounds(ctx context.Context, ranges int) (bounds task.Bounds, err error) {
	if j.journal == nil {
		return j.findBounds(ctx, ranges)
	}
	known := j.journal.recall(boundsKey, &bounds)
	if known && bounds.Location != "" {
		_, err = task.Read[rangepart.Bounds](ctx, j.env.Store, bounds.Location)
	}
	if !known || err != nil {
		if bounds, err = j.findBounds(ctx, ranges); err != nil {
			return bounds, err
		}
		j.journal.note(boundsKey, bounds)
	}
	j.journal.scope = storage.Base(bounds.Location) + " "
	return bounds, nil
}

// splitNote is an outcome in the journal.
type splitNote struct {
	Tally  task.Tally    `json:"tally"`
	Runs   []shuffle.Run `json:"runs,omitempty"`
	Blocks []table.Block `json:"blocks,omitempty"`
}

// splitKey leaves out where the split starts, since a seam may move that. The seams of recalled splits are checked again.
func splitKey(a assignment) string {
	return fmt.Sprintf("split %d %d %d", a.stretch, a.input.Split.To.File, a.input.Split.To.Offset)
}

func (j *job) noteSplit(a assignment, made outcome) {
	if made.tally.Flaw == nil { // a flaw may be one of memory, which a rerun may have more of
		j.journal.note(splitKey(a), splitNote{made.tally, made.runs, made.blocks})
	}
}

// recallSplits returns the outcome of each assignment that has one. Their runs are looked for only once they are needed.
func (j *job) recallSplits(ctx context.Context, assignments []assignment) ([]*outcome, error) {
	outcomes := make([]*outcome, len(assignments))
	if !j.journal.resumed() {
		return outcomes, nil
	}
	return outcomes, pipeline.ForEach(len(assignments), pipeline.StorageCalls, func(i int) error {
		var note splitNote
		if !j.journal.recall(splitKey(assignments[i]), &note) {
			return nil
		}
		if note.Tally.Spool != "" {
			if _, err := j.env.Store.Stat(ctx, note.Tally.Spool); errors.Is(err, fs.ErrNotExist) {
				return nil
			} else if err != nil {
				return err
			}
		}
		intact, err := j.intactBlocks(ctx, note.Blocks)
		if err == nil && intact == len(note.Blocks) {
			outcomes[i] = &outcome{tally: note.Tally, runs: note.Runs, blocks: note.Blocks, reused: true}
		}
		return err
	})
}

// intactBlocks counts the blocks before the first that is missing or has another size.
func (j *job) intactBlocks(ctx context.Context, blocks []table.Block) (int, error) {
	gone := make([]bool, len(blocks))
	err := pipeline.ForEach(len(blocks), pipeline.StorageCalls, func(i int) error {
		info, err := j.env.Store.Stat(ctx, j.table.Locate(blocks[i]))
		if gone[i] = isGone(info, err, blocks[i].Size); gone[i] {
			return nil
		}
		return err
	})
	return slices.Index(append(gone, true), true), err
}

func combineKey(firstSplit, endSplit, band int) string {
	return fmt.Sprintf("combine %d %d %d", firstSplit, endSplit, band)
}

// recall takes those of the bands' runs that earlier terms have made.
func (c *combinedRuns) recall(ctx context.Context, bands map[int]bool) error {
	j := c.job
	for i := range c.runs {
		if band, first := i/c.groups, i%c.groups*c.groupSize; bands[band] {
			j.journal.recall(combineKey(first, min(first+c.groupSize, len(j.splits)), band), &c.runs[i])
		}
	}
	err := c.findMissing(ctx)
	for _, run := range c.runs {
		if run.Name != "" {
			j.result.TasksReused++
		}
	}
	return err
}

// A range's blocks are noted by their first row. Its order is always the same, so blocks of several attempts fit together.
func blockKey(rangeNumber int, firstRow int64) string {
	return fmt.Sprintf("block %d %d", rangeNumber, firstRow)
}

// rangeKey has the totals of a range that is complete.
func rangeKey(rangeNumber int) string { return fmt.Sprint("range ", rangeNumber) }

// noteBlocks takes blocks from a Write that is under way, and whose result may never be accepted.
func (j *job) noteBlocks(blocks []task.FinishedBlock) {
	for _, block := range blocks {
		j.journal.note(blockKey(block.Range, block.FirstRow), block.Block)
		j.load.Discard(block.Block)
	}
}

func (j *job) noteRange(write task.Write, blocks []table.Block) {
	if j.journal == nil {
		return
	}
	all := write.Kept
	for _, block := range blocks {
		j.journal.note(blockKey(write.Range, all.Rows), block)
		all.Blocks, all.Rows = all.Blocks+1, all.Rows+block.Rows
	}
	j.journal.note(rangeKey(write.Range), all)
}

// recallRanges takes the blocks that earlier terms have written, and returns what is left of the writes.
func (j *job) recallRanges(ctx context.Context, writes []task.Write) (left []task.Write, err error) {
	if !j.journal.resumed() {
		return writes, nil
	}
	kept := make([][]table.Block, len(writes))
	err = pipeline.ForEach(len(writes), pipeline.StorageCalls, func(i int) error {
		blocks := j.notedBlocks(writes[i].Range)
		intact, err := j.intactBlocks(ctx, blocks)
		kept[i] = blocks[:intact]
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, write := range writes {
		j.addBlocks(kept[i])
		write.Kept = task.Kept{Blocks: len(kept[i]), Rows: j.result.PartitionRows[write.Range]}
		var all task.Kept
		if j.journal.recall(rangeKey(write.Range), &all) && all == write.Kept {
			j.result.TasksReused++
		} else {
			left = append(left, write)
		}
	}
	return left, nil
}

// notedBlocks returns a range's blocks up to the first that has no note.
func (j *job) notedBlocks(rangeNumber int) (blocks []table.Block) {
	for rows := int64(0); ; {
		var block table.Block
		if !j.journal.recall(blockKey(rangeNumber, rows), &block) || block.Index != len(blocks) {
			return blocks
		}
		blocks, rows = append(blocks, block), rows+block.Rows
	}
}
