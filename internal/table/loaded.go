package table

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/table/ledger"
)

// Errors of a load that takes new files only.
var (
	// ErrNoNewFiles means that the table has all of its files on record.
	ErrNoNewFiles = failure.Usage.Mark(errors.New("there is no new file"))
	// ErrFilesTaken means that one of them was put on record while it ran, or that a RESTORE took
	// files off the record. The load should choose its files again.
	ErrFilesTaken = failure.Conflict.Mark(errors.New("the record of loaded files changed meanwhile"))
)

// LoadedFile is a file on a table's record.
type LoadedFile struct {
	ledger.Entry
	// Segment is that of its load, whatever has become of it, and Loaded is when that committed.
	Segment string
	Loaded  time.Time
}

// FileRecord is the files that a table has loaded under SKIP_LOADED_FILES. Deleting
// their rows, by any statement, leaves them there. Only undoing their load takes them off.
type FileRecord struct {
	ledger ledger.Ledger
	// loads has the segment of each of the ledger's lists.
	loads []recordedSegment
}

// FileRecord returns the record at this version. With mayWrite, its searches may store what makes later ones faster.
func (s *Snapshot) FileRecord(mayWrite bool) FileRecord {
	record := FileRecord{ledger: ledger.Ledger{Folder: ledger.Folder(s.log), SaveMerges: mayWrite}}
	for _, segment := range s.history().segments {
		if segment.Files != "" {
			record.ledger.Lists, record.loads = append(record.ledger.Lists, segment.Files), append(record.loads, segment)
		}
	}
	return record
}

// Lists returns the names of the ledger's lists, which must all be kept: a RESTORE can bring an undone load back.
func (r FileRecord) Lists() []string { return r.ledger.Lists }

func (r FileRecord) file(entry ledger.Entry) (file LoadedFile, counts bool) {
	load := r.loads[entry.List]
	return LoadedFile{entry, load.ID, time.UnixMilli(load.Started + load.Took)}, load.status() != undone
}

// Find calls found each time that one of these sorted paths is on record, one call at a time and in no set order.
func (r FileRecord) Find(ctx context.Context, paths []string, found func(place int, file LoadedFile)) error {
	return r.ledger.Find(ctx, paths, func(place int, entry ledger.Entry) {
		if file, counts := r.file(entry); counts {
			found(place, file)
		}
	})
}

// Each passes on the files in order of path, and then of load, until yield returns false.
func (r FileRecord) Each(ctx context.Context, yield func(LoadedFile) bool) error {
	return r.ledger.Each(ctx, func(entry ledger.Entry) bool {
		file, counts := r.file(entry)
		return !counts || yield(file)
	})
}

// checkFilesFree fails with ErrFilesTaken if a later version has put one of these paths on record, or taken any off.
func (s *Snapshot) checkFilesFree(ctx context.Context, files []ledger.Entry, later *Snapshot) error {
	if len(files) == 0 || later == s {
		return nil
	}
	paths := make([]string, len(files))
	for i, file := range files {
		paths[i] = file.Path
	}
	for _, load := range later.FileRecord(false).loads {
		was, known := s.history().find(load.ID)
		counted, counts := known && was.status() != undone, load.status() != undone
		if counted == counts {
			continue
		}
		if counted {
			return ErrFilesTaken
		}
		taken, list := false, ledger.Ledger{Folder: ledger.Folder(s.log), Lists: []string{load.Files}}
		if err := list.Find(ctx, paths, func(int, ledger.Entry) { taken = true }); err != nil {
			return err
		}
		if taken {
			return ErrFilesTaken
		}
	}
	return nil
}

// commitWithFiles stores the list of an edit's files, if it has any, and then commits the edit, which names the list.
func (l *Load) commitWithFiles(ctx context.Context, edit Edit) (segment string, err error) {
	if len(edit.Files) == 0 {
		return l.base.apply(ctx, edit, l.id)
	}
	edit.Files = slices.SortedFunc(slices.Values(edit.Files), ledger.ByPath)
	folder := ledger.Folder(l.tree)
	edit.fileList = ledger.NewName(l.id)
	if err = folder.Write(ctx, edit.fileList, edit.Files); err == nil {
		segment, err = l.base.apply(ctx, edit, l.id)
	}
	if err != nil && failure.ClassOf(err) != failure.UnknownOutcome {
		if folder.Remove(context.WithoutCancel(ctx), edit.fileList) == nil && l.base.IsDraft() {
			l.tree.RemoveIfEmpty(context.WithoutCancel(ctx), ledger.FolderName)
		}
	}
	return segment, err
}

// InputSummary is what a table remembers of the files that a label loaded. Its size does not grow with them.
type InputSummary struct {
	Files int   `json:"files"`
	Bytes int64 `json:"bytes"`
	// First is the first path, and Newest the latest time at which one of the files was modified, in milliseconds.
	First  string `json:"first"`
	Newest int64  `json:"newest"`
	// Paths is a digest of the paths, and Versions of their sizes with their ETags or times.
	Paths    string `json:"paths"`
	Versions string `json:"versions"`
}

// InputOf returns when the load of a segment started, and its files if it had a label and the log knows them.
func (s *Snapshot) InputOf(segment string) (started time.Time, input *InputSummary) {
	if record, ok := s.history().find(segment); ok {
		return time.UnixMilli(record.Started), record.Input
	}
	return time.Time{}, nil
}

// RowsIn counts the rows of a scope. It returns -1 if another engine has added a file without saying.
func (s *Snapshot) RowsIn(scope Scope) int64 {
	rows, _ := totals(s.blocksIn(scope))
	return rows
}
