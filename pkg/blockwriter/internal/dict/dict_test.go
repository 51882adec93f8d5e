package dict

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
)

// TestNumbering compares a dictionary with a map, on values that differ only in one byte or in trailing zeros.
func TestNumbering(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	for _, longest := range []int{0, 3, 18, 33, 40} {
		for _, variants := range []int{2, 256} {
			var strings, numbers Dictionary
			strings.Reset(format.ByteArray)
			numbers.Reset(format.Int64)
			known := map[string]int32{}
			older := map[*Dictionary]Snapshot{}
			scale := []uint{0, 3, 33}[r.IntN(3)] // for dense tables and others
			for round := range 20 {
				s, n := encode.Values{Type: format.ByteArray}, encode.Values{Type: format.Int64}
				var want []int32
				for len(want) < 1000 {
					value := make([]byte, r.IntN(longest+1))
					if len(value) > 0 {
						value[r.IntN(len(value))] = byte(r.IntN(variants))
					}
					index, found := known[string(value)]
					if !found {
						index = int32(len(known))
						known[string(value)] = index
					}
					copies := 1 + 300*(r.IntN(500)/499)
					want, n.Numbers = append(want, slices.Repeat([]int32{index}, copies)...), append(n.Numbers, slices.Repeat([]int64{-int64(index) << scale}, copies)...)
					s.Data, s.Lengths = append(s.Data, bytes.Repeat(value, copies)...), append(s.Lengths, slices.Repeat([]int32{int32(len(value))}, copies)...)
				}
				s.Data = append(s.Data, bytes.Repeat([]byte{0xFF}, encode.Padding)...)[:len(s.Data)]
				for d, v := range map[*Dictionary]encode.Values{&strings: s, &numbers: n} {
					got := make([]int32, len(want))
					if snapshot := older[d]; round%2 == 0 {
						d.Index(got, v)
					} else if !snapshot.Find(got, v) {
						d.Complete(got, v)
					}
					if !slices.Equal(got, want) || d.Len() != len(known) {
						t.Fatalf("%v, up to %d bytes: wrong numbers in round %d", v.Type, longest, round)
					}
					if round%5 == 0 {
						older[d] = d.Snapshot()
					}
					if round%3 == 0 {
						d.DropTable()
					}
				}
			}
		}
	}
}
