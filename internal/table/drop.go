package table

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
)

// Drop deletes a table, or fails with ErrNotFound. One commit ends the table and fails its running loads.
// Then its blocks, work folders and log go; other files stay, and so do the folders that hold them.
// Calling Drop again finishes one that was interrupted, although Open no longer finds the table.
func Drop(ctx context.Context, store storage.Store, location string) error {
	snapshot, err := Open(ctx, store, location)
	if err == nil {
		err = snapshot.commit(ctx, "DROP TABLE", func(*state) ([]action, error) {
			return []action{{Txn: &txn{AppID: droppedTxn}}}, nil
		})
	}
	if err != nil && !errors.Is(err, errHalfDropped) {
		return err
	}
	log := deltaLog{store, location}
	if err := log.removeLoads(ctx); err != nil {
		return err
	}
	if err := log.remove(ctx); err != nil {
		return err
	}
	for _, name := range []string{workFolder, logFolder, ""} {
		folder := storage.Join(location, name)
		if entries, err := store.List(ctx, folder); err == nil && len(entries) == 0 {
			_ = store.Remove(ctx, folder) // A new table may be starting in it.
		}
	}
	return nil
}

// dropCommit returns the name of the commit that dropped the table. It returns "" once
// another Drop has finished, when whatever the folder holds may be a new table's.
func (l deltaLog) dropCommit(ctx context.Context) (string, error) {
	files, err := l.list(ctx)
	if err != nil {
		return "", err
	}
	if dropped, err := l.isDrop(ctx, files.newest); !dropped {
		return "", err
	}
	return commitName(files.newest), nil
}

func (l deltaLog) removeLoads(ctx context.Context) error {
	tree := folderTree(l)
	folders, err := tree.loadFolders(ctx, "")
	if err != nil {
		return err
	}
	working, err := tree.workFolders(ctx)
	if err != nil {
		return err
	}
	if last, err := l.dropCommit(ctx); last == "" {
		return err
	}
	var files []string
	for _, folder := range folders {
		files = append(files, folder.blockFiles()...)
	}
	return tree.remove(ctx, folders, files, working)
}

// remove deletes the log's files. The commit that dropped the table goes last, so no older version comes back.
func (l deltaLog) remove(ctx context.Context) error {
	last, err := l.dropCommit(ctx)
	if last == "" {
		return err
	}
	// The second pass takes a checkpoint that an earlier commit was still writing during the first.
	for range 2 {
		if err := l.removeAllBut(ctx, last); err != nil {
			return err
		}
	}
	return l.store.Remove(ctx, l.locate(last))
}

// removeAllBut deletes checkpoints and the like, and then commits, oldest first, as withdrawIfStray expects.
func (l deltaLog) removeAllBut(ctx context.Context, spared string) error {
	entries, err := listFolder(ctx, l.store, storage.Join(l.table, logFolder))
	if err != nil || !slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == spared }) {
		return err
	}
	var others, commits []string
	for _, entry := range entries {
		_, suffix, versioned := splitLogName(entry.Name)
		temporary := strings.HasPrefix(entry.Name, ".") && (strings.HasSuffix(entry.Name, ".tmp") || strings.HasSuffix(entry.Name, ".crc"))
		switch {
		case entry.Name == spared || entry.IsDir:
		case versioned && suffix == "json":
			commits = append(commits, entry.Name)
		case versioned && (suffix == "crc" || checkpointSuffix.MatchString(suffix)), temporary, entry.Name == lastCheckpointName:
			others = append(others, entry.Name)
		}
	}
	for _, name := range append(others, commits...) {
		if err := l.store.Remove(ctx, l.locate(name)); err != nil {
			return err
		}
	}
	return nil
}
