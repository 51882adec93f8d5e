package delta

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/pipeline"
)

// ErrExpired means that the commits which a version is made of have been deleted, as other engines do.
var ErrExpired = errors.New("the log no longer reaches back that far")

// commitsAtOnce bounds those that are read ahead.
const commitsAtOnce = 4 * pipeline.StorageCalls

// Change is one commit of a log.
type Change struct {
	Version int64
	Actions []Action
	data    []byte
}

// Info returns what the commit's writer said of it. Any of it may be missing.
func (c Change) Info() (when time.Time, operation, engine string) {
	for line := range bytes.Lines(c.data) {
		var action struct {
			CommitInfo *struct {
				Timestamp             int64
				Operation, EngineInfo string
			}
		}
		if bytes.Contains(line, []byte(`"commitInfo"`)) {
			_ = json.Unmarshal(line, &action) // A field of another type stays empty.
		}
		if info := action.CommitInfo; info != nil {
			if info.Timestamp > 0 {
				when = time.UnixMilli(info.Timestamp)
			}
			return when, info.Operation, info.EngineInfo
		}
	}
	return when, "", ""
}

// ReadAt returns the state at a version that the log has reached, or fails with ErrExpired.
func (l Log) ReadAt(ctx context.Context, version int64) (*State, error) {
	files, err := l.list(ctx)
	if err != nil {
		return nil, err
	}
	return l.replayTo(ctx, files, version)
}

func (l Log) replayTo(ctx context.Context, files listing, version int64) (*State, error) {
	state := newState(0)
	for _, checkpoint := range slices.Backward(slices.Sorted(maps.Keys(files.checkpoints))) {
		if checkpoint > version {
			continue
		}
		if restored, err := l.readCheckpoint(ctx, checkpoint, files.checkpoints[checkpoint]); err == nil {
			state = restored
			break
		}
	}
	return state, l.advanceTo(ctx, state, version, func(*State, Change) {})
}

// Walk calls visit for each version from first to last, with the state before it, which is valid only during the call.
// If the oldest of those commits have expired, it starts after the first checkpoint that is left.
func (l Log) Walk(ctx context.Context, first, last int64, visit func(before *State, change Change)) error {
	files, err := l.list(ctx)
	if err != nil {
		return err
	}
	state, err := l.replayTo(ctx, files, first-1)
	if err == nil {
		err = l.advanceTo(ctx, state, last, visit)
	}
	for _, checkpoint := range slices.Sorted(maps.Keys(files.checkpoints)) {
		if errors.Is(err, ErrExpired) && checkpoint >= first && checkpoint > state.Version {
			if state, err = l.replayTo(ctx, files, checkpoint); err == nil {
				err = l.advanceTo(ctx, state, last, visit)
			}
		}
	}
	return err
}

// advanceTo knows that the commits were made, so unlike readCommitsAfter it can ask for many at once.
func (l Log) advanceTo(ctx context.Context, state *State, last int64, visit func(before *State, change Change)) error {
	for state.Version < last {
		changes := make([]Change, min(last-state.Version, commitsAtOnce))
		err := pipeline.ForEach(len(changes), pipeline.StorageCalls, func(i int) (err error) {
			change := &changes[i]
			change.Version = state.Version + 1 + int64(i)
			if change.data, change.Actions, err = l.readCommit(ctx, change.Version); errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%w: %s is gone", ErrExpired, CommitName(change.Version))
			}
			return err
		})
		if err != nil {
			return err
		}
		for _, change := range changes {
			visit(state, change)
			state.advance(change.data, change.Actions)
		}
	}
	return nil
}
