package catalog

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/carbonload/carbonload/internal/storage"
)

// HasDatabase reports whether a database was created, or has a table.
func (c Catalog) HasDatabase(ctx context.Context, database string) (bool, error) {
	if database == DefaultDatabase {
		return true, nil
	}
	if marked, err := c.exists(ctx, c.marker(database)); marked || err != nil {
		return marked, err
	}
	tables, err := c.Tables(ctx, database)
	return len(tables) > 0, err
}

// Databases returns the sorted names of all databases.
func (c Catalog) Databases(ctx context.Context) ([]string, error) {
	names, err := c.names(ctx, c.warehouse, func(name string) (bool, error) { return c.HasDatabase(ctx, name) })
	if at, found := slices.BinarySearch(names, DefaultDatabase); !found {
		names = slices.Insert(names, at, DefaultDatabase)
	}
	return names, err
}

// AddDatabase makes a database outlast its tables, and reports whether this call did that.
func (c Catalog) AddDatabase(ctx context.Context, database string) (added bool, err error) {
	if database == DefaultDatabase {
		return false, nil
	}
	err = c.put(ctx, c.marker(database), nil)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	}
	return err == nil, err
}

// RemoveDatabase forgets a database without tables. Its folder stays if other files are in it.
func (c Catalog) RemoveDatabase(ctx context.Context, database string) error {
	if err := c.store.Remove(ctx, c.marker(database)); err != nil {
		return err
	}
	entries, err := c.store.List(ctx, c.warehouse)
	if !slices.ContainsFunc(entries, func(entry storage.Entry) bool { return entry.Name == database && entry.IsDir }) {
		return err // The folder is gone, or is a symbolic link that the user made.
	}
	if err := c.store.Remove(ctx, storage.Join(c.warehouse, database)); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
