package source

import (
	"context"
	"maps"
	"slices"
	"strings"
)

// Identify is Inspect for files whose columns are not known yet: it only unpacks them, and tells their formats and codecs.
// It returns what stands for each of them, which is nothing for an archive with no file to load.
func (r *Reader) Identify(ctx context.Context, file File) (members []File, warnings []string, err error) {
	shallow := *r
	shallow.formats = slices.Repeat([]Format{unread{}}, len(r.formats))
	all := &inspector{reader: &shallow, passed: passedOver{}}
	found, err := all.inspectAll(ctx, []File{file}, 0)
	for _, noted := range found {
		members = append(members, noted.file)
	}
	return members, all.passed.warnings(), err
}

// unread is a Format that finds nothing to say of any file.
type unread struct{ Format }

func (unread) Inspect(context.Context, *Input, int64) (Inspection, error) { return Inspection{}, nil }

// Visit opens a file that has been identified, and calls read with it. The error names the file.
func (r *Reader) Visit(ctx context.Context, file File, read func(Format, *Input) error) error {
	format, in, err := r.open(ctx, file)
	if err != nil {
		return err
	}
	defer in.stored.Close()
	return Locate(read(format, in), file)
}

// Folder is a name=value folder.
type Folder struct {
	Name, Value string
	IsNull      bool
}

// FoldersOf returns the folders that may supply a file's columns, outermost first.
func FoldersOf(file File) (folders []Folder) {
	names := slices.SortedFunc(maps.Values(valueFolders(file)), func(a, b string) int {
		return strings.LastIndex(file.Location, a+"/") - strings.LastIndex(file.Location, b+"/")
	})
	for _, folder := range slices.Compact(names) {
		name, text, _ := strings.Cut(folder, "=")
		folders = append(folders, Folder{unescapeFolder(name), unescapeFolder(text), text == nullFolder})
	}
	return folders
}
