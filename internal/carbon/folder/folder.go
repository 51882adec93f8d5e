// Package folder finds out what a folder of CarbonData's holds: the table's definition, and the data files whose rows are live.
// It takes a table with a Metadata folder, or else the files that CarbonData's SDK writes.
package folder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"unicode/utf8"

	"github.com/carbonload/carbonload/internal/carbon/format"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
)

// Table is a folder whose definition has been read.
type Table struct {
	// Stored is the definition as CarbonData keeps it.
	Stored format.Table
	// Loose says that the folder has no Metadata. Its files then share only the names of their columns, and Stored is the newest one's.
	Loose    bool
	Warnings []string

	files    *files
	location string
	// columns are those of SELECT *.
	columns []format.Node
	// loose are the blocks of a Loose table.
	loose []Block
}

// Block is a data file.
type Block struct {
	Location string
	Info     storage.Info
	// Rows, which counts the deleted ones, and FooterOffset are as the index has them.
	Rows, FooterOffset int64
	// Deltas names the delete deltas that apply to it, which lie beside it.
	Deltas []string
}

// Open reads the definition. No file that describes the table may need more than memory.
func Open(ctx context.Context, store storage.Store, location string, memory int64) (*Table, error) {
	t := &Table{files: newFiles(store, memory), location: location}
	described := storage.Join(location, format.SchemaFile)
	entries, err := store.List(ctx, location) // A listing that is kept must be newer than the status.
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, failure.InputNotFound.Errorf("the CarbonData table %q does not exist", location)
	case err != nil:
		if info, statErr := store.Stat(ctx, location); statErr == nil && !info.IsDir {
			err = failure.BadInput.Errorf("%q is a file; give the folder of a CarbonData table", location)
		}
		return nil, err
	}
	err = fs.ErrNotExist
	if _, found := find(entries, format.MetadataFolder); found {
		err = t.files.read(ctx, described, t.takeSchema)
	}
	if errors.Is(err, fs.ErrNotExist) {
		described, err = t.openLoose(ctx)
	}
	if err != nil {
		return nil, err
	}
	if t.columns, err = visible(t.Stored.Columns); err != nil {
		return nil, damaged(described, err)
	}
	return t, nil
}

func (t *Table) takeSchema(data []byte) error {
	var root format.Root
	_, err := format.Unmarshal(data, &root, t.files.memory)
	t.Stored = root.Table
	return err
}

// visible returns the columns of SELECT *, in its order.
func visible(stored []format.Column) ([]format.Node, error) {
	if slices.ContainsFunc(stored, func(column format.Column) bool { return !utf8.ValidString(column.Name) || !utf8.ValidString(column.ID) }) {
		return nil, errors.New("the name or the id of a column is not text")
	}
	columns, err := format.Tree(stored)
	if err != nil {
		return nil, err
	}
	columns = slices.DeleteFunc(columns, func(column format.Node) bool { return column.Dropped })
	slices.SortStableFunc(columns, func(a, b format.Node) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	if len(columns) == 0 {
		return nil, errors.New("it has no columns")
	}
	seen := map[string]bool{}
	for _, column := range columns {
		if seen[column.OwnName()] {
			return nil, fmt.Errorf("it has the column %.80q twice", column.Name)
		}
		seen[column.OwnName()] = true
	}
	return columns, nil
}

// Blocks returns the data files that have live rows, by segment and then by location.
func (t *Table) Blocks(ctx context.Context) (blocks []Block, err error) {
	if blocks = t.loose; !t.Loose {
		blocks, err = t.liveBlocks(ctx)
	}
	if err != nil {
		return nil, err
	}
	return blocks, t.files.measure(ctx, blocks)
}

func damaged(location string, cause error) error {
	return failure.BadInput.Errorf("%q: the CarbonData file is damaged: %w", location, cause)
}
