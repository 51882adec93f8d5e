package globalsort

import (
	"encoding/binary"
	"math/bits"
)

// The first headSize bytes of each key are searched for bits that never vary.
const (
	headWords = 4
	headSize  = 8 * headWords
)

// headMasks[n] keeps the first n bytes of little-endian words.
var headMasks = func() (masks [headSize + 1][headWords]uint64) {
	for n := range masks {
		for i := range n {
			masks[n][i/8] |= 0xff << (i % 8 * 8)
		}
	}
	return masks
}()

// head learns which of the keys' first bits vary. Most do not: marks for NULL, the high bytes
// of numbers, the letters before a serial number, half of each digit. A sort that starts with 64
// that do takes few passes, and seldom has to go back to a record for more.
type head struct {
	// These words are little-endian.
	first, varying [headWords]uint64
	// longest is the size of the longest key.
	longest int
}

// start takes the first key, of some size, with whatever follows it.
func (h *head) start(key *[headSize]byte, size int) {
	*h = head{}
	for i, mask := range headMasks[min(size, headSize)] {
		h.first[i] = binary.LittleEndian.Uint64(key[8*i:]) & mask
	}
}

// note need not look past a key's end: since none is a prefix of another, two that differ do so before it.
func (h *head) note(key *[headSize]byte, size int) {
	h.longest = max(h.longest, size)
	masks := &headMasks[min(uint(size), headSize)]
	h.varying[0] |= (binary.LittleEndian.Uint64(key[0:]) ^ h.first[0]) & masks[0]
	h.varying[1] |= (binary.LittleEndian.Uint64(key[8:]) ^ h.first[1]) & masks[1]
	h.varying[2] |= (binary.LittleEndian.Uint64(key[16:]) ^ h.first[2]) & masks[2]
	h.varying[3] |= (binary.LittleEndian.Uint64(key[24:]) ^ h.first[3]) & masks[3]
}

// packing moves some bits of each big-endian word of a key's head to their place in an entry's word. The assembly relies on its layout.
type packing struct {
	masks [headWords]uint64
	// The bits close up to the right: in step i, those of moves[i] go 2^i places. Then they go left by shifts.
	moves  [6][headWords]uint64
	shifts [headWords]uint64
}

// packing takes the bits that may vary from as many bytes as fill a word, and returns where those bytes end.
func (h *head) packing() (p packing, end int) {
	for room := 64; end < headSize; end++ {
		word := end / 8
		varying := bits.ReverseBytes64(h.varying[word]) & (0xff << (56 - end%8*8))
		if room -= bits.OnesCount64(varying); room < 0 {
			break
		}
		p.masks[word], p.shifts[word] = p.masks[word]|varying, uint64(room)
	}
	for word, mask := range p.masks {
		for rank := 0; mask != 0; rank, mask = rank+1, mask&(mask-1) {
			at := bits.TrailingZeros64(mask)
			distance := at - rank
			for i := range p.moves {
				if distance>>i&1 == 1 {
					p.moves[i][word] |= 1 << at
					at -= 1 << i
				}
			}
		}
	}
	return p, end
}

func (p *packing) pack(key []byte) (packed uint64) {
	step := func(word, moves uint64, places uint) uint64 { return word&^moves | word&moves>>places }
	for i, mask := range &p.masks {
		if mask != 0 {
			word := step(step(step(keyWord(key, 8*i)&mask, p.moves[0][i], 1), p.moves[1][i], 2), p.moves[2][i], 4)
			packed |= step(step(step(word, p.moves[3][i], 8), p.moves[4][i], 16), p.moves[5][i], 32) << (p.shifts[i] & 63)
		}
	}
	return packed
}

// gatherWords gives each entry its first word, and returns the depth at which the next one starts.
func (b *buffer) gatherWords() int {
	p, end := b.head.packing()
	b.packWords(&p)
	return end
}

func (b *buffer) packWordsPortable(p *packing) {
	for i := range b.entries {
		b.entries[i].word = p.pack(b.key(b.entries[i].place))
	}
}
