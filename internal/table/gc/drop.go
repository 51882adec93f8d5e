package gc

import (
	"context"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/ledger"
	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// Drop deletes a table, or fails with table.ErrNotFound. One commit ends the table and fails its running loads.
// Then its blocks, work folders, lists of loaded files and log go; other files stay, and so do the folders that hold them.
// Calling Drop again finishes one that was interrupted, although table.Open no longer finds the table.
func Drop(ctx context.Context, store storage.Store, location string) error {
	if err := table.MarkDropped(ctx, store, location); err != nil {
		return err
	}
	tree := loaddir.Tree{Store: store, Table: location}
	if err := removeLoads(ctx, tree); err != nil {
		return err
	}
	if err := delta.Log(tree).RemoveDropped(ctx); err != nil {
		return err
	}
	tree.RemoveIfEmpty(ctx, loaddir.WorkRoot, ledger.FolderName, delta.LogFolder, "")
	return nil
}

func removeLoads(ctx context.Context, tree loaddir.Tree) error {
	folders, err := tree.BlockFolders(ctx)
	if err != nil {
		return err
	}
	working, err := tree.WorkFolders(ctx)
	if err != nil {
		return err
	}
	lists, err := ledger.Folder(tree).Contents(ctx)
	if err != nil {
		return err
	}
	// Asked after the listing: if another Drop has finished, these may be a new table's.
	if _, dropped, err := delta.Log(tree).Dropped(ctx); !dropped {
		return err
	}
	tree.AbortUploads(ctx, func(string) bool { return true })
	blocks := map[string]bool{}
	for _, folder := range folders {
		for _, file := range folder.Blocks() {
			blocks[file] = true
		}
	}
	if err := tree.Sweep(ctx, folders, func(file string) bool { return blocks[file] }); err != nil {
		return err
	}
	listFiles := make([]string, len(lists))
	for i, list := range lists {
		listFiles[i] = list.Path
	}
	if err := storage.RemoveFiles(ctx, tree.Store, tree.Table, listFiles); err != nil {
		return err
	}
	return tree.RemoveWork(ctx, working...)
}
