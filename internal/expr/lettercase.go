package expr

import (
	endian "encoding/binary"
	"slices"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/transform"
)

// lower and upper use Unicode's full mappings, in which ß becomes SS.
func lower(e *Evaluator, text []byte) []byte { return e.changeCase(text, 'A', &e.toLower, cases.Lower) }
func upper(e *Evaluator, text []byte) []byte { return e.changeCase(text, 'a', &e.toUpper, cases.Upper) }

// changeCase changes the letters of the alphabet that starts at first. It makes caser when it first needs one.
func (e *Evaluator) changeCase(text []byte, first byte, caser *transform.Transformer, newCaser func(language.Tag, ...cases.Option) cases.Caser) []byte {
	out, ascii := appendFlipped(e.buffer, text, first)
	if !ascii {
		if *caser == nil {
			*caser = newCaser(language.Und)
		}
		// With room for the most that a mapping adds, the text is seen whole, as a final sigma needs.
		out, _, _ = transform.Append(*caser, slices.Grow(out[:len(e.buffer)], 3*len(text)), text)
	}
	return e.keep(out)
}

// appendFlipped changes the case of the 26 letters from first on, eight bytes at a time.
// The result means nothing unless the text is ASCII.
func appendFlipped(dst, text []byte, first byte) (out []byte, ascii bool) {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	toFirst, pastLast := ones*uint64(0x80-first), ones*uint64(0x80-first-26)
	var seen uint64
	flip := func(to, from []byte) {
		word := endian.LittleEndian.Uint64(from)
		letters := (word + toFirst) &^ (word + pastLast) & tops
		endian.LittleEndian.PutUint64(to, word^letters>>2)
		seen |= word
	}
	out = slices.Grow(dst, len(text)+8)
	room := out[len(dst) : len(dst)+len(text)+8]
	if last := len(text) - 8; last < 0 {
		var padded [8]byte
		copy(padded[:], text)
		flip(room, padded[:])
	} else {
		for at := 0; at < last; at += 8 {
			flip(room[at:at+8], text[at:at+8])
		}
		flip(room[last:], text[last:])
	}
	return out[:len(dst)+len(text)], seen&tops == 0
}
