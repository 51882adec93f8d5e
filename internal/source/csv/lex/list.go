package lex

import "math/bits"

// listPortable adds the findings of the blocks from position base on to the marks and ends.
func (l *lexer) listPortable(blocks []findings, base uint32) {
	for _, found := range blocks {
		l.listBlock(found, base)
		base += blockSize
	}
}

func (l *lexer) listBlock(found findings, base uint32) {
	marks := len(l.marks)
	for ends := found.ends; ends != 0; ends &= ends - 1 {
		below := ^ends & (ends - 1)
		l.ends = append(l.ends, recordEnd{
			mark:      uint32(marks + bits.OnesCount64(found.separators&below)),
			irregular: l.irregular + uint32(bits.OnesCount64(found.irregular&below)),
			lines:     l.lines + int64(bits.OnesCount64(found.lines&below)) + 1,
		})
	}
	l.irregular += uint32(bits.OnesCount64(found.irregular))
	l.lines += int64(bits.OnesCount64(found.lines))
	l.marks = l.marks[:marks+bits.OnesCount64(found.separators)]
	writePositions(l.marks[marks:cap(l.marks)], found.separators, base)
}

// writePositions writes the position of each set bit. It works in rounds of six,
// surplus included, since a loop of exact length mispredicts its end in most blocks.
func writePositions(out []uint32, mask uint64, base uint32) {
	next := func() uint32 {
		position := base + uint32(bits.TrailingZeros64(mask))
		mask &= mask - 1
		return position
	}
	for ; mask != 0; out = out[6:] {
		round := (*[6]uint32)(out)
		round[0] = next()
		round[1] = next()
		round[2] = next()
		round[3] = next()
		round[4] = next()
		round[5] = next()
	}
}
