package loaddir

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table/delta"
)

// Tree is a table's folder. Its paths are relative to the table. It never follows a symbolic link.
type Tree struct {
	Store storage.Store
	Table string
}

// Locate returns the absolute location of a path.
func (t Tree) Locate(relative string) string { return storage.Join(t.Table, relative) }

// WorkDir returns the absolute location of a load's work folder.
func (t Tree) WorkDir(loadID string) string { return t.Locate(path.Join(WorkRoot, loadID)) }

// list lists a folder that may not exist.
func (t Tree) list(ctx context.Context, folder string) ([]storage.Entry, error) {
	entries, err := t.Store.List(ctx, t.Locate(folder))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return entries, err
}

// WorkFolders returns the ids of the loads that have a work folder.
func (t Tree) WorkFolders(ctx context.Context) ([]string, error) {
	entries, err := t.list(ctx, WorkRoot)
	var ids []string
	for _, entry := range entries {
		if entry.IsDir && IsID(entry.Name) {
			ids = append(ids, entry.Name)
		}
	}
	return ids, err
}

// RemoveWork deletes the work folders of these loads.
func (t Tree) RemoveWork(ctx context.Context, loadIDs ...string) error {
	for _, id := range loadIDs {
		if err := t.Store.RemoveAll(ctx, t.WorkDir(id)); err != nil {
			return err
		}
	}
	return nil
}

// RemoveRuns deletes a load's runs. That is always safe, since a run that is missed is made again.
func (t Tree) RemoveRuns(ctx context.Context, loadID string) error {
	entries, err := t.list(ctx, path.Join(WorkRoot, loadID))
	var runs []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name, ".run") {
			runs = append(runs, entry.Name)
		}
	}
	return errors.Join(err, storage.RemoveFiles(ctx, t.Store, t.WorkDir(loadID), runs))
}

// RemoveIfEmpty deletes, in order, those of these folders that hold nothing.
func (t Tree) RemoveIfEmpty(ctx context.Context, folders ...string) {
	for _, folder := range folders {
		if entries, err := t.Store.List(ctx, t.Locate(folder)); err == nil && len(entries) == 0 {
			_ = t.Store.Remove(ctx, t.Locate(folder)) // A new table may be starting in it.
		}
	}
}

func isPartitionFolder(entry storage.Entry) bool {
	return entry.IsDir && strings.Contains(entry.Name, "=")
}

// Partitions returns the folders that lie below this many levels of col=value. After an error, it returns those that it found.
func (t Tree) Partitions(ctx context.Context, depth int) (folders []string, err error) {
	if depth == 0 {
		return []string{""}, nil
	}
	parents, err := t.Partitions(ctx, depth-1)
	listed, listErr := t.listEach(ctx, parents)
	for i, parent := range parents {
		for _, entry := range listed[i] {
			if isPartitionFolder(entry) {
				folders = append(folders, path.Join(parent, entry.Name))
			}
		}
	}
	return folders, errors.Join(err, listErr)
}

// listEach lists many folders at once, and goes on after an error. Only one that is missing, or has failed, gives nil.
func (t Tree) listEach(ctx context.Context, folders []string) ([][]storage.Entry, error) {
	listed, errs := make([][]storage.Entry, len(folders)), make([]error, len(folders))
	err := pipeline.ForEach(len(folders), storage.Width(t.Store, t.Table), func(i int) error {
		if entries, err := t.Store.List(ctx, t.Locate(folders[i])); err == nil {
			listed[i] = append([]storage.Entry{}, entries...)
		} else if !errors.Is(err, fs.ErrNotExist) {
			errs[i] = err
		}
		return nil
	})
	return listed, errors.Join(append(errs, err)...)
}

// BlockFolder is one load's folder in one partition, as it was when it was listed.
type BlockFolder struct {
	LoadID  string
	path    string
	entries []storage.Entry
}

// IsEmpty reports whether the folder holds nothing at all.
func (f BlockFolder) IsEmpty() bool { return len(f.entries) == 0 }

// Blocks returns the paths of the files in the folder that a load may have written.
func (f BlockFolder) Blocks() []string {
	var files []string
	for _, entry := range f.entries {
		if !entry.IsDir && !entry.IsLink && blockName.MatchString(entry.Name) {
			files = append(files, path.Join(f.path, entry.Name))
		}
	}
	return files
}

func (t Tree) readBlockFolder(ctx context.Context, partition, loadID string) (folder BlockFolder, err error) {
	folder = BlockFolder{LoadID: loadID, path: path.Join(partition, blockFolderPrefix+loadID)}
	folder.entries, err = t.Store.List(ctx, t.Locate(folder.path))
	return folder, err
}

// BlockFolders returns the block folders of all loads.
func (t Tree) BlockFolders(ctx context.Context) (_ []BlockFolder, err error) {
	if t.Store, err = storage.ForWalking(ctx, t.Store, t.Table); err != nil {
		return nil, err
	}
	return t.appendBlockFolders(ctx, nil, "")
}

func (t Tree) appendBlockFolders(ctx context.Context, folders []BlockFolder, parent string) ([]BlockFolder, error) {
	entries, err := t.list(ctx, parent)
	if parent != "" && slices.ContainsFunc(entries, func(e storage.Entry) bool { return e.Name == delta.LogFolder }) {
		return folders, nil // Another table was put here with LOCATION.
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		if id, ok := loadOfFolder(entries[i].Name); ok && entries[i].IsDir {
			var folder BlockFolder
			if folder, err = t.readBlockFolder(ctx, parent, id); errors.Is(err, fs.ErrNotExist) {
				err = nil // Its load has just removed it.
			} else {
				folders = append(folders, folder)
			}
		} else if isPartitionFolder(entries[i]) {
			folders, err = t.appendBlockFolders(ctx, folders, path.Join(parent, entries[i].Name))
		}
	}
	return folders, err
}

// RemoveBlocks deletes all but the files to keep from a load's block folders in these partitions. It goes on after an error.
func (t Tree) RemoveBlocks(ctx context.Context, loadID string, partitions []string, keep PathSet) error {
	paths := make([]string, len(partitions))
	for i, partition := range partitions {
		paths[i] = path.Join(partition, blockFolderPrefix+loadID)
	}
	listed, err := t.listEach(ctx, paths)
	var folders []BlockFolder
	for i, entries := range listed {
		if entries != nil {
			folders = append(folders, BlockFolder{loadID, paths[i], entries})
		}
	}
	return errors.Join(err, t.Sweep(ctx, folders, func(file string) bool { return !keep.Has(file) }))
}

// Sweep deletes the doomed files of block folders, and then the folders that this leaves empty.
func (t Tree) Sweep(ctx context.Context, folders []BlockFolder, doomed func(file string) bool) (err error) {
	if _, ok := storage.ObjectsAt(t.Store, t.Table); !ok {
		for _, folder := range folders {
			err = errors.Join(err, t.sweepFolder(ctx, folder, doomed))
		}
		return err
	}
	var batch []string
	for _, folder := range folders {
		before := len(batch)
		for _, entry := range folder.entries {
			if file := path.Join(folder.path, entry.Name); !entry.IsDir && doomed(file) {
				batch = append(batch, file)
			}
		}
		if len(batch)-before == len(folder.entries) {
			batch = append(batch, folder.path) // Some stores of objects keep real folders.
		}
	}
	return storage.RemoveFiles(ctx, t.Store, t.Table, batch)
}

func (t Tree) sweepFolder(ctx context.Context, folder BlockFolder, doomed func(file string) bool) error {
	var err error
	left := len(folder.entries)
	for _, entry := range folder.entries {
		if file := path.Join(folder.path, entry.Name); !entry.IsDir && doomed(file) {
			err = errors.Join(err, t.Store.Remove(ctx, t.Locate(file)))
			left--
		}
	}
	for empty := folder.path; left == 0 && empty != "."; empty = path.Dir(empty) {
		if t.Store.Remove(ctx, t.Locate(empty)) != nil {
			break // Something else is in it.
		}
	}
	return err
}

// PathSet holds files to keep. It ignores case and Unicode composition because some file systems do:
// there, a listing may spell a partition's folder otherwise than the log.
type PathSet map[string]bool

func foldPath(file string) string { return strings.ToLower(norm.NFC.String(file)) }

// Add puts a file in the set.
func (s PathSet) Add(file string) { s[foldPath(file)] = true }

// Has reports whether a file is in the set.
func (s PathSet) Has(file string) bool { return s[foldPath(file)] }
