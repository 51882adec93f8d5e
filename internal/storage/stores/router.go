package stores

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// Router is a storage.Store that hands each call to the store of its location.
// That store gets only valid locations, and no context that has already ended.
type Router struct {
	byScheme map[string]storage.Store
}

// Close ends all connections, those of open files too. It may be called more than once.
func (r *Router) Close() (err error) {
	for _, store := range r.byScheme {
		if closer, ok := store.(io.Closer); ok {
			err = errors.Join(err, closer.Close())
		}
	}
	return err
}

// owner returns the store for the scheme of a location, or nil.
func (r *Router) owner(location string) storage.Store {
	return r.byScheme[cmp.Or(storage.ParseURL(location).Scheme, plainPaths)]
}

func (r *Router) storeFor(ctx context.Context, location string) (storage.Store, error) {
	if err := storage.CheckLocation(r, location); err != nil {
		return nil, err
	}
	return r.owner(location), storage.Explain("use", location, ctx.Err())
}

// Abs implements storage.Store.
func (r *Router) Abs(written string) (string, error) {
	switch store := r.owner(written); {
	case written == "":
		return "", failure.Usage.Errorf("the path is empty; give %s", r.choices())
	case store == nil:
		return "", failure.Usage.Errorf("%.20s:// locations are not supported; use %s", storage.ParseURL(written).Scheme, r.choices())
	default:
		return store.Abs(written)
	}
}

func (r *Router) choices() string {
	schemes := slices.Sorted(maps.Keys(r.byScheme))
	last := len(schemes) - 1
	return "a local path, " + strings.Join(schemes[:last], "://, ") + ":// or " + schemes[last] + "://"
}

// Open implements storage.Store.
func (r *Router) Open(ctx context.Context, location string) (storage.File, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, location)
}

// Create implements storage.Store.
func (r *Router) Create(ctx context.Context, location string, options storage.CreateOptions) (storage.Writer, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.Create(ctx, location, options)
}

// PutIfAbsent implements storage.Store.
func (r *Router) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return storage.NoEffect(err)
	}
	return store.PutIfAbsent(ctx, location, data)
}

// Stat implements storage.Store.
func (r *Router) Stat(ctx context.Context, location string) (storage.Info, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return storage.Info{}, err
	}
	return store.Stat(ctx, location)
}

// List implements storage.Store.
func (r *Router) List(ctx context.Context, location string) ([]storage.Entry, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.List(ctx, location)
}

// Remove implements storage.Store.
func (r *Router) Remove(ctx context.Context, location string) error {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return err
	}
	return store.Remove(ctx, location)
}

// RemoveAll implements storage.Store.
func (r *Router) RemoveAll(ctx context.Context, location string) error {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return err
	}
	return store.RemoveAll(ctx, location)
}

// Capabilities implements storage.Store.
func (r *Router) Capabilities(location string) storage.Capabilities {
	if store := r.owner(location); store != nil {
		return store.Capabilities(location)
	}
	return storage.Capabilities{}
}

// Resolve implements storage.Store.
func (r *Router) Resolve(ctx context.Context, location string) (string, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return "", err
	}
	return store.Resolve(ctx, location)
}

// ReadRange implements storage.Store.
func (r *Router) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	store, err := r.storeFor(ctx, location)
	if err != nil {
		return nil, err
	}
	return store.ReadRange(ctx, location, offset, length)
}

// Rename implements storage.Store.
func (r *Router) Rename(ctx context.Context, from, to string) error {
	store, err := r.storeFor(ctx, from)
	if err != nil {
		return err
	}
	target, err := r.storeFor(ctx, to)
	if err != nil {
		return err
	}
	if store != target || !strings.EqualFold(storage.ParseURL(from).Authority, storage.ParseURL(to).Authority) {
		return failure.Internal.Errorf("move %q to %q: they are in different stores", from, to)
	}
	return store.Rename(ctx, from, to)
}
