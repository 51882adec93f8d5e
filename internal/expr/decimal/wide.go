package decimal

import "math/bits"

// wide is an unsigned integer of 256 bits, lowest word first. It holds the product of two DECIMALs.
type wide [4]uint64

func (a *wide) small() bool { return a[1]|a[2]|a[3] == 0 }

func (a *wide) less(b *wide) bool {
	for i := len(a) - 1; i > 0; i-- {
		if a[i] != b[i] {
			return a[i] < b[i]
		}
	}
	return a[0] < b[0]
}

func (a *wide) add(b *wide) {
	var carry uint64
	for i := range a {
		a[i], carry = bits.Add64(a[i], b[i], carry)
	}
}

func (a *wide) sub(b *wide) {
	var borrow uint64
	for i := range a {
		a[i], borrow = bits.Sub64(a[i], b[i], borrow)
	}
}

// mulWord multiplies, and returns what did not fit.
func (a *wide) mulWord(factor uint64) (carry uint64) {
	for i := range a {
		high, low := bits.Mul64(a[i], factor)
		a[i], carry = bits.Add64(low, carry, 0)
		carry += high
	}
	return carry
}

// divWord divides, and returns the remainder.
func (a *wide) divWord(divisor uint64) (remainder uint64) {
	for i := len(a) - 1; i >= 0; i-- {
		if remainder|a[i] != 0 {
			a[i], remainder = bits.Div64(remainder, a[i], divisor)
		}
	}
	return remainder
}

// times returns the product, which must fit.
func (a wide) times(b *wide) (product wide) {
	for _, word := range b {
		if word != 0 {
			term := a
			term.mulWord(word)
			product.add(&term)
		}
		a = wide{0, a[0], a[1], a[2]}
	}
	return product
}

func (a wide) shiftedRight(count int) wide {
	for ; count >= 64; count -= 64 {
		a = wide{a[1], a[2], a[3]}
	}
	return wide{a[0]>>count | a[1]<<(64-count), a[1]>>count | a[2]<<(64-count), a[2]>>count | a[3]<<(64-count), a[3] >> count}
}

// divide returns the quotient and the remainder. The divisor is not zero.
func (a wide) divide(divisor *wide) (quotient, remainder wide) {
	if divisor.small() {
		remainder[0] = a.divWord(divisor[0])
		return a, remainder
	}
	top := len(divisor) - 1
	for divisor[top] == 0 {
		top--
	}
	// Dividing by the divisor's leading 63 bits, rounded up, gives a little too little.
	// So each round takes away what it can, and leaves a number some 62 bits shorter.
	dropped := 64*top + bits.Len64(divisor[top]) - 63
	leading := divisor.shiftedRight(dropped)[0] + 1
	for !a.less(divisor) {
		share := a.shiftedRight(dropped)
		if share.divWord(leading); share == (wide{}) {
			share[0] = 1
		}
		taken := share.times(divisor)
		a.sub(&taken)
		quotient.add(&share)
	}
	return quotient, a
}
