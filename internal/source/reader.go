// Package source turns files into packed rows.
//
// List finds the files, Reader.Inspect unpacks archives and learns what each file holds, and Reader.Scan
// reads one chunk of one file. The work on a file's bytes is its Format's; package formats lists them and makes the Reader.
//
// A chunk may begin inside a record, as in the quotes of a CSV field, so where its first record starts is
// a guess until the scan before it is seen to end there. The caller compares each Report.End with the
// next Report.Start, and scans a chunk again, from the proven place, when they differ.
package source

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/semaphore"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/ahead"
	"github.com/carbonload/carbonload/internal/value"
)

// Reader reads files as rows of one Spec. It is safe for concurrent use.
type Reader struct {
	// Spooler must be set before Inspect meets an archive whose members have to be copied.
	Spooler *Spooler

	store storage.Store
	// fetcher is nil unless this is a copy that FetchingAhead made.
	fetcher *ahead.Fetcher
	// spec is what formats read, and projection is nil unless a query or an export's check must then be applied.
	spec       Spec
	projection *projection
	// formats[i] was made by drivers[i].
	drivers     []Driver
	formats     []Format
	folderTimes []*value.Notation
	// headMemory is shared by the reads of files' heads that run at once.
	headMemory *semaphore.Weighted
}

// NewReader checks and compiles a Spec. The first driver takes the files that no other's extension claims.
func NewReader(store storage.Store, spec Spec, drivers ...Driver) (*Reader, error) {
	spec, projection, err := spec.divide()
	if err != nil {
		return nil, err
	}
	r := &Reader{store: store, spec: spec, projection: projection, drivers: drivers, headMemory: semaphore.NewWeighted(allHeadsMemory)}
	for _, driver := range drivers {
		format, err := driver.New(spec)
		if err != nil {
			return nil, failure.Usage.Mark(err)
		}
		r.formats = append(r.formats, format)
	}
	if r.placeOf(spec.FileFormat) < 0 {
		return nil, failure.Usage.Errorf("FILEFORMAT is %q, which this release cannot read", spec.FileFormat)
	}
	if _, err := spec.columnsOf(File{}); err != nil {
		return nil, err
	}
	if r.folderTimes, err = spec.folderTimes(); err != nil {
		return nil, failure.Usage.Mark(err)
	}
	return r, nil
}

// Scan reads one chunk of a file that has been inspected.
//
// It fills Report.Start even when it fails, since an error counts only once the start is proven.
// A fault past which the file cannot be read is a *FormatError. A scan that is not proven gives
// up with ErrUnproven rather than read far past its end.
func (r *Reader) Scan(ctx context.Context, file File, request Request, sink Sink) (Report, error) {
	if r.spec.Guess != nil {
		sink = guessAdviser{sink, r.spec.Guess}
	}
	request.End = min(request.End, file.Size)
	request.Proven = request.Proven || request.Start == 0
	request.MaxRecord = cmp.Or(request.MaxRecord, MaxRecordSize)
	request.Concurrency = max(request.Concurrency, 1)
	request.Memory = cmp.Or(request.Memory, DefaultMemory)
	nothing := Report{Start: request.Start, End: request.Start}
	switch {
	case request.Proven && request.Start >= request.End:
		return nothing, nil
	case request.Start > 0 && !file.Splittable():
		return nothing, failure.Internal.Errorf("%q cannot be read from the middle", file.Location)
	}
	format, in, err := r.open(ctx, file)
	if err != nil {
		return nothing, err
	}
	defer in.stored.Close()
	if in.projection = r.projection; r.projection != nil && r.projection.program != nil {
		skipUnused(in.Columns, r.projection.program.Uses)
	} else if request.Needed != nil && r.spec.Upsert == nil {
		skipUnused(in.Columns, func(place int) bool {
			return in.Columns[place].Constant != nil || slices.Contains(request.Needed, place)
		})
	}
	return format.Scan(ctx, in, request, sink)
}

// Header returns what must stand above a file's bad records for them to load again, or nil.
func (r *Reader) Header(ctx context.Context, file File) ([]byte, error) {
	return r.margin(ctx, file, Format.Header)
}

// Footer returns what must stand below them, or nil.
func (r *Reader) Footer(ctx context.Context, file File) ([]byte, error) {
	return r.margin(ctx, file, func(format Format, ctx context.Context, in *Input, memory int64) ([]byte, error) {
		if footed, ok := format.(Footed); ok {
			return footed.Footer(ctx, in, memory)
		}
		return nil, nil
	})
}

func (r *Reader) margin(ctx context.Context, file File, read func(Format, context.Context, *Input, int64) ([]byte, error)) (text []byte, err error) {
	format, in, err := r.open(ctx, file)
	if err != nil {
		return nil, err
	}
	defer in.stored.Close()
	err = r.readHead(ctx, func(memory int64) (err error) {
		text, err = read(format, ctx, in, memory)
		return err
	})
	return text, err
}

// BadRecordsExtension returns the ending of the file that an inspected file's bad records are redirected to.
func (r *Reader) BadRecordsExtension(file File) string {
	return r.drivers[max(0, r.placeOf(file.Format))].BadRecordsExtension
}

// placeOf returns the place of a File.Format among the drivers, or -1.
func (r *Reader) placeOf(format string) int {
	return slices.IndexFunc(r.drivers, func(driver Driver) bool { return format == "" || driver.Name == format })
}

// open opens a file, which must be as it was when it was listed.
func (r *Reader) open(ctx context.Context, file File) (Format, *Input, error) {
	place := r.placeOf(file.Format)
	if place < 0 {
		return nil, nil, failure.Usage.Errorf("%q has the format %q, which this release cannot read", file.Location, file.Format)
	}
	columns, err := r.spec.columnsOf(file)
	if err != nil {
		return nil, nil, err
	}
	in := &Input{File: file, Columns: columns, Store: r.store, spec: &r.spec}
	if !r.spec.OwnBlocks {
		in.folders, in.folderTimes = valueFolders(file), r.folderTimes
	}
	for _, place := range file.Absent {
		if err := in.supply(place); err != nil {
			return nil, nil, err
		}
	}
	if in.stored, err = r.openStored(ctx, file); err != nil {
		return nil, nil, err
	}
	return r.formats[place], in, nil
}
