package storage

import (
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
)

// urlStart also takes Hadoop's short form, scheme:/path. A scheme has two
// letters or more, which tells it from a Windows drive.
var urlStart = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]+):(?://([^/]*)|/)`)

// URL is a location in its parts. As in Hadoop, '%', '?' and '#' are ordinary characters.
type URL struct {
	// Scheme is in lower case, and empty for a plain local path.
	Scheme string
	// Authority names a cluster or a bucket.
	Authority string
	// Path is clean and starts with a slash, except that a plain local path stays as it was written.
	Path string
}

// ParseURL splits a location, or what a user wrote for one. Store.Abs judges the parts.
func ParseURL(location string) URL {
	parts := urlStart.FindStringSubmatch(location)
	if parts == nil {
		return URL{Path: location}
	}
	return URL{Scheme: strings.ToLower(parts[1]), Authority: parts[2], Path: path.Clean("/" + location[len(parts[0]):])}
}

func (u URL) String() string {
	if u.Scheme == "" {
		return u.Path
	}
	return u.Scheme + "://" + u.Authority + u.Path
}

// CheckLocation refuses what is not a location in store. Only what has passed it
// may be shown in an error: anything else could be a URL with a password.
func CheckLocation(store Store, location string) error {
	abs, err := store.Abs(location)
	if err == nil && abs != Join(location) {
		return failure.Usage.Errorf("%q is neither an absolute path nor the full URL of a remote store", location)
	}
	return err
}

// Join adds names, or relative paths with forward slashes, to a location.
func Join(base string, elems ...string) string {
	url := ParseURL(base)
	if url.Scheme == "" {
		return filepath.Join(base, filepath.Join(elems...))
	}
	url.Path = path.Join(url.Path, path.Join(elems...))
	return url.String()
}

// Base returns the last name in a location.
func Base(location string) string {
	if url := ParseURL(location); url.Scheme != "" {
		return path.Base(url.Path)
	}
	return filepath.Base(location)
}

// Dir returns the folder that holds a location. A root is its own folder.
func Dir(location string) string {
	return Join(location, "..")
}
