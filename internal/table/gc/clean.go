// Package gc deletes the files that a table no longer needs, or all of them.
package gc

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/ledger"
	"github.com/carbonload/carbonload/internal/table/loaddir"
)

// Grace is the longest pause that a load or a commit survives where its process cannot be seen.
const Grace = time.Hour

// Options say what Clean deletes.
type Options struct {
	// DryRun only reports.
	DryRun bool
	// Force waits neither for the table's retention time nor for Grace.
	Force bool
	// StaleInProgress waits neither for Grace nor for a rerun.
	StaleInProgress bool
}

func (o Options) grace() time.Duration {
	if o.Force || o.StaleInProgress {
		return 0
	}
	return Grace
}

// Report says what Clean deleted, or would delete.
type Report struct {
	// Files are the blocks and temporary files deleted, relative to the table, and Bytes is their size.
	Files []string
	Bytes int64
	// RetainedFiles counts the blocks that stay because they were removed within Retention.
	RetainedFiles int
	RetainedBytes int64
	Retention     time.Duration
	// DeadLoads are the ids of the killed loads whose leftovers went, and RunningLoads of those left alone.
	DeadLoads    []string
	RunningLoads []string
	// Resumable holds the stopped loads that were left alone for loaddir.ResumeGrace.
	Resumable []Resumable
	// Uploads counts the unfinished uploads that were aborted. UploadsErr is why that could not be done, which stops nothing else.
	Uploads    int
	UploadsErr error
}

// Clean deletes the blocks removed longer ago than the retention time, and the leftovers of killed loads.
// If a load may have been killed, it takes a few seconds to make sure.
func Clean(ctx context.Context, store storage.Store, snapshot *table.Snapshot, options Options) (Report, error) {
	c := &cleaner{tree: loaddir.Tree{Store: store, Table: snapshot.Location}, options: options, sizes: map[string]int64{}}
	if err := c.survey(ctx, snapshot); err != nil {
		return Report{}, err
	}
	err := snapshot.RecordCleanup(ctx, c.decide)
	if delta.WasRefused(err) {
		// The disk may be full. What needs no fence goes first, to make room for the commit.
		if err = c.remove(ctx, c.settled); err == nil {
			err = snapshot.RecordCleanup(ctx, c.decide)
		}
	}
	if err == nil {
		err = c.remove(ctx, func(string) bool { return true })
	}
	if err == nil {
		c.abortUploads(ctx)
	}
	return c.report, err
}

// abortUploads takes those of resumable loads too, since a rerun finishes no upload but its own.
func (c *cleaner) abortUploads(ctx context.Context) {
	dead := c.uploads.Of(func(id string) bool { return !slices.Contains(c.running, id) })
	if c.report.UploadsErr = c.uploadsErr; c.uploadsErr == nil && !c.options.DryRun {
		c.report.UploadsErr = storage.AbortUploads(ctx, c.tree.Store, dead)
	}
	if c.report.UploadsErr == nil {
		c.report.Uploads = len(dead)
	}
}

// cleaner is one run of Clean.
type cleaner struct {
	tree    loaddir.Tree
	options Options

	// folders and workFolders are those of loads that are neither running nor resumable.
	folders     []loaddir.BlockFolder
	workFolders []string
	running     []string
	resumable   []Resumable
	tempFiles   []string
	uploads     loaddir.Uploads
	uploadsErr  error
	// lists are those of loaded files, and strays those among them that no commit names.
	lists, strays []ledger.Stored
	// sizes holds those of the files that have been measured, which may be gone by now.
	sizes map[string]int64

	// report is what was decided for the version current.
	current *table.Snapshot
	report  Report
}

// survey looks at storage. The order matters: a load makes its work folder before any block and removes it
// after its commit, so each load whose blocks are seen either has a work folder or is already in the log.
func (c *cleaner) survey(ctx context.Context, snapshot *table.Snapshot) (err error) {
	c.uploads, c.uploadsErr = c.tree.Uploads(ctx)
	if c.tempFiles, err = delta.Log(c.tree).TempFiles(ctx); err != nil {
		return err
	}
	if err = c.surveyLists(ctx); err != nil {
		return err
	}
	if c.folders, err = c.tree.BlockFolders(ctx); err != nil {
		return err
	}
	if c.workFolders, err = c.tree.WorkFolders(ctx); err != nil {
		return err
	}
	if c.running, err = c.tree.Running(ctx, c.workFolders, c.options.grace()); err != nil {
		return err
	}
	if c.resumable, err = c.findResumable(ctx, snapshot); err != nil {
		return err
	}
	c.folders = slices.DeleteFunc(c.folders, func(f loaddir.BlockFolder) bool { return c.spares(f.LoadID) })
	c.workFolders = slices.DeleteFunc(c.workFolders, c.spares)
	c.tempFiles, err = c.abandoned(ctx, c.tempFiles)
	return err
}

// abandoned returns those of the log's temporary files that no commit is likely to use. One that did would write another.
func (c *cleaner) abandoned(ctx context.Context, tempFiles []string) (old []string, err error) {
	for _, file := range tempFiles {
		info, err := c.tree.Store.Stat(ctx, c.tree.Locate(file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && (time.Since(info.ModTime) > Grace || c.options.grace() == 0 && len(c.running) == 0) {
			old = append(old, file)
		}
	}
	return old, nil
}

// decide chooses the files to delete, and returns what the log must say before they go.
func (c *cleaner) decide(current *table.Snapshot) (table.Cleanup, error) {
	retention, err := current.Retention()
	cutoff := time.Now().Add(-retention)
	if c.options.Force {
		cutoff = time.UnixMilli(math.MaxInt64)
	} else if err != nil {
		return table.Cleanup{}, err
	}
	c.strays = c.strayLists(current)
	c.current, c.report = current, Report{Retention: retention, RunningLoads: c.running, Resumable: c.resumable, DeadLoads: c.deadLoads(current)}
	keep := loaddir.PathSet{}
	for _, block := range current.Blocks {
		keep.Add(block.Path)
	}
	for removal := range current.Removals(cutoff) {
		if _, ours := loaddir.LoadOf(removal.Path); ours && !removal.Expired {
			keep.Add(removal.Path)
			c.report.RetainedFiles++
			c.report.RetainedBytes += removal.Size
		}
	}
	for _, folder := range c.folders {
		c.report.Files = append(c.report.Files, slices.DeleteFunc(folder.Blocks(), keep.Has)...)
	}
	c.report.Files = append(c.report.Files, c.tempFiles...)
	for _, list := range c.strays {
		c.report.Files = append(c.report.Files, list.Path)
	}
	if c.options.DryRun {
		return table.Cleanup{}, nil
	}
	return table.Cleanup{Cutoff: cutoff, Fences: c.report.DeadLoads}, nil
}

// deadLoads returns the loads that left something behind and never committed.
func (c *cleaner) deadLoads(current *table.Snapshot) []string {
	dead := map[string]bool{}
	for _, id := range c.workFolders {
		dead[id] = true
	}
	for _, folder := range c.folders {
		if folder.IsEmpty() || len(folder.Blocks()) > 0 {
			dead[folder.LoadID] = true
		}
	}
	for _, list := range c.strays {
		dead[list.LoadID] = true
	}
	maps.DeleteFunc(dead, func(id string, _ bool) bool { return current.Committed(id) })
	return slices.Sorted(maps.Keys(dead))
}

// settled reports whether the log already says that a load will commit nothing more.
func (c *cleaner) settled(loadID string) bool {
	return c.current.Committed(loadID) || c.current.Fenced(loadID)
}

// remove measures the report's files and deletes them, but only the blocks of the loads that pass a test.
// No commit names a work folder, so those all go.
func (c *cleaner) remove(ctx context.Context, mayLoseBlocks func(loadID string) bool) error {
	doomed, err := c.measure(ctx)
	if err != nil || c.options.DryRun {
		return err
	}
	folders := slices.DeleteFunc(slices.Clone(c.folders), func(f loaddir.BlockFolder) bool { return !mayLoseBlocks(f.LoadID) })
	if err := c.tree.Sweep(ctx, folders, func(file string) bool { return doomed[file] }); err != nil {
		return err
	}
	files := slices.Clone(c.tempFiles)
	for _, list := range c.strays {
		if mayLoseBlocks(list.LoadID) {
			files = append(files, list.Path)
		}
	}
	if err := storage.RemoveFiles(ctx, c.tree.Store, c.tree.Table, files); err != nil {
		return err
	}
	for _, id := range c.workFolders {
		if err := c.tree.RemoveManifest(ctx, id); err != nil {
			return err
		}
	}
	return c.tree.RemoveWork(ctx, c.workFolders...)
}

// measure adds up the report's files, and returns them as a set.
func (c *cleaner) measure(ctx context.Context) (map[string]bool, error) {
	var unmeasured, locations []string
	for _, file := range c.report.Files {
		if _, measured := c.sizes[file]; !measured {
			unmeasured, locations = append(unmeasured, file), append(locations, c.tree.Locate(file))
		}
	}
	sizes := make([]int64, len(locations))
	err := storage.StatAll(ctx, c.tree.Store, locations, func(i int, info storage.Info, err error) error {
		if sizes[i] = info.Size; errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, file := range unmeasured {
		c.sizes[file] = sizes[i]
	}
	files := make(map[string]bool, len(c.report.Files))
	for _, file := range c.report.Files {
		files[file] = true
		c.report.Bytes += c.sizes[file]
	}
	return files, nil
}
