package table

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table/delta"
)

// Removal is a file that was taken out of the table.
type Removal struct {
	Path string
	Size int64
	// Expired says that the file need no longer be kept.
	Expired bool
}

// Retention returns how long removed blocks are kept for readers that still use an older version.
func (s *Snapshot) Retention() (time.Duration, error) {
	retention, err := s.state.Metadata.FileRetention()
	if err != nil {
		return 0, failure.Environment.Errorf("%q: %w; mend it with the engine that set it", s.Location, err)
	}
	return retention, nil
}

// Removals returns the removed files that the log remembers. Those removed until a cutoff have expired,
// and so have those that an earlier Cleanup covered.
func (s *Snapshot) Removals(cutoff time.Time) iter.Seq[Removal] {
	until := max(cutoff.UnixMilli(), s.state.CleanedUntil())
	return func(yield func(Removal) bool) {
		for path, remove := range s.state.Tombstones {
			if !yield(Removal{path, remove.Size, remove.DeletionTimestamp <= until}) {
				return
			}
		}
	}
}

// Cleanup is what the log must say before files are deleted.
type Cleanup struct {
	// Cutoff is the time until which removed blocks go.
	Cutoff time.Time
	// Fences are the ids of the loads whose blocks go, and which must therefore never commit.
	Fences []string
}

// RecordCleanup commits what decide returns for the newest version, if that says anything new.
// It calls decide again whenever another commit comes first.
func (s *Snapshot) RecordCleanup(ctx context.Context, decide func(current *Snapshot) (Cleanup, error)) error {
	return s.commit(ctx, "CLEAN FILES", func(current *Snapshot) (actions []delta.Action, err error) {
		cleanup, err := decide(current)
		if last := current.lastRemovalUntil(cleanup.Cutoff.UnixMilli()); last > current.state.CleanedUntil() {
			actions = append(actions, delta.Action{Txn: &delta.Txn{AppID: delta.CleanedTxn, Version: last}})
		}
		for _, id := range cleanup.Fences {
			if !current.Fenced(id) {
				actions = append(actions, delta.Action{Txn: &delta.Txn{AppID: fenceTxn(id)}})
			}
		}
		return actions, err
	})
}

// lastRemovalUntil returns the time of the last removal, of a file or a segment, that is not after the cutoff, or -1.
func (s *Snapshot) lastRemovalUntil(cutoff int64) int64 {
	last := int64(-1)
	for _, remove := range s.state.Tombstones {
		if remove.DeletionTimestamp <= cutoff {
			last = max(last, remove.DeletionTimestamp)
		}
	}
	for _, record := range s.history().segments {
		if !record.status().Live() && record.txn.LastUpdated <= cutoff {
			last = max(last, record.txn.LastUpdated)
		}
	}
	return last
}

// MarkDropped ends a table and fails its running loads, unless that has been done. It deletes nothing.
// It takes any table that carbonload made, even one that another engine has since made unusable.
func MarkDropped(ctx context.Context, store storage.Store, location string) error {
	log := delta.Log{Store: store, Table: location}
	state, err := log.Read(ctx)
	switch {
	case errors.Is(err, delta.ErrDropped):
		return nil
	case errors.Is(err, delta.ErrNoLog):
		return fmt.Errorf("%q: %w", location, ErrNotFound)
	case err != nil:
		return err
	}
	if err := checkFormat(state.Metadata); err != nil {
		return failure.Environment.Errorf("%q: %w", location, err)
	}
	return conflictIfDropped(location, log.MarkDropped(ctx, state))
}
