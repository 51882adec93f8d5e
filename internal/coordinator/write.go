package coordinator

import (
	"context"

	"github.com/carbonload/carbonload/internal/scheduler"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/task"
)

// runSource is what write tasks take their runs from: the scans, or a combine phase behind them.
type runSource interface {
	// prepare makes whatever runs are lost or not yet made, and tells each write which to merge.
	prepare(ctx context.Context, writes []task.Write) error
	// lose takes a run that a write of the last prepare could not read.
	lose(task.LostRun)
}

// write has workers merge each range of the runs into blocks. It works in
// rounds: those that met a lost run go again once that has been made anew.
func (j *job) write(ctx context.Context, l layout) error {
	scans := &scannedRuns{job: j, layout: l, remakes: make([]int, len(j.splits)), lost: map[int]string{}}
	var writes []task.Write
	for _, split := range j.splits {
		stretch := split.assignment.stretch
		if split.tally.Rows > 0 && (len(writes) == 0 || writes[len(writes)-1].Range < stretch) {
			for slice := range l.bounds.Ranges {
				writes = append(writes, task.Write{Range: stretch + slice})
			}
		}
	}
	writes, err := j.recallRanges(ctx, writes)
	if err != nil {
		return err
	}
	var source runSource = scans
	if scans.count()*l.bounds.Ranges > j.env.combineAbove() && l.bounds.Ranges > 1 {
		source = newCombinedRuns(scans)
	}
	for len(writes) > 0 {
		if err := source.prepare(ctx, writes); err != nil {
			return err
		}
		var again []task.Write
		for _, write := range writes {
			write.Peers = task.Peers(len(writes))
			j.scheduler.Add(scheduler.NewOrder(write, func(result task.Written) error {
				if result.Lost != nil {
					again = append(again, write)
					source.lose(*result.Lost)
					return nil
				}
				j.noteRange(write, result.Blocks)
				j.addBlocks(result.Blocks)
				return nil
			}).WithOffers(j.noteBlocks))
		}
		if err := j.phase(ctx, string(task.WriteKind), j.rowsKept()-j.rowsInBlocks(), "rows"); err != nil {
			return err
		}
		writes = again
	}
	return nil
}

func (j *job) addBlocks(blocks []table.Block) {
	j.blocks = append(j.blocks, blocks...)
	for _, block := range blocks {
		j.result.PartitionRows[block.Range] += block.Rows
	}
}

func (j *job) rowsInBlocks() (rows int64) {
	for _, block := range j.blocks {
		rows += block.Rows
	}
	return rows
}
