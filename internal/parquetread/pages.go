package parquetread

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/internal/failure"
)

const (
	// A page header does not state its size, and old writers put whole values in it.
	usualHeaderSize = 256
	maxHeaderSize   = 64 << 20
)

// buffers are what the columns of a scan share.
type buffers struct {
	budget
	// prefetched holds the wanted pages of all columns, when they are small enough to read at once.
	prefetched extents
	prefetch   []byte
	// windowSize is otherwise how much each column reads at a time.
	windowSize int64
	// stored takes a page larger than a window, and raw a page that no value aliases.
	stored, raw []byte
}

// pageReader walks the stored pages of one chunk.
type pageReader struct {
	file   *file
	shared *buffers
	chunk  *chunk
	// wanted holds the bytes that the scan needs, in order. Nothing outside them is read.
	wanted []span
	// next is where the next page starts.
	next   int64
	window extent
}

// storedPage is a page's header, with the place of its body.
type storedPage struct {
	format.PageHeader
	body span
}

func (p *storedPage) isData() bool { return p.Type == format.DataPage || p.Type == format.DataPageV2 }

// entries returns the number of values in the page, NULLs included.
func (p *storedPage) entries() int {
	switch p.Type {
	case format.DataPage:
		return int(p.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		return int(p.DataPageHeaderV2.V.NumValues)
	}
	return int(p.DictionaryPageHeader.V.NumValues)
}

// wantedEnd returns where the wanted bytes around offset end, or offset if it is not wanted.
func (r *pageReader) wantedEnd(offset int64) int64 {
	i := sort.Search(len(r.wanted), func(i int) bool { return r.wanted[i].end > offset })
	if i == len(r.wanted) || r.wanted[i].start > offset {
		return offset
	}
	return r.wanted[i].end
}

// header reads the header of the next page and steps past the page.
func (r *pageReader) header() (*storedPage, error) {
	start, end := r.next, r.wantedEnd(r.next)
	if start == end {
		return nil, errors.New("its pages hold fewer rows than the footer says")
	}
	for size := int64(usualHeaderSize); ; size *= 8 {
		data, err := r.fetch(span{start, min(start+size, end)})
		if err != nil {
			return nil, err
		}
		page := new(storedPage)
		n, err := decodeThrift(data, &page.PageHeader)
		if errors.Is(err, io.ErrUnexpectedEOF) && start+size < end && size < maxHeaderSize {
			continue
		}
		page.body = spanOf(start+int64(n), int64(page.CompressedPageSize))
		if err != nil || !r.plausible(page, end) {
			return nil, fmt.Errorf("the page header at byte %d is not valid", start)
		}
		r.next = page.body.end
		return page, nil
	}
}

// plausible keeps a damaged header from passing for a page that merely needs more memory.
func (r *pageReader) plausible(page *storedPage, end int64) bool {
	const small = 1 << 20 // some writers' totals are a little off
	size, entries := int64(page.UncompressedPageSize), int64(page.entries())
	return page.body.len() >= 0 && page.body.end <= end &&
		size >= 0 && size <= max(r.chunk.Meta.RawSize, small) &&
		entries >= 0 && entries <= max(r.chunk.Meta.Values, size)
}

// body decompresses a page into buffer.
func (r *pageReader) body(page *storedPage, buffer *[]byte) error {
	decompress, ok := decompressors[r.chunk.Meta.Codec]
	if !ok {
		return passOn{failure.BadInput.Errorf("the Parquet file is compressed with %s, which is not supported; "+
			"write it with snappy, zstd, gzip, lz4 or brotli", r.chunk.Meta.Codec)}
	}
	// Asking for both buffers at once makes a refusal name the whole need.
	growth := max(int64(page.UncompressedPageSize)-int64(cap(*buffer)), 0)
	if page.body.len() > r.shared.windowSize && r.shared.prefetched == nil {
		growth += max(page.body.len()-int64(cap(r.shared.stored)), 0)
	}
	if err := r.shared.check(growth); err != nil {
		return err
	}
	stored, err := r.fetch(page.body)
	if err != nil {
		return err
	}
	if page.CRC != 0 && uint32(page.CRC) != crc32.ChecksumIEEE(stored) {
		return fmt.Errorf("the page at byte %d fails its checksum", page.body.start)
	}
	if err := resize(&r.shared.budget, buffer, int(page.UncompressedPageSize)); err != nil {
		return err
	}
	raw := *buffer
	if v2 := &page.DataPageHeaderV2.V; page.Type == format.DataPageV2 { // its levels are never compressed
		levels := int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if v2.RepetitionLevelsByteLength < 0 || v2.DefinitionLevelsByteLength < 0 || levels > min(len(raw), len(stored)) {
			return errPageSize
		}
		copy(raw, stored[:levels])
		raw, stored = raw[levels:], stored[levels:]
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			decompress = copyPage
		}
	}
	if len(raw) == 0 {
		return nil
	}
	if err := decompress(raw, stored); err != nil {
		return fmt.Errorf("the page at byte %d cannot be decompressed: %w", page.body.start, err)
	}
	return nil
}

// fetch returns wanted bytes, valid until the scan's next fetch.
func (r *pageReader) fetch(s span) ([]byte, error) {
	if data := r.shared.prefetched.slice(s); data != nil || s.len() == 0 {
		return data, nil
	}
	if data := r.window.slice(s); data != nil {
		return data, nil
	}
	buffer, size := &r.shared.stored, s.len()
	if size <= r.shared.windowSize {
		buffer, size = &r.window.data, min(r.shared.windowSize, r.wantedEnd(s.start)-s.start)
		r.window.start = s.start
	}
	if err := resize(&r.shared.budget, buffer, int(size)); err != nil {
		return nil, err
	}
	if err := r.file.readAt(*buffer, s.start); err != nil {
		return nil, passOn{err}
	}
	return (*buffer)[:s.len()], nil
}

// passOn marks an error that is no sign of damage.
type passOn struct{ error }

// explain turns what went wrong in a leaf into the error that callers see.
func (l *leaf) explain(err error) error {
	if passed, ok := errors.AsType[passOn](err); ok {
		return passed.error
	}
	if err == nil || isMemoryError(err) {
		return err
	}
	return damaged("column %q: %w", l.path, err)
}
