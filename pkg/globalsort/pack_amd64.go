//go:build !purego

package globalsort

import (
	"slices"

	"golang.org/x/sys/cpu"
)

// packWords packs the head of each entry's key into its word.
func (b *buffer) packWords(p *packing) {
	if !cpu.X86.HasAVX2 {
		b.packWordsPortable(p)
		return
	}
	const atOnce = 4096 // assembly cannot be preempted
	for entries := range slices.Chunk(b.entries, atOnce) {
		packWordsAVX2(&entries[0], len(entries), &b.slabs[0], p, &headMasks)
	}
}

//go:noescape
func packWordsAVX2(entries *entry, count int, slabs *[]byte, p *packing, masks *[headSize + 1][headWords]uint64)
