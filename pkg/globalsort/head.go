package globalsort

import "math/bits"

// headWords is how much of each key is searched for bits that never vary.
const headWords = 4

// head learns which of the keys' first bits vary. Most do not: marks for NULL, the high bytes
// of numbers, the letters before a serial number, half of each digit. A sort that starts with 64
// that do takes few passes, and seldom has to go back to a record for more.
type head struct {
	first, varying [headWords]uint64
	// longest is the size of the longest key.
	longest int
}

func (h *head) start(key []byte) {
	*h = head{}
	for i := range h.first {
		h.first[i] = keyWord(key, 8*i)
	}
}

func (h *head) note(key []byte) {
	h.longest = max(h.longest, len(key))
	for i := range min((len(key)+7)/8, headWords) {
		h.varying[i] |= keyWord(key, 8*i) ^ h.first[i]
	}
}

// packing moves some bits of one word of a key to their place in an entry's word.
type packing struct {
	start int
	mask  uint64
	// The bits close up to the right: in step i, those of moves[i] go 2^i places. Then they go left by shift.
	moves [6]uint64
	shift uint
}

func newPacking(start int, mask uint64, shift int) packing {
	p := packing{start: start, mask: mask, shift: uint(shift)}
	for rank := 0; mask != 0; rank, mask = rank+1, mask&(mask-1) {
		at := bits.TrailingZeros64(mask)
		distance := at - rank
		for i := range p.moves {
			if distance>>i&1 == 1 {
				p.moves[i] |= 1 << at
				at -= 1 << i
			}
		}
	}
	return p
}

func (p *packing) pack(word uint64) uint64 {
	step := func(word, moves uint64, places uint) uint64 { return word&^moves | word&moves>>places }
	word = step(step(step(word&p.mask, p.moves[0], 1), p.moves[1], 2), p.moves[2], 4)
	return step(step(step(word, p.moves[3], 8), p.moves[4], 16), p.moves[5], 32) << (p.shift & 63)
}

// packings takes the bits that may vary from as many bytes as fill a word, and returns where those bytes end.
func (h *head) packings() (found []packing, end int) {
	for room := 64; end < h.longest; {
		start, varying, mask := end, ^uint64(0), uint64(0)
		if start < 8*headWords {
			varying = h.varying[start/8]
		}
		for ; end < start+8; end++ {
			wider := mask | varying&(0xff<<(56-8*(end-start)))
			if bits.OnesCount64(wider) > room {
				break
			}
			mask = wider
		}
		if room -= bits.OnesCount64(mask); mask != 0 {
			found = append(found, newPacking(start, mask, room))
		}
		if end < start+8 {
			break
		}
	}
	return found, end
}

// gatherWords gives each entry its first word, and returns the depth at which the next one starts.
func (b *buffer) gatherWords() int {
	packings, end := b.head.packings()
	for i := range b.entries {
		key, word := b.key(b.entries[i].place), uint64(0)
		for p := range packings {
			word |= packings[p].pack(keyWord(key, packings[p].start))
		}
		b.entries[i].word = word
	}
	return end
}
