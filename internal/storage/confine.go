package storage

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/carbonload/carbonload/internal/failure"
)

// maxLinks bounds the dangling links followed for one location, as the kernel would.
const maxLinks = 40

// Confine returns a Store that refuses every location outside the prefixes,
// which are folders or files in any form that Abs takes. With no prefixes it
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
		abs, err := Abs(prefix)
		if err != nil {
			return nil, failure.ClassOf(err).Errorf("--allow: %w", err)
		}
		if roots[i], err = resolve(abs); err != nil {
			return nil, failure.Environment.Errorf("--allow: %w", explain("look up", abs, err))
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

// admit checks the place that a location leads to.
func (c *confined) admit(location string) error {
	if err := checkLocation(location); err != nil {
		return err
	}
	target, err := resolve(Join(location))
	return c.judge(location, target, err)
}

// admitName checks the place of the name itself, for calls that do not follow a last link.
func (c *confined) admitName(location string) error {
	if err := checkLocation(location); err != nil {
		return err
	}
	folder, err := resolve(Dir(location))
	return c.judge(location, Join(folder, Base(Join(location))), err)
}

func (c *confined) judge(location, target string, resolveErr error) error {
	if resolveErr != nil {
		return failure.Environment.Errorf("cannot check a path against --allow: %w", explain("look up", location, resolveErr))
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
	if IsLocal(root) {
		separator = string(filepath.Separator)
	}
	return target == root || strings.HasPrefix(target, strings.TrimSuffix(root, separator)+separator)
}

// resolve returns the one spelling of the place that a clean location leads to.
func resolve(location string) (string, error) {
	if !IsLocal(location) {
		authority, name := splitHDFS(location)
		return hdfsScheme + strings.ToLower(authority) + name, nil
	}
	links := 0
	return followLinks(location, &links)
}

// followLinks is filepath.EvalSymlinks for a path, or a link's target, that need not exist yet.
func followLinks(name string, links *int) (string, error) {
	resolved, err := filepath.EvalSymlinks(name)
	if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return resolved, err
	}
	// Unlike Dir and Join, Split leaves ".." alone until the links before it are known.
	folder, base := filepath.Split(strings.TrimRight(filepath.FromSlash(name), string(filepath.Separator)))
	if base == "" {
		return "", err
	}
	if folder, err = followLinks(folder, links); err != nil {
		return "", err
	}
	resolved = filepath.Join(folder, base)
	target, err := os.Readlink(resolved)
	if err != nil {
		return resolved, nil //nolint:nilerr // It is missing, or no link.
	}
	if *links++; *links > maxLinks {
		return "", syscall.ELOOP
	}
	if !filepath.IsAbs(target) {
		target = folder + string(filepath.Separator) + target
	}
	return followLinks(target, links)
}

func (c *confined) Open(ctx context.Context, location string) (File, error) {
	if err := c.admit(location); err != nil {
		return nil, err
	}
	return c.store.Open(ctx, Join(location))
}

func (c *confined) Create(ctx context.Context, location string, options CreateOptions) (Writer, error) {
	if err := c.admitNew(location); err != nil {
		return nil, err
	}
	return c.store.Create(ctx, Join(location), options)
}

func (c *confined) PutIfAbsent(ctx context.Context, location string, data []byte) error {
	if err := c.admitNew(location); err != nil {
		return NoEffect(err)
	}
	if err := c.admitName(TempBeside(location)); err != nil {
		return NoEffect(err)
	}
	return c.store.PutIfAbsent(ctx, Join(location), data)
}

// admitNew checks both the name of a new file and, if a link has that name, where it leads.
func (c *confined) admitNew(location string) error {
	if err := c.admitName(location); err != nil {
		return err
	}
	return c.admit(location)
}

func (c *confined) Stat(ctx context.Context, location string) (Info, error) {
	if err := c.admit(location); err != nil {
		return Info{}, err
	}
	return c.store.Stat(ctx, Join(location))
}

func (c *confined) List(ctx context.Context, location string) ([]Entry, error) {
	if err := c.admit(location); err != nil {
		return nil, err
	}
	return c.store.List(ctx, Join(location))
}

func (c *confined) Remove(ctx context.Context, location string) error {
	if err := c.admitName(location); err != nil {
		return err
	}
	return c.store.Remove(ctx, Join(location))
}

func (c *confined) RemoveAll(ctx context.Context, location string) error {
	if err := c.admitName(location); err != nil {
		return err
	}
	return c.store.RemoveAll(ctx, Join(location))
}

func (c *confined) Capabilities(location string) Capabilities { return c.store.Capabilities(location) }

func (c *confined) Resolve(ctx context.Context, location string) (string, error) {
	if err := c.admit(location); err != nil {
		return "", err
	}
	return c.store.Resolve(ctx, Join(location))
}

func (c *confined) ReadRange(ctx context.Context, location string, offset, length int64) (io.ReadCloser, error) {
	if err := c.admit(location); err != nil {
		return nil, err
	}
	return c.store.ReadRange(ctx, Join(location), offset, length)
}

func (c *confined) Rename(ctx context.Context, from, to string) error {
	if err := cmp.Or(c.admitName(from), c.admitName(to)); err != nil {
		return err
	}
	return c.store.Rename(ctx, Join(from), Join(to))
}
