package storage

import (
	"context"
	"io/fs"
	"strings"
)

// Tree holds the entries of a folder and of each folder below it, by location.
type Tree map[string][]Entry

// ListTree lists a folder at every depth, in one request for each page of files.
func ListTree(ctx context.Context, objects Objects, folder string) (Tree, error) {
	files, err := objects.ListPrefix(ctx, folder, "", true)
	if err != nil {
		return nil, err
	}
	tree := Tree{}
	tree.add(Join(folder), files)
	return tree, nil
}

// add sorts files, which are named by their paths from a folder and in that order, into the folders that hold them.
func (t Tree) add(folder string, files []Entry) {
	var entries []Entry
	for len(files) > 0 {
		name, _, below := strings.Cut(files[0].Name, "/")
		if !below {
			entries, files = append(entries, files[0]), files[1:]
			continue
		}
		count := 0
		for ; count < len(files) && strings.HasPrefix(files[count].Name, name+"/"); count++ {
			files[count].Name = files[count].Name[len(name)+1:]
		}
		t.add(Join(folder, name), files[:count])
		entries, files = append(entries, Entry{Name: name, IsDir: true}), files[count:]
	}
	t[folder] = entries
}

// ForWalking returns a store for code that lists a folder and those below it one by one.
// A store of objects is asked for them all now, and the result's List answers from that.
func ForWalking(ctx context.Context, store Store, folder string) (Store, error) {
	objects, ok := ObjectsAt(store, folder)
	if !ok {
		return store, nil
	}
	tree, err := ListTree(ctx, objects, folder)
	return walked{store, tree}, err
}

type walked struct {
	Store
	tree Tree
}

func (w walked) List(_ context.Context, location string) ([]Entry, error) {
	if entries := w.tree[location]; len(entries) > 0 {
		return entries, nil
	}
	return nil, Explain("list", location, fs.ErrNotExist)
}
