package parquetread

import (
	"bufio"
	"cmp"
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

// pageReader walks the stored pages of one chunk.
type pageReader struct {
	file   *file
	shared *workspace
	chunk  *chunk
	// wanted holds the bytes that the scan needs, in order. Nothing outside them is read.
	wanted []extent
	// next is where the next page starts.
	next   int64
	window buffer
}

// storedPage is a page's header, with the place of its body.
type storedPage struct {
	header format.PageHeader
	body   extent
}

func (p *storedPage) isData() bool {
	return p.header.Type == format.DataPage || p.header.Type == format.DataPageV2
}

// entries returns the number of values in the page, NULLs included.
func (p *storedPage) entries() int {
	switch p.header.Type {
	case format.DataPage:
		return int(p.header.DataPageHeader.V.NumValues)
	case format.DataPageV2:
		return int(p.header.DataPageHeaderV2.V.NumValues)
	}
	return int(p.header.DictionaryPageHeader.V.NumValues)
}

// rawSize returns the size of the body once decompressed.
func (p *storedPage) rawSize() int64 { return int64(p.header.UncompressedPageSize) }

// levelsSize returns how many bytes at the start of the body are never compressed.
func (p *storedPage) levelsSize() int64 {
	if p.header.Type != format.DataPageV2 {
		return 0
	}
	v2 := &p.header.DataPageHeaderV2.V
	return int64(uint32(v2.RepetitionLevelsByteLength)) + int64(uint32(v2.DefinitionLevelsByteLength))
}

func (p *storedPage) checkSum(crc uint32) error {
	if p.header.CRC != 0 && uint32(p.header.CRC) != crc {
		return fmt.Errorf("the page at byte %d fails its checksum", p.body.start)
	}
	return nil
}

// explain names the page in an error of its decompressor.
func (p *storedPage) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the page at byte %d cannot be decompressed: %w", p.body.start, err)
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
		data, err := r.fetch(extent{start, min(start+size, end)})
		if err != nil {
			return nil, err
		}
		page := new(storedPage)
		n, err := decodeThrift(data, &page.header)
		if errors.Is(err, io.ErrUnexpectedEOF) && start+size < end && size < maxHeaderSize {
			continue
		}
		page.body = extentOf(start+int64(n), int64(page.header.CompressedPageSize))
		if err != nil || !r.plausible(page, end) {
			return nil, fmt.Errorf("the page header at byte %d is not valid", start)
		}
		r.next = page.body.end
		return page, nil
	}
}

// plausible keeps a damaged header from passing for that of a large page.
func (r *pageReader) plausible(page *storedPage, end int64) bool {
	const small = 1 << 20 // some writers' totals are a little off
	size, entries := page.rawSize(), int64(page.entries())
	return page.body.end <= end && page.levelsSize() <= min(size, page.body.len()) &&
		size <= max(r.chunk.Meta.RawSize, small) &&
		entries >= 0 && entries <= max(r.chunk.Meta.Values, size)
}

// codec returns how the part of a page after its levels is compressed.
func (r *pageReader) codec(page *storedPage) (codec, error) {
	name := r.chunk.Meta.Codec
	c, ok := codecs[name]
	if !ok {
		return c, passOn{failure.BadInput.Errorf("the Parquet file is compressed with %s, which is not supported; "+
			"write it with snappy, zstd, gzip, lz4 or brotli", name)}
	}
	if flag := page.header.DataPageHeaderV2.V.IsCompressed; page.header.Type == format.DataPageV2 && flag.Valid && !flag.V {
		c = codecs[format.Uncompressed]
	}
	return c, nil
}

// growth returns how much more memory it takes to decompress a page into dst.data.
func (r *pageReader) growth(page *storedPage, dst *body) int64 {
	growth := max(page.rawSize()-int64(cap(dst.data)), 0)
	if page.body.len() > r.shared.windowSize && r.shared.prefetched == nil {
		growth += max(page.body.len()-int64(cap(r.shared.stored)), 0)
	}
	return growth
}

// fits reports whether a page, with extra bytes for decoding it, should be held in memory.
func (r *pageReader) fits(page *storedPage, dst *body, extra int64) bool {
	if page.rawSize() > r.shared.tuning.maxHeld {
		return false
	}
	need := r.growth(page, dst) + extra
	if need <= r.shared.pageAllowance() {
		return true
	}
	streaming, err := r.memoryToStream(page)
	return err != nil || need <= streaming // reading the page meets the error again
}

// memoryToStream returns what it takes to decompress a page into scratch.
func (r *pageReader) memoryToStream(page *storedPage) (int64, error) {
	const headSize = 32
	c, err := r.codec(page)
	if err != nil || c.window == nil {
		return streamMemory, err
	}
	start := page.body.start + page.levelsSize()
	head, err := r.fetch(extent{start, min(start+headSize, page.body.end)})
	return streamMemory + c.window(head), err
}

// read decompresses a page into dst.
func (r *pageReader) read(page *storedPage, dst *body, inScratch bool) error {
	c, err := r.codec(page)
	if err != nil {
		return err
	}
	dst.memory, dst.window = &r.shared.memory, 0
	if inScratch {
		return r.readIntoScratch(page, c, dst)
	}
	dst.file.close()
	dst.file = nil
	// Asking for both buffers at once makes a refusal name the whole need.
	if err := dst.memory.check(r.growth(page, dst)); err != nil {
		return err
	}
	stored, err := r.fetch(page.body)
	if err != nil {
		return err
	}
	if page.header.CRC != 0 {
		if err := page.checkSum(crc32.ChecksumIEEE(stored)); err != nil {
			return err
		}
	}
	if err := resize(dst.memory, &dst.data, int(page.rawSize())); err != nil {
		return err
	}
	levels := copy(dst.data, stored[:page.levelsSize()])
	if levels == len(dst.data) {
		return nil
	}
	if err = c.decode(dst.data[levels:], stored[levels:]); err != nil && c.otherwise != nil {
		err = c.otherwise.decode(dst.data[levels:], stored[levels:])
	}
	return page.explain(err)
}

func (r *pageReader) readIntoScratch(page *storedPage, c codec, dst *body) error {
	need, err := r.memoryToStream(page)
	if err == nil {
		err = dst.memory.check(need)
	}
	if err != nil {
		return err
	}
	if dst.file == nil {
		dst.file = newScratchFile(r.shared.scratchDir)
	}
	dst.window = r.shared.scratchWindow()
	if err = r.stream(page, &c, dst.file); err != nil && c.otherwise != nil {
		err = r.stream(page, c.otherwise, dst.file)
	}
	return err
}

// stream replaces the contents of file with a decompressed page.
func (r *pageReader) stream(page *storedPage, c *codec, file *scratchFile) error {
	file.reset()
	stored := &storedBody{pages: r, rest: page.body}
	src := bufio.NewReaderSize(stored, streamBuffer)
	out := &output{file: file, buffer: make([]byte, 0, outputSize), left: page.rawSize()}
	err := out.literal(src, page.levelsSize())
	if err == nil && out.left > 0 {
		err = c.stream(out, src)
	}
	if err == nil && out.left > 0 {
		err = errPageSize
	}
	if err == nil {
		err = out.flush()
	}
	if _, isScratch := errors.AsType[passOn](err); isScratch {
		return err
	}
	_, _ = io.Copy(io.Discard, src) // completes the checksum; an error stays in stored
	return cmp.Or(stored.err, page.checkSum(stored.crc), page.explain(err))
}

// storedBody reads the stored bytes of a page and sums them.
type storedBody struct {
	pages *pageReader
	// held has been fetched but not read, and rest has not been fetched.
	held []byte
	rest extent
	crc  uint32
	// err is kept, since a decompressor may report it as damage.
	err error
}

func (b *storedBody) Read(dst []byte) (int, error) {
	if len(b.held) == 0 {
		if b.err != nil || b.rest.len() == 0 {
			return 0, cmp.Or(b.err, io.EOF)
		}
		size := min(max(b.pages.shared.windowSize, streamBuffer), b.rest.len())
		if b.held, b.err = b.pages.fetch(extentOf(b.rest.start, size)); b.err != nil {
			return 0, b.err
		}
		b.rest.start, b.crc = b.rest.start+size, crc32.Update(b.crc, crc32.IEEETable, b.held)
	}
	n := copy(dst, b.held)
	b.held = b.held[n:]
	return n, nil
}

// fetch returns wanted bytes, valid until the scan's next fetch.
func (r *pageReader) fetch(e extent) ([]byte, error) {
	if data := r.shared.prefetched.slice(e); data != nil || e.len() == 0 {
		return data, nil
	}
	if data := r.window.slice(e); data != nil {
		return data, nil
	}
	into, size := &r.shared.stored, e.len()
	if size <= r.shared.windowSize {
		into, size = &r.window.data, min(r.shared.windowSize, r.wantedEnd(e.start)-e.start)
		r.window = buffer{e.start, r.window.data[:0]}
	}
	if err := resize(&r.shared.memory, into, int(size)); err != nil {
		return nil, err
	}
	if err := r.file.readAt(*into, e.start); err != nil {
		*into = (*into)[:0]
		return nil, passOn{err}
	}
	return (*into)[:e.len()], nil
}

// passOn marks an error that is no sign of damage.
type passOn struct{ error }

// explain turns what went wrong in a leaf into the error that callers see.
func (l *leaf) explain(err error) error {
	if err == nil || isMemoryError(err) {
		return err
	}
	if passed, ok := errors.AsType[passOn](err); ok {
		return passed.error
	}
	return damaged("column %q: %w", l.path, err)
}
