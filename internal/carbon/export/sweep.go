package export

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// contents is what a table's folder holds, as paths within it.
type contents struct {
	// files are those that were asked for, and folders those that an export may have made, parents first.
	files, folders []string
	// others are the rest, but for what exports keep in _carbonload.
	others []string
}

// list never follows a link, nor enters a folder that no export has made.
func (f *Folder) list(ctx context.Context, wanted func(file string) bool) (found contents, err error) {
	for level := []string{""}; len(level) > 0; {
		listings := make([][]storage.Entry, len(level))
		err := pipeline.ForEach(len(level), pipeline.StorageCalls, func(i int) (err error) {
			if listings[i], err = f.tree.Store.List(ctx, f.tree.Locate(level[i])); errors.Is(err, fs.ErrNotExist) {
				return nil
			}
			return err
		})
		if err != nil {
			return contents{}, err
		}
		var next []string
		for i, entries := range listings {
			for _, entry := range entries {
				switch name := path.Join(level[i], entry.Name); {
				case level[i] == loaddir.WorkRoot && isWork(entry):
				case entry.IsDir && name == loaddir.WorkRoot:
					next = append(next, name)
				case entry.IsDir && mayMake(name):
					next, found.folders = append(next, name), append(found.folders, name)
				case !entry.IsDir && !entry.IsLink && wanted(name):
					found.files = append(found.files, name)
				default:
					found.others = append(found.others, name)
				}
			}
		}
		level = next
	}
	return found, nil
}

// isWork reports whether an entry of _carbonload is a work folder or a claim.
func isWork(entry storage.Entry) bool {
	return loaddir.IsID(entry.Name) || strings.HasPrefix(entry.Name, "export-") || storage.IsTemp(entry.Name)
}

// isStamped reports whether a file's name says that this export made it, or an unfinished one before it.
func (f *Folder) isStamped(file string) bool {
	stamp := stampOf(file)
	return stamp != 0 && (stamp == f.claim.Stamp || slices.ContainsFunc(f.earlier, func(c claim) bool { return c.Stamp == stamp }))
}

// isLeftover reports whether an unfinished export made a file, as it may have in the middle of its commit.
func (f *Folder) isLeftover(file string) bool {
	return f.isStamped(file) || len(f.earlier) > 0 && (file == format.StatusFile || storage.IsTemp(path.Base(file)))
}

// sweep deletes the doomed files, and the export's folders that are then empty.
func (f *Folder) sweep(ctx context.Context, doomed func(file string) bool) error {
	found, err := f.list(ctx, doomed)
	if err != nil {
		return err
	}
	return f.remove(ctx, found)
}

func (f *Folder) remove(ctx context.Context, found contents) error {
	err := pipeline.ForEach(len(found.files), pipeline.StorageCalls, func(i int) error {
		return f.tree.Store.Remove(ctx, f.tree.Locate(found.files[i]))
	})
	occupied := map[string]bool{}
	for _, other := range found.others {
		occupied[path.Dir(other)] = true
	}
	for _, folder := range slices.Backward(found.folders) {
		if occupied[folder] || f.tree.Store.Remove(ctx, f.tree.Locate(folder)) != nil {
			occupied[path.Dir(folder)] = true
		}
	}
	return err
}
