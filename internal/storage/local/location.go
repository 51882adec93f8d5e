package local

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// Abs implements storage.Store. A relative path starts at the working directory.
func (*Store) Abs(written string) (string, error) {
	url := storage.ParseURL(written)
	if url.Authority != "" && !strings.EqualFold(url.Authority, "localhost") {
		return "", failure.Usage.Errorf("a file:// URL cannot name a host or a user; write file:///path, with three slashes")
	}
	name := url.Path
	if url.Scheme != "" && filepath.VolumeName(name[1:]) != "" { // file:///C:/data
		name = name[1:]
	}
	abs, err := filepath.Abs(filepath.FromSlash(name))
	if err != nil {
		return "", failure.Environment.Errorf("find the absolute path of %q: %w", name, err)
	}
	return abs, nil
}

// Resolve implements storage.Store.
func (*Store) Resolve(_ context.Context, location string) (string, error) {
	resolved, err := followLinks(filepath.Clean(location), new(int))
	return resolved, explain("look up", location, err)
}

// maxLinks bounds the dangling links followed for one location, as the kernel would.
const maxLinks = 40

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
