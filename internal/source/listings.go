package source

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// listing asks for the names in a folder that start with a prefix. If deep, the folders below will be wanted too.
type listing struct {
	folder, prefix string
	deep           bool
}

// listings lists each folder once. A store of objects is asked for whole trees, and for many folders at once.
type listings struct {
	ctx   context.Context
	store storage.Store
	known map[listing][]storage.Entry
}

// get may return more names than were asked for.
func (l *listings) get(wanted listing) (entries []storage.Entry, err error) {
	if _, ok := storage.ObjectsAt(l.store, wanted.folder); ok {
		err = l.fetch(wanted)
		entries, _ = l.find(wanted)
		return entries, err
	}
	entries, known := l.known[listing{folder: wanted.folder}]
	if !known {
		if entries, err = l.store.List(l.ctx, wanted.folder); !wanted.deep { // Only a glob comes back.
			l.known[listing{folder: wanted.folder}] = entries
		}
	}
	return entries, err
}

func (l *listings) find(wanted listing) (entries []storage.Entry, known bool) {
	if entries, known = l.known[listing{folder: wanted.folder, deep: true}]; !known {
		entries, known = l.known[wanted]
	}
	return entries, known
}

// fetch gets, all at once, those of these listings that are in a store of objects. It uses up the slice.
func (l *listings) fetch(wanted ...listing) error {
	wanted = slices.Compact(slices.DeleteFunc(wanted, func(w listing) bool {
		_, known := l.find(w)
		_, ok := storage.ObjectsAt(l.store, w.folder)
		return known || !ok
	}))
	if len(wanted) == 0 {
		return nil
	}
	found, trees := make([][]storage.Entry, len(wanted)), make([]storage.Tree, len(wanted))
	err := pipeline.ForEach(len(wanted), storage.Width(l.store, wanted[0].folder), func(i int) (err error) {
		objects, _ := storage.ObjectsAt(l.store, wanted[i].folder)
		if wanted[i].deep {
			trees[i], err = storage.ListTree(l.ctx, objects, wanted[i].folder)
		} else {
			found[i], err = objects.ListPrefix(l.ctx, wanted[i].folder, wanted[i].prefix, false)
		}
		return err
	})
	for i := 0; i < len(wanted) && err == nil; i++ {
		l.known[wanted[i]] = found[i]
		for folder, entries := range trees[i] {
			l.known[listing{folder: folder, deep: true}] = entries
		}
	}
	return err
}

// fixedPrefix returns how every name that a segment of a glob matches must start.
func fixedPrefix(segment string) string {
	if at := strings.IndexAny(segment, wildcards+`\`); at >= 0 {
		return segment[:at]
	}
	return segment
}

// matchesName also takes a segment that is no valid pattern, but the very name.
func matchesName(segment, name string) bool {
	matches, _ := path.Match(strings.ReplaceAll(segment, "[!", "[^"), name)
	return matches || name == segment
}
