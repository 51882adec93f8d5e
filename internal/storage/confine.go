package storage

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
)

// Confine returns a Store that refuses every location outside the prefixes,
// which are folders or files in any form that Store.Abs takes. With no prefixes it
// returns store itself.
//
// A local location is judged by where its symbolic links lead at the time of the
// call; a prefix, by where they lead now. Someone who swaps a link between the
// check and the call is not stopped.
func Confine(store Store, prefixes []string) (Store, error) {
	if len(prefixes) == 0 {
		return store, nil
	}
	roots := make([]string, len(prefixes))
	for i, prefix := range prefixes {
		abs, err := store.Abs(prefix)
		if err != nil {
			return nil, failure.ClassOf(err).Errorf("--allow: %w", err)
		}
		if roots[i], err = store.Resolve(context.Background(), abs); err != nil {
			return nil, failure.Environment.Errorf("--allow: %w", err)
		}
	}
	return &confined{store: store, roots: roots}, nil
}

// confined passes on clean locations only: after a link, ".." would mean one
// place to the kernel and another to the code that makes missing folders.
type confined struct {
	store Store
	roots []string
}

// admit checks the place that a location leads to. It leaves an ended context to the call
// that follows, so that it does not pass for a refusal.
func (c *confined) admit(ctx context.Context, location string) error {
	if err := CheckLocation(c.store, location); err != nil {
		return err
	}
	target, err := c.store.Resolve(context.WithoutCancel(ctx), Join(location))
	return c.judge(location, target, err)
}

// admitName checks the place of the name itself, for calls that do not follow a last link.
func (c *confined) admitName(ctx context.Context, location string) error {
	if err := CheckLocation(c.store, location); err != nil {
		return err
	}
	folder, err := c.store.Resolve(context.WithoutCancel(ctx), Dir(location))
	return c.judge(location, Join(folder, Base(Join(location))), err)
}

func (c *confined) judge(location, target string, resolveErr error) error {
	if resolveErr != nil {
		return failure.Environment.Errorf("cannot check a path against --allow: %w", resolveErr)
	}
	if slices.ContainsFunc(c.roots, func(root string) bool { return holds(root, target) }) {
		return nil
	}
	return failure.Environment.Errorf("%q leads outside what this worker may use; "+
		"choose a location under one of its --allow prefixes, %q, or start it with another", location, c.roots)
}

// holds reports whether target is root or lies under it. Both are clean.
func holds(root, target string) bool {
	separator := "/"
	if ParseURL(root).Scheme == "" {
		separator = string(filepath.Separator)
	}
	return target == root || strings.HasPrefix(target, strings.TrimSuffix(root, separator)+separator)
}

func (c *confined) Open(ctx context.Context, location string) (File, error) {
	if err := c.admit(ctx, location); err != nil {
		return nil, err
	}
	return c.store.Open(ctx, Join(location))
}

func (c *confined) Create(ctx context.Context, location string, options CreateOptions) (Writer, error) {
	if err := c.admitNew(ctx, location); err != nil {
		return nil, err
	}
	return c.store.Create(ctx, Join(location), options)
}

func (c *confined) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	if err := c.admitNew(ctx, location); err != nil {
		return NoEffect(err)
	}
	if err := c.admitName(ctx, TempBeside(location)); err != nil {
		return NoEffect(err)
	}
	return c.store.PutIfAbsent(ctx, Join(location), data)
}

// admitNew checks both the name of a new file and, if a link has that name, where it leads.
func (c *confined) admitNew(ctx context.Context, location string) error {
	if err := c.admitName(ctx, location); err != nil {
		return err
	}
	return c.admit(ctx, location)
}

func (c *confined) Stat(ctx context.Context, location string) (Info, error) {
	if err := c.admit(ctx, location); err != nil {
		return Info{}, err
	}
	return c.store.Stat(ctx, Join(location))
}

func (c *confined) List(ctx context.Context, location string) ([]Entry, error) {
	if err := c.admit(ctx, location); err != nil {
		return nil, err
	}
	return c.store.List(ctx, Join(location))
}

func (c *confined) Remove(ctx context.Context, location string) error {
	if err := c.admitName(ctx, location); err != nil {
		return err
	}
	return c.store.Remove(ctx, Join(location))
}

func (c *confined) RemoveAll(ctx context.Context, location string) error {
	if err := c.admitName(ctx, location); err != nil {
		return err
	}
	return c.store.RemoveAll(ctx, Join(location))
}

func (c *confined) Abs(written string) (string, error) { return c.store.Abs(written) }

func (c *confined) Capabilities(location string) Capabilities { return c.store.Capabilities(location) }

func (c *confined) Resolve(ctx context.Context, location string) (string, error) {
	if err := c.admit(ctx, location); err != nil {
		return "", err
	}
	return c.store.Resolve(ctx, Join(location))
}

func (c *confined) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	if err := c.admit(ctx, location); err != nil {
		return nil, err
	}
	return c.store.ReadRange(ctx, Join(location), offset, length)
}

func (c *confined) Rename(ctx context.Context, from, to string) error {
	if err := cmp.Or(c.admitName(ctx, from), c.admitName(ctx, to)); err != nil {
		return err
	}
	return c.store.Rename(ctx, Join(from), Join(to))
}

// objects admits a location that ObjectsAt has found to be in a store of objects.
func (c *confined) objects(ctx context.Context, location string) (Objects, error) {
	objects, ok := ObjectsAt(c.store, location)
	if !ok {
		return nil, failure.Internal.Errorf("the store has no objects")
	}
	return objects, c.admit(ctx, location)
}

func (c *confined) OpenListed(ctx context.Context, location string, info Info) (Object, error) {
	objects, err := c.objects(ctx, location)
	if err != nil {
		return nil, err
	}
	return objects.OpenListed(ctx, Join(location), info)
}

func (c *confined) ListPrefix(ctx context.Context, folder, prefix string, deep bool) ([]Entry, error) {
	objects, err := c.objects(ctx, folder)
	if err != nil {
		return nil, err
	}
	return objects.ListPrefix(ctx, Join(folder), prefix, deep)
}

func (c *confined) RemoveFiles(ctx context.Context, folder string, files []string) error {
	objects, err := c.objects(ctx, folder)
	if err = cmp.Or(err, checkRelative(folder, files)); err != nil {
		return err
	}
	return objects.RemoveFiles(ctx, Join(folder), files)
}

func (c *confined) Uploads(ctx context.Context, folder string) ([]Upload, error) {
	objects, err := c.objects(ctx, folder)
	if err != nil {
		return nil, err
	}
	return objects.Uploads(ctx, Join(folder))
}

func (c *confined) AbortUpload(ctx context.Context, upload Upload) error {
	objects, err := c.objects(ctx, upload.Location)
	if err != nil {
		return err
	}
	return objects.AbortUpload(ctx, Upload{Join(upload.Location), upload.ID})
}
