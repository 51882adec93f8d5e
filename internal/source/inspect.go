package source

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// parallelFiles is how many files are looked at together: enough to hide the round trips of
// HDFS, and few enough that the windows of their decompressors stay small beside a load.
const parallelFiles = 8

// forEach calls do for 0 to n-1, several at once, and returns the error of the lowest that fails.
func forEach(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(parallelFiles)
	errs := make([]error, n)
	var failed atomic.Bool
	for i := 0; i < n && !failed.Load(); i++ {
		group.Go(func() error {
			if errs[i] = do(i); errs[i] != nil {
				failed.Store(true)
			}
			return errs[i]
		})
	}
	if group.Wait() == nil {
		return nil
	}
	return errs[slices.IndexFunc(errs, func(err error) bool { return err != nil })]
}

// Inspect reads the header of each file, and returns the files as Scan needs them.
func (r *Reader) Inspect(ctx context.Context, files []File) (inspected []File, warnings []string, err error) {
	inspected = make([]File, len(files))
	notes := make([][]string, len(files))
	err = forEach(len(files), func(i int) (err error) {
		inspect := r.inspectCSV
		if files[i].isParquet() {
			inspect = r.inspectParquet
		}
		inspected[i], notes[i], err = inspect(ctx, files[i])
		return locate(err, files[i])
	})
	if err != nil {
		return nil, nil, err
	}
	return inspected, foldWarnings(files, notes), nil
}

// locate adds the file and the line to a *FormatError.
func locate(err error, file File) error {
	switch fault, ok := errors.AsType[*FormatError](err); {
	case !ok:
		return err
	case fault.Line > 0:
		return fmt.Errorf("%q, line %d: %w", file.Location, fault.Line, err)
	}
	return fmt.Errorf("%q: %w", file.Location, err)
}

// foldWarnings makes one warning of each note, however many files have it.
func foldWarnings(files []File, notes [][]string) (warnings []string) {
	const most = 10
	var order []string
	locations := map[string][]string{}
	for i, file := range files {
		for _, note := range notes[i] {
			if locations[note] == nil {
				order = append(order, note)
			}
			locations[note] = append(locations[note], file.Location)
		}
	}
	for _, note := range order[:min(most, len(order))] {
		where := fmt.Sprintf("%q", locations[note][0])
		if others := len(locations[note]) - 1; others > 0 {
			where += " and " + plural(others, "more file")
		}
		warnings = append(warnings, where+": "+note)
	}
	if len(order) > most {
		warnings = append(warnings, "and "+plural(len(order)-most, "more warning")+" about the input files")
	}
	return warnings
}

// quoteSome lists the first few of some names.
func quoteSome(names []string) string {
	const most = 10
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	if len(names) > most {
		quoted = append(quoted, fmt.Sprintf("and %d more", len(names)-most))
	}
	return strings.Join(quoted, ", ")
}
