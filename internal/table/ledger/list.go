package ledger

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"
)

// A list is its chunks, then its index, then the size of the index in four bytes. docs/format.md has the details.
const (
	chunkEntries = 4096
	indexSizeLen = 4
	// tailSize is read first. It holds all of a small list, and the index of one with a million files.
	tailSize = 128 << 10
	// maxRead bounds a request for adjacent chunks, and maxFrame what a damaged frame can ask for.
	maxRead  = 4 << 20
	maxFrame = 256 << 20
)

var errMalformed = errors.New("it is cut short, or is no list of files")

// These options are valid, so neither call fails.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
		return encoder
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(maxFrame))
		return decoder
	})
)

// listWriter encodes entries, which must come in order of path.
type listWriter struct {
	done, index []byte

	chunk       []byte
	count       int
	first, last string
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendVarint(data, int64(len(text))), text...)
}

func (w *listWriter) add(entry Entry) {
	if w.count == 0 {
		w.first, w.last = entry.Path, ""
	}
	shared := 0
	for shared < min(len(w.last), len(entry.Path)) && w.last[shared] == entry.Path[shared] {
		shared++
	}
	w.chunk = appendText(binary.AppendVarint(w.chunk, int64(shared)), entry.Path[shared:])
	for _, n := range [...]int64{entry.Size, entry.ModTime.Unix(), int64(entry.ModTime.Nanosecond()), entry.Rows, int64(entry.List)} {
		w.chunk = binary.AppendVarint(w.chunk, n)
	}
	w.chunk, w.last = appendText(w.chunk, entry.ETag), entry.Path
	if w.count++; w.count == chunkEntries {
		w.endChunk()
	}
}

func (w *listWriter) endChunk() {
	if w.count > 0 {
		w.done = compressor().EncodeAll(w.chunk, w.done)
		w.index = appendText(appendText(binary.AppendVarint(w.index, int64(len(w.done))), w.first), w.last)
		w.chunk, w.count = w.chunk[:0], 0
	}
}

func (w *listWriter) finish() []byte {
	w.endChunk()
	data := compressor().EncodeAll(w.index, w.done)
	return binary.LittleEndian.AppendUint32(data, uint32(len(data)-len(w.done))) //nolint:gosec // An index is a thousandth of its list.
}

// fields decodes numbers and texts. Once it has met a fault, it gives zeros.
type fields struct {
	data      []byte
	malformed bool
}

func (f *fields) number() int64 {
	n, size := binary.Varint(f.data)
	if size <= 0 {
		*f = fields{malformed: true}
		return 0
	}
	f.data = f.data[size:]
	return n
}

func (f *fields) text() (text []byte) {
	size := f.number()
	if size < 0 || size > int64(len(f.data)) {
		*f = fields{malformed: true}
		return nil
	}
	text, f.data = f.data[:size], f.data[size:]
	return text
}

// chunk is where the entries from one path to another lie in a list.
type chunk struct {
	start, end  int64
	first, last string
}

// listReader steps through the entries of a list.
type listReader struct {
	file io.ReaderAt
	// explain names the list in the error of a fault in its bytes.
	explain func(error) error
	// firstList is added to each entry's List, which is stored as a number below lists.
	firstList, lists int
	// chunks are those still to be read. A caller may drop some before it starts.
	chunks []chunk
	// window holds the file's bytes from windowStart on.
	window      []byte
	windowStart int64
	inflated    []byte
	rest        fields

	// The present entry, whose texts are not yet copied.
	path, etag []byte
	numbers    Entry
	err        error
}

// readIndex makes the reader ready for a list of this size.
func (r *listReader) readIndex(size int64) error {
	indexEnd := size - indexSizeLen
	if indexEnd < 0 {
		return r.explain(errMalformed)
	}
	tail, err := r.bytes(max(0, size-tailSize), size, size)
	if err != nil {
		return err
	}
	indexStart := indexEnd - int64(binary.LittleEndian.Uint32(tail[len(tail)-indexSizeLen:]))
	if indexStart < 0 {
		return r.explain(errMalformed)
	}
	index, err := r.inflate(indexStart, indexEnd, indexEnd)
	var end int64
	for err == nil && len(index.data) > 0 {
		next := chunk{start: end, end: index.number(), first: string(index.text()), last: string(index.text())}
		if index.malformed || next.end <= end {
			return r.explain(errMalformed)
		}
		r.chunks, end = append(r.chunks, next), next.end
	}
	if err == nil && (end != indexStart || len(r.chunks) == 0) {
		return r.explain(errMalformed)
	}
	return err
}

// bytes returns a part of the file. If that takes a request, it reads on until readTo.
func (r *listReader) bytes(start, end, readTo int64) ([]byte, error) {
	if start < r.windowStart || end > r.windowStart+int64(len(r.window)) {
		window := make([]byte, readTo-start)
		if n, err := r.file.ReadAt(window, start); n < len(window) {
			return nil, err
		}
		r.window, r.windowStart = window, start
	}
	return r.window[start-r.windowStart : end-r.windowStart], nil
}

func (r *listReader) inflate(start, end, readTo int64) (fields, error) {
	frame, err := r.bytes(start, end, readTo)
	if err != nil {
		return fields{}, err
	}
	if r.inflated, err = decompressor().DecodeAll(frame, r.inflated[:0]); err != nil {
		return fields{}, r.explain(err)
	}
	return fields{data: r.inflated}, nil
}

// next moves to the next entry. After false, see err.
func (r *listReader) next() bool {
	for len(r.rest.data) == 0 {
		if r.err != nil || len(r.chunks) == 0 {
			return false
		}
		present, ahead := r.chunks[0], 0
		for ahead+1 < len(r.chunks) && r.chunks[ahead+1].end-present.start <= maxRead {
			ahead++
		}
		r.rest, r.err = r.inflate(present.start, present.end, r.chunks[ahead].end)
		r.chunks, r.path = r.chunks[1:], r.path[:0]
	}
	f := &r.rest
	shared, ending := f.number(), f.text()
	r.numbers.Size, r.numbers.ModTime, r.numbers.Rows = f.number(), time.Unix(f.number(), f.number()), f.number()
	list := f.number()
	if r.etag = f.text(); f.malformed || shared < 0 || shared > int64(len(r.path)) || list < 0 || list >= int64(r.lists) {
		r.rest, r.err = fields{}, r.explain(errMalformed)
		return false
	}
	r.path, r.numbers.List = append(r.path[:shared], ending...), r.firstList+int(list)
	return true
}

// entry returns the present entry, given its path as a string.
func (r *listReader) entry(path string) Entry {
	entry := r.numbers
	entry.Path, entry.ETag = path, string(r.etag)
	return entry
}

// merge passes on the entries of several lists in order of path, and then of list, until yield returns false.
func merge(readers []*listReader, yield func(Entry) bool) error {
	var open []*listReader
	for _, r := range readers {
		if r.next() {
			open = append(open, r)
		} else if r.err != nil {
			return r.err
		}
	}
	for len(open) > 0 {
		least := 0
		for i, r := range open {
			if bytes.Compare(r.path, open[least].path) < 0 {
				least = i
			}
		}
		r := open[least]
		if !yield(r.entry(string(r.path))) {
			break
		}
		if !r.next() {
			if r.err != nil {
				return r.err
			}
			open = append(open[:least], open[least+1:]...)
		}
	}
	return nil
}
