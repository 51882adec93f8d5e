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
	out = append(slices.Grow(dst, len(text)+8), text...)
	endian.LittleEndian.PutUint64(out[len(out):len(out)+8], 0)
	toFirst, pastLast := ones*uint64(0x80-first), ones*uint64(0x80-first-26)
	var seen uint64
	for at := len(dst); at < len(out); at += 8 {
		eight := out[at : at+8]
		word := endian.LittleEndian.Uint64(eight)
		letters := (word + toFirst) &^ (word + pastLast) & tops
		endian.LittleEndian.PutUint64(eight, word^letters>>2)
		seen |= word
	}
	return out, seen&tops == 0
}
