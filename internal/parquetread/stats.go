package parquetread

import (
	"bytes"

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

// Pages returns the rows of each page of a blocklet's first column.
// A blocklet without an offset index counts as one page.
func (r *Reader) Pages(blocklet int) ([]Range, error) {
	if len(r.file.Groups[blocklet].Chunks) == 0 {
		return []Range{r.file.blocklets[blocklet]}, nil
	}
	return r.pagesOf(blocklet, &r.file.Groups[blocklet].Chunks[0])
}

func (r *Reader) pagesOf(blocklet int, c *chunk) ([]Range, error) {
	indexes, err := r.file.offsetIndexes(blocklet, []*chunk{c}, r.newBudget())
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
		stored := r.file.Groups[blocklet].Chunks[l.chunk].Meta.Statistics
		if stored.Nulls.Valid {
			stats.Nulls = stored.Nulls.V
		}
		stats.Min, stats.Max = l.bound(stored.Min), l.bound(stored.Max)
	}
	return stats
}

// PageStats describes each page of one of the Reader's columns in a blocklet.
// It returns nil if the file has no index of them.
func (r *Reader) PageStats(blocklet, column int) ([]Stats, error) {
	f := r.columns[column]
	if f.constant != nil || f.kind.Complex() {
		return nil, nil
	}
	l := r.leaves[f.firstLeaf]
	c := &r.file.Groups[blocklet].Chunks[l.chunk]
	pages, err := r.pagesOf(blocklet, c)
	if err != nil {
		return nil, err
	}
	indexes, err := readIndexes[columnIndex](r.file, []*chunk{c}, (*chunk).columnIndex, r.newBudget())
	if err != nil {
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
		all[i] = Stats{Rows: rows, Nulls: -1, Min: l.bound(index.Min[i]), Max: l.bound(index.Max[i])}
		if len(index.Nulls) == n {
			all[i].Nulls = index.Nulls[i]
		}
	}
	return all, nil
}

// bound turns a stored bound into a payload, or into nil if it is absent or makes no value.
func (l *leaf) bound(stored []byte) []byte {
	if size := l.fixedSize(); len(stored) == 0 || size > 0 && len(stored) != size {
		return nil
	}
	v := values{data: stored, offsets: []uint32{0, uint32(len(stored))}}
	if l.hasWords() {
		if v = (values{words: make([]int64, 1)}); v.decodeWords(l, format.Plain, stored) != nil {
			return nil
		}
	}
	packed, fault := l.pack(nil, &v, 0)
	if fault != nil {
		return nil
	}
	payload, _ := row.Next(packed)
	return payload
}
