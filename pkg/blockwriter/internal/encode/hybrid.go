package encode

import (
	"encoding/binary"
	"math/bits"

	"github.com/parquet-go/bitpack"
)

// AppendHybrid appends levels or dictionary indexes in the RLE/bit-packing hybrid.
// The output of several calls can be joined.
func AppendHybrid(dst []byte, values []int32, width int) []byte {
	for len(values) > 0 {
		packed, run := nextRun(values, width)
		dst = appendPacked(dst, values[:packed], width)
		if run > 0 {
			dst = AppendRun(dst, values[packed], run, width)
		}
		values = values[packed+run:]
	}
	return dst
}

// HybridSize returns how many bytes AppendHybrid would append.
func HybridSize(values []int32, width int) (size int) {
	header := func(count int) int { return (bits.Len(uint(count)<<1) + 6) / 7 }
	for len(values) > 0 {
		packed, run := nextRun(values, width)
		if packed > 0 {
			size += header(packed/8) + packed/8*width
		}
		if run > 0 {
			size += header(run) + (width+7)/8
		}
		values = values[packed+run:]
	}
	return size
}

// nextRun returns how many values to bit-pack, and the length of the run that follows them.
func nextRun(values []int32, width int) (packed, run int) {
	// A run must save more than its own header and that of the bit-packed values after it.
	minRun := max(8, 48/width)
	// Bit-packed values come in whole groups of 8, so a run can start only between two groups.
	for ; packed+8 <= len(values); packed += 8 {
		g := (*[8]int32)(values[packed:])
		if (g[0]^g[1])|(g[0]^g[2])|(g[0]^g[3])|(g[0]^g[4])|(g[0]^g[5])|(g[0]^g[6])|(g[0]^g[7]) != 0 {
			continue
		}
		end := packed + 8
		for end < len(values) && values[end] == g[0] {
			end++
		}
		if end-packed >= minRun {
			return packed, end - packed
		}
	}
	// The last few go as runs: padding them to a group of 8 would put false values before the next call's.
	return packed, min(1, len(values)-packed)
}

// AppendRun appends count copies of a value in the hybrid encoding.
func AppendRun(dst []byte, value int32, count, width int) []byte {
	dst = binary.AppendUvarint(dst, uint64(count)<<1)
	return binary.LittleEndian.AppendUint32(dst, uint32(value))[:len(dst)+(width+7)/8]
}

func appendPacked(dst []byte, values []int32, width int) []byte {
	groups := len(values) / 8
	if groups == 0 {
		return dst
	}
	dst, out := extend(binary.AppendUvarint(dst, uint64(groups)<<1|1), groups*width)
	bitpack.Pack(out, values, uint(width))
	return dst
}
