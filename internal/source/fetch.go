package source

import (
	"context"
	"errors"
	"iter"
	"slices"

	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/storage/ahead"
)

const (
	// A scan of text looks a little before its chunk for a line end, and reads on past it to the end of a record.
	fetchedBefore, fetchedAfter = 64, 16 << 10
	// A file that is read at random is fetched only if it is small enough for a few requests to cost more than all its bytes.
	largestFetchedWhole = 2 << 20
	// fetchedHead is enough for nearly any header, or footer.
	fetchedHead = 64 << 10
)

// Chunk is the records of a file whose first byte lies in [Start, End).
type Chunk struct {
	File       *File
	Start, End int64
}

// FetchingAhead returns a Reader for scans of these chunks, in this order, and a function that ends it.
// Of those that lie in a store of objects, it fetches up to memory bytes before their turn.
func (r *Reader) FetchingAhead(ctx context.Context, chunks iter.Seq[Chunk], memory int64) (fetching *Reader, stop func()) {
	if memory == 0 {
		return r, func() {}
	}
	return r.fetching(ctx, memory, func(yield func(ahead.Extent) bool) {
		for chunk := range chunks {
			start, end := chunk.Start-fetchedBefore, chunk.End+fetchedAfter
			if chunk.File.Access == Paged {
				if start, end = 0, chunk.File.Size; end > min(largestFetchedWhole, memory/4) {
					continue
				}
			}
			if !yield(chunk.File.extent(start, end)) {
				return
			}
		}
	})
}

// SampledChunks returns what a look at these windows of an identified file reads, or at this much of its start if it has no windows.
func (r *Reader) SampledChunks(file *File, windows []Request, head int64) (chunks []Chunk) {
	switch {
	case r.drivers[max(0, r.placeOf(file.Format))].RandomAccess:
		return []Chunk{{file, file.Size - fetchedHead, file.Size}}
	case file.Compressed():
		return []Chunk{{file, 0, head}}
	}
	for _, window := range windows {
		chunks = append(chunks, Chunk{file, window.Start, window.End})
	}
	return chunks
}

// Width returns how many files like this one to open at once.
func (r *Reader) Width(file File) int { return storage.Width(r.store, file.Location) }

// fetchingHead returns a Reader that has asked for what Inspect will read of a file.
func (r *Reader) fetchingHead(ctx context.Context, file File) (fetching *Reader, stop func()) {
	if file.Info().ETag == "" {
		return r, func() {}
	}
	extents := []ahead.Extent{file.extent(0, fetchedHead)}
	if r.findDriver(func(d Driver) bool { return d.RandomAccess && slices.ContainsFunc(d.Extensions, file.isNamed) }) != nil {
		extents = append(extents, file.extent(file.Size-fetchedHead, file.Size))
	}
	return r.fetching(ctx, 4*fetchedHead, slices.Values(extents))
}

func (r *Reader) fetching(ctx context.Context, memory int64, extents iter.Seq[ahead.Extent]) (*Reader, func()) {
	fetching := *r
	fetching.fetcher = ahead.Start(ctx, r.store, extents, memory)
	return &fetching, fetching.fetcher.Close
}

// extent places a part of the file in its store.
func (f File) extent(start, end int64) ahead.Extent {
	return ahead.Extent{Location: f.stored().Location, Info: f.Info(), Start: f.Offset + max(start, 0), End: f.Offset + min(end, f.Size)}
}

// openStored opens what holds a file's bytes, which must be as it was when it was listed.
func (r *Reader) openStored(ctx context.Context, file File) (storage.File, error) {
	location := file.stored().Location
	stored, err := storage.OpenListed(ctx, r.store, location, file.Info())
	if errors.Is(err, storage.ErrChanged) {
		return nil, changedError(file)
	}
	if err != nil {
		return nil, err
	}
	return r.fetcher.Serve(location, stored), nil
}
