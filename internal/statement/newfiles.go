package statement

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/carbonload/carbonload/internal/console/spell"
	"github.com/carbonload/carbonload/internal/coordinator"
	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/source"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/pkg/ddl"
	"github.com/carbonload/carbonload/pkg/schema"
)

// FileCounts says how a load under SKIP_LOADED_FILES divided the files that it found.
type FileCounts struct{ New, Skipped int }

// NoNewFiles is the outcome of such a load that found nothing to take.
type NoNewFiles struct{}

var errStdinHasNoName = failure.Usage.Errorf("SKIP_LOADED_FILES cannot tell one standard input from another; use a LABEL, or save it to a file")

// standing is how a listed file compares with a table's record. The greatest that any entry gives it counts.
type standing uint8

const (
	unknownFile standing = iota
	changedFile
	loadedFile
)

// comparison is a listing laid beside a table's record.
type comparison struct {
	files     []source.File
	standings []standing
	// onRecord has, for the place of each changed file, what was last loaded from its path.
	onRecord map[int]table.LoadedFile
}

// compareWithRecord lists the paths, which need not hold any file yet.
func (s *script) compareWithRecord(ctx context.Context, record table.FileRecord, paths []string) (c comparison, warnings []string, err error) {
	if c.files, warnings, err = source.ListAny(ctx, s.Store, paths); err != nil {
		return c, nil, err
	}
	// Only symbolic links make this differ from the order of the listing.
	places, identities := make([]int, len(c.files)), make([]string, len(c.files))
	for i := range places {
		places[i] = i
	}
	slices.SortFunc(places, func(a, b int) int { return strings.Compare(c.files[a].Identity(), c.files[b].Identity()) })
	for i, place := range places {
		identities[i] = c.files[place].Identity()
	}
	c.standings, c.onRecord = make([]standing, len(c.files)), map[int]table.LoadedFile{}
	return c, warnings, record.Find(ctx, identities, func(i int, loaded table.LoadedFile) {
		place := places[i]
		if loaded.Info().Same(c.files[place].Info()) {
			c.standings[place] = loadedFile
		} else if c.standings[place] = max(c.standings[place], changedFile); loaded.List >= c.onRecord[place].List {
			c.onRecord[place] = loaded
		}
	})
}

// having returns the files that have one of these standings, in the order of the listing.
func (c comparison) having(standings ...standing) []source.File {
	files := []source.File{}
	for i, has := range c.standings {
		if slices.Contains(standings, has) {
			files = append(files, c.files[i])
		}
	}
	return files
}

// changeError names the first changed file, and says how it has changed.
func (c comparison) changeError() error {
	place, others := slices.Index(c.standings, changedFile), ""
	if changed := c.having(changedFile); len(changed) > 1 {
		others = fmt.Sprintf("; %s changed too: %s", spell.Count(len(changed)-1, "other file"), quoteFiles(changed[1:]))
	}
	file, was := c.files[place], c.onRecord[place]
	return failure.LoadedFileChanged.Errorf("the file %q has changed since it was loaded as segment %s: %s%s; "+
		"set CHANGED_FILES to SKIP to leave it out, or to LOAD to load it again", file.Location, was.Segment, describeChange(was.Info(), file.Info()), others)
}

func describeChange(was, is storage.Info) string {
	switch {
	case was.Size != is.Size:
		return fmt.Sprintf("its size was %d bytes and is %d", was.Size, is.Size)
	case was.ETag != is.ETag:
		return fmt.Sprintf("its ETag was %q and is %q", was.ETag, is.ETag)
	default:
		return fmt.Sprintf("its time was %s and is %s", was.ModTime.UTC().Format(time.RFC3339Nano), is.ModTime.UTC().Format(time.RFC3339Nano))
	}
}

func quoteFiles(files []source.File) string {
	locations := make([]string, len(files))
	for i, file := range files {
		locations[i] = file.Location
	}
	return source.QuoteSome(locations)
}

// chooseNewFiles gives a load under SKIP_LOADED_FILES its Listed files, which may be none.
func (s *script) chooseNewFiles(ctx context.Context, request *coordinator.Load, report *Report) error {
	if request.Stdin != nil {
		return errStdinHasNoName
	}
	c, warnings, err := s.compareWithRecord(ctx, request.Table.FileRecord(!request.Options.DryRun), request.Paths)
	if err != nil {
		return err
	}
	s.warn(report, warnings...)
	taken := []standing{unknownFile}
	switch changed, policy := c.having(changedFile), cmp.Or(request.Options.ChangedFiles, schema.FailOnChanged); {
	case len(changed) == 0:
	case policy == schema.FailOnChanged:
		return c.changeError()
	case policy == schema.SkipChanged:
		s.warn(report, fmt.Sprintf("skipped %s that changed after loading: %s", spell.Count(len(changed), "file"), quoteFiles(changed)))
	default:
		taken = append(taken, changedFile)
		if len(request.Options.MergeKeys) == 0 && !request.Overwrite {
			s.warn(report, fmt.Sprintf("loading %s again after a change, beside the rows that were loaded before: %s", spell.Count(len(changed), "file"), quoteFiles(changed)))
		}
	}
	request.Listed = c.having(taken...)
	report.Files = &FileCounts{New: len(request.Listed), Skipped: len(c.files) - len(request.Listed)}
	return nil
}

// checkTakesWholeFiles refuses SKIP_LOADED_FILES on an INSERT whose rows are not all those of some files.
func checkTakesWholeFiles(insert *ddl.Insert, from located) error {
	options, _, _ := schema.ParseLoadOptions(insert.Options) // The parser has checked them.
	switch {
	case !options.SkipLoadedFiles:
	case from.files == nil:
		return failure.Usage.Errorf("SKIP_LOADED_FILES needs a query of files, by read_files or a staging table; for other rows, use a LABEL")
	case from.Files.Stdin != nil:
		return errStdinHasNoName
	case insert.Query.Limit >= 0:
		return failure.Usage.Errorf("SKIP_LOADED_FILES cannot go with LIMIT, which would put files on record without all their rows")
	}
	return nil
}

func (s *script) showLoadedFiles(ctx context.Context, show *ddl.ShowLoadedFiles, report *Report) error {
	snapshot, err := s.open(ctx, show.Table, report)
	if err != nil {
		return err
	}
	if err := s.Output.Header([]string{"path", "size", "rows", "segment", "time"}); err != nil {
		return err
	}
	var outputErr error
	left := show.Limit
	err = snapshot.FileRecord(false).Each(ctx, func(file table.LoadedFile) bool {
		if left == 0 {
			return false
		}
		left--
		outputErr = cmp.Or(ctx.Err(), s.Output.Row([]any{file.Path, Bytes(file.Size), file.Rows, file.Segment, file.Loaded}))
		return outputErr == nil
	})
	return cmp.Or(err, outputErr)
}
