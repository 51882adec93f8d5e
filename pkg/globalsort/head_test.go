package globalsort

import (
	"math/rand/v2"
	"slices"
	"testing"
)

// On a processor with AVX2, packWords is the assembly.
func TestPackedWordsEqualTheirPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		var varying [2 * headSize]byte
		for i := range varying {
			varying[i] = byte(random.Uint32() & random.Uint32() * random.Uint32N(2))
		}
		b := newBuffer()
		for range 1 + random.IntN(50) {
			key := make([]byte, random.IntN(len(varying)))
			for i := range key {
				key[i] = byte(i) ^ byte(random.Uint32())&varying[i]
			}
			b.add(0, key, make([]byte, random.IntN(3)*random.IntN(2)*slabSize/2+random.IntN(9)), 0)
		}
		p, _ := b.head.packing()
		b.packWords(&p)
		fast := slices.Clone(b.entries)
		if b.packWordsPortable(&p); !slices.Equal(fast, b.entries) {
			t.Fatalf("got %x, want %x", fast, b.entries)
		}
		b.release()
	}
}
