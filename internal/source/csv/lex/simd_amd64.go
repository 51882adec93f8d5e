//go:build !purego

package lex

import (
	"slices"
	"unicode/utf8"

	"golang.org/x/sys/cpu"
)

// findMasks fills out from the first len(out) blocks of text.
func findMasks(out []masks, text []byte, a *alphabet) {
	if !cpu.X86.HasAVX2 || len(out) == 0 {
		findMasksPortable(out, text, a)
		return
	}
	_ = text[len(out)*blockSize-1]
	findMasksAVX2(&out[0], &text[0], len(out), a)
}

// list adds the findings of the blocks from position base on to the marks and ends.
func (l *lexer) list(blocks []findings, base uint32) {
	if !cpu.X86.HasBMI1 || !cpu.X86.HasPOPCNT || len(blocks) == 0 {
		l.listPortable(blocks, base)
		return
	}
	most := len(blocks) * blockSize
	marks, ends := slices.Grow(l.marks, most+blockSize), slices.Grow(l.ends, most)
	counts := recordEnd{mark: uint32(len(marks)), irregular: l.irregular, lines: l.lines}
	added := listBMI(&blocks[0], len(blocks), base, &marks[:1][0], &ends[:len(ends)+1][len(ends)], &counts)
	l.marks, l.ends, l.irregular, l.lines = marks[:counts.mark], ends[:len(ends)+added], counts.irregular, counts.lines
}

// ValidUTF8 is utf8.Valid without its branch on every character outside ASCII.
func ValidUTF8(text []byte) bool {
	const width = 32
	whole := len(text) &^ (width - 1)
	if !cpu.X86.HasAVX2 || whole == 0 {
		return utf8.Valid(text)
	}
	// The vectors cannot tell whether their last character is complete, so the tail starts with it.
	tail := whole - 1
	for tail > whole-utf8.UTFMax && !utf8.RuneStart(text[tail]) {
		tail--
	}
	return validPairsAVX2(&text[0], whole/width, &pairFaults) && utf8.Valid(text[tail:])
}

// The ways in which two adjacent bytes can break UTF-8, after Keiser and Lemire,
// "Validating UTF-8 in less than one instruction per byte".
const (
	cutShort      = 1 << iota // a lead byte, then no continuation
	unled                     // ASCII, then a continuation
	overlong2                 // C0 or C1
	overlong3                 // E0, then 80..9F
	surrogate                 // ED, then A0..BF
	pastUnicode               // F4 and above, then 90..BF
	badFourByte8x             // F0 (overlong) or F5 and above, then 80..8F
	continued                 // two continuations: right only as the third or fourth byte

	anyLow  = cutShort | unled | continued
	highLow = anyLow | pastUnicode | badFourByte8x
	follows = unled | overlong2 | continued
)

// pairFaults gives the faults that each of three nibbles allows: the high and the low
// one of a byte, and the high one of the next. A pair has those that all three allow.
var pairFaults = [3][16]byte{
	{
		unled, unled, unled, unled, unled, unled, unled, unled,
		continued, continued, continued, continued,
		cutShort | overlong2, cutShort, cutShort | overlong3 | surrogate, cutShort | pastUnicode | badFourByte8x,
	},
	{
		anyLow | overlong2 | overlong3 | badFourByte8x, anyLow | overlong2, anyLow, anyLow,
		anyLow | pastUnicode, highLow, highLow, highLow,
		highLow, highLow, highLow, highLow, highLow, highLow | surrogate, highLow, highLow,
	},
	{
		cutShort, cutShort, cutShort, cutShort, cutShort, cutShort, cutShort, cutShort,
		follows | overlong3 | badFourByte8x, follows | overlong3 | pastUnicode,
		follows | surrogate | pastUnicode, follows | surrogate | pastUnicode,
		cutShort, cutShort, cutShort, cutShort,
	},
}

//go:noescape
func findMasksAVX2(out *masks, text *byte, blocks int, a *alphabet)

//go:noescape
func validPairsAVX2(text *byte, vectors int, faults *[3][16]byte) bool

//go:noescape
func listBMI(blocks *findings, count int, base uint32, marks *uint32, ends, counts *recordEnd) (added int)
