package globalsort

// headWords is how much of each key is searched for bytes that never vary.
const headWords = 4

// head learns which of the keys' first bytes vary. Most do not: marks for NULL, the high
// bytes of numbers, the letters before a serial number. A sort that starts with eight that
// do seldom has to go back to a record for more, which costs a cache miss each time.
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

// byteGroup is adjacent bytes of a key, and their place in a gathered word.
type byteGroup struct {
	start int
	shift uint
	mask  uint64
}

// varyingGroups locates the first eight bytes that may vary, and returns where the last of them ends.
func (h *head) varyingGroups() (found []byteGroup, end int) {
	adjacent := false
	for taken := uint(0); taken < 8; end++ {
		if end < 8*headWords && byte(h.varying[end/8]>>(56-end%8*8)) == 0 {
			adjacent = false
			continue
		}
		if !adjacent {
			found, adjacent = append(found, byteGroup{start: end, shift: 8 * taken}), true
		}
		found[len(found)-1].mask |= 0xff << (56 - 8*taken)
		taken++
	}
	return found, end
}

// gatherWords gives each entry its first word, and returns the depth at which the next one starts.
func (b *buffer) gatherWords() int {
	groups, end := b.head.varyingGroups()
	for i := range b.entries {
		key, word := b.key(b.entries[i].place), uint64(0)
		for _, g := range groups {
			word |= keyWord(key, g.start) >> (g.shift & 63) & g.mask
		}
		b.entries[i].word = word
	}
	return end
}
