package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/carbonload/carbonload/internal/pipeline"
	"github.com/carbonload/carbonload/internal/storage"
)

// The memory for reading the head of one file, at first, and for all that are read at once.
const (
	headMemory     = 4 << 20
	allHeadsMemory = pipeline.StorageCalls * headMemory
)

// deepestPacking is the limit of archives within archives, of which there may be no end.
const deepestPacking = 4

// Inspect reads the head of each file, and returns the files as Scan needs them, with the members of each archive in its place.
func (r *Reader) Inspect(ctx context.Context, files []File) (inspected []File, warnings []string, err error) {
	all := &inspector{reader: r, passed: passedOver{}}
	found, err := all.inspectAll(ctx, files, 0)
	if err != nil {
		return nil, nil, err
	}
	if len(found) == 0 && len(files) > 0 {
		var archives []string
		for _, file := range files {
			archives = append(archives, file.Location)
		}
		return nil, nil, noInputError(archives)
	}
	inspected = make([]File, len(found))
	for i := range found {
		inspected[i] = found[i].file
	}
	return inspected, append(all.passed.warnings(), foldWarnings(found)...), nil
}

// inspector is one call of Inspect.
type inspector struct {
	reader *Reader
	mutex  sync.Mutex // guards passed
	passed passedOver
}

// notedFile is a file that has been inspected, with its format's warnings.
type notedFile struct {
	file  File
	notes []string
}

// inspectAll takes files that lie so many archives deep.
func (s *inspector) inspectAll(ctx context.Context, files []File, depth int) ([]notedFile, error) {
	found, width := make([][]notedFile, len(files)), pipeline.StorageCalls
	if depth == 0 && len(files) > 0 {
		width = storage.Width(s.reader.store, files[0].Location)
	}
	err := pipeline.ForEach(len(files), width, func(i int) error {
		plain, members, err := s.inspect(ctx, files[i], depth)
		switch {
		case err != nil:
			return Locate(err, files[i])
		case plain != nil:
			found[i] = []notedFile{*plain}
		default:
			found[i], err = s.inspectAll(ctx, members, depth+1)
		}
		return err
	})
	return slices.Concat(found...), err
}

// inspect returns either a file that a format reads, or the members of one that is packed.
func (s *inspector) inspect(ctx context.Context, file File, depth int) (plain *notedFile, members []File, err error) {
	r, stop := s.reader.fetchingHead(ctx, file) // while it waits for memory
	defer stop()
	_, in, err := r.open(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	defer in.stored.Close()
	columns := in.Columns
	err = r.readHead(ctx, func(memory int64) error {
		in.File, in.Columns = file, slices.Clone(columns) // undoes an earlier try
		packed, err := r.identify(ctx, in, memory)
		switch {
		case err != nil:
		case packed == notPacked:
			plain, err = inspectAs(ctx, r.formats[r.placeOf(in.File.Format)], in, memory)
		case depth == deepestPacking:
			err = FormatErrorf(0, "archives lie within archives more than %d deep; unpack the outer ones", deepestPacking)
		default:
			var passed passedOver
			members, passed, err = unpack(ctx, in, packed, r.Spooler, memory)
			s.mutex.Lock()
			defer s.mutex.Unlock()
			s.passed.merge(passed)
		}
		return err
	})
	return plain, members, err
}

func inspectAs(ctx context.Context, format Format, in *Input, memory int64) (*notedFile, error) {
	found, err := format.Inspect(ctx, in, memory)
	file := in.File
	if err == nil && found.Layout != nil {
		file.Layout, err = json.Marshal(found.Layout)
	}
	file.Access, file.DecoderMemory, file.SortedBy = found.Access, found.DecoderMemory, found.SortedBy
	return &notedFile{file, found.Warnings}, err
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

// Locate adds the file and the line to a *FormatError.
func Locate(err error, file File) error {
	switch fault, ok := errors.AsType[*FormatError](err); {
	case !ok:
		return err
	case fault.Line > 0:
		return fmt.Errorf("%q, line %d: %w", file.Location, fault.Line, err)
	}
	return fmt.Errorf("%q: %w", file.Location, err)
}

// foldWarnings makes one warning of each note, however many files have it.
func foldWarnings(files []notedFile) (warnings []string) {
	const most = 10
	var order []string
	locations := map[string][]string{}
	for _, noted := range files {
		for _, note := range noted.notes {
			if locations[note] == nil {
				order = append(order, note)
			}
			locations[note] = append(locations[note], noted.file.Location)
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
