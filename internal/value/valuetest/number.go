// Package valuetest makes text for the tests of code that parses values.
package valuetest

import (
	"math/rand/v2"
	"strconv"
)

// RandomNumber returns a numeral rich in the digits that decide rounding. Any of its parts may be empty, so it may be invalid.
func RandomNumber(random *rand.Rand) string {
	digits := func() string {
		text := make([]byte, random.IntN([]int{3, 10, 22}[random.IntN(3)]))
		for i := range text {
			text[i] = "01234567890599"[random.IntN(14)]
		}
		return string(text)
	}
	text := []string{"", "", "-", "+"}[random.IntN(4)] + digits()
	if random.IntN(2) == 0 {
		text += "." + digits()
	}
	if random.IntN(8) == 0 {
		text += "e" + strconv.Itoa(random.IntN(60)-30)
	}
	return text
}
