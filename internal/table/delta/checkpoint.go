package delta

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/carbonload/carbonload/internal/storage"
)

// These bound what opening a table reads as JSON, which is several times slower than a checkpoint.
const (
	checkpointInterval = 20
	checkpointActions  = 10_000
)

// checkpointFollows reports whether the next version, with this many actions, needs a checkpoint. Each is
// the task of one committer, and of all later ones if that one failed.
func (s *State) checkpointFollows(actions int) bool {
	next := s.Version + 1
	return next%checkpointInterval == 0 || next-s.checkpoint > 2*checkpointInterval ||
		s.actionsSinceCheckpoint+actions > max(checkpointActions, len(s.Files)/10)
}

func hasUnknownFields(a Action) bool {
	_, _, unknown := a.body()
	return len(*unknown) > 0
}

func (l Log) writeCheckpoint(ctx context.Context, s *State) error {
	actions := s.actions()
	if slices.ContainsFunc(actions, hasUnknownFields) {
		return nil // It would hide them from every reader: without their types, they cannot be put in Parquet.
	}
	var file bytes.Buffer
	// Version 1 pages are the ones that every Delta reader takes.
	if err := parquet.Write(&file, actions, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1)); err != nil {
		return err
	}
	if err := l.Store.PutIfAbsent(ctx, l.locate(checkpointName(s.Version)), file.Bytes()); err != nil {
		return err
	}
	hintErr := l.replaceHint(ctx, s.Version, len(actions))
	if same, err := l.stillHolds(ctx, s); err == nil && !same {
		return l.withdrawCheckpoint(ctx, s.Version)
	}
	if hintErr != nil {
		return hintErr
	}
	return l.removeOldCheckpoints(ctx)
}

// replaceHint names the newest checkpoint for other engines, which list the log while the hint is missing.
func (l Log) replaceHint(ctx context.Context, version int64, actions int) error {
	if err := l.Store.Remove(ctx, l.locate(lastCheckpointName)); err != nil {
		return err
	}
	return l.Store.PutIfAbsent(ctx, l.locate(lastCheckpointName), fmt.Appendf(nil, `{"version":%d,"size":%d}`, version, actions))
}

// withdrawCheckpoint removes a checkpoint whose commit went while it was written. It would bring a dropped table back.
func (l Log) withdrawCheckpoint(ctx context.Context, version int64) error {
	return errors.Join(l.Store.Remove(ctx, l.locate(lastCheckpointName)), l.Store.Remove(ctx, l.locate(checkpointName(version))))
}

// removeOldCheckpoints keeps the log's size from growing with the square of its length. It spares the
// one before the newest, which may be in use, and all of them once the commits cannot stand in.
func (l Log) removeOldCheckpoints(ctx context.Context) error {
	files, err := l.list(ctx)
	versions := slices.Sorted(maps.Keys(files.checkpoints))
	if err != nil || len(versions) <= 2 {
		return err
	}
	_, err = l.Store.Stat(ctx, l.locate(CommitName(0)))
	for i := 0; err == nil && i < len(versions)-2; i++ {
		err = l.Store.Remove(ctx, l.locate(checkpointName(versions[i])))
	}
	return err
}

func (l Log) readCheckpoint(ctx context.Context, version int64, parts []string) (*State, error) {
	var actions []Action
	for _, part := range parts {
		data, err := storage.ReadFile(ctx, l.Store, l.locate(part))
		if err != nil {
			return nil, err
		}
		if actions, err = appendCheckpoint(actions, data); err != nil {
			return nil, l.unusable(part, err)
		}
	}
	restored := newState(len(actions))
	restored.Version = version
	restored.apply(actions)
	if restored.Protocol == nil || restored.Metadata == nil {
		return nil, l.unusable(parts[0], errors.New("it has no protocol or no metadata"))
	}
	var err error
	restored.fingerprint, err = l.readFingerprint(ctx, version)
	return restored, err
}
