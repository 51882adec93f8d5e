package lex

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"unicode/utf8"
)

// On a processor with AVX2, findMasks, list and ValidUTF8 are the assembly. Elsewhere,
// and under the purego tag, these tests cover the portable code alone.

func TestMasksEqualTheirPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		// Neighbours of the wanted bytes are what a carry between bytes would confuse.
		base := byte(random.Uint32())
		pick := func() byte { return base + byte(random.IntN(8)) ^ byte(random.IntN(2))<<7 }
		a := alphabet{pick(), pick(), pick(), pick(), pick(), pick()}
		if random.IntN(2) == 0 {
			a.escape, a.comment = a.quote, a.quote
		}
		blocks := random.IntN(5)
		text := make([]byte, blocks*blockSize+32)[random.IntN(32):][:blocks*blockSize]
		want := make([]masks, blocks)
		for i := range text {
			text[i] = pick()
			bit := func(c byte) uint64 {
				if text[i] == c {
					return 1 << (i % blockSize)
				}
				return 0
			}
			m := &want[i/blockSize]
			*m = masks{
				m.delimiter | bit(a.delimiter), m.quote | bit(a.quote), m.first | bit(a.first),
				m.second | bit(a.second), m.rare | bit(a.escape) | bit(a.comment),
			}
		}
		fast, portable := make([]masks, blocks), make([]masks, blocks)
		findMasks(fast, text, &a)
		findMasksPortable(portable, text, &a)
		if !slices.Equal(fast, want) || !slices.Equal(portable, want) {
			t.Fatalf("%v in %x:\nfast     %x\nportable %x\nwant     %x", a, text, fast, portable, want)
		}
	}
}

func TestListsEqualTheirPortableTwin(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	bits := func() uint64 {
		return []uint64{0, ^uint64(0), random.Uint64(), random.Uint64() & random.Uint64() & random.Uint64()}[random.IntN(4)]
	}
	var fast, portable lexer
	for range 500 {
		blocks := make([]findings, random.IntN(5))
		for i := range blocks {
			separators := bits()
			ends := separators & bits()
			blocks[i] = findings{separators: separators, ends: ends, lines: ends | bits(), irregular: bits()}
		}
		room, base := (len(blocks)+1)*blockSize, random.Uint32N(1<<30)
		fast.marks, portable.marks = slices.Grow(fast.marks, room), slices.Grow(portable.marks, room)
		fast.list(blocks, base)
		portable.listPortable(blocks, base)
	}
	if !slices.Equal(fast.marks, portable.marks) || !slices.Equal(fast.ends, portable.ends) || fast.lines != portable.lines || fast.irregular != portable.irregular {
		t.Fatalf("%d marks and %d ends differ from the portable %d and %d", len(fast.marks), len(fast.ends), len(portable.marks), len(portable.ends))
	}
}

func TestValidUTF8LooksAtEveryByteAmidASCII(t *testing.T) {
	for at := range 600 {
		for _, sequence := range []string{"\x80", "\xc3", "é", "\xe2\x82", "€"} {
			text := bytes.Repeat([]byte("a"), 600)
			if copy(text[at:], sequence); ValidUTF8(text) != utf8.Valid(text) {
				t.Fatalf("%q at %d: got %v", sequence, at, ValidUTF8(text))
			}
		}
	}
}

func TestValidUTF8EqualsTheStandardLibrary(t *testing.T) {
	text := bytes.Repeat([]byte("a"), 70)
	check := func(at int, sequence ...byte) {
		copy(text[at:], sequence)
		for _, size := range []int{64, len(text)} {
			if got := ValidUTF8(text[:size]); got != utf8.Valid(text[:size]) {
				t.Fatalf("% x at %d of %d: got %v", sequence, at, size, got)
			}
		}
		copy(text[at:], "aaaa")
	}
	edges := []byte{0, 0x7f, 0x80, 0x8f, 0x90, 0x9f, 0xa0, 0xbf, 0xc0, 0xc1, 0xc2, 0xdf, 0xe0, 0xe1, 0xed, 0xef, 0xf0, 0xf1, 0xf4, 0xf5, 0xff}
	// The places are those around the ends of a lane, of a vector and of the last vector.
	for _, at := range []int{0, 13, 14, 15, 29, 30, 31, 32, 60, 61, 62, 63, 64} {
		for pair := range 1 << 16 {
			check(at, byte(pair>>8), byte(pair))
		}
		for _, first := range edges {
			for _, second := range edges {
				for _, third := range edges {
					for _, fourth := range []byte{'a', 0x80, 0xbf, 0xc2} {
						check(at, first, second, third, fourth)
					}
				}
			}
		}
	}
}
