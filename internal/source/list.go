package source

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// List expands files, folders and globs into the files that are not empty, sorted by location,
// each once. A path that exists is taken literally, even if it holds the characters of a glob.
func List(ctx context.Context, store storage.Store, paths []string) (files []File, warnings []string, err error) {
	return list(ctx, store, paths, false)
}

// ListAny is List for folders that may be empty, and globs that may match nothing in a folder that exists.
func ListAny(ctx context.Context, store storage.Store, paths []string) (files []File, warnings []string, err error) {
	return list(ctx, store, paths, true)
}

func list(ctx context.Context, store storage.Store, paths []string, mayBeEmpty bool) (files []File, warnings []string, err error) {
	l := &lister{ctx: ctx, store: store, mayBeEmpty: mayBeEmpty, seen: map[string]bool{}, searched: map[string]bool{}, passed: passedOver{}}
	l.listings = &listings{ctx: ctx, store: store, known: map[listing][]storage.Entry{}}
	for _, location := range slices.Sorted(slices.Values(paths)) {
		if err := l.addPath(location); err != nil {
			return nil, nil, err
		}
	}
	if err := pipeline.ForEach(len(l.files), pipeline.StorageCalls, func(i int) error { return l.measure(&l.files[i]) }); err != nil {
		return nil, nil, err
	}
	files = slices.DeleteFunc(l.files, func(file File) bool { return file.Size == 0 })
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Location, b.Location) })
	if len(files) == 0 && !mayBeEmpty {
		return nil, nil, noInputError(paths)
	}
	l.passed.noteTwins(files)
	for folder := range l.passed[unfinishedFolder] {
		if slices.Contains(paths, folder) {
			delete(l.passed[unfinishedFolder], folder)
		}
	}
	return files, l.passed.warnings(), nil
}

type lister struct {
	ctx        context.Context
	store      storage.Store
	listings   *listings
	mayBeEmpty bool
	// files have no ModTime where the listing gave none.
	files []File
	// seen holds the files and folders that were added, by their place with all links followed.
	seen map[string]bool
	// searched holds the folders that noteTablesAbove has looked at.
	searched map[string]bool
	passed   passedOver
}

// measure finds a file's size, if the listing did not give it.
func (l *lister) measure(file *File) error {
	if !file.ModTime.IsZero() {
		return nil
	}
	info, err := l.store.Stat(l.ctx, file.Location)
	file.Size, file.ModTime, file.ETag = info.Size, info.ModTime, info.ETag
	if err != nil || info.Size > 0 {
		return err
	}
	// A pipe has no size either, and must not be skipped as empty. Open refuses one.
	opened, err := l.store.Open(l.ctx, file.Location)
	if err != nil {
		return err
	}
	return opened.Close()
}

func (l *lister) addPath(location string) error {
	info, err := l.store.Stat(l.ctx, location)
	switch {
	case err == nil:
	case strings.ContainsAny(location, globCharacters):
		return l.addGlob(location)
	case errors.Is(err, fs.ErrNotExist) && l.mayBeGone(location):
		return nil
	case errors.Is(err, fs.ErrNotExist):
		return failure.InputNotFound.Errorf("the input %q does not exist", location)
	default:
		return err
	}
	resolved, err := l.store.Resolve(l.ctx, location)
	if err != nil {
		return err
	}
	if info.IsDir {
		l.noteTablesAbove(location)
	}
	entry := storage.Entry{IsDir: info.IsDir}
	if info.Size > 0 { // measure looks closer at the others
		entry.Size, entry.ModTime, entry.ETag = info.Size, info.ModTime, info.ETag
	}
	return l.add(location, resolved, entry)
}

// mayBeGone reports whether a missing location may be a folder that is allowed to be empty, and warns that it may also be a mistake.
func (l *lister) mayBeGone(location string) bool {
	if !l.mayBeEmpty || !l.store.Capabilities(location).Objects {
		return false
	}
	l.passed.note(emptyPrefix, location)
	return true
}

// noteTablesAbove warns if a folder is part of a table, as one partition is.
func (l *lister) noteTablesAbove(folder string) {
	var logs []string
	for ; storage.Dir(folder) != folder && !l.searched[folder]; folder = storage.Dir(folder) {
		l.searched[folder] = true
		for log := range tableLogs {
			logs = append(logs, storage.Join(storage.Dir(folder), log))
		}
	}
	found := make([]bool, len(logs))
	_ = pipeline.ForEach(len(logs), storage.Width(l.store, folder), func(i int) error {
		found[i] = l.isFolder(logs[i])
		return nil
	})
	for i, log := range logs {
		if found[i] {
			l.passed.note(insideTable, storage.Dir(log))
		}
	}
}

func (l *lister) isFolder(location string) bool {
	info, err := l.store.Stat(l.ctx, location)
	return err == nil && info.IsDir
}

// tableKind says what kind of table a folder with these entries is, if any.
func tableKind(entries []storage.Entry) string {
	for _, entry := range entries {
		if (entry.IsDir || entry.IsLink) && tableLogs[entry.Name] != "" {
			return tableLogs[entry.Name]
		}
	}
	return ""
}

// add adds a file, or all that a folder holds. resolved is its location with all links followed.
func (l *lister) add(location, resolved string, entry storage.Entry) error {
	place := resolved
	if entry.IsDir {
		place += "/" // In a store of objects, a file may have a folder's name.
	}
	if l.seen[place] {
		return nil
	}
	l.seen[place] = true
	if !entry.IsDir {
		l.files = append(l.files, File{Location: location, Size: entry.Size, ModTime: entry.ModTime, ETag: entry.ETag})
		if resolved != location {
			l.files[len(l.files)-1].resolved = resolved
		}
		return nil
	}
	entries, err := l.listings.get(listing{folder: location, deep: true})
	if kind := tableKind(entries); kind != "" {
		return tableError(kind, location)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = l.addEntry(location, resolved, entries[i], false)
	}
	return err
}

// addEntry adds something that was found in a folder. named says that a glob spells its name out.
func (l *lister) addEntry(folder, resolvedFolder string, entry storage.Entry, named bool) error {
	location, resolved := storage.Join(folder, entry.Name), storage.Join(resolvedFolder, entry.Name)
	if entry.IsLink {
		info, err := l.store.Stat(l.ctx, location)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
			l.passed.note(brokenLink, location)
			return nil
		} else if err != nil {
			return err
		}
		if resolved, err = l.store.Resolve(l.ctx, location); err != nil {
			return err
		}
		entry.IsDir = info.IsDir
	}
	if why := judgeFile(entry.Name); !entry.IsDir && why != nil {
		l.passed.note(why, location)
		return nil
	}
	if entry.IsDir && !named && !l.enters(location, entry.Name) {
		return nil
	}
	return l.add(location, resolved, entry)
}

// enters reports whether a folder that INPATH does not name is read.
func (l *lister) enters(location, name string) bool {
	if tableLogs[name] != "" { // only a glob comes this far, and it has been warned of
		return false
	}
	why := judgeFolder(name)
	if why != nil {
		l.passed.note(why, location)
	}
	return why != unfinishedFolder
}
