package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
)

// verify is the last look before the commit: every row is accounted for,
// every block can be seen from here, and the input is as it was.
func (j *job) verify(ctx context.Context) error {
	defer j.timePhase("verify")()
	written := j.rowsInBlocks() + j.rowsOmitted()
	if j.options.DryRun {
		written = j.rowsKept()
	}
	if j.result.RowsRead != written+j.result.RowsRejected+j.result.RowsFiltered {
		return fmt.Errorf("internal error: %d rows were read, but %d written, %d dropped and %d filtered; nothing was committed",
			j.result.RowsRead, written, j.result.RowsRejected, j.result.RowsFiltered)
	}
	slices.SortFunc(j.blocks, func(a, b table.Block) int {
		return cmp.Or(cmp.Compare(a.Range, b.Range), cmp.Compare(a.Index, b.Index))
	})
	locations := make([]string, len(j.blocks))
	for i, block := range j.blocks {
		locations[i] = storage.Join(j.location(), block.Path)
	}
	err := storage.StatAll(ctx, j.env.Store, locations, func(i int, info storage.Info, err error) error {
		if isGone(info, err, j.blocks[i].Size) {
			return failure.Environment.Errorf("the block %q, which a worker wrote, is missing here or has another size; the coordinator and every worker must share the warehouse", locations[i])
		}
		return err
	})
	if err != nil {
		return err
	}
	return j.checkInput(ctx)
}

// checkInput fails if a file is not as it was listed.
func (j *job) checkInput(ctx context.Context) error {
	locations := make([]string, len(j.listed))
	for i, file := range j.listed {
		locations[i] = file.Location
	}
	return storage.StatAll(ctx, j.env.Store, locations, func(i int, info storage.Info, err error) error {
		if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Same(j.listed[i].Info()) {
			return inputChanged(locations[i])
		}
		return err
	})
}

// checkSameRows compares a compaction's output with what the log says of its input.
func (j *job) checkSameRows(inputs []table.Block) error {
	var rows int64
	for _, block := range inputs {
		if block.Rows < 0 {
			return nil
		}
		rows += block.Rows
	}
	if rows != j.rowsInBlocks() {
		return failure.BadInput.Errorf("the log gives the segments %d rows, but their blocks hold %d; nothing was compacted", rows, j.rowsInBlocks())
	}
	return nil
}

// isGone reports whether Stat has shown a file to be missing, or of another size.
func isGone(info storage.Info, err error, size int64) bool {
	return errors.Is(err, fs.ErrNotExist) || err == nil && info.Size != size
}

func inputChanged(location string) error {
	return failure.InputChanged.Errorf("the input %q changed during the load; load it again once nothing writes to it", location)
}
