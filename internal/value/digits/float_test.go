package digits

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestNearestDoubleAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	check := func(number uint64, decimals int) {
		text := fmt.Sprintf("%de-%d", number, decimals)
		if want, _ := strconv.ParseFloat(text, 64); NearestDouble(number, decimals) != want {
			t.Fatalf("%s: got %v, want %v", text, NearestDouble(number, decimals), want)
		}
	}
	for range 100_000 {
		check(random.Uint64()>>random.IntN(14), random.IntN(len(PowersOfTen)))
		// A tie between two doubles, and its neighbours.
		decimals := random.IntN(4)
		tie := (1<<53 | random.Uint64()>>11 | 1) * []uint64{1, 5, 25, 125}[decimals] << random.IntN(4)
		check(tie+random.Uint64N(3)-1, decimals)
	}
}
