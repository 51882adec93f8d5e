package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/gc"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// locate says where a table is, or would be.
func (c Catalog) locate(ctx context.Context, name ddl.TableName) (location string, linked bool, err error) {
	text, err := storage.ReadFile(ctx, c.store, c.link(name))
	if errors.Is(err, fs.ErrNotExist) {
		return c.Folder(name), false, nil
	}
	if err != nil {
		return "", false, err
	}
	location = strings.TrimSuffix(string(text), "\n")
	if absolute, err := c.store.Abs(location); err != nil || absolute != location {
		return "", true, failure.Environment.Errorf("%q does not hold an absolute location; mend it, or delete it to forget the table", c.link(name))
	}
	return location, true, nil
}

// Open reads the newest version of a table, or fails with table.ErrNotFound or ErrStaging.
func (c Catalog) Open(ctx context.Context, name ddl.TableName) (*table.Snapshot, error) {
	location, linked, err := c.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	snapshot, err := table.Open(ctx, c.store, location)
	if linked && errors.Is(err, table.ErrNotFound) {
		return nil, fmt.Errorf("%w at its LOCATION (put its files back, or forget the name with DROP TABLE)", err)
	}
	if errors.Is(err, table.ErrNotFound) {
		if staged, _ := c.exists(ctx, c.stagingFile(name)); staged { // If this fails, the first error says more.
			return nil, ErrStaging
		}
	}
	return snapshot, withNotFoundHint(err)
}

func withNotFoundHint(err error) error {
	if errors.Is(err, table.ErrNotFound) {
		return fmt.Errorf("%w (check the name with SHOW TABLES, and check --warehouse)", err)
	}
	return err
}

// hasTable reports whether a name is taken. It does not read the table, which may be damaged or half dropped.
func (c Catalog) hasTable(ctx context.Context, name ddl.TableName) (bool, error) {
	return c.isTakenBesides(ctx, name, "")
}

// isTakenBesides looks at each place that can hold a name, except one.
func (c Catalog) isTakenBesides(ctx context.Context, name ddl.TableName, own string) (bool, error) {
	for _, file := range []string{c.link(name), c.stagingFile(name)} {
		if file == own {
			continue
		}
		if taken, err := c.exists(ctx, file); taken || err != nil {
			return taken, err
		}
	}
	if own == c.Folder(name) {
		return false, nil
	}
	return table.Exists(ctx, c.store, c.Folder(name))
}

// Tables returns the sorted names of a database's tables.
func (c Catalog) Tables(ctx context.Context, database string) ([]string, error) {
	return c.names(ctx, storage.Join(c.warehouse, database), func(name string) (bool, error) {
		return c.hasTable(ctx, ddl.TableName{Database: database, Name: name})
	})
}

// Create makes a table at a location, or fails with table.ErrExists if the name is taken.
// If a location other than the table's Folder holds a table already, that one gets the name unless adopt refuses it.
func (c Catalog) Create(ctx context.Context, name ddl.TableName, location string, definition schema.Table, adopt func(*table.Snapshot) error) error {
	if taken, err := c.isTakenBesides(ctx, name, location); taken || err != nil {
		return cmp.Or(err, table.ErrExists)
	}
	err := table.Create(ctx, c.store, location, definition)
	if errors.Is(err, table.ErrExists) && location != c.Folder(name) {
		var existing *table.Snapshot
		if existing, err = table.Open(ctx, c.store, location); err == nil {
			err = adopt(existing)
		}
	}
	if err != nil {
		return err
	}
	return c.Name(ctx, name, location)
}

// CheckFree fails with table.ErrExists if a name is taken.
func (c Catalog) CheckFree(ctx context.Context, name ddl.TableName) error {
	if taken, err := c.hasTable(ctx, name); !taken {
		return err
	}
	return table.ErrExists
}

// Name gives a name to the table at a location, or fails with table.ErrExists. A table in the name's Folder has it already.
func (c Catalog) Name(ctx context.Context, name ddl.TableName, location string) error {
	if location == c.Folder(name) {
		return nil
	}
	return c.claim(ctx, name, c.link(name), []byte(location+"\n"))
}

// claim takes a name by writing one of the files that can hold it, or fails with table.ErrExists.
func (c Catalog) claim(ctx context.Context, name ddl.TableName, file string, content []byte) error {
	err := c.put(ctx, file, content)
	if errors.Is(err, fs.ErrExist) {
		return table.ErrExists
	}
	if err != nil {
		return err
	}
	// The file must not hide a table that took the name meanwhile.
	if taken, err := c.isTakenBesides(ctx, name, file); !taken {
		return err
	}
	return errors.Join(table.ErrExists, c.store.Remove(ctx, file))
}

// Drop deletes a table. Of one made with LOCATION it deletes only the name, and returns where the files stay.
func (c Catalog) Drop(ctx context.Context, name ddl.TableName) (keptAt string, err error) {
	if staging, err := c.Staging(ctx, name); err != nil {
		return "", err
	} else if staging != nil {
		return c.dropStaging(ctx, name, staging)
	}
	location, linked, err := c.locate(ctx, name)
	switch {
	case err != nil:
		return "", err
	case linked:
		return location, c.store.Remove(ctx, c.link(name))
	default:
		return "", withNotFoundHint(gc.Drop(ctx, c.store, location))
	}
}
