package source

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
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
	l := &lister{ctx: ctx, store: store, seen: map[string]bool{}}
	for _, location := range slices.Sorted(slices.Values(paths)) {
		if err := l.addPath(location); err != nil {
			return nil, nil, err
		}
	}
	err = pipeline.ForEach(len(l.files), pipeline.StorageCalls, func(i int) error {
		info, err := store.Stat(ctx, l.files[i].Location)
		l.files[i].Size, l.files[i].ModTime = info.Size, info.ModTime
		if err == nil && info.Size == 0 {
			return refusePipe(ctx, store, l.files[i].Location)
		}
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	files = slices.DeleteFunc(l.files, func(file File) bool { return file.Size == 0 })
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.Location, b.Location) })
	if len(files) == 0 {
		return nil, nil, failure.BadInput.Errorf("no input file in %s: empty files, and those in a folder whose names start with _ or . or end with %s, are skipped", QuoteSome(paths), copyingSuffix)
	}
	return files, l.warnings(), nil
}

// refusePipe keeps a pipe, whose size is zero too, from being skipped as empty. Open refuses one.
func refusePipe(ctx context.Context, store storage.Store, location string) error {
	file, err := store.Open(ctx, location)
	if err != nil {
		return err
	}
	return file.Close()
}

type lister struct {
	ctx   context.Context
	store storage.Store
	files []File
	// seen holds the files and folders that were added, by their place with all links followed.
	seen map[string]bool

	hiddenFiles, hiddenFolders, halfCopied, brokenLinks []string
}

func (l *lister) warnings() (warnings []string) {
	for _, group := range []struct {
		verb, thing, which string
		locations          []string
	}{
		{"skipping", "file", "named _* or .*", l.hiddenFiles},
		{"reading", "folder", "named _* or .*, which may hold another job's unfinished output", l.hiddenFolders},
		{"skipping", "file", "named *" + copyingSuffix + ", which Hadoop has not finished copying", l.halfCopied},
		{"skipping", "symbolic link", "leading nowhere", l.brokenLinks},
	} {
		if count := len(group.locations); count > 0 {
			warnings = append(warnings, group.verb+" "+Plural(count, group.thing)+" "+group.which+": "+QuoteSome(group.locations))
		}
	}
	return warnings
}

const (
	globCharacters = "*?["
	// copyingSuffix ends the name of a file until hdfs dfs -put or -cp has written all of it.
	copyingSuffix = "._COPYING_"
)

func (l *lister) addPath(location string) error {
	info, err := l.store.Stat(l.ctx, location)
	if err == nil {
		resolved, err := l.store.Resolve(l.ctx, location)
		if err != nil {
			return err
		}
		return l.add(location, resolved, info.IsDir)
	}
	if !strings.ContainsAny(location, globCharacters) {
		if errors.Is(err, fs.ErrNotExist) {
			return failure.BadInput.Errorf("the input %q does not exist", location)
		}
		return err
	}
	// The pattern starts below the deepest folder that exists as it is written.
	folder, pattern := location, []string(nil)
	for err != nil && storage.Dir(folder) != folder {
		pattern = slices.Insert(pattern, 0, storage.Base(folder))
		folder = storage.Dir(folder)
		if info, err = l.store.Stat(l.ctx, folder); !strings.ContainsAny(folder, globCharacters) {
			break
		}
	}
	matches := 0
	if err == nil && info.IsDir {
		matches, err = l.glob(folder, pattern)
	}
	if matches == 0 && (err == nil || errors.Is(err, fs.ErrNotExist)) {
		return failure.BadInput.Errorf("the input %q does not exist and matches nothing", location)
	}
	return err
}

// glob adds what the pattern's segments match below a folder, and counts the matches.
func (l *lister) glob(folder string, pattern []string) (matches int, err error) {
	entries, err := l.store.List(l.ctx, folder)
	if err != nil {
		return 0, err
	}
	anyDepth := pattern[0] == "**" && len(pattern) > 1
	if anyDepth {
		if matches, err = l.glob(folder, pattern[1:]); err != nil {
			return 0, err
		}
	}
	resolved, err := l.store.Resolve(l.ctx, folder)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		// A segment that is no valid pattern can still be a name.
		if ok, _ := path.Match(strings.ReplaceAll(pattern[0], "[!", "[^"), entry.Name); !ok && entry.Name != pattern[0] {
			continue
		}
		location, found := storage.Join(folder, entry.Name), 0
		switch {
		case len(pattern) == 1:
			found, err = 1, l.addEntry(folder, resolved, entry)
		case anyDepth && entry.IsDir: // links are not followed here, so a loop cannot be
			found, err = l.glob(location, pattern)
		case !anyDepth && (entry.IsDir || entry.IsLink && l.isFolder(location)):
			found, err = l.glob(location, pattern[1:])
		}
		if err != nil {
			return 0, err
		}
		matches += found
	}
	return matches, nil
}

func (l *lister) isFolder(location string) bool {
	info, err := l.store.Stat(l.ctx, location)
	return err == nil && info.IsDir
}

// add adds a file, or all that a folder holds. resolved is its location with all links followed.
func (l *lister) add(location, resolved string, isFolder bool) error {
	if l.seen[resolved] {
		return nil
	}
	l.seen[resolved] = true
	if !isFolder {
		l.files = append(l.files, File{Location: location})
		return nil
	}
	entries, err := l.store.List(l.ctx, location)
	for i := 0; i < len(entries) && err == nil; i++ {
		err = l.addEntry(location, resolved, entries[i])
	}
	return err
}

// addEntry adds something that was found in a folder, rather than named.
func (l *lister) addEntry(folder, resolvedFolder string, entry storage.Entry) error {
	location, resolved := storage.Join(folder, entry.Name), storage.Join(resolvedFolder, entry.Name)
	if entry.IsLink {
		info, err := l.store.Stat(l.ctx, location)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ELOOP) {
			l.brokenLinks = append(l.brokenLinks, location)
			return nil
		} else if err != nil {
			return err
		}
		if resolved, err = l.store.Resolve(l.ctx, location); err != nil {
			return err
		}
		entry.IsDir = info.IsDir
	}
	if strings.HasSuffix(entry.Name, copyingSuffix) && !entry.IsDir {
		l.halfCopied = append(l.halfCopied, location)
		return nil
	}
	if strings.HasPrefix(entry.Name, "_") || strings.HasPrefix(entry.Name, ".") {
		if !entry.IsDir {
			l.hiddenFiles = append(l.hiddenFiles, location)
			return nil
		}
		l.hiddenFolders = append(l.hiddenFolders, location)
	}
	return l.add(location, resolved, entry.IsDir)
}
