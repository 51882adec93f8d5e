package stores

import (
	"context"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

func (r *Router) objectsFor(ctx context.Context, location string) (storage.Objects, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	objects, ok := storage.ObjectsAt(store, location)
	if !ok {
		return nil, failure.Internal.Errorf("%q is not in a store of objects", location)
	}
	return objects, nil
}

// OpenListed implements storage.Objects.
func (r *Router) OpenListed(ctx context.Context, location string, info storage.Info) (storage.Object, error) {
	objects, err := r.objectsFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return objects.OpenListed(ctx, location, info)
}

// ListPrefix implements storage.Objects.
func (r *Router) ListPrefix(ctx context.Context, folder, prefix string, deep bool) ([]storage.Entry, error) {
	objects, err := r.objectsFor(ctx, folder)
	if err != nil {
		return nil, err
	}
	return objects.ListPrefix(ctx, folder, prefix, deep)
}

// RemoveFiles implements storage.Objects.
func (r *Router) RemoveFiles(ctx context.Context, folder string, files []string) error {
	objects, err := r.objectsFor(ctx, folder)
	if err != nil {
		return err
	}
	return objects.RemoveFiles(ctx, folder, files)
}

// Uploads implements storage.Objects.
func (r *Router) Uploads(ctx context.Context, folder string) ([]storage.Upload, error) {
	objects, err := r.objectsFor(ctx, folder)
	if err != nil {
		return nil, err
	}
	return objects.Uploads(ctx, folder)
}

// AbortUpload implements storage.Objects.
func (r *Router) AbortUpload(ctx context.Context, upload storage.Upload) error {
	objects, err := r.objectsFor(ctx, upload.Location)
	if err != nil {
		return err
	}
	return objects.AbortUpload(ctx, upload)
}
