package lex

import "bytes"

// LineEnd returns the length of the line end that text starts with, or 0.
func (d *Dialect) LineEnd(text []byte) int {
	switch {
	case len(text) == 0:
		return 0
	case d.lineSeparator != "":
		if startsWith(text, d.lineSeparator) {
			return len(d.lineSeparator)
		}
	case text[0] == '\r' && len(text) > 1 && text[1] == '\n':
		return 2
	case text[0] == '\n' || text[0] == '\r':
		return 1
	}
	return 0
}

// FindLineEnd returns the place of the first line end in text, be it quoted or escaped, or -1 twice.
func (d *Dialect) FindLineEnd(text []byte) (start, end int) {
	if d.lineSeparator == "" {
		start = bytes.IndexAny(text, "\r\n")
	} else {
		start = bytes.Index(text, []byte(d.lineSeparator))
	}
	if start < 0 {
		return -1, -1
	}
	return start, start + d.LineEnd(text[start:])
}

// NextLine returns the offset just past the first line end in text[from:] that is not escaped, or -1.
// The text before from serves to tell.
func (d *Dialect) NextLine(text []byte, from int) int {
	for {
		start, end := d.FindLineEnd(text[from:])
		if start < 0 {
			return -1
		}
		from += end
		if start, _ = d.lastLineEnd(text[:from]); !d.IsEscaped(text, start) {
			return from
		}
	}
}

// lastLineEnd is FindLineEnd from the other side.
func (d *Dialect) lastLineEnd(text []byte) (start, end int) {
	if d.lineSeparator != "" {
		start = bytes.LastIndex(text, []byte(d.lineSeparator))
	} else if start = bytes.LastIndexAny(text, "\r\n"); start > 0 && d.LineEnd(text[start-1:]) == 2 {
		start--
	}
	if start < 0 {
		return -1, -1
	}
	return start, start + d.LineEnd(text[start:])
}

// LastLines returns the offset of the last count lines of text, or -1 if no line end comes before them.
func (d *Dialect) LastLines(text []byte, count int) int {
	if start, end := d.lastLineEnd(text); end == len(text) {
		text = text[:start]
	}
	offset := len(text)
	for range count {
		var start int
		if start, offset = d.lastLineEnd(text); start < 0 {
			return -1
		}
		text = text[:start]
	}
	return offset
}
