package delta

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
)

// Delta has no way to end a table, so that is a commit with droppedTxn, which wins or loses its version like any other.
const droppedTxn = "carbonload.dropped"

func dropActions() []Action { return []Action{{Txn: &Txn{AppID: droppedTxn}}} }

const dropMarkSuffix = ".drop"

// dropMarkName names an empty file which says that this version's commit, if that is empty, stands for dropActions.
// A full disk still takes empty files.
func dropMarkName(version int64) string { return fmt.Sprintf(".%020d%s", version, dropMarkSuffix) }

// MarkDropped ends the table that base describes, whatever its protocol. Every later commit fails with ErrDropped.
func (l Log) MarkDropped(ctx context.Context, base *State) error {
	refusal := l.race(ctx, base, func(current *State) (bool, error) {
		return l.putAfter(ctx, current, EncodeCommit("DROP TABLE", dropActions()))
	})
	if !WasRefused(refusal) {
		return refusal
	}
	return l.race(ctx, base, func(current *State) (won bool, err error) {
		mark := l.locate(dropMarkName(current.Version + 1))
		if err := l.Store.PutIfAbsent(ctx, mark, nil); err != nil && !errors.Is(err, fs.ErrExist) {
			return false, refusal
		}
		if won, err = l.putAfter(ctx, current, nil); won || err != nil {
			return won, err
		}
		return false, l.Store.Remove(ctx, mark)
	})
}

// isDrop reports whether the log has this version, and it is the one that dropped the table.
func (l Log) isDrop(ctx context.Context, version int64) (bool, error) {
	_, actions, err := l.readCommit(ctx, version)
	if _, damaged := errors.AsType[unusableError](err); damaged || errors.Is(err, fs.ErrNotExist) {
		return false, nil // A damaged commit is no reason to delete anything.
	}
	return err == nil && slices.ContainsFunc(actions, func(a Action) bool { return a.Txn != nil && a.Txn.AppID == droppedTxn }), err
}

// Dropped reports whether the log is a dropped table's, and the version that dropped it.
// Once that log has been removed, whatever the folder holds may be a new table's.
func (l Log) Dropped(ctx context.Context) (version int64, dropped bool, err error) {
	files, err := l.list(ctx)
	if err == nil && files.newest >= 0 {
		dropped, err = l.isDrop(ctx, files.newest)
	}
	return files.newest, dropped, err
}

// RemoveDropped deletes the log if it is a dropped table's. The commit that dropped
// the table goes last, so that no older version comes back. Files that no engine made stay.
func (l Log) RemoveDropped(ctx context.Context) error {
	version, dropped, err := l.Dropped(ctx)
	if !dropped {
		return err
	}
	// The second pass takes a checkpoint that an earlier commit was still writing during the first.
	for range 2 {
		if err := l.removeAllBut(ctx, version); err != nil {
			return err
		}
	}
	if err := l.Store.Remove(ctx, l.locate(CommitName(version))); err != nil {
		return err
	}
	return l.Store.Remove(ctx, l.locate(dropMarkName(version)))
}

// removeAllBut deletes checkpoints and the like, and then commits, oldest first, as withdrawIfStray expects.
// A batch has no order, but a stray commit that finds the one before it during a batch is there for the second pass.
func (l Log) removeAllBut(ctx context.Context, spared int64) error {
	entries, err := l.entries(ctx)
	if err != nil || !slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == CommitName(spared) }) {
		return err
	}
	var folders, others, commits []string
	for _, entry := range entries {
		version, suffix, versioned := splitName(entry.Name)
		oldMark := strings.HasPrefix(entry.Name, ".") && strings.HasSuffix(entry.Name, dropMarkSuffix) && entry.Name != dropMarkName(spared)
		switch {
		case versioned && suffix == "json" && version != spared:
			commits = append(commits, entry.Name)
		case entry.IsDir && auxiliaryName.MatchString(entry.Name):
			folders = append(folders, entry.Name)
		case oldMark || auxiliaryName.MatchString(entry.Name):
			others = append(others, entry.Name)
		}
	}
	for _, name := range folders {
		if err := l.Store.RemoveAll(ctx, l.locate(name)); err != nil {
			return err
		}
	}
	if err := storage.RemoveFiles(ctx, l.Store, l.locate(""), others); err != nil {
		return err
	}
	return storage.RemoveFiles(ctx, l.Store, l.locate(""), commits)
}
