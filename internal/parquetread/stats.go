package parquetread

import (
	"bytes"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/row"
)

// Stats is what a file claims about one column in some rows. Other engines
// leave NaN out of their bounds, and some order values in ways of their own.
type Stats struct {
	Rows Range
	// Nulls is -1 if unknown.
	Nulls int64
	// Min and Max are payloads of package row that enclose the values, or nil if unknown.
	Min, Max []byte
}

// Pages returns the rows of each page of a blocklet's first column that is not encrypted.
// A blocklet without an offset index counts as one page.
func (r *Reader) Pages(blocklet int) ([]Range, error) {
	first := slices.IndexFunc(r.file.leaves, func(n *node) bool { return !n.encrypted })
	if first < 0 {
		return []Range{r.file.blocklets[blocklet]}, nil
	}
	chunks, err := r.file.chunks(blocklet)
	if err != nil {
		return nil, err
	}
	return r.pagesOf(blocklet, &chunks[first])
}

func (r *Reader) pagesOf(blocklet int, c *chunk) ([]Range, error) {
	indexes, err := r.file.offsetIndexes(blocklet, []*chunk{c}, new(r.newBudget()))
	if err != nil {
		return nil, err
	}
	whole := r.file.blocklets[blocklet]
	pages := []Range{whole}
	for i := 1; i < len(indexes[0].Pages); i++ {
		start := whole.Start + indexes[0].Pages[i].FirstRowIndex
		pages[i-1].End = start
		pages = append(pages, Range{start, whole.End})
	}
	return pages, nil
}

// BlockletStats describes one of the Reader's columns in a blocklet.
func (r *Reader) BlockletStats(blocklet, column int) Stats {
	stats := Stats{Rows: r.file.blocklets[blocklet], Nulls: -1}
	switch f := r.columns[column]; {
	case bytes.Equal(f.constant, null):
		stats.Nulls = stats.Rows.Len()
	case f.constant != nil:
		payload, _ := row.Next(f.constant)
		stats.Nulls, stats.Min, stats.Max = 0, payload, payload
	case !f.kind.Complex():
		l := r.leaves[f.firstLeaf]
		chunks, err := r.file.chunks(blocklet)
		if err != nil {
			break // nothing is known, so the blocklet is read, and that meets the error
		}
		stored := chunks[l.node.chunk].Meta.Statistics
		if stored.Nulls.Valid {
			stats.Nulls = stored.Nulls.V
		}
		stats.Min, stats.Max = l.bounds(stored.Min, stored.Max)
	}
	return stats
}

// PageStats describes each page of one of the Reader's columns in a blocklet.
// It returns nil if the file has no index of them, or one too large to hold.
func (r *Reader) PageStats(blocklet, column int) ([]Stats, error) {
	f := r.columns[column]
	if f.constant != nil || f.kind.Complex() {
		return nil, nil
	}
	l := r.leaves[f.firstLeaf]
	chunks, err := r.file.chunks(blocklet)
	if err != nil {
		return nil, err
	}
	c := &chunks[l.node.chunk]
	pages, err := r.pagesOf(blocklet, c)
	if err != nil {
		return nil, err
	}
	indexes, err := readIndexes[columnIndex](r.file, []*chunk{c}, (*chunk).columnIndex, new(r.newBudget()))
	if isMemoryError(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	index, n := indexes[0], len(pages)
	if len(index.AllNull) != n || len(index.Min) != n || len(index.Max) != n {
		return nil, nil
	}
	all := make([]Stats, n)
	for i, rows := range pages {
		if index.AllNull[i] {
			all[i] = Stats{Rows: rows, Nulls: rows.Len()}
			continue
		}
		all[i] = Stats{Rows: rows, Nulls: -1}
		all[i].Min, all[i].Max = l.bounds(index.Min[i], index.Max[i])
		if len(index.Nulls) == n {
			all[i].Nulls = index.Nulls[i]
		}
	}
	return all, nil
}

// bounds turns stored bounds into payloads. It gives none where converting may change the order of values:
// a time that clocks skip lands after later ones, and so does a leap day that only the Julian calendar has.
// INT96 has no agreed order in the first place.
func (l *leaf) bounds(low, high []byte) (_, _ []byte) {
	if l.node.physical == format.Int96 || l.converter.zone != nil {
		return nil, nil
	}
	if l.converter.legacy != nil {
		asStored := *l
		asStored.converter.legacy = nil
		if least := asStored.bound(low); least == nil || row.Int(least) < firstModernMicro {
			return nil, nil
		}
	}
	return l.bound(low), l.bound(high)
}

// bound turns a stored bound into a payload, or into nil if it is absent or makes no value.
func (l *leaf) bound(stored []byte) []byte {
	if len(stored) == 0 || l.node.size > 0 && len(stored) != l.node.size {
		return nil
	}
	v := values{data: stored, offsets: []uint32{0, uint32(len(stored))}}
	if l.node.physical == format.Boolean {
		v = values{words: []int64{int64(stored[0] & 1)}}
	} else if l.node.hasWords() {
		v = values{words: make([]int64, 1)}
		v.setFixed(l.node, stored, 1)
	}
	packed, fault := l.converter.pack(nil, &v, 0)
	if fault != nil {
		return nil
	}
	payload, _ := row.Next(packed)
	return payload
}
