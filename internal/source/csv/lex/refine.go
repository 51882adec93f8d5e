package lex

import "math/bits"

// unmaskable makes fastBlock decline: whatever comes before it, one of its quotes is stray.
var unmaskable = masks{quote: 0b10101 << 32}

// refine fits the masks of the first blocks of text to the syntax that fastBlock does not know,
// so that plain CSV pays nothing for it.
func (l *lexer) refine(blocks []masks, text []byte) {
	d := l.dialect
	if d.quote == none {
		for i := range blocks {
			blocks[i].rare &^= blocks[i].quote
			blocks[i].quote = 0
		}
	}
	if d.Escapes() {
		declineEscapes(blocks, text, byte(d.bareEscape))
	}
	if len(d.delimiter) > 1 {
		matchDelimiters(blocks, text, d.delimiter, int(l.skip))
	}
}

// declineEscapes leaves to plainBlock each block in which an escape may hide punctuation.
// Any other escape, such as that of \N, moves no field's end.
func declineEscapes(blocks []masks, text []byte, escape byte) {
	for i := range blocks {
		m, escapes := &blocks[i], findByte((*[blockSize]byte)(text[i*blockSize:]), escape)
		if escapes<<1&(m.delimiter|m.quote|m.first|m.second) != 0 || escapes>>63 != 0 {
			*m = unmaskable
		}
	}
}

// matchDelimiters keeps, of the first bytes of a long delimiter, those that start a whole one at or after
// from, leftmost first. It leaves to plainBlock the blocks on both sides of a border that one reaches.
func matchDelimiters(blocks []masks, text []byte, delimiter string, from int) {
	for i := range blocks {
		m, base := &blocks[i], i*blockSize
		startsInside := from > base
		for firsts := m.delimiter; firsts != 0; firsts &= firsts - 1 {
			bit := bits.TrailingZeros64(firsts)
			if at := base + bit; at >= from && startsWith(text[at:], delimiter) {
				from = at + len(delimiter)
			} else {
				m.delimiter &^= 1 << bit
			}
		}
		if startsInside || from >= base+blockSize {
			*m = unmaskable
		}
	}
}
