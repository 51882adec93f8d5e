package coordinator

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/pkg/schema"
)

// A load's bad records appear under BAD_RECORD_PATH only once it has committed:
//
//	<database>/<table>/_temporary/load-<id>/_<name>.inprogress   from just before the commit
//	<database>/<table>/load-<id>/<name>                          after it
//
// If the coordinator dies in between, the table's next load that has the same path moves them.
const (
	stagingFolder    = "_temporary"
	loadFolderPrefix = "load-"
	// A LOAD passes over files with this prefix, and the suffix is CarbonData's for the same purpose.
	stagedPrefix, stagedSuffix = "_", ".inprogress"
)

// badRecordFolder is the place of one load's bad records.
type badRecordFolder struct {
	store storage.Store
	// table is the folder of all the table's bad records.
	table, loadID string
}

func (j *job) badRecordFolder(loadID string) badRecordFolder {
	database, name, _ := strings.Cut(j.name, ".")
	return badRecordFolder{j.env.Store, storage.Join(j.options.BadRecordPath, database, name), loadID}
}

func (f badRecordFolder) final() string { return storage.Join(f.table, loadFolderPrefix+f.loadID) }

func (f badRecordFolder) staging() string {
	return storage.Join(f.table, stagingFolder, loadFolderPrefix+f.loadID)
}

// publish moves the staged files into place. Several processes may do so at once.
func (f badRecordFolder) publish(ctx context.Context) error {
	if err := f.moveStaged(ctx, f.staging(), f.final()); err != nil {
		return err
	}
	_ = f.store.Remove(ctx, storage.Dir(f.staging())) // refused while it holds anything
	return nil
}

func (f badRecordFolder) moveStaged(ctx context.Context, from, to string) error {
	entries, err := f.store.List(ctx, from)
	for i := 0; i < len(entries) && (err == nil || errors.Is(err, fs.ErrNotExist)); i++ {
		if name := entries[i].Name; entries[i].IsDir {
			err = f.moveStaged(ctx, storage.Join(from, name), storage.Join(to, name))
		} else {
			err = f.store.Rename(ctx, storage.Join(from, name), storage.Join(to, strings.TrimSuffix(strings.TrimPrefix(name, stagedPrefix), stagedSuffix)))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	_ = f.store.Remove(ctx, from) // harmless if it stays
	return nil
}

func (j *job) redirects() bool { return j.options.BadRecordsAction == schema.Redirect }

func (j *job) hasBadRecordsToSave() bool {
	return j.result.BadRecords.Count > 0 && (j.redirects() || j.options.BadRecordsLogger)
}

// logBadRecords writes the log of a load that commits nothing, since it may explain a failure.
func (j *job) logBadRecords(ctx context.Context) {
	if j.result.BadRecords.Count == 0 || !j.options.BadRecordsLogger {
		return
	}
	folder := j.badRecordFolder(j.load.ID()).final()
	j.result.BadRecords.Folder = folder
	if err := j.writeBadRecords(ctx, func(name string) string { return storage.Join(folder, name) }, false); err != nil {
		j.warn("the bad record log could not be written: %v", err)
	}
}

func (j *job) stageBadRecords(ctx context.Context) error {
	if !j.hasBadRecordsToSave() {
		return nil
	}
	staging := j.badRecordFolder(j.load.ID()).staging()
	return j.writeBadRecords(ctx, func(name string) string {
		return storage.Join(staging, path.Dir(name), stagedPrefix+path.Base(name)+stagedSuffix)
	}, j.redirects())
}

// settleBadRecords publishes or deletes what was staged, as the commit went.
func (j *job) settleBadRecords(ctx context.Context, commitErr error) {
	if !j.hasBadRecordsToSave() {
		return
	}
	switch folder := j.badRecordFolder(j.load.ID()); {
	case commitErr == nil:
		j.result.BadRecords.Folder = folder.final()
		if err := folder.publish(ctx); err != nil {
			j.warn("the load is committed, but its bad records stay in %q until the table's next load moves them: %v", folder.staging(), err)
		}
	case failure.ClassOf(commitErr) == failure.UnknownOutcome:
		j.warn("the bad records stay in %q; the table's next load moves them into place if this one was committed", folder.staging())
	default:
		if err := j.env.Store.RemoveAll(ctx, folder.staging()); err != nil {
			j.warn("the bad records in %q belong to a failed load and can be deleted: %v", folder.staging(), err)
		}
	}
}

// publishEarlierBadRecords finishes the work of loads that were stopped just after their commit.
// What others staged stays, since they may yet commit, or belong to another warehouse.
func (j *job) publishEarlierBadRecords(ctx context.Context) {
	if j.options.DryRun || !j.redirects() && !j.options.BadRecordsLogger {
		return
	}
	entries, err := j.env.Store.List(ctx, storage.Join(j.badRecordFolder("").table, stagingFolder))
	for _, entry := range entries {
		if id, ok := strings.CutPrefix(entry.Name, loadFolderPrefix); ok && j.table.Committed(id) {
			err = errors.Join(err, j.badRecordFolder(id).publish(ctx))
		}
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		j.warn("the bad records of earlier loads could not be moved into place: %v", err)
	}
}
