package source

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

const (
	wildcards      = "*?["
	globCharacters = wildcards + "{"
	// mostChoices is the limit of the patterns that the braces of one glob spell.
	mostChoices = 1000
)

// addGlob adds what a path that does not exist matches as a pattern.
func (l *lister) addGlob(location string) error {
	// The pattern starts below the deepest folder that exists as it is written.
	folder, pattern := location, ""
	info, err := storage.Info{}, fs.ErrNotExist
	for err != nil && storage.Dir(folder) != folder && strings.ContainsAny(folder, globCharacters) {
		pattern = path.Join(storage.Base(folder), pattern)
		folder = storage.Dir(folder)
		info, err = l.store.Stat(l.ctx, folder)
	}
	matched, inFolder := false, err == nil && info.IsDir
	if inFolder {
		l.noteTablesAbove(folder)
		matched, err = l.addChoices(folder, pattern)
	}
	if matched || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if paths := l.existingParts(location); len(paths) > 1 {
		for i := 0; i < len(paths) && err == nil; i++ {
			err = l.addPath(paths[i])
		}
		return err
	}
	if l.mayBeEmpty && inFolder || !inFolder && l.mayBeGone(folder) {
		return nil
	}
	return failure.InputNotFound.Errorf("the input %q does not exist and matches nothing", location)
}

// existingParts splits a path at its commas, if the parts all exist. In 'a{1.csv,b}.csv' the braces may be parts of two names.
func (l *lister) existingParts(location string) (paths []string) {
	for part := range strings.SplitSeq(location, ",") {
		path, err := l.store.Abs(strings.TrimSpace(part))
		if err == nil {
			_, err = l.store.Stat(l.ctx, path)
		}
		if err != nil {
			return nil
		}
		paths = append(paths, path)
	}
	return paths
}

// addChoices adds what each of the patterns that braces spell matches.
func (l *lister) addChoices(folder, pattern string) (matched bool, err error) {
	choices := expandBraces(pattern)
	if len(choices) > mostChoices {
		return false, failure.Usage.Errorf("the braces in %q spell more than %d paths; use * or [0-9] for some", pattern, mostChoices)
	}
	var tops []listing
	for _, choice := range choices {
		if segments := segmentsOf(choice); len(segments) > 0 {
			tops = append(tops, listingFor(folder, segments, true))
		}
	}
	if err := l.listings.fetch(tops...); err != nil {
		return false, err
	}
	for _, choice := range choices {
		segments := segmentsOf(choice)
		if len(segments) == 0 {
			continue
		}
		found, err := l.match(folder, segments, true)
		if err != nil {
			return false, err
		}
		if !found && !strings.ContainsAny(choice, wildcards) {
			l.passed.note(unmatchedChoice, storage.Join(folder, choice))
		}
		matched = matched || found
	}
	return matched, nil
}

func segmentsOf(pattern string) []string {
	return slices.DeleteFunc(strings.Split(pattern, "/"), func(segment string) bool { return segment == "" })
}

// expandBraces spells out each {a,b}, nested ones too, but stops once it has more than mostChoices.
// Braces that are escaped, are not closed or hold no comma are text.
func expandBraces(pattern string) (choices []string) {
	for waiting := []string{pattern}; len(waiting) > 0; {
		next := waiting[len(waiting)-1]
		waiting = waiting[:len(waiting)-1]
		marks := firstChoice(next)
		if marks == nil {
			choices = append(choices, next)
		}
		for i := len(marks) - 1; i > 0; i-- {
			waiting = append(waiting, next[:marks[0]]+next[marks[i-1]+1:marks[i]]+next[marks[len(marks)-1]+1:])
		}
		if len(choices)+len(waiting) > mostChoices {
			return append(choices, waiting...)
		}
	}
	return choices
}

// firstChoice returns the places of the opening brace, the commas and the closing brace of the first {a,b} to close.
func firstChoice(pattern string) []int {
	var open [][]int
	for i := 0; i < len(pattern); i++ {
		switch c, last := pattern[i], len(open)-1; {
		case c == '\\':
			i++
		case c == '{':
			open = append(open, []int{i})
		case c == ',' && last >= 0:
			open[last] = append(open[last], i)
		case c == '}' && last >= 0 && len(open[last]) > 1:
			return append(open[last], i)
		case c == '}' && last >= 0:
			open = open[:last]
		}
	}
	return nil
}

// listingFor says what a pattern needs to know of a folder. Only at the top of a glob is that narrowed by a prefix,
// since the rest of a listing tells whether the folder is a table's.
func listingFor(folder string, pattern []string, top bool) listing {
	switch {
	case len(pattern) == 0 || pattern[0] == "**":
		return listing{folder: folder, deep: true}
	case top:
		return listing{folder: folder, prefix: fixedPrefix(pattern[0])}
	}
	return listing{folder: folder}
}

// fetchBelow gets at once the listings of the folders that the pattern's first segment matches.
func (l *lister) fetchBelow(folder string, entries []storage.Entry, pattern []string) error {
	var below []listing
	for _, entry := range entries {
		if entry.IsDir && matchesName(pattern[0], entry.Name) && tableLogs[entry.Name] == "" {
			below = append(below, listingFor(storage.Join(folder, entry.Name), pattern[1:], false))
		}
	}
	return l.listings.fetch(below...)
}

// match adds what the pattern's segments match below a folder.
func (l *lister) match(folder string, pattern []string, top bool) (matched bool, err error) {
	wanted := listingFor(folder, pattern, top)
	entries, err := l.listings.get(wanted)
	if err == nil {
		err = l.fetchBelow(folder, entries, pattern)
	}
	if err != nil {
		return false, err
	}
	anyDepth := pattern[0] == "**" && len(pattern) > 1
	if anyDepth {
		if matched, err = l.match(folder, pattern[1:], false); err != nil {
			return false, err
		}
	}
	resolved, err := l.store.Resolve(l.ctx, folder)
	if err != nil {
		return false, err
	}
	for _, entry := range entries {
		named := entry.Name == pattern[0]
		if !matchesName(pattern[0], entry.Name) {
			continue
		}
		location, found := storage.Join(folder, entry.Name), false
		switch {
		case len(pattern) == 1:
			found, err = true, l.addEntry(folder, resolved, entry, named)
		case !entry.IsDir && (anyDepth || !entry.IsLink || !l.isFolder(location)): // ** follows no link, so a loop cannot be
		case !named && !l.enters(location, entry.Name):
		case anyDepth:
			found, err = l.match(location, pattern, false)
		default:
			found, err = l.match(location, pattern[1:], false)
		}
		if err != nil {
			return false, err
		}
		matched = matched || found
	}
	if matched && tableKind(entries) != "" {
		l.passed.note(insideTable, folder)
	} else if matched && wanted.prefix != "" && l.store.Capabilities(folder).Objects {
		l.noteTablesAbove(storage.Join(folder, "*"))
	}
	return matched, nil
}
