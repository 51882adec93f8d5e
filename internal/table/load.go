package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// outcome is how far a load has come.
type outcome int

const (
	pending outcome = iota
	committed
	// unknown means that the commit may have happened, or may yet.
	unknown
	abandoned
	// suspended means that the load is left for a rerun.
	suspended
)

// Load is the right to write blocks into a table's folder and to commit them once.
// It is not safe for concurrent use.
type Load struct {
	base          *Snapshot
	tree          loaddir.Tree
	id            string
	stopHeartbeat func() error

	outcome         outcome
	kept, discarded []Block

	// term is nil unless the load is resumable.
	term   *loaddir.Term
	sealed bool
}

// Begin claims a work folder for one load, and keeps a heartbeat there until Close.
func (s *Snapshot) Begin(ctx context.Context) (*Load, error) {
	load := &Load{base: s, tree: loaddir.Tree(s.log), id: loaddir.NewID()}
	stop, err := load.tree.StartHeartbeat(ctx, load.id)
	if err != nil {
		return nil, errors.Join(err, load.tree.RemoveWork(context.WithoutCancel(ctx), load.id))
	}
	load.stopHeartbeat = sync.OnceValue(stop)
	return load, nil
}

// ID is unique, and safe in paths and NATS subjects. loaddir.BlockPath says where the load's blocks go.
func (l *Load) ID() string { return l.id }

// WorkDir is the absolute location of a folder for the load's plans and runs.
func (l *Load) WorkDir() string { return l.tree.WorkDir(l.id) }

// Discard tells Close of blocks that were written and will not be committed.
func (l *Load) Discard(blocks ...Block) { l.discarded = append(l.discarded, blocks...) }

// Commit makes an edit visible and returns its segment's id. An error means that nothing was
// committed, unless its class is failure.UnknownOutcome. See also AlreadyLoadedError and ErrConflict.
func (l *Load) Commit(ctx context.Context, edit Edit) (segment string, err error) {
	if l.outcome != pending {
		return "", errors.New("the load has already been committed or closed")
	}
	if err := l.check(edit); err != nil {
		return "", err
	}
	if err := l.Seal(ctx); err != nil {
		return "", err
	}
	if segment, err = l.commitWithFiles(ctx, edit); err != nil {
		if failure.ClassOf(err) == failure.UnknownOutcome {
			l.outcome = unknown
		}
		return "", err
	}
	l.outcome, l.kept = committed, edit.written()
	return segment, nil
}

// owns reports whether a block is in one of the load's folders. Only there does a fence protect it from being cleaned.
func (l *Load) owns(block Block) bool {
	id, ok := loaddir.LoadOf(block.Path)
	return ok && id == l.id && fs.ValidPath(block.Path)
}

// check refuses an edit that would damage the table.
func (l *Load) check(edit Edit) error {
	seen := map[string]bool{}
	for _, block := range edit.written() {
		if !l.owns(block) {
			return fmt.Errorf("the block %q is not in a folder of load %s", block.Path, l.id)
		}
		if seen[block.Path] {
			return fmt.Errorf("the block %q is given twice", block.Path)
		}
		seen[block.Path] = true
		if len(block.PartitionValues) != len(l.base.Definition.PartitionBy) || !l.base.namesPartition(block.PartitionValues) {
			return fmt.Errorf("the block %q does not have one value for each partition column", block.Path)
		}
	}
	switch {
	case slices.ContainsFunc(edit.Replaces, func(r Replacement) bool { return len(r.Old) == 0 || len(r.New) == 0 }):
		return errors.New("a replacement must have old blocks and new ones")
	case edit.Kind == Write, edit.Kind == Deletion && edit.Reads.Blocks != nil && len(edit.Adds) == 0:
		return nil
	case edit.Kind != Compaction || len(edit.Removes.Segments) == 0:
		return errors.New("a load's edit must write rows, change rows or compact segments")
	}
	before, _ := totals(l.base.blocksIn(edit.Removes))
	if after, _ := totals(slices.Concat(edit.Adds, edit.Keeps)); before >= 0 && after != before {
		return fmt.Errorf("the compaction wrote %d rows in place of %d", after, before)
	}
	return nil
}

// Close ends the load, even if ctx is cancelled. It removes the work folder and whatever the load's block
// folders hold that was not committed. If the commit's outcome is unknown, it leaves those for CLEAN FILES.
func (l *Load) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	stopErr := l.stopHeartbeat()
	if l.outcome == pending {
		l.outcome = abandoned
	}
	if l.term != nil {
		if ours, err := l.release(ctx); !ours {
			return errors.Join(stopErr, err)
		}
	}
	var err error
	if l.outcome != unknown {
		err = l.removeLeftovers(ctx)
	}
	if l.outcome == unknown || err != nil {
		l.tree.Disown(ctx, l.id)
	}
	if l.outcome == abandoned && l.base.state.IsDraft() {
		l.tree.RemoveIfEmpty(ctx, loaddir.WorkRoot, "")
	}
	return errors.Join(stopErr, err)
}

func (l *Load) removeLeftovers(ctx context.Context) error {
	var aborting sync.WaitGroup
	defer aborting.Wait()
	aborting.Go(func() { l.tree.AbortUploads(ctx, func(id string) bool { return id == l.id }) })
	partitions, listErr := l.partitionsWritten(ctx)
	keep := loaddir.PathSet{}
	for _, block := range l.kept {
		keep.Add(block.Path)
	}
	return errors.Join(listErr, l.tree.RemoveBlocks(ctx, l.id, partitions, keep), l.tree.RemoveWork(ctx, l.id))
}

// partitionsWritten returns the folders that may hold a block folder of this load. One that was committed has heard
// from its tasks. One that failed or was resumed has not heard from all, and must look in every partition of the table.
func (l *Load) partitionsWritten(ctx context.Context) ([]string, error) {
	if l.outcome != committed || l.term != nil && l.term.Number > 0 {
		return l.tree.Partitions(ctx, len(l.base.Definition.PartitionBy))
	}
	var partitions []string
	for _, block := range slices.Concat(l.kept, l.discarded) {
		if l.owns(block) {
			partitions = append(partitions, path.Dir(path.Dir(block.Path)))
		}
	}
	slices.Sort(partitions)
	return slices.Compact(partitions), nil
}
