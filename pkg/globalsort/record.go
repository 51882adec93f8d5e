package globalsort

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/carbonload/carbonload/pkg/internal/unchecked"
)

const (
	// usualSizes is what the four sizes of a record take at most, unless it is long, and maxSizes what they ever take.
	usualSizes, maxSizes = 5, 4 * binary.MaxVarintLen32
	// leastTail is worth a second copy when the row is read.
	leastTail = 16
)

// recordEncoder appends the records of a run to one slice of bytes. A new one starts with a whole row.
type recordEncoder struct {
	// The last whole row lies from wholeStart up to wholeEnd. The last record left out tail bytes of it.
	wholeStart, wholeEnd, tail int
}

// append takes what is left of a key after its shared bytes, which has keySize, and then the row.
func (e *recordEncoder) append(dst []byte, shared, keySize int, record []byte) []byte {
	whole, values, tail := dst[e.wholeStart:e.wholeEnd], record[keySize:], e.tail
	if tail == 0 || tail > len(values) || !bytes.Equal(whole[len(whole)-tail:], values[len(values)-tail:]) {
		tail = sharedTail(whole, values)
		for tail > 0 && tail < min(len(whole), len(values)) && whole[len(whole)-tail-1] == values[len(values)-tail-1] {
			tail++
		}
		e.tail = tail
	}
	rowSize := len(values) - tail
	if shared|keySize|rowSize|tail < 0x80 {
		dst = append(dst, byte(shared), byte(keySize), byte(rowSize), byte(tail))
	} else {
		for _, size := range [...]int{shared, keySize, rowSize, tail} {
			dst = binary.AppendUvarint(dst, uint64(size))
		}
	}
	dst = append(dst, record[:keySize+rowSize]...)
	if tail == 0 {
		e.wholeStart, e.wholeEnd = len(dst)-rowSize, len(dst)
	}
	return dst
}

// sharedPrefix counts the leading bytes that a and b have in common. It is quickest if there is room for a word after each.
func sharedPrefix(a, b []byte) (n int) {
	size := min(len(a), len(b))
	if min(cap(a), cap(b)) < size+8 {
		for n < size && a[n] == b[n] {
			n++
		}
		return n
	}
	for ; n < size; n += 8 {
		if differ := unchecked.Word(a, n) ^ unchecked.Word(b, n); differ != 0 {
			return min(size, n+bits.TrailingZeros64(differ)/8)
		}
	}
	return size
}

// sharedTail counts the whole words at the end that a and b have in common, in bytes. It is 0 for less than leastTail.
func sharedTail(a, b []byte) (n int) {
	for size := min(len(a), len(b)); n+8 <= size && unchecked.Word(a, len(a)-n-8) == unchecked.Word(b, len(b)-n-8); {
		n += 8
	}
	if n < leastTail {
		return 0
	}
	return n
}
