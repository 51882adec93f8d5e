// Package delta reads and writes a Delta Lake log: its actions, schema, statistics, commits and checkpoints.
// It knows nothing of segments or loads. What other engines wrote, it hands back unchanged.
package delta

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// Errors to test for with errors.Is.
var (
	// ErrNoLog means that a folder holds no table.
	ErrNoLog = errors.New("there is no log")
	// ErrExists means that a folder holds a table already.
	ErrExists = errors.New("there is a log already")
	// ErrDropped means that the table has been dropped, although some of its files may be left.
	ErrDropped = errors.New("the table was dropped")
)

// Log is the log of the table at a location.
type Log struct {
	Store storage.Store
	Table string
}

// Exists reports whether the log has a version, usable or not.
func (l Log) Exists(ctx context.Context) (bool, error) {
	if _, err := l.Store.Stat(ctx, l.locate(CommitName(0))); !errors.Is(err, fs.ErrNotExist) {
		return err == nil, err
	}
	files, err := l.list(ctx)
	return files.newest >= 0, err
}

// Read returns the newest state, or fails with ErrNoLog or ErrDropped.
func (l Log) Read(ctx context.Context) (*State, error) {
	files, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	if files.newest < 0 {
		return nil, ErrNoLog
	}
	current, err := l.replay(ctx, files)
	dropped := err == nil && current.Has(droppedTxn)
	if err != nil {
		dropped, _ = l.isDrop(ctx, files.newest) // If this fails too, the first error says more.
	}
	if dropped {
		return nil, ErrDropped
	}
	return current, err
}

// replay reads the newest checkpoint that can be read, and the commits after it. A checkpoint
// may be half written by another engine, or removed since the listing; the commits say the same.
func (l Log) replay(ctx context.Context, files listing) (*State, error) {
	current, checkpointErr := newState(0), error(nil)
	for _, version := range slices.Backward(slices.Sorted(maps.Keys(files.checkpoints))) {
		restored, err := l.readCheckpoint(ctx, version, files.checkpoints[version])
		if err == nil {
			current = restored
			break
		}
		checkpointErr = errors.Join(checkpointErr, err)
	}
	current.checkpoint = max(0, files.newestCheckpoint)
	if err := l.readCommits(ctx, current.Version, files.newest, current.advance); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := l.readCommitsAfter(ctx, current.Version, current.advance); err != nil {
		return nil, err
	}
	if current.Version >= files.newest && current.Protocol != nil && current.Metadata != nil {
		return current, nil
	}
	if checkpointErr != nil {
		return nil, checkpointErr
	}
	if current.Version >= files.newest {
		return nil, failure.TableDamaged.Errorf("the log of %q is damaged: it has no protocol or no metadata", l.Table)
	}
	return nil, failure.TableDamaged.Errorf("the log of %q is damaged: %s is missing", l.Table, CommitName(current.Version+1))
}

// Refresh returns the newest state of the table that old describes, which is old itself if nothing
// was committed since. It reads only the newer commits, and fails with ErrDropped if that table is gone.
func (l Log) Refresh(ctx context.Context, old *State) (*State, error) {
	current := old
	err := l.readCommitsAfter(ctx, old.Version, func(data []byte, actions []Action) {
		if current == old {
			current = old.clone()
		}
		checkpointed := current.checkpointFollows(len(actions))
		current.advance(data, actions)
		if checkpointed { // If its committer failed to write it, the next Read notices.
			current.checkpoint, current.actionsSinceCheckpoint = current.Version, 0
		}
	})
	if err != nil {
		return nil, err
	}
	// Asked after the reading, so that a yes vouches for all that was read.
	same, err := l.stillHolds(ctx, old)
	if err == nil && !same {
		current, err = l.Read(ctx) // Another engine may only have expired old commits.
	}
	if errors.Is(err, ErrNoLog) || err == nil && (current.Has(droppedTxn) || current.Metadata.ID != old.Metadata.ID) {
		return nil, ErrDropped
	}
	return current, err
}

// ActionsBetween returns, in order, the actions that led from one state to a later one.
// It fails with fs.ErrNotExist if another engine has expired some of those commits.
func (l Log) ActionsBetween(ctx context.Context, from, to *State) ([]Action, error) {
	var all []Action
	if err := l.readCommits(ctx, from.Version, to.Version, func(_ []byte, actions []Action) { all = append(all, actions...) }); err != nil {
		return nil, err
	}
	return all, nil
}

// readCommits visits in order the commits after one version and up to another. From a store of objects it reads many at once.
func (l Log) readCommits(ctx context.Context, after, last int64, visit func(data []byte, actions []Action)) error {
	type commit struct {
		data    []byte
		actions []Action
	}
	limits := pipeline.Limits{Width: 1}
	if l.Store.Capabilities(l.Table).Objects {
		limits = pipeline.Limits{Width: checkpointInterval, Depth: 1}
	}
	commits := pipeline.Ordered(ctx, int(max(0, last-after)), limits, func(ctx context.Context, i int, emit func(commit) error) error {
		data, actions, err := l.readCommit(ctx, after+1+int64(i))
		if err != nil {
			return err
		}
		return emit(commit{data, actions})
	})
	defer commits.Close()
	return commits.Each(func(c commit) error {
		visit(c.data, c.actions)
		return nil
	})
}

// readCommitsAfter asks for each next version by name, since a listing made during commits may have gaps.
func (l Log) readCommitsAfter(ctx context.Context, version int64, visit func(data []byte, actions []Action)) error {
	for version++; ; version++ {
		data, actions, err := l.readCommit(ctx, version)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if err != nil {
			return err
		}
		visit(data, actions)
	}
}

// unusableError says that a file of the log was read, and makes no sense.
type unusableError struct{ error }

func (l Log) unusable(name string, cause error) error {
	return failure.TableDamaged.Mark(unusableError{fmt.Errorf("cannot use %q: %w", l.locate(name), cause)})
}

func (l Log) readCommit(ctx context.Context, version int64) (data []byte, actions []Action, err error) {
	if data, err = storage.ReadFile(ctx, l.Store, l.locate(CommitName(version))); err != nil {
		return nil, nil, err
	}
	if len(data) == 0 {
		if _, err := l.Store.Stat(ctx, l.locate(dropMarkName(version))); !errors.Is(err, fs.ErrNotExist) {
			return nil, dropActions(), err
		}
	}
	if actions, err = DecodeCommit(data); err != nil {
		return nil, nil, l.unusable(CommitName(version), err)
	}
	return data, actions, nil
}

// fingerprint tells one commit from another by its size and its start, where engines put times and random ids.
type fingerprint struct {
	size int64
	head [sha256.Size]byte
}

const fingerprintBytes = 64 << 10

func fingerprintOf(head []byte, size int64) fingerprint {
	return fingerprint{size, sha256.Sum256(head[:min(len(head), fingerprintBytes)])}
}

// readFingerprint returns the zero fingerprint, which no commit has, if the commit is missing.
func (l Log) readFingerprint(ctx context.Context, version int64) (fingerprint, error) {
	file, err := l.Store.Open(ctx, l.locate(CommitName(version)))
	if errors.Is(err, fs.ErrNotExist) {
		return fingerprint{}, nil
	}
	if err != nil {
		return fingerprint{}, err
	}
	defer file.Close()
	head := make([]byte, min(file.Info().Size, fingerprintBytes))
	if n, err := file.ReadAt(head, 0); n < len(head) {
		return fingerprint{}, err
	}
	return fingerprintOf(head, file.Info().Size), nil
}

// stillHolds reports whether the log has the very commit that led to a state.
func (l Log) stillHolds(ctx context.Context, s *State) (bool, error) {
	found, err := l.readFingerprint(ctx, s.Version)
	return found == s.fingerprint && found != fingerprint{}, err
}
