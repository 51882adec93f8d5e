package digits

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func TestFixedPointAgreesWithStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	digits := func(count int) (text string) {
		for range count {
			text += string("0000123456789"[random.IntN(13)])
		}
		return text
	}
	for range 100_000 {
		whole, decimals := digits(random.IntN(10)), digits(random.IntN(22))
		text := []byte(whole + "." + decimals)
		spoilt := random.IntN(4) == 0
		if spoilt {
			text[random.IntN(len(text))] = "/:e-\xb0"[random.IntN(5)]
		}
		got, scale, ok := FixedPoint((*Window)(append(text, strings.Repeat("7.", 20)...)), len(text))
		want, err := strconv.ParseUint(whole+decimals, 10, 64)
		isUsual := !spoilt && whole != "" && decimals != "" && len(whole+decimals) <= Most
		if ok && (spoilt || err != nil || got != want || want >= 1e19 || scale != len(decimals) || scale > Most) || !ok && isUsual {
			t.Fatalf("%q: got %d with %d decimals, %v", text, got, scale, ok)
		}
	}
}
