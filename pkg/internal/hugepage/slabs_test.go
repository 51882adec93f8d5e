package hugepage

import (
	"bytes"
	"testing"
)

func TestSlabsAreZeroedAndApart(t *testing.T) {
	var slabs Slabs
	var made [][]byte
	for i, size := range []int{leastSize, leastSize, 10, pageSize, leastSize + 1, pageSize, leastSize} {
		slab := slabs.Make(size)
		if len(slab) != size || cap(slab) != size || bytes.Count(slab, []byte{0}) != size {
			t.Fatalf("slab %d has length %d and capacity %d, want %d zeros", i, len(slab), cap(slab), size)
		}
		copy(slab, bytes.Repeat([]byte{byte(i + 1)}, size))
		made = append(made, slab)
	}
	for i, slab := range made {
		if bytes.Count(slab, []byte{byte(i + 1)}) != len(slab) {
			t.Errorf("slab %d was overwritten", i)
		}
	}
}
