package encode

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestHybridSizeIsExact(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 500 {
		width, longestRun := 1+r.IntN(22), 1<<r.IntN(9)
		var values []int32
		for range r.IntN(1500 / longestRun) {
			values = append(values, slices.Repeat([]int32{r.Int32N(1 << width)}, 1+r.IntN(longestRun))...)
		}
		if got, want := HybridSize(values, width), len(AppendHybrid(nil, values, width)); got != want {
			t.Fatalf("%d values of %d bits take %d bytes, not %d", len(values), width, want, got)
		}
	}
}
