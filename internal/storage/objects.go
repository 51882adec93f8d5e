package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/carbonload/carbonload/internal/pipeline"
)

// ErrChanged is matched by the error about a file that is no longer as it was listed or opened.
var ErrChanged = errors.New("the file has changed")

// Objects is what a store with Capabilities.Objects has besides Store, to save requests.
// Callers use the functions of the same names, which work with any store.
type Objects interface {
	// OpenListed makes no request. Reads fail with ErrChanged unless the file is still as info says.
	OpenListed(ctx context.Context, location string, info Info) (Object, error)
	// ListPrefix is List for the names that start with prefix, and there may be none. If deep, it
	// returns the files at any depth and no folders, each named by its path from the folder.
	ListPrefix(ctx context.Context, folder, prefix string, deep bool) ([]Entry, error)
	// RemoveFiles deletes files by their paths from a folder, in no order.
	RemoveFiles(ctx context.Context, folder string, files []string) error
	// Uploads returns those below a folder that were neither finished nor aborted.
	Uploads(ctx context.Context, folder string) ([]Upload, error)
	// AbortUpload deletes the parts of an upload. It is no error if it has ended.
	AbortUpload(ctx context.Context, upload Upload) error
}

// Object is an open file in a store of objects.
type Object interface {
	File
	// Stream is Store.ReadRange, in one request, for the content that Info describes.
	Stream(ctx context.Context, offset, length int64) (io.ReadCloser, error)
}

// Upload is a file that is being written, or whose writer was killed. No listing shows it, but its parts are paid for.
type Upload struct {
	Location, ID string
}

// ObjectsAt returns the store as Objects, if it keeps a location as one.
func ObjectsAt(store Store, location string) (Objects, bool) {
	objects, ok := store.(Objects)
	return objects, ok && store.Capabilities(location).Objects
}

// objectCalls hides the round trips of a store of objects, which are long but do not queue.
const objectCalls = 128

// Width returns how many small calls to make at once to the store of a location.
func Width(store Store, location string) int {
	if store.Capabilities(location).Objects {
		return objectCalls
	}
	return pipeline.StorageCalls
}

// OpenListed opens a file that must still be as info says. If it is not, this or a later read fails with ErrChanged.
func OpenListed(ctx context.Context, store Store, location string, info Info) (File, error) {
	if objects, ok := ObjectsAt(store, location); ok && info.ETag != "" {
		return objects.OpenListed(ctx, location, info)
	}
	file, err := store.Open(ctx, location)
	if err == nil && !file.Info().Same(info) {
		_ = file.Close() // Nothing was read.
		return nil, Explain("read", location, ErrChanged)
	}
	return file, err
}

// RemoveFiles deletes files by their paths from a folder. It stops at the first error.
// A store of objects deletes them in batches, and any other in order.
func RemoveFiles(ctx context.Context, store Store, folder string, files []string) error {
	if objects, ok := ObjectsAt(store, folder); ok {
		return objects.RemoveFiles(ctx, folder, files)
	}
	for _, file := range files {
		if err := store.Remove(ctx, Join(folder, file)); err != nil {
			return err
		}
	}
	return nil
}

// Uploads returns the unfinished uploads below a folder. Only a store of objects has any.
func Uploads(ctx context.Context, store Store, folder string) ([]Upload, error) {
	if objects, ok := ObjectsAt(store, folder); ok {
		return objects.Uploads(ctx, folder)
	}
	return nil, nil
}

// AbortUploads aborts what Uploads returned.
func AbortUploads(ctx context.Context, store Store, uploads []Upload) error {
	return pipeline.ForEach(len(uploads), pipeline.StorageCalls, func(i int) error {
		objects, _ := ObjectsAt(store, uploads[i].Location)
		return objects.AbortUpload(ctx, uploads[i])
	})
}

// worthAListing is how many calls of Stat cost about as much as a page of a listing.
const worthAListing = 12

// StatAll calls Stat for many files, and passes each answer to check, from several goroutines.
// In a store of objects, one listing answers for all those that share a folder, if they are many.
func StatAll(ctx context.Context, store Store, locations []string, check func(i int, info Info, err error) error) error {
	var groups [][]int
	byFolder, width := map[string][]int{}, objectCalls
	for i, location := range locations {
		if _, ok := ObjectsAt(store, location); ok {
			byFolder[Dir(location)] = append(byFolder[Dir(location)], i)
		} else {
			groups, width = append(groups, []int{i}), pipeline.StorageCalls
		}
	}
	for _, members := range byFolder {
		if len(members) >= worthAListing {
			groups = append(groups, members)
			continue
		}
		for _, i := range members {
			groups = append(groups, []int{i})
		}
	}
	return pipeline.ForEach(len(groups), width, func(g int) error {
		if members := groups[g]; len(members) > 1 {
			return statByListing(ctx, store, locations, members, check)
		}
		info, err := store.Stat(ctx, locations[groups[g][0]])
		return check(groups[g][0], info, err)
	})
}

func statByListing(ctx context.Context, store Store, locations []string, members []int, check func(int, Info, error) error) error {
	folder, prefix := Dir(locations[members[0]]), Base(locations[members[0]])
	for _, i := range members {
		for name := path.Base(locations[i]); !strings.HasPrefix(name, prefix); {
			prefix = strings.ToValidUTF8(prefix[:len(prefix)-1], "")
		}
	}
	objects, _ := ObjectsAt(store, folder)
	entries, _ := objects.ListPrefix(ctx, folder, prefix, false) // Stat may be allowed where a listing is not.
	listed := make(map[string]Entry, len(entries))
	for _, entry := range entries {
		if !entry.IsDir {
			listed[entry.Name] = entry
		}
	}
	return pipeline.ForEach(len(members), pipeline.StorageCalls, func(m int) error {
		i := members[m]
		if entry, ok := listed[path.Base(locations[i])]; ok {
			return check(i, entry.Info(), nil)
		}
		info, err := store.Stat(ctx, locations[i])
		return check(i, info, err)
	})
}

// checkRelative refuses paths that could lead out of their folder.
func checkRelative(folder string, files []string) error {
	for _, file := range files {
		if !fs.ValidPath(file) {
			return Explain("remove", Join(folder, file), fs.ErrInvalid)
		}
	}
	return nil
}
