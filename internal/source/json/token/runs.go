package token

import "math/bits"

// The functions here pass a run of like bytes eight at a time. Each marks the high bit of the bytes that end
// the run. A carry may set more marks, but only after the first true one.

const (
	ones  = 0x0101010101010101
	highs = 0x80 * ones
)

// DigitsEnd returns the position of the first byte from at on that is no digit.
func DigitsEnd(text []byte, at int) int {
	for ; ; at += 8 {
		word := wordAt(text, at) ^ '0'*ones
		if marks := (word + 0x76*ones | word) & highs; marks != 0 {
			return at + bits.TrailingZeros64(marks)>>3
		}
	}
}

// PlainEnd returns the position of the first quote, backslash, control character or byte outside ASCII
// from at on. A string in which that is the closing quote needs no other check.
func PlainEnd(text []byte, at int) int {
	for ; ; at += 8 {
		word := wordAt(text, at)
		if marks := (specials(word) | word) & highs; marks != 0 {
			return at + bits.TrailingZeros64(marks)>>3
		}
	}
}

// literalEnd is PlainEnd, but passes bytes outside ASCII, and says whether it may have.
func literalEnd(text []byte, at int) (end int, wide bool) {
	for all := uint64(0); ; at += 8 {
		word := wordAt(text, at)
		all |= word
		if marks := specials(word) &^ word & highs; marks != 0 {
			return at + bits.TrailingZeros64(marks)>>3, all&highs != 0
		}
	}
}

// specials marks quotes, backslashes and control characters, and some bytes outside ASCII.
// Flipping one bit moves the quote next to the control characters, so one subtraction finds both.
func specials(word uint64) uint64 { return (word ^ 0x02*ones - 0x21*ones) | (word ^ '\\'*ones - ones) }
