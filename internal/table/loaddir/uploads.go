package loaddir

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/storage"
)

// Uploads are the unfinished uploads of a table's loads, by load.
type Uploads map[string][]storage.Upload

// Uploads returns those of blocks and work files. Only a store of objects has any.
func (t Tree) Uploads(ctx context.Context) (Uploads, error) {
	all, err := storage.Uploads(ctx, t.Store, t.Table)
	uploads := Uploads{}
	for _, upload := range all {
		if id, ok := ownerOf(strings.TrimPrefix(upload.Location, strings.TrimSuffix(t.Table, "/")+"/")); ok {
			uploads[id] = append(uploads[id], upload)
		}
	}
	return uploads, err
}

// ownerOf returns the load whose work folder or block folder holds a path.
func ownerOf(file string) (id string, ok bool) {
	names := strings.Split(file, "/")
	if len(names) > 2 && names[0] == WorkRoot {
		return names[1], IsID(names[1])
	}
	id, ok = LoadOf(file)
	if !ok || !blockName.MatchString(path.Base(file)) {
		return "", false
	}
	return id, !slices.ContainsFunc(names[:len(names)-2], func(name string) bool { return !strings.Contains(name, "=") })
}

// Of returns the uploads of the loads that pass a test.
func (u Uploads) Of(test func(loadID string) bool) (uploads []storage.Upload) {
	for id, some := range u {
		if test(id) {
			uploads = append(uploads, some...)
		}
	}
	return uploads
}

// AbortUploads aborts, if it can, what killed workers have left of the loads that pass a test. CLEAN FILES finds the rest.
func (t Tree) AbortUploads(ctx context.Context, test func(loadID string) bool) {
	uploads, _ := t.Uploads(ctx)
	_ = storage.AbortUploads(ctx, t.Store, uploads.Of(test))
}
