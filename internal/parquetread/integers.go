package parquetread

import (
	"encoding/binary"
	"errors"
)

var (
	errShort    = errors.New("its values are cut short")
	errEncoding = errors.New("its values are not in the encoding that its header names")
)

// unpack fills dst with numbers of width bits, lowest bit first. src must hold them all.
func unpack[T byte | uint32 | int64](dst []T, src []byte, width uint) {
	mask := uint64(1)<<width - 1
	i, bit := 0, uint(0)
	if width <= 56 { // one load then covers a number at any bit of a byte
		for ; i < len(dst) && int(bit>>3)+8 <= len(src); i, bit = i+1, bit+width {
			dst[i] = T(binary.LittleEndian.Uint64(src[bit>>3:]) >> (bit & 7) & mask)
		}
	}
	for ; i < len(dst); i, bit = i+1, bit+width {
		var padded [9]byte
		copy(padded[:], src[bit>>3:])
		dst[i] = T((binary.LittleEndian.Uint64(padded[:])>>(bit&7) | uint64(padded[8])<<(64-bit&7)) & mask)
	}
}

func packedSize(count int, width uint) int { return (count*int(width) + 7) / 8 }

// decodeRuns fills dst from the RLE and bit-packed hybrid encoding.
func decodeRuns[T byte | uint32 | int64](dst []T, src []byte, width uint) error {
	if width > 32 {
		return errEncoding
	}
	for len(dst) > 0 {
		header, n := binary.Uvarint(src)
		if n <= 0 {
			return errShort
		}
		src = src[n:]
		count, stored := int(min(header>>1, uint64(len(dst)))), 1
		isPacked := header&1 == 1
		if isPacked { // the count is of groups of eight
			count = min(8*count, len(dst))
			stored = count
		}
		size := packedSize(stored, width)
		if size > len(src) {
			return errShort
		}
		if isPacked {
			unpack(dst[:count], src, width)
		} else if count > 0 {
			unpack(dst[:1], src, width)
			for done := 1; done < count; {
				done += copy(dst[done:count], dst[:done])
			}
		}
		dst, src = dst[count:], src[size:]
	}
	return nil
}

// varints reads numbers off a buffer. After a failure, it gives zeros.
type varints struct {
	rest   []byte
	failed bool
}

func (v *varints) unsigned() uint64 {
	value, n := binary.Uvarint(v.rest)
	if n <= 0 {
		v.failed = true
		return 0
	}
	v.rest = v.rest[n:]
	return value
}

func (v *varints) signed() int64 {
	zigzag := v.unsigned()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// decodeDeltas fills dst from DELTA_BINARY_PACKED and returns what follows.
// For 32-bit integers, only the low half of each result counts.
func decodeDeltas(dst []int64, src []byte) ([]byte, error) {
	in := varints{rest: src}
	blockSize, miniBlocks, count, value := in.unsigned(), in.unsigned(), in.unsigned(), in.signed()
	if in.failed || count != uint64(len(dst)) || blockSize > 1<<30 || miniBlocks == 0 || miniBlocks > blockSize {
		return nil, errEncoding
	}
	miniSize := int(blockSize / miniBlocks)
	dst[0], dst = value, dst[1:]
	for len(dst) > 0 {
		leastDelta := in.signed()
		if in.failed || int(miniBlocks) > len(in.rest) {
			return nil, errShort
		}
		widths := in.rest[:miniBlocks]
		in.rest = in.rest[miniBlocks:]
		for ; len(widths) > 0 && len(dst) > 0; widths = widths[1:] {
			width, mini := uint(widths[0]), dst[:min(miniSize, len(dst))]
			if width > 64 || packedSize(len(mini), width) > len(in.rest) {
				return nil, errShort
			}
			unpack(mini, in.rest, width)
			for i, delta := range mini {
				value += leastDelta + delta
				mini[i] = value
			}
			dst, in.rest = dst[len(mini):], in.rest[min(packedSize(miniSize, width), len(in.rest)):]
		}
	}
	return in.rest, nil
}

// cutPrefixed splits src after a part that starts with its length in four bytes.
func cutPrefixed(src []byte) (part, rest []byte, err error) {
	if len(src) < 4 || int64(binary.LittleEndian.Uint32(src)) > int64(len(src)-4) {
		return nil, nil, errShort
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end], src[end:], nil
}
