package coordinator

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// A process that works alone puts no runs in a bucket. Those of a resumable load must outlive it, so they
// get a folder in scratch that is named after the table and the load, where a rerun on this machine finds them.

func (j *job) keepsRunsInScratch() bool {
	return j.env.Alone && j.env.Store.Capabilities(j.table.Location).Objects
}

// scratchRuns returns the scratch folder, and what comes before a load's id in the name of its folder there.
func (j *job) scratchRuns() (scratch, prefix string) {
	table := sha256.Sum256([]byte(j.table.Location))
	return cmp.Or(j.env.Scratch, os.TempDir()), fmt.Sprintf("carbonload-runs-%x-", table[:8])
}

func (j *job) planScratchRuns(ctx context.Context) (err error) {
	if !j.keepsRunsInScratch() {
		return nil
	}
	j.sweepScratchRuns(ctx)
	scratch, prefix := j.scratchRuns()
	if j.plan.RunDir, err = filepath.Abs(filepath.Join(scratch, prefix+j.load.ID())); err == nil {
		err = os.MkdirAll(j.plan.RunDir, 0o700)
	}
	if err != nil {
		return failure.Environment.Errorf("cannot keep runs in --scratch: %w", err)
	}
	return nil
}

// sweepScratchRuns deletes the runs of those of the table's loads that have ended, here or elsewhere.
func (j *job) sweepScratchRuns(ctx context.Context) {
	scratch, prefix := j.scratchRuns()
	tree := loaddir.Tree{Store: j.env.Store, Table: j.table.Location}
	entries, _ := os.ReadDir(scratch) // what is missed goes with the next load
	for _, entry := range entries {
		id, ok := strings.CutPrefix(entry.Name(), prefix)
		if !ok || !loaddir.IsID(id) {
			continue
		}
		if _, err := j.env.Store.Stat(ctx, tree.WorkDir(id)); errors.Is(err, fs.ErrNotExist) {
			_ = os.RemoveAll(filepath.Join(scratch, entry.Name()))
		}
	}
}
