package gc

import (
	"context"
	"slices"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/ledger"
)

// surveyLists finds the lists of loaded files, and adds what killed writers left among them to the temporary files.
func (c *cleaner) surveyLists(ctx context.Context) error {
	files, err := ledger.Folder(c.tree).Contents(ctx)
	for _, file := range files {
		if file.List == "" {
			c.tempFiles = append(c.tempFiles, file.Path)
		} else {
			c.lists = append(c.lists, file)
		}
	}
	return err
}

// strayLists returns the lists that no commit names, and whose load is not spared.
func (c *cleaner) strayLists(current *table.Snapshot) []ledger.Stored {
	if len(c.lists) == 0 {
		return nil
	}
	named := map[string]bool{}
	for _, name := range current.FileRecord(false).Lists() {
		named[name] = true
	}
	return slices.DeleteFunc(slices.Clone(c.lists), func(list ledger.Stored) bool {
		return named[list.List] || c.spares(list.LoadID)
	})
}
