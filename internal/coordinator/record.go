package coordinator

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/ledger"
)

// recordInput adds to a load's edit what its table should remember of the files.
func (j *job) recordInput(edit *table.Edit) {
	if j.options.Label != "" && len(j.listed) > 0 && !j.plan.Input.OwnBlocks {
		edit.Input = Summarize(j.listed)
	}
	if !j.options.SkipLoadedFiles {
		return
	}
	edit.Files = make([]ledger.Entry, len(j.listed))
	rows := make(map[string]*int64, len(j.listed))
	for i, file := range j.listed {
		edit.Files[i] = ledger.Entry{Path: file.Identity(), Size: file.Size, ModTime: file.ModTime, ETag: file.ETag}
		rows[file.Location] = &edit.Files[i].Rows
	}
	for _, split := range j.splits {
		for file, count := range split.tally.FileRows {
			// The rows of a member go to its archive.
			for location := j.plan.Files[file].Location; location != ""; location = source.ArchiveOf(location) {
				if total := rows[location]; total != nil {
					*total += count
					break
				}
			}
		}
	}
}

// Summarize describes one or more listed files, so that a later load with their label can be compared with them.
func Summarize(files []source.File) *table.InputSummary {
	const longestPath, digestSize = 500, 8
	first := files[0].Location
	summary := &table.InputSummary{Files: len(files), First: strings.ToValidUTF8(first[:min(len(first), longestPath)], "?")}
	paths, versions := sha256.New(), sha256.New()
	for _, file := range files {
		summary.Bytes, summary.Newest = summary.Bytes+file.Size, max(summary.Newest, file.ModTime.UnixMilli())
		fmt.Fprintf(paths, "%q", file.Identity())
		if fmt.Fprintf(versions, "%d%q", file.Size, file.ETag); file.ETag == "" {
			fmt.Fprintf(versions, "%d,", file.ModTime.UnixNano())
		}
	}
	summary.Paths, summary.Versions = fmt.Sprintf("%x", paths.Sum(nil)[:digestSize]), fmt.Sprintf("%x", versions.Sum(nil)[:digestSize])
	return summary
}

// checkMinRows counts the rows that are kept, and so neither those dropped as bad nor those that a WHERE filtered.
func (j *job) checkMinRows() error {
	if rows := j.rowsKept(); rows < j.options.MinRows {
		return failure.TooFewRows.Errorf("the input gives %s, fewer than the %d of MIN_ROWS, so nothing was loaded; check that it is complete",
			source.Plural(int(rows), "row"), j.options.MinRows)
	}
	return nil
}
