package statement

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/table"
)

// warnOfOtherInput speaks up if a load that ended at its label has other files than the one that was committed.
// Input that cannot be listed is passed over: files are often moved away once they are loaded.
func (s *script) warnOfOtherInput(ctx context.Context, request coordinator.Load, repeat *table.AlreadyLoadedError, report *Report) {
	if len(request.Paths) == 0 || request.Table.IsDraft() {
		return
	}
	current, err := request.Table.Refresh(ctx) // The other load may have committed while this one ran.
	if err != nil {
		return
	}
	var differences []string
	if request.Options.SkipLoadedFiles { // That load may have skipped some files, or else have put none on record.
		if c, _, err := s.compareWithRecord(ctx, current.FileRecord(false), request.Paths); err == nil {
			if files := c.having(unknownFile, changedFile); len(files) > 0 && differencesFrom(current, repeat.Segment, c.files) != nil {
				differences = []string{fmt.Sprintf("it did not take %s: %s", spell.Count(len(files), "new or changed file"), quoteFiles(files))}
			}
		}
	} else if files, _, err := source.List(ctx, s.Store, request.Paths); err == nil {
		differences = differencesFrom(current, repeat.Segment, files)
	}
	if len(differences) > 0 {
		s.warn(report, fmt.Sprintf("the label %q was loaded as segment %s from other input, so this input is not loaded: %s; to load it, give it another label",
			repeat.Label, repeat.Segment, strings.Join(differences, "; ")))
	}
}

// differencesFrom says how files differ from those that a segment was loaded from.
func differencesFrom(snapshot *table.Snapshot, segment string, files []source.File) (differences []string) {
	started, was := snapshot.InputOf(segment)
	is, newest := coordinator.Summarize(files), started.UnixMilli()
	switch {
	case was == nil: // An earlier release loaded it, or its rows came from no file. Only the times can tell.
	case was.Paths != is.Paths:
		differences = append(differences, fmt.Sprintf("that load read %s (%s), and this one has %s (%s)",
			spell.Count(was.Files, "file"), firstOf(was), spell.Count(is.Files, "file"), quoteFiles(files)))
	case was.Versions == is.Versions:
		return nil
	case was.Bytes != is.Bytes:
		differences = append(differences, fmt.Sprintf("the size of %s was %d bytes and is %d", quoteFiles(files), was.Bytes, is.Bytes))
	default:
		differences = append(differences, fmt.Sprintf("the time or ETag of %s has changed", oneOfFiles(files)))
	}
	if was != nil {
		newest = was.Newest
	}
	later := slices.DeleteFunc(slices.Clone(files), func(file source.File) bool { return file.ModTime.UnixMilli() <= newest })
	if len(later) > 0 && !started.IsZero() && (was == nil || len(files) > 1) {
		differences = append(differences, "written since: "+quoteFiles(later))
	}
	return differences
}

func firstOf(input *table.InputSummary) string {
	if input.Files > 1 {
		return fmt.Sprintf("the first is %q", input.First)
	}
	return fmt.Sprintf("%q", input.First)
}

func oneOfFiles(files []source.File) string {
	if len(files) > 1 {
		return "at least one of its " + spell.Count(len(files), "file")
	}
	return quoteFiles(files)
}
