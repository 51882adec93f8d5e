package digits

import (
	"math"
	"math/bits"
)

var exactPowersOfTen = func() (powers [len(PowersOfTen)]float64) {
	for i, power := range PowersOfTen {
		powers[i] = float64(power)
	}
	return powers
}()

// NearestDouble rounds the result of FixedPoint once, and so gives what strconv would.
func NearestDouble(number uint64, decimals int) float64 {
	// Both operands are exact up to 2^53, but a limit amid the usual 15 to 17 digits would be mispredicted.
	if number < 1e14 {
		return float64(int64(number)) / exactPowersOfTen[decimals]
	}
	return nearestProduct(number, decimals)
}

// reciprocal is 1/10^n, cut to a mantissa of 64 bits, and the exponent of 2 that goes with the high half of a product.
type reciprocal struct {
	mantissa uint64
	exponent int
}

var reciprocals = func() (all [len(PowersOfTen)]reciprocal) {
	for i, power := range PowersOfTen {
		down := bits.LeadingZeros64(power)
		mantissa, _ := bits.Div64(1<<63-1, math.MaxUint64, power<<down)
		all[i] = reciprocal{mantissa, down - 63}
	}
	return all
}()

const exponentBias, mantissaBits = 1023, 52

// nearestProduct serves the 17 digits that programs print to keep a double whole, without a slow division.
// The true value lies less than 2 above the product, so both round alike unless the product's
// last nine bits, none of which a double keeps, are about to carry or may be those of a tie.
func nearestProduct(number uint64, decimals int) float64 {
	up, by := bits.LeadingZeros64(number), &reciprocals[decimals]
	product, _ := bits.Mul64(number<<(up&63), by.mantissa)
	if (product+2)&0x1ff <= 2 {
		return nearestQuotient(number, PowersOfTen[decimals])
	}
	return float64(int64(product>>1|1)) * math.Float64frombits(uint64(exponentBias+by.exponent-up+1)<<mantissaBits)
}

// nearestQuotient divides to at least 62 bits, and sets the last if anything remains,
// so that no tie is seen where there is none.
func nearestQuotient(dividend, divisor uint64) float64 {
	up, down := bits.LeadingZeros64(dividend), bits.LeadingZeros64(divisor)
	dividend, divisor = dividend<<up, divisor<<down
	quotient, remainder := bits.Div64(dividend>>2, dividend<<62, divisor)
	quotient |= min(remainder, 1)
	return float64(int64(quotient)) * math.Float64frombits(uint64(exponentBias+down-up-62)<<mantissaBits)
}
