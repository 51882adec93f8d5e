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

// span is a stretch of a file's bytes.
type span struct{ start, end int64 }

func spanOf(start, length int64) span { return span{start, start + length} }

func (s span) len() int64 { return s.end - s.start }

// merge returns the spans in order, joining those at most gap bytes apart.
func merge(spans []span, gap int64) (merged []span, size int64) {
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.start <= merged[last].end+gap {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	for _, s := range merged {
		size += s.len()
	}
	return merged, size
}

// extent is a stretch of a file that has been read.
type extent struct {
	start int64
	data  []byte
}

// slice returns the bytes of s, or nil unless the extent holds them all.
func (e extent) slice(s span) []byte {
	if s.start < e.start || s.end > e.start+int64(len(e.data)) {
		return nil
	}
	return e.data[s.start-e.start : s.end-e.start]
}

// extents are in order and do not overlap.
type extents []extent

func (es extents) slice(s span) []byte {
	i := sort.Search(len(es), func(i int) bool { return es[i].start > s.start })
	if i == 0 {
		return nil
	}
	return es[i-1].slice(s)
}

// holds reports whether s lies in the file, after its leading magic.
func (f *file) holds(s span) bool {
	return s.start >= int64(len(magic)) && s.start <= s.end && s.end <= f.size
}

func (f *file) readAt(buffer []byte, offset int64) error {
	if data := f.tail.slice(spanOf(offset, int64(len(buffer)))); data != nil {
		copy(buffer, data)
		return nil
	}
	n, err := f.source.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return damaged("it ends at byte %d, not %d", offset+int64(n), f.size)
	}
	return err
}

// readSpans reads merged spans into buffer, which must be as long as they are together.
func (f *file) readSpans(spans []span, buffer []byte) (extents, error) {
	read := make(extents, len(spans))
	for i, s := range spans {
		read[i], buffer = extent{s.start, buffer[:s.len()]}, buffer[s.len():]
		if err := f.readAt(read[i].data, s.start); err != nil {
			return nil, err
		}
	}
	return read, nil
}
