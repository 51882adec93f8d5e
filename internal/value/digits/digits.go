// Package digits reads numbers of the usual shape a word at a time, without a branch on each digit.
//
// Its functions read past the number. They decline all other shapes, which the
// parsers of package value then judge, and for the rest they must agree with those parsers.
package digits

import (
	"encoding/binary"
	"math/bits"
)

// PowersOfTen holds those that fit a uint64.
var PowersOfTen = [...]uint64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19,
}

// Most is the most digits that always fit a uint64.
const Most = 19

// WordAt returns the eight bytes from text[at] on, the first of them lowest.
func WordAt(text []byte, at int) uint64 { return binary.LittleEndian.Uint64(text[at : at+8]) }

// Zeros is eight times the digit 0. Its exclusive or with digits gives their values.
const Zeros = 0x3030303030303030

// Eight reads the first count (1 to 8) bytes of word.
func Eight(word uint64, count int) (uint64, bool) {
	return Join((word ^ Zeros) << (uint(-8*count) & 63))
}

// Join makes a number of the values of eight digits. Three products join them into pairs, fours and eights.
func Join(word uint64) (uint64, bool) {
	ok := (word+0x7676767676767676|word)&0x8080808080808080 == 0
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32, ok
}

// Window is a text from the start of a number on. Its fixed size spares the functions here every bounds check.
type Window [40]byte

// word returns the eight bytes from w[at] on, where at is under 32.
func (w *Window) word(at int) uint64 { return binary.LittleEndian.Uint64((*[8]byte)(w[at&31:])[:]) }

// Integer reads the first size bytes of text, which should be 1 to 19 digits.
func Integer(text *Window, size int) (uint64, bool) { return integer(text, 0, size) }

func integer(text *Window, at, end int) (uint64, bool) {
	if uint(end-at-1) >= Most {
		return 0, false
	}
	first := (end-at-1)&7 + 1
	value, ok := Eight(text.word(at), first)
	for at += first; at < end; at += 8 {
		next, isDigits := Eight(text.word(at), 8)
		value, ok = value*1e8+next, ok && isDigits
	}
	return value, ok
}

// indexPoint returns the place of the first '.' in word, or 8.
func indexPoint(word uint64) int {
	word ^= 0x2e2e2e2e2e2e2e2e
	return bits.TrailingZeros64((word-0x0101010101010101)&^word&0x8080808080808080) / 8
}

// FixedPoint reads the first size bytes of text, which should be digits with perhaps a point among them,
// as an integer and the number of its digits that follow the point.
func FixedPoint(text *Window, size int) (value uint64, decimals int, ok bool) {
	word := text.word(0)
	point := indexPoint(word)
	if count := size - 1; point < min(size, 8) && uint(count-1) <= Most {
		// Close the gap, and the digits follow one another in up to three words.
		before := uint64(1)<<(8*uint(point)&63) - 1
		word = word&before | text.word(1)&^before
		if count <= 8 {
			value, ok = Eight(word, count)
			return value, count - point, ok
		}
		value, ok = Eight(word, 8)
		last := count - 8
		if last > 8 {
			middle, isDigits := Eight(text.word(9), 8)
			// One digit more than Most fits if the first is a zero, as in 0.0012345678901234567.
			value, ok, last = value*1e8+middle, ok && isDigits && (count <= Most || value < 1e7 && point > 0), last-8
		}
		tail, isDigits := Eight(text.word(size-last), last)
		return value*PowersOfTen[last] + tail, count - point, ok && isDigits
	}
	if point == 8 {
		point += indexPoint(text.word(8))
	}
	if point >= size || point == 16 {
		value, ok = integer(text, 0, size)
		return value, 0, ok
	}
	if size-1 > Most {
		return 0, 0, false
	}
	whole, wholeOK := integer(text, 0, point)
	value, ok = integer(text, point+1, size)
	decimals = size - 1 - point
	return whole*PowersOfTen[decimals] + value, decimals, ok && wholeOK
}

// Minus returns 1 if word starts with a minus sign, and otherwise 0.
func Minus(word uint64) int {
	if byte(word) == '-' {
		return 1
	}
	return 0
}

// WithSign negates value if negative is 1.
func WithSign(value uint64, negative int) int64 {
	return int64(value) ^ -int64(negative) + int64(negative)
}
