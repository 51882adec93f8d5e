package parquetread

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"sort"
)

// maxGap is the most unwanted bytes that are read to save a request.
const maxGap = 32 << 10

// extent is a stretch of bytes, by their offsets.
type extent struct{ start, end int64 }

func extentOf(start, length int64) extent { return extent{start, start + length} }

func (e extent) len() int64 { return e.end - e.start }

// merge returns the extents in order, joining those at most gap bytes apart.
func merge(extents []extent, gap int64) (merged []extent, size int64) {
	slices.SortFunc(extents, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for _, e := range extents {
		if last := len(merged) - 1; last >= 0 && e.start <= merged[last].end+gap {
			merged[last].end = max(merged[last].end, e.end)
		} else {
			merged = append(merged, e)
		}
	}
	for _, e := range merged {
		size += e.len()
	}
	return merged, size
}

// buffer is a stretch of a file that has been read.
type buffer struct {
	start int64
	data  []byte
}

// slice returns the bytes of e, or nil unless the buffer holds them all.
func (b buffer) slice(e extent) []byte {
	if e.start < b.start || e.end > b.start+int64(len(b.data)) {
		return nil
	}
	return b.data[e.start-b.start : e.end-b.start]
}

// buffers are in order and do not overlap.
type buffers []buffer

func (all buffers) slice(e extent) []byte {
	i := sort.Search(len(all), func(i int) bool { return all[i].start > e.start })
	if i == 0 {
		return nil
	}
	return all[i-1].slice(e)
}

// holds reports whether e lies in the file, after its leading magic.
func (f *file) holds(e extent) bool {
	return e.start >= int64(len(magic)) && e.start <= e.end && e.end <= f.size
}

func (f *file) readAt(dst []byte, offset int64) error {
	if data := f.tail.slice(extentOf(offset, int64(len(dst)))); data != nil {
		copy(dst, data)
		return nil
	}
	n, err := f.source.ReadAt(dst, offset)
	switch {
	case n == len(dst):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends at byte %d, not %d", offset+int64(n), f.size)
	}
	return err
}

// readExtents reads merged extents into dst, which must be as long as they are together.
func (f *file) readExtents(extents []extent, dst []byte) (buffers, error) {
	read := make(buffers, len(extents))
	for i, e := range extents {
		read[i], dst = buffer{e.start, dst[:e.len()]}, dst[e.len():]
		if err := f.readAt(read[i].data, e.start); err != nil {
			return nil, err
		}
	}
	return read, nil
}
