package task

import (
	"iter"

	"github.com/carbonload/carbonload/pkg/rangepart"
)

// Position is a place in the input. The end of a file is always spelled as the start of the next.
type Position = rangepart.Position

// Split is the records whose first byte lies from From up to, but without, To.
type Split struct {
	From Position `json:"from"`
	To   Position `json:"to"`
}

// Empty reports whether no record can start in the split.
func (s Split) Empty() bool { return s.From.Compare(s.To) >= 0 }

// Chunk is the part of a split that lies in one file.
type Chunk struct {
	File       int
	Start, End int64
}

// At returns the position of an offset in a file.
func (f Files) At(file int, offset int64) Position {
	if offset >= f[file].Size {
		return Position{File: file + 1}
	}
	return Position{File: file, Offset: offset}
}

// Whole returns the split of all the input.
func (f Files) Whole() Split { return Split{To: Position{File: len(f)}} }

// Chunks divides a split by file.
func (f Files) Chunks(split Split) iter.Seq[Chunk] {
	return func(yield func(Chunk) bool) {
		for at := split.From; at.Compare(split.To) < 0; at = (Position{File: at.File + 1}) {
			chunk := Chunk{File: at.File, Start: at.Offset, End: f[at.File].Size}
			if at.File == split.To.File {
				chunk.End = split.To.Offset
			}
			if !yield(chunk) {
				return
			}
		}
	}
}

// Size counts the stored bytes of a split.
func (f Files) Size(split Split) (size int64) {
	for chunk := range f.Chunks(split) {
		size += chunk.End - chunk.Start
	}
	return size
}

// Divide cuts a split into n of about equal size, some of which may be empty.
// A cut within a file that cannot be split moves to the file's nearer end.
func (f Files) Divide(split Split, n int) []Split {
	splits := make([]Split, 0, n)
	size, from, before := f.Size(split), split.From, int64(0)
	for chunk := range f.Chunks(split) {
		length := chunk.End - chunk.Start
		for len(splits) < n-1 {
			k := int64(len(splits) + 1)
			into := size/int64(n)*k + size%int64(n)*k/int64(n) - before
			if into >= length {
				break
			}
			if !f[chunk.File].Splittable() {
				into = length * (2 * into / length)
			}
			to := f.At(chunk.File, chunk.Start+into)
			splits, from = append(splits, Split{From: from, To: to}), to
		}
		before += length
	}
	for len(splits) < n {
		splits, from = append(splits, Split{From: from, To: split.To}), split.To
	}
	return splits
}

// DivideBySize cuts a split into splits of about this size, none of them empty.
func (f Files) DivideBySize(split Split, size int64) (splits []Split) {
	for _, part := range f.Divide(split, int((f.Size(split)+size-1)/size)) {
		if !part.Empty() {
			splits = append(splits, part)
		}
	}
	return splits
}

// DecoderMemory returns the most that decompressing one file of a split is known to take.
func (f Files) DecoderMemory(split Split) (most int64) {
	for chunk := range f.Chunks(split) {
		most = max(most, f[chunk.File].DecoderMemory)
	}
	return most
}

// TextSize estimates the size of a split as text, which is also about that of its rows.
func (f Files) TextSize(split Split) (size int64) {
	const usualCompression = 5
	for chunk := range f.Chunks(split) {
		if f[chunk.File].Probeable() {
			size += chunk.End - chunk.Start
		} else {
			size += usualCompression * (chunk.End - chunk.Start)
		}
	}
	return size
}

// Pieces cuts a split into parts of about this size as text. A file that cannot be split stays whole.
func (f Files) Pieces(split Split, size int64) []Split {
	shrinkage := float64(f.Size(split)) / float64(max(1, f.TextSize(split)))
	return f.DivideBySize(split, max(1, int64(shrinkage*float64(size))))
}
