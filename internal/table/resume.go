package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// ErrSuperseded is matched by the error of a resumable load that its coordinator no longer holds.
var ErrSuperseded = errors.New("the load is no longer this coordinator's")

// supersededError matches ErrSuperseded, and says only what became of the load.
type supersededError struct{ error }

func (e supersededError) Unwrap() error      { return e.error }
func (supersededError) Is(target error) bool { return target == ErrSuperseded }

// MakeResumable lets Resume find the load, until it is sealed.
func (l *Load) MakeResumable(ctx context.Context, manifest loaddir.Manifest) (err error) {
	l.term, err = l.tree.FirstTerm(ctx, l.id, manifest)
	return err
}

// Term returns nil unless the load is resumable.
func (l *Load) Term() *loaddir.Term { return l.term }

// Resume takes over the load with this label and fingerprint whose coordinator is dead, frozen or gone, and
// returns nil if there is none. It deletes any other such load with the label. Their coordinators can no longer commit.
func (s *Snapshot) Resume(ctx context.Context, label, fingerprint string) (resumed *Load, err error) {
	terms, err := s.unfinished(ctx, label)
	if err != nil {
		return nil, err
	}
	for _, term := range terms {
		load, err := s.takeOver(ctx, term)
		switch {
		case err != nil && resumed == nil:
			return nil, err
		case load == nil:
		case resumed == nil && term.Fingerprint == fingerprint:
			resumed = load
		default:
			_ = load.Close(ctx) // What stays is for CLEAN FILES.
		}
	}
	return resumed, nil
}

// unfinished returns the last terms of the resumable loads that have a label, the longest journal first.
func (s *Snapshot) unfinished(ctx context.Context, label string) (terms []*loaddir.Term, err error) {
	tree := loaddir.Tree(s.log)
	ids, err := tree.WorkFolders(ctx)
	if err != nil {
		return nil, err
	}
	pages := map[*loaddir.Term]int{}
	for _, id := range ids {
		term, err := tree.LastTerm(ctx, id)
		if term != nil && term.Label == label && !s.Fenced(id) {
			terms = append(terms, term)
			pages[term], err = term.CountPages(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(terms, func(a, b *loaddir.Term) int { return pages[b] - pages[a] })
	return terms, nil
}

// takeOver returns nil if the term's coordinator is at work, or if another is first to follow it.
func (s *Snapshot) takeOver(ctx context.Context, term *loaddir.Term) (*Load, error) {
	load := &Load{base: s, tree: loaddir.Tree(s.log), id: term.LoadID}
	if silent, err := load.tree.Silent(ctx, load.id); !silent {
		return nil, err
	}
	// The heartbeat comes first, so that nobody finds the new term silent too.
	stop, err := load.tree.JoinHeartbeat(ctx, load.id)
	if err != nil {
		return nil, err
	}
	load.stopHeartbeat = sync.OnceValue(stop)
	if load.term, err = term.TakeOver(ctx); err == nil {
		return load, nil
	}
	stopErr := load.stopHeartbeat()
	if !endsTerm(err) {
		return nil, errors.Join(err, stopErr)
	}
	if errors.Is(term.Check(ctx), loaddir.ErrLoadOver) {
		_ = load.tree.RemoveWork(ctx, load.id) // The heartbeat has made the folder again.
	}
	return nil, stopErr
}

func endsTerm(err error) bool {
	return errors.Is(err, loaddir.ErrTermOver) || errors.Is(err, loaddir.ErrLoadOver)
}

// CheckHeld fails with ErrSuperseded once a resumable load that is not sealed has been taken from
// this coordinator. Unlike the other methods, it may be called from any goroutine.
func (l *Load) CheckHeld(ctx context.Context) error { return l.explain(ctx, l.term.Check(ctx)) }

// Seal keeps a resumable load from being taken over, or fails with ErrSuperseded. Commit and Close
// call it. So must whoever is about to write something for the load outside its folders.
func (l *Load) Seal(ctx context.Context) error {
	if l.term == nil || l.sealed {
		return nil
	}
	err := l.term.Seal(ctx)
	l.sealed = err == nil
	return l.explain(ctx, err)
}

// explain turns the end of a term into what the user should hear.
func (l *Load) explain(ctx context.Context, err error) error {
	if !endsTerm(err) {
		return err
	}
	reason := l.base.conflict(fmt.Sprintf("this coordinator stalled, so a rerun with the label %.100q took the load over", l.term.Label))
	if errors.Is(err, loaddir.ErrLoadOver) {
		reason = l.base.conflict(fmt.Sprintf("the load's files were deleted, as when a rerun with the label %.100q took the load over and gave it up", l.term.Label))
	}
	switch current, err := Open(ctx, l.tree.Store, l.tree.Table); {
	case errors.Is(err, ErrNotFound) && !l.base.IsDraft():
		reason = l.base.conflict("the table was dropped")
	case err != nil:
	case current.CheckLabel(l.term.Label) != nil:
		reason = current.CheckLabel(l.term.Label)
	case current.Fenced(l.id):
		reason = l.base.fenced()
	}
	return supersededError{reason}
}

// Suspend ends this coordinator's part in a resumable load that is not sealed, and leaves the load's files for a rerun.
// Close then does nothing.
func (l *Load) Suspend(ctx context.Context) error {
	l.outcome = suspended
	err := l.stopHeartbeat()
	l.tree.Disown(context.WithoutCancel(ctx), l.id)
	return err
}

// release readies a resumable load for Close, and reports whether its files are this coordinator's to delete.
func (l *Load) release(ctx context.Context) (ours bool, err error) {
	if l.outcome == suspended {
		return false, nil
	}
	if !l.sealed {
		if err = l.term.Seal(ctx); err != nil && !endsTerm(err) && l.tree.RemoveRuns(ctx, l.id) == nil {
			err = l.term.Seal(ctx) // The disk may have been full.
		}
	}
	switch {
	case errors.Is(err, loaddir.ErrTermOver):
		return false, nil
	case errors.Is(err, loaddir.ErrLoadOver):
		return false, l.removeLateFiles(ctx)
	case err == nil && l.outcome != unknown:
		err = l.tree.RemoveManifest(ctx, l.id)
	}
	return err == nil, err
}

// removeLateFiles deletes what this coordinator and its workers wrote after another had ended the load.
// The other may have committed blocks of the same folders, so those go only if the log says that no more will be.
func (l *Load) removeLateFiles(ctx context.Context) error {
	keep := loaddir.PathSet{}
	switch current, err := Open(ctx, l.tree.Store, l.tree.Table); {
	case errors.Is(err, ErrNotFound):
	case err == nil && (current.Committed(l.id) || current.Fenced(l.id) || current.CheckLabel(l.term.Label) != nil):
		for _, block := range current.Blocks {
			keep.Add(block.Path)
		}
		for removal := range current.Removals(time.Time{}) {
			keep.Add(removal.Path)
		}
	default:
		return errors.Join(err, l.tree.RemoveWork(ctx, l.id))
	}
	partitions, err := l.tree.Partitions(ctx, len(l.base.Definition.PartitionBy))
	return errors.Join(err, l.tree.RemoveBlocks(ctx, l.id, partitions, keep), l.tree.RemoveWork(ctx, l.id))
}

func (s *Snapshot) fenced() error {
	return s.conflict("the load stalled, so CLEAN FILES took it for dead and fenced it")
}
