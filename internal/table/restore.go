package table

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// undoneLabel is the version of a label's txn once RESTORE has undone its load. No txn can be taken out of a log.
const undoneLabel = -1

// Restored says what a RESTORE did.
type Restored struct {
	// Changed is false if the table was as at that version already, so that nothing was committed.
	Changed bool
	// Added are the blocks that came back, and Removed those that went. Rows are -1 if unknown.
	BlocksAdded, BlocksRemoved int
	RowsAdded, RowsRemoved     int64
}

// Restore commits a version whose blocks, definition, segments, labels and loaded files are those of an earlier one.
// It undoes whatever is committed before it, even since this snapshot, so it meets no conflict.
func (s *Snapshot) Restore(ctx context.Context, version int64) (restored Restored, err error) {
	past, err := s.asOf(ctx, version)
	if err != nil {
		return Restored{}, err
	}
	err = s.commit(ctx, "RESTORE", func(current *Snapshot) ([]delta.Action, error) {
		added, removed := past.blocksNotIn(current), current.blocksNotIn(past)
		if err := current.checkKept(ctx, added, version); err != nil {
			return nil, err
		}
		actions := slices.Concat(current.restoreDefinition(past), current.restoreTxns(past), current.restoreBlocks(past, removed))
		restored = Restored{Changed: len(actions) > 0, BlocksAdded: len(added), BlocksRemoved: len(removed)}
		restored.RowsAdded, _ = totals(added)
		restored.RowsRemoved, _ = totals(removed)
		return actions, nil
	})
	return restored, err
}

// asOf returns the table as it was at a version.
func (s *Snapshot) asOf(ctx context.Context, version int64) (*Snapshot, error) {
	if version > s.Version {
		return nil, failure.VersionNotFound.Errorf("the table has no version %d: its newest is %d, and DESCRIBE HISTORY lists them", version, s.Version)
	}
	state, err := s.log.ReadAt(ctx, version)
	switch {
	case errors.Is(err, delta.ErrExpired):
		return nil, failure.VersionGone.Errorf("version %d cannot be restored: %w; choose a later one", version, err)
	case err != nil:
		return nil, err
	case state.Metadata == nil || state.Protocol == nil || state.Metadata.ID != s.state.Metadata.ID:
		return nil, failure.VersionGone.Errorf("version %d cannot be restored: the table has been replaced since", version)
	}
	return newSnapshot(s.log, state, s.records)
}

func (s *Snapshot) blocksNotIn(other *Snapshot) []Block {
	return slices.DeleteFunc(slices.Clone(s.Blocks), func(block Block) bool { return other.state.Files[block.Path] != nil })
}

// checkKept refuses removed blocks that are gone, or that a CLEAN FILES may be deleting at this moment. A clean-up
// commits before it deletes a block that the log still protects, so one of the two commits sees the other.
func (s *Snapshot) checkKept(ctx context.Context, blocks []Block, version int64) error {
	gone := func(block Block, why string) error {
		return failure.VersionGone.Errorf("version %d cannot be restored: its block %q %s; choose a later version, or load the rows again",
			version, s.Locate(block), why)
	}
	return pipeline.ForEach(len(blocks), pipeline.StorageCalls, func(i int) error {
		block := blocks[i]
		if _, ours := loaddir.LoadOf(block.Path); ours {
			if removal := s.state.Tombstones[block.Path]; removal == nil || removal.DeletionTimestamp <= s.state.CleanedUntil() {
				return gone(block, "is gone, or has been given up to CLEAN FILES")
			}
		}
		switch info, err := s.log.Store.Stat(ctx, s.Locate(block)); {
		case errors.Is(err, fs.ErrNotExist):
			return gone(block, "is gone")
		case err == nil && info.Size != block.Size:
			return gone(block, fmt.Sprintf("has %d bytes in place of %d", info.Size, block.Size))
		default:
			return err
		}
	})
}

// restoreDefinition leaves other engines' settings as they are now.
func (s *Snapshot) restoreDefinition(past *Snapshot) []delta.Action {
	metadata, was := *s.state.Metadata, past.state.Metadata
	if metadata.SchemaString == was.SchemaString && reflect.DeepEqual(s.Definition, past.Definition) {
		return nil
	}
	metadata.SchemaString, metadata.PartitionColumns = was.SchemaString, was.PartitionColumns
	return []delta.Action{{Metadata: new(withProperties(metadata, past.Definition))}}
}

// restoreTxns gives each segment and label its earlier state. Segment ids stay used, and fences stay up.
func (s *Snapshot) restoreTxns(past *Snapshot) (actions []delta.Action) {
	now := s.state.Now()
	for _, appID := range slices.Sorted(maps.Keys(s.state.Txns)) {
		txn := delta.Txn{AppID: appID}
		switch {
		case strings.HasPrefix(appID, segmentTxnPrefix):
			txn.Version, txn.LastUpdated = int64(undone), now
		case strings.HasPrefix(appID, labelTxn("")):
			txn.Version = undoneLabel
		default:
			continue
		}
		if was := past.state.Txns[appID]; was != nil {
			txn.Version = was.Version
		}
		if txn.Version != s.state.Txns[appID].Version {
			actions = append(actions, delta.Action{Txn: &txn})
		}
	}
	return actions
}

// restoreBlocks also restates a block that both versions have, if its tags or statistics have changed.
func (s *Snapshot) restoreBlocks(past *Snapshot, removed []Block) (actions []delta.Action) {
	now := s.state.Now()
	for _, block := range removed {
		actions = append(actions, delta.Action{Remove: s.state.Files[block.Path].Removal(now, true)})
	}
	for _, block := range past.Blocks {
		add, is := *past.state.Files[block.Path], s.state.Files[block.Path]
		if add.DataChange = is == nil; is == nil || is.Stats != add.Stats || !maps.Equal(is.Tags, add.Tags) {
			actions = append(actions, delta.Action{Add: &add})
		}
	}
	return actions
}
