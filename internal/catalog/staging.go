package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"path"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/pkg/ddl"
)

// ErrStaging means that a statement which needs a real table has named a staging table.
var ErrStaging = failure.Usage.Mark(errors.New("this is a staging table, which only names files: SELECT from it, or INSERT its rows into a table STORED AS carbondata"))

// Staging is a name for some files.
type Staging struct {
	// Files has absolute Paths, or none if the table keeps Copies.
	Files ddl.Files `json:"files"`
	// Copies names the folder, beside the definition, of the files that LOAD DATA has brought. It is never
	// used again, so that what an interrupted DROP leaves cannot appear in a later table of the same name.
	Copies string `json:"copies,omitempty"`
}

func (c Catalog) stagingFile(name ddl.TableName) string { return c.Folder(name) + stagingSuffix }

// CreateStaging gives files a name, or fails with table.ErrExists.
func (c Catalog) CreateStaging(ctx context.Context, name ddl.TableName, files ddl.Files) error {
	if err := c.CheckFree(ctx, name); err != nil {
		return err
	}
	staging := Staging{Files: files}
	if len(files.Paths) == 0 {
		staging.Copies = name.Name + copiesMark + loaddir.NewID()
	}
	definition, err := json.MarshalIndent(staging, "", "  ")
	if err != nil {
		return err
	}
	return c.claim(ctx, name, c.stagingFile(name), definition)
}

// Staging returns the staging table with this name, or nil if there is none.
func (c Catalog) Staging(ctx context.Context, name ddl.TableName) (*Staging, error) {
	definition, err := storage.ReadFile(ctx, c.store, c.stagingFile(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var staging Staging
	if json.Unmarshal(definition, &staging) != nil || !staging.isWhole(name) {
		return nil, failure.Environment.Errorf("%q does not define a staging table; delete it to forget the table", c.stagingFile(name))
	}
	return &staging, nil
}

// isWhole makes sure, among other things, that DROP deletes no folder but the table's own.
func (s *Staging) isWhole(name ddl.TableName) bool {
	if len(s.Files.Paths) > 0 {
		return s.Copies == ""
	}
	own, _ := path.Match(name.Name+copiesMark+"*", s.Copies)
	return own && len(s.Files.Columns) > 0
}

// dropStaging returns where the user's files stay, if the table named any.
func (c Catalog) dropStaging(ctx context.Context, name ddl.TableName, staging *Staging) (keptAt string, err error) {
	if err := c.store.Remove(ctx, c.stagingFile(name)); err != nil {
		return "", err
	}
	if staging.Copies == "" {
		return staging.Files.Paths[0], nil
	}
	return "", c.Copies(name, staging).removeAll(ctx)
}
