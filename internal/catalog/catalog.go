// Package catalog turns the names of databases and tables into locations in a warehouse:
//
//	<db>/.database          keeps a database that has no tables
//	<db>/<table>/           a table
//	<db>/<table>.location   a link: the location of a table made with LOCATION, as one line
//	<db>/<table>.staging    a staging table's definition, as JSON
//	<db>/<table>.files-<id>/  its copies of files, if it has no LOCATION
package catalog

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// DefaultDatabase always exists.
const DefaultDatabase = "default"

const (
	// A name cannot hold a dot, so none of these can be taken for a table.
	databaseMarker = ".database"
	linkSuffix     = ".location"
	stagingSuffix  = ".staging"
	copiesMark     = ".files-"
)

// Catalog is the databases and tables of one warehouse. It keeps nothing in memory.
type Catalog struct {
	store     storage.Store
	warehouse string
}

// New returns the catalog of the warehouse at an absolute location.
func New(store storage.Store, warehouse string) Catalog { return Catalog{store, warehouse} }

// Folder returns where a table lies unless it was made with LOCATION.
func (c Catalog) Folder(name ddl.TableName) string {
	return storage.Join(c.warehouse, name.Database, name.Name)
}

// NameAt returns the table whose folder a location is, if it is one's.
func (c Catalog) NameAt(location string) (name ddl.TableName, ok bool) {
	name = ddl.TableName{Database: storage.Base(storage.Dir(location)), Name: storage.Base(location)}
	return name, isCatalogName(name.Database) && isCatalogName(name.Name) && c.Folder(name) == location
}

func isCatalogName(name string) bool { return schema.ValidName(name) && name == strings.ToLower(name) }

func (c Catalog) link(name ddl.TableName) string { return c.Folder(name) + linkSuffix }

func (c Catalog) marker(database string) string {
	return storage.Join(c.warehouse, database, databaseMarker)
}

func (c Catalog) exists(ctx context.Context, location string) (bool, error) {
	_, err := c.store.Stat(ctx, location)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// put writes a link, a definition or a marker, or fails with fs.ErrExist.
func (c Catalog) put(ctx context.Context, location string, data []byte) error {
	err := c.store.PutIfAbsent(ctx, location, data)
	if err == nil || errors.Is(err, fs.ErrExist) || storage.HadNoEffect(err) {
		return err
	}
	return failure.UnknownOutcome.Errorf("cannot tell whether the name was created; repeat the statement with IF NOT EXISTS: %w", err)
}

// names returns, sorted, the names in a folder that pass the test. A link or a definition counts under its table's name.
func (c Catalog) names(ctx context.Context, folder string, test func(name string) (bool, error)) ([]string, error) {
	entries, err := c.store.List(ctx, folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		suffix := path.Ext(entry.Name)
		name, isFile := strings.TrimSuffix(entry.Name, suffix), suffix == linkSuffix || suffix == stagingSuffix
		if !isCatalogName(name) || !isFile && (suffix != "" || !c.isFolder(ctx, folder, entry)) {
			continue
		}
		if passed, err := test(name); err != nil {
			return nil, err
		} else if passed {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c Catalog) isFolder(ctx context.Context, parent string, entry storage.Entry) bool {
	if !entry.IsLink {
		return entry.IsDir
	}
	info, err := c.store.Stat(ctx, storage.Join(parent, entry.Name))
	return err == nil && info.IsDir
}
