package parquetread

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"
)

// values holds the values of a page or a dictionary, NULLs left out.
type values struct {
	// words holds booleans, integers, and the bits of floats.
	words []int64
	// The other types lie in data, which may alias the page: value i starts gap bytes after offsets[i].
	data    []byte
	offsets []uint32
	gap     uint32
	// page is the buffer for a page that data aliases, and rebuilt for values that it cannot alias.
	page, rebuilt []byte
}

func (v *values) bytes(i int) []byte { return v.data[v.offsets[i]+v.gap : v.offsets[i+1]] }

// wordSize returns the stored size of a number, or 0 for other types.
func wordSize(t format.Type) int {
	switch t {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	}
	return 0
}

func (l *leaf) hasWords() bool { return l.Type.V == format.Boolean || wordSize(l.Type.V) > 0 }

// fixedSize returns the stored size of each value, or 0 if there is no one size in bytes.
func (l *leaf) fixedSize() int {
	switch l.Type.V {
	case format.Int96:
		return int96Size
	case format.FixedLenByteArray:
		return max(int(l.TypeLength.V), 0)
	}
	return wordSize(l.Type.V)
}

// decode replaces the values with the first count of src.
func (v *values) decode(l *leaf, encoding format.Encoding, src []byte, count int, memory *budget) error {
	if count == 0 {
		return nil
	}
	if size := l.fixedSize(); encoding == format.ByteStreamSplit && size > 0 {
		if err := v.interleave(src, count, size, memory); err != nil {
			return err
		}
		encoding, src = format.Plain, v.rebuilt
	}
	if l.hasWords() {
		if err := resize(memory, &v.words, count); err != nil {
			return err
		}
		return v.decodeWords(l, encoding, src)
	}
	if err := resize(memory, &v.offsets, count+1); err != nil {
		return err
	}
	v.data, v.gap, v.offsets[0] = src, 0, 0
	switch size := l.fixedSize(); {
	case encoding == format.Plain && size > 0:
		return v.placeFixed(size)
	case encoding == format.Plain:
		return v.placePrefixed()
	case encoding == format.DeltaLengthByteArray && l.Type.V != format.Int96:
		return v.decodeDeltaLengths(src, memory)
	case encoding == format.DeltaByteArray && l.Type.V != format.Int96:
		return v.decodeSharedPrefixes(src, memory)
	}
	return unknownEncoding(l, encoding)
}

func unknownEncoding(l *leaf, encoding format.Encoding) error {
	return fmt.Errorf("encoding %d is not known for %s", encoding, l.Type.V)
}

func (v *values) decodeWords(l *leaf, encoding format.Encoding, src []byte) (err error) {
	size := l.fixedSize()
	switch {
	case encoding == format.Plain:
		err = decodePlainWords(v.words, src, size)
	case encoding == format.RLE && size == 0:
		if src, _, err = cutPrefixed(src); err == nil {
			err = decodeRuns(v.words, src, 1)
		}
	case encoding == format.DeltaBinaryPacked:
		_, err = decodeDeltas(v.words, src)
	default:
		return unknownEncoding(l, encoding)
	}
	if size == 4 && l.unsigned {
		for i, word := range v.words {
			v.words[i] = int64(uint32(word))
		}
	} else if size == 4 && encoding != format.Plain {
		for i, word := range v.words {
			v.words[i] = int64(int32(word))
		}
	}
	return err
}

// decodePlainWords reads little-endian numbers of size bytes, or bits when size is 0.
func decodePlainWords(dst []int64, src []byte, size int) error {
	if packedSize(len(dst), uint(max(8*size, 1))) > len(src) {
		return errShort
	}
	switch size {
	case 4:
		for i := range dst {
			dst[i] = int64(int32(binary.LittleEndian.Uint32(src[4*i:])))
		}
	case 8:
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint64(src[8*i:]))
		}
	default:
		unpack(dst, src, 1)
	}
	return nil
}

// interleave undoes BYTE_STREAM_SPLIT, which stores every value's first byte, then every second, and so on.
func (v *values) interleave(src []byte, count, size int, memory *budget) error {
	if len(src) != count*size {
		return errEncoding
	}
	if err := resize(memory, &v.rebuilt, len(src)); err != nil {
		return err
	}
	for stream := range size {
		for i, b := range src[stream*count:][:count] {
			v.rebuilt[i*size+stream] = b
		}
	}
	return nil
}

func (v *values) placeFixed(size int) error {
	if (len(v.offsets)-1)*size > len(v.data) {
		return errShort
	}
	for i := range v.offsets {
		v.offsets[i] = uint32(i * size)
	}
	return nil
}

func (v *values) placePrefixed() (err error) {
	v.gap = 4
	rest := v.data
	for i := 1; i < len(v.offsets) && err == nil; i++ {
		_, rest, err = cutPrefixed(rest)
		v.offsets[i] = uint32(len(v.data) - len(rest))
	}
	return err
}

// decodeLengths reads delta-encoded lengths and returns their sum and what follows them.
func decodeLengths(lengths []int64, src []byte) (sum int64, rest []byte, err error) {
	rest, err = decodeDeltas(lengths, src)
	for i := range lengths {
		lengths[i] = int64(uint32(lengths[i]))
		sum += lengths[i]
	}
	return sum, rest, err
}

func (v *values) decodeDeltaLengths(src []byte, memory *budget) error {
	if err := resize(memory, &v.words, len(v.offsets)-1); err != nil {
		return err
	}
	sum, rest, err := decodeLengths(v.words, src)
	if err != nil || sum > int64(len(rest)) {
		return cmp.Or(err, errShort)
	}
	v.data = rest
	for i, length := range v.words {
		v.offsets[i+1] = v.offsets[i] + uint32(length)
	}
	return nil
}

// decodeSharedPrefixes reads DELTA_BYTE_ARRAY, where each value starts with a part of the one before.
func (v *values) decodeSharedPrefixes(src []byte, memory *budget) error {
	count := len(v.offsets) - 1
	if err := resize(memory, &v.words, 2*count); err != nil {
		return err
	}
	prefixes, suffixes := v.words[:count], v.words[count:]
	shared, rest, prefixErr := decodeLengths(prefixes, src)
	own, rest, err := decodeLengths(suffixes, rest)
	if prefixErr != nil || err != nil || own > int64(len(rest)) || shared+own > math.MaxUint32 {
		return errEncoding
	}
	for i, previous := 0, int64(0); i < count; i++ {
		if prefixes[i] > previous {
			return errEncoding
		}
		previous = prefixes[i] + suffixes[i]
	}
	if err := resize(memory, &v.rebuilt, int(shared+own)); err != nil {
		return err
	}
	v.data = v.rebuilt[:0]
	for i := range count {
		v.data = append(v.data, v.data[v.offsets[max(i-1, 0)]:][:prefixes[i]]...)
		v.data, rest = append(v.data, rest[:suffixes[i]]...), rest[suffixes[i]:]
		v.offsets[i+1] = uint32(len(v.data))
	}
	return nil
}
