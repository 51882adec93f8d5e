package loaddir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// ResumeGrace is how long the work of a resumable load is kept for a rerun, from its last sign of life.
const ResumeGrace = 24 * time.Hour

// journalFolder holds the pages in which a resumable load's coordinators note what is done. Each is
// written once, since not every store can append, and their names sort in the order of their writing.
func journalFolder(loadID string) string { return path.Join(WorkRoot, loadID, "journal") }

// WritePage adds a page to the journal. Within a term, each has a higher number than the one before.
// It appears whole, since HDFS may refuse to read a file whose writer was killed.
func (t *Term) WritePage(ctx context.Context, number int, data []byte) error {
	name := fmt.Sprintf("%05d-%08d.json", t.Number, number)
	return t.tree.Store.PutIfAbsent(ctx, t.tree.Locate(path.Join(journalFolder(t.LoadID), name)), data)
}

func (t *Term) listPages(ctx context.Context) ([]storage.Entry, error) {
	entries, err := t.tree.list(ctx, journalFolder(t.LoadID))
	return slices.DeleteFunc(entries, func(entry storage.Entry) bool { return storage.IsTemp(entry.Name) }), err
}

// ReadPages returns the pages of all terms, oldest first.
func (t *Term) ReadPages(ctx context.Context) ([][]byte, error) {
	entries, err := t.listPages(ctx)
	if err != nil {
		return nil, err
	}
	pages := make([][]byte, len(entries))
	return pages, pipeline.ForEach(len(entries), pipeline.StorageCalls, func(i int) (err error) {
		pages[i], err = storage.ReadFile(ctx, t.tree.Store, t.tree.Locate(path.Join(journalFolder(t.LoadID), entries[i].Name)))
		if errors.Is(err, fs.ErrNotExist) {
			return nil // The work folder is being removed.
		}
		return err
	})
}

// CountPages returns the length of the journal.
func (t *Term) CountPages(ctx context.Context) (int, error) {
	entries, err := t.listPages(ctx)
	return len(entries), err
}

// KeptUntil returns when the load's ResumeGrace ends, or the zero time if its journal is empty.
func (t *Term) KeptUntil(ctx context.Context) (time.Time, error) {
	entries, err := t.listPages(ctx)
	if err != nil || len(entries) == 0 {
		return time.Time{}, err
	}
	beats, err := t.tree.beats(ctx, t.LoadID)
	if err != nil {
		return time.Time{}, err
	}
	signs := []string{path.Join(journalFolder(t.LoadID), entries[len(entries)-1].Name)}
	for _, beat := range beats {
		signs = append(signs, path.Join(heartbeatFolder(t.LoadID), beat))
	}
	var last time.Time
	for _, sign := range signs {
		info, err := t.tree.Store.Stat(ctx, t.tree.Locate(sign))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return time.Time{}, err
		}
		if info.ModTime.After(last) {
			last = info.ModTime
		}
	}
	return last.Add(ResumeGrace), nil
}
