package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"regexp"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
)

// FolderName holds the lists, in a table's folder. Its underscore keeps every engine's VACUUM out.
const FolderName = "_loaded_files"

// A list is named <load id>-<random>, since two coordinators may work on one load. A merged one adds .<count>.
var (
	listName   = regexp.MustCompile(`^[0-9a-z]{20}-[0-9a-z]{8}$`)
	storedName = regexp.MustCompile(`^(([0-9a-z]{20})-[0-9a-z]{8})(?:\.\d+)?$`)
)

// Folder is where the lists of the table at a location are.
type Folder struct {
	Store storage.Store
	Table string
}

func (f Folder) locate(name string) string { return storage.Join(f.Table, FolderName, name) }

// NewName returns a name for a list of this load.
func NewName(loadID string) string { return loadID + "-" + strings.ToLower(rand.Text()[:8]) }

// Write stores, durably, a list of one or more entries that are in order of path.
func (f Folder) Write(ctx context.Context, name string, entries []Entry) error {
	var list listWriter
	for _, entry := range entries {
		entry.List = 0
		list.add(entry)
	}
	err := f.Store.PutIfAbsent(ctx, f.locate(name), list.finish())
	if errors.Is(err, fs.ErrExist) {
		return nil // Nobody else has the name, so a repeated request has met its own first try.
	}
	return err
}

// Remove deletes a list that no commit names.
func (f Folder) Remove(ctx context.Context, name string) error {
	return f.Store.Remove(ctx, f.locate(name))
}

// Stored is a file that this package wrote.
type Stored struct {
	// Path is relative to the table.
	Path string
	// List is the list that it is, or is named after, and LoadID the load of that. A temporary file has neither.
	List, LoadID string
}

// Contents returns the folder's files, but for those that somebody else put there.
func (f Folder) Contents(ctx context.Context) (files []Stored, err error) {
	entries, err := f.Store.List(ctx, storage.Join(f.Table, FolderName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		switch match, path := storedName.FindStringSubmatch(entry.Name), FolderName+"/"+entry.Name; {
		case entry.IsDir || entry.IsLink:
		case match != nil:
			files = append(files, Stored{Path: path, List: match[1], LoadID: match[2]})
		case storage.IsTemp(entry.Name):
			files = append(files, Stored{Path: path})
		}
	}
	return files, err
}
