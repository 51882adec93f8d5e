package encode

import (
	"encoding/binary"

	"github.com/parquet-go/bitpack"
)

// AppendHybrid appends levels or dictionary indexes in the RLE/bit-packing hybrid.
// The output of several calls can be joined.
func AppendHybrid(dst []byte, values []int32, width int) []byte {
	// A run must save more than its own header and that of the bit-packed values after it.
	minRun := max(8, 48/width)
	packFrom := 0
	for i := 0; i+8 <= len(values); {
		// Bit-packed values come in whole groups of 8, so a run can start only between two groups.
		g := (*[8]int32)(values[i:])
		if (g[0]^g[1])|(g[0]^g[2])|(g[0]^g[3])|(g[0]^g[4])|(g[0]^g[5])|(g[0]^g[6])|(g[0]^g[7]) != 0 {
			i += 8
			continue
		}
		end := i + 8
		for end < len(values) && values[end] == g[0] {
			end++
		}
		if end-i < minRun {
			i += 8
			continue
		}
		dst = AppendRun(appendPacked(dst, values[packFrom:i], width), g[0], end-i, width)
		packFrom, i = end, end
	}
	// The last few go as runs: padding them to a group of 8 would put false values before the next call's.
	rest := len(values) - (len(values)-packFrom)%8
	dst = appendPacked(dst, values[packFrom:rest], width)
	for _, v := range values[rest:] {
		dst = AppendRun(dst, v, 1, width)
	}
	return dst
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
