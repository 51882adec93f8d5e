package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/carbonload/carbonload/internal/pipeline"
)

// The memory for reading the head of one file, at first, and for all that are read at once.
const (
	headMemory     = 4 << 20
	allHeadsMemory = pipeline.StorageCalls * headMemory
)

// Inspect reads the head of each file, and returns the files as Scan needs them.
func (r *Reader) Inspect(ctx context.Context, files []File) (inspected []File, warnings []string, err error) {
	inspected = slices.Clone(files)
	notes := make([][]string, len(files))
	err = pipeline.ForEach(len(files), pipeline.StorageCalls, func(i int) (err error) {
		notes[i], err = r.inspect(ctx, &inspected[i])
		return locate(err, files[i])
	})
	if err != nil {
		return nil, nil, err
	}
	return inspected, foldWarnings(files, notes), nil
}

func (r *Reader) inspect(ctx context.Context, file *File) (warnings []string, err error) {
	file.Format = r.formatFor(*file)
	format, in, err := r.open(ctx, *file)
	if err != nil {
		return nil, err
	}
	defer in.stored.Close()
	var found Inspection
	columns := in.Columns
	err = r.readHead(ctx, func(memory int64) (err error) {
		in.File.Absent, in.Columns = nil, slices.Clone(columns) // undoes the Bind of an earlier try
		found, err = format.Inspect(ctx, in, memory)
		return err
	})
	if err == nil && found.Layout != nil {
		file.Layout, err = json.Marshal(found.Layout)
	}
	file.Access, file.DecoderMemory, file.Absent = found.Access, found.DecoderMemory, in.File.Absent
	return found.Warnings, err
}

// readHead calls read with little memory, and with more for as long as it asks. A read that needs
// more than allHeadsMemory runs alone. The steps are small because a head seldom needs all that it asks for.
func (r *Reader) readHead(ctx context.Context, read func(memory int64) error) error {
	for memory := int64(headMemory); ; {
		err := r.withHeadMemory(ctx, memory, read)
		short, ok := errors.AsType[*MemoryError](err)
		if !ok || short.Need <= memory || memory >= DefaultMemory {
			return err
		}
		memory = min(short.Need, 4*memory, DefaultMemory)
	}
}

func (r *Reader) withHeadMemory(ctx context.Context, memory int64, read func(memory int64) error) error {
	share := min(memory, allHeadsMemory)
	if err := r.headMemory.Acquire(ctx, share); err != nil {
		return err
	}
	defer r.headMemory.Release(share)
	return read(memory)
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
			where += " and " + Plural(others, "more file")
		}
		warnings = append(warnings, where+": "+note)
	}
	if len(order) > most {
		warnings = append(warnings, "and "+Plural(len(order)-most, "more warning")+" about the input files")
	}
	return warnings
}
