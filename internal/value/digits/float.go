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
	return nearestQuotient(number, PowersOfTen[decimals])
}

// nearestQuotient serves the 17 digits that programs print to keep a double whole. It divides
// to at least 62 bits, and sets the last if anything remains, so that no tie is seen where there is none.
func nearestQuotient(dividend, divisor uint64) float64 {
	up, down := bits.LeadingZeros64(dividend), bits.LeadingZeros64(divisor)
	dividend, divisor = dividend<<up, divisor<<down
	quotient, remainder := bits.Div64(dividend>>2, dividend<<62, divisor)
	quotient |= min(remainder, 1)
	const exponentBias, mantissaBits = 1023, 52
	return float64(int64(quotient)) * math.Float64frombits(uint64(exponentBias+down-up-62)<<mantissaBits)
}
