package coordinator

import (
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
)

// maxChains is about where reading blocks side by side stops being cheaper than sorting them.
const maxChains = 16

// planChains divides a compaction's blocks, which are the plan's files, into the ranges that they were
// written in. It finds none unless every block says that it has the order that is wanted now.
func (j *job) planChains(blocks []table.Block) {
	order := j.storedOrder()
	var chains []task.Split
	for i, block := range blocks {
		if sortedBy := j.plan.Files[i].SortedBy; len(sortedBy) < len(order) || !slices.Equal(sortedBy[:len(order)], order) {
			return
		}
		if i == 0 || block.Segment != blocks[i-1].Segment || block.Range != blocks[i-1].Range {
			chains = append(chains, task.Split{From: task.Position{File: i}})
		}
		chains[len(chains)-1].To.File = i + 1
	}
	if len(chains) <= maxChains {
		j.chains = chains
	}
}

// storedOrder names the columns that a block of this job is sorted by.
func (j *job) storedOrder() (names []string) {
	for _, place := range j.plan.SortKey {
		if stored := j.plan.Schema.Columns; place < len(stored) {
			names = append(names, stored[place].Name)
		}
	}
	return names
}

// mergeChains makes the blocks that a sort would make, without one. It reports false if a sort is needed after all.
func (j *job) mergeChains(ctx context.Context, l layout) (done bool, err error) {
	if len(j.chains) == 0 || l.ranges > 1 || l.streams {
		return false, nil
	}
	j.scheduler.Add(scheduler.NewOrder(task.Merge{Chains: j.chains}, func(merged task.Merged) error {
		if done = merged.Declined == ""; !done {
			j.env.Log.Debug("sorting the blocks instead of merging them", "reason", merged.Declined)
			return nil
		}
		j.splits, j.result.RowsRead = []provenSplit{{tally: task.Tally{Records: merged.Rows, Rows: merged.Rows}}}, merged.Rows
		j.addBlocks(merged.Blocks)
		return nil
	}))
	err = j.phase(ctx, string(task.MergeKind), j.result.BytesIn, "bytes")
	return done, err
}
