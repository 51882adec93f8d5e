package delta

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	// A commit that met an error is put and read back this often, with a growing backoff.
	putAttempts = 4
	putBackoff  = 50 * time.Millisecond
	// maxRaceBackoff bounds the pause after a lost race.
	maxRaceBackoff = 2 * time.Second
)

var errNotWritten = errors.New("the commit could not be written")

// WasRefused reports whether storage turned a commit down for a lasting reason, such as a full disk.
func WasRefused(err error) bool {
	return errors.Is(err, errNotWritten) && failure.ClassOf(err) == failure.Environment
}

// Draft returns the state of a table that has no log yet. Create, or its first Commit, starts one.
func Draft(metadata Metadata) *State {
	metadata.ID, metadata.CreatedTime, metadata.Format = newUUID(), time.Now().UnixMilli(), Format{Provider: "parquet"}
	draft := newState(0)
	draft.Protocol, draft.Metadata = &Protocol{MinReaderVersion: readerVersion, MinWriterVersion: writerVersion}, &metadata
	return draft
}

// Create starts the log of a Draft, with any further actions in the same commit. It fails with ErrExists
// if there is a log already, and with ErrDropped if that is the rest of a dropped table's.
func (l Log) Create(ctx context.Context, draft *State, actions ...Action) error {
	if err := l.CheckVacant(ctx); err != nil {
		return err
	}
	operation := "CREATE TABLE"
	if len(actions) > 0 {
		operation += " AS SELECT"
	}
	won, err := l.put(ctx, 0, EncodeCommit(operation, append(draft.actions(), actions...)))
	if won || err != nil {
		return err
	}
	return ErrExists
}

// CheckVacant fails as Create would now.
func (l Log) CheckVacant(ctx context.Context) error {
	files, err := l.list(ctx)
	if err != nil || files.newest < 0 {
		return err
	}
	dropped, err := l.isDrop(ctx, files.newest)
	if dropped {
		return ErrDropped
	}
	return cmp.Or(err, ErrExists)
}

// Commit appends a version to the log of the table that base describes. On each attempt, prepare is given the
// newest state and returns the actions to commit, or why it cannot. If it returns none, nothing is written.
// An error means that nothing was committed, unless its class is failure.UnknownOutcome.
func (l Log) Commit(ctx context.Context, base *State, operation string, prepare func(*State) ([]Action, error)) error {
	if base.IsDraft() {
		actions, err := prepare(base)
		if err != nil {
			return err
		}
		return l.Create(ctx, base, actions...)
	}
	return l.race(ctx, base, func(current *State) (done bool, err error) {
		actions, err := prepare(current)
		if err != nil || len(actions) == 0 {
			return true, err
		}
		data := EncodeCommit(operation, actions)
		if won, err := l.putAfter(ctx, current, data); !won || err != nil {
			return false, err
		}
		if current.checkpointFollows(len(actions)) {
			next := current.clone()
			next.advance(data, actions)
			_ = l.writeCheckpoint(context.WithoutCancel(ctx), next) // It only saves time, and a later commit tries again.
		}
		return true, nil
	})
}

// race calls try with the newest state until it is done. Each lost race is another's commit, so the table
// as a whole makes progress. The backoff is random, since losers that all tried again at once would lose again.
func (l Log) race(ctx context.Context, current *State, try func(*State) (done bool, err error)) (err error) {
	for attempt := time.Duration(1); ; attempt++ {
		if current, err = l.Refresh(ctx, current); err != nil {
			return err
		}
		started := time.Now()
		if done, err := try(current); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(min(time.Since(started)*attempt, maxRaceBackoff) + 1)):
		}
	}
}

// putAfter tries to make data the commit that follows a state.
func (l Log) putAfter(ctx context.Context, previous *State, data []byte) (won bool, err error) {
	if won, err := l.put(ctx, previous.Version+1, data); !won {
		return false, err
	}
	return true, l.withdrawIfStray(context.WithoutCancel(ctx), previous)
}

// put tries to make data this version's commit, and reports whether it is, or another's came first.
// Once started it ignores cancellation, which would only hide the outcome.
func (l Log) put(ctx context.Context, version int64, data []byte) (won bool, err error) {
	if err := context.Cause(ctx); err != nil {
		return false, err
	}
	ctx = context.WithoutCancel(ctx)
	location := l.locate(CommitName(version))
	var putErr, readErr error
	mayLand := false
	for attempt := range putAttempts {
		time.Sleep(time.Duration(attempt) * putBackoff)
		if putErr = l.Store.PutIfAbsent(ctx, location, data); putErr == nil {
			return true, nil
		}
		if errors.Is(putErr, storage.ErrNotDurable) {
			return false, failure.UnknownOutcome.Errorf("the change is in the table, but a crash could still undo it; "+
				"check the storage, and check the table before repeating the change: %w", putErr)
		}
		mayLand = mayLand || !storage.HadNoEffect(putErr)
		// Even fs.ErrExist needs a look: a repeated request can collide with its own first try.
		var found []byte
		if found, readErr = storage.ReadFile(ctx, l.Store, location); readErr == nil {
			return bytes.Equal(found, data), nil
		}
	}
	if !mayLand && errors.Is(readErr, fs.ErrNotExist) {
		return false, fmt.Errorf("%w: %w", errNotWritten, putErr)
	}
	return false, unknownOutcome(errors.Join(putErr, readErr))
}

func unknownOutcome(cause error) error {
	return failure.UnknownOutcome.Errorf("cannot tell whether the change was committed; check the table before repeating it: %w", cause)
}

// withdrawIfStray handles a drop, or another engine's log cleanup, that fell between reading the log and
// putting the commit after previous: the version's name may have been free only because its file had gone.
func (l Log) withdrawIfStray(ctx context.Context, previous *State) error {
	if same, err := l.stillHolds(ctx, previous); same || err != nil {
		return nil //nolint:nilerr // The commit stands unless the table is known to be gone.
	}
	switch files, err := l.list(ctx); {
	case err != nil || files.newestCheckpoint > previous.Version:
		return unknownOutcome(errors.Join(fmt.Errorf("the log of %q was cut short during the commit", l.Table), err))
	case files.newestCheckpoint == previous.Version:
		return nil // It stands in for the commit that is gone.
	}
	return errors.Join(ErrDropped, l.Store.Remove(ctx, l.locate(CommitName(previous.Version+1))))
}
