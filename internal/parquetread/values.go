package parquetread

import (
	"encoding/binary"
	"fmt"

	"github.com/parquet-go/parquet-go/format"
)

const (
	// lengthSize is the size of the length before each PLAIN byte array.
	lengthSize = 4
	// maxRebuilt is how many bytes of values are put together at a time, unless one alone is longer.
	maxRebuilt = 32 << 10
)

// values holds some values of a page, or all of a dictionary. NULLs are left out.
type values struct {
	// words holds booleans, integers, and the bits of floats.
	words []int64
	// The other types lie in data, which may alias the page: value i starts gap bytes after offsets[i].
	data    []byte
	offsets []uint32
	gap     uint32
}

func (v *values) bytes(i int) []byte { return v.data[v.offsets[i]+v.gap : v.offsets[i+1]] }

// valueDecoder reads the values of a page, some at a time, in any encoding that needs no dictionary.
type valueDecoder struct {
	node     *node
	encoding format.Encoding
	in       input
	booleans runDecoder[int64]
	// numbers gives integers, or the lengths of byte arrays. prefixes gives how much each shares with the one before.
	numbers, prefixes deltaDecoder
	// lengths and shared are decoded ahead of their values, into ahead.
	lengths, shared, ahead []int64
	// rebuilt holds values that cannot alias the page. previous is where the last of them starts.
	rebuilt  []byte
	previous int
	// done counts the values that have been read.
	done int64
}

// open starts on the values that lie in a part of a page.
func (d *valueDecoder) open(n *node, encoding format.Encoding, b *body, part extent) (err error) {
	d.node, d.encoding, d.lengths, d.done = n, encoding, nil, 0
	d.rebuilt, d.previous = d.rebuilt[:0], 0
	d.in.open(b, part)
	hasLengths := !n.hasWords() && n.physical != format.Int96
	switch {
	case encoding == format.Plain:
	case encoding == format.ByteStreamSplit && n.size > 0:
	case encoding == format.RLE && n.physical == format.Boolean:
		part, err = d.in.skipPrefixed()
		d.booleans.open(b, part, 1)
	case encoding == format.DeltaBinaryPacked && n.hasWords():
		err = d.numbers.open(b, part)
	case encoding == format.DeltaByteArray && hasLengths:
		if part, err = d.prefixes.openBefore(b, part); err != nil {
			return err
		}
		fallthrough
	case encoding == format.DeltaLengthByteArray && hasLengths:
		part, err = d.numbers.openBefore(b, part)
		d.in.open(b, part)
	default:
		err = fmt.Errorf("encoding %d is not known for %s", encoding, n.physical)
	}
	return err
}

// finish checks, after a page's last value, that the page does not claim to have more.
func (d *valueDecoder) finish() error {
	surplus := false
	switch d.encoding {
	case format.ByteStreamSplit:
		surplus = d.done*int64(d.node.size) != d.in.unread().len()
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray, format.DeltaByteArray:
		surplus = d.numbers.left > 0
	}
	if surplus {
		return errEncoding
	}
	return nil
}

// read replaces v with the next values, which are valid until the next call. It returns how many they are:
// at least one, and fewer than most only if they are long or the page is in scratch.
func (d *valueDecoder) read(v *values, most int) (n int, err error) {
	memory := d.in.body.memory
	if d.node.hasWords() {
		err = resize(memory, &v.words, most)
	} else if err = resize(memory, &v.offsets, most+1); err == nil {
		v.offsets[0], v.gap = 0, 0
	}
	if err != nil {
		return 0, err
	}
	switch size := d.node.size; {
	case d.encoding == format.RLE:
		n, err = most, d.booleans.read(v.words)
	case d.encoding == format.DeltaBinaryPacked:
		n, err = most, d.numbers.read(v.words)
		d.node.narrow(v.words)
	case d.encoding == format.DeltaLengthByteArray:
		n, err = d.readDeltaLengths(v, most)
	case d.encoding == format.DeltaByteArray:
		n, err = d.readSharedPrefixes(v, most)
	case d.encoding == format.ByteStreamSplit:
		n, err = d.readStreams(v, most)
	case d.node.physical == format.Boolean:
		n, err = most, unpack(v.words, &d.in, 1)
	case size == 0:
		n, err = d.readPrefixed(v, most)
	default:
		if err = d.in.need(int64(size)); err == nil {
			n = min(most, len(d.in.data)/size)
			v.setFixed(d.node, d.in.data, n)
			d.in.data = d.in.data[n*size:]
		}
	}
	d.done += int64(n)
	return n, err
}

// setFixed takes count PLAIN values of a fixed size from src. v must have room for them.
func (v *values) setFixed(n *node, src []byte, count int) {
	switch {
	case !n.hasWords():
		v.data = src
		for i := range v.offsets[:count+1] {
			v.offsets[i] = uint32(i * n.size)
		}
	case n.size == 4:
		words := v.words[:count]
		for i := range words {
			words[i] = int64(int32(binary.LittleEndian.Uint32(src[4*i:])))
		}
		if n.isUnsigned() {
			n.narrow(words)
		}
	default:
		words := v.words[:count]
		for i := range words {
			words[i] = int64(binary.LittleEndian.Uint64(src[8*i:]))
		}
	}
}

// narrow drops the high halves of words if the node's numbers have 32 bits.
func (n *node) narrow(words []int64) {
	if n.size == 4 && n.isUnsigned() {
		for i, word := range words {
			words[i] = int64(uint32(word))
		}
	} else if n.size == 4 {
		for i, word := range words {
			words[i] = int64(int32(word))
		}
	}
}

// readStreams reads BYTE_STREAM_SPLIT, which stores every value's first byte, then every second, and so on.
func (d *valueDecoder) readStreams(v *values, most int) (int, error) {
	page, whole, size := d.in.body, d.in.unread(), d.node.size
	stride, n := whole.len()/int64(size), min(most, max(maxRebuilt/size, 1))
	if d.done+int64(n) > stride || whole.len()%int64(size) != 0 {
		return 0, errEncoding
	}
	if err := resize(page.memory, &d.rebuilt, n*size); err != nil {
		return 0, err
	}
	for stream := range size {
		d.in.open(page, extentOf(whole.start+int64(stream)*stride+d.done, int64(n)))
		part, err := d.in.next(int64(n))
		if err != nil {
			return 0, err
		}
		for i, b := range part {
			d.rebuilt[i*size+stream] = b
		}
	}
	d.in.open(page, whole)
	v.setFixed(d.node, d.rebuilt, n)
	return n, nil
}

// readPrefixed reads the PLAIN byte arrays that lie whole in the input's window.
func (d *valueDecoder) readPrefixed(v *values, most int) (n int, err error) {
	if err := d.in.need(lengthSize); err != nil {
		return 0, err
	}
	if err := d.in.need(lengthSize + int64(binary.LittleEndian.Uint32(d.in.data))); err != nil {
		return 0, err
	}
	data, at := d.in.data, 0
	for ; n < most && at+lengthSize <= len(data); n++ {
		end := at + lengthSize + int(binary.LittleEndian.Uint32(data[at:]))
		if end > len(data) {
			break
		}
		at, v.offsets[n+1] = end, uint32(end)
	}
	v.data, v.gap, d.in.data = data, lengthSize, data[at:]
	return n, nil
}

// decodeLengths decodes the lengths of the next count byte arrays, unless some are still in hand.
func (d *valueDecoder) decodeLengths(count int) error {
	if len(d.lengths) > 0 {
		return nil
	}
	hasPrefixes, numbers := d.encoding == format.DeltaByteArray, count
	if hasPrefixes {
		numbers *= 2
	}
	if err := resize(d.in.body.memory, &d.ahead, numbers); err != nil {
		return err
	}
	d.lengths, d.shared = d.ahead[:count], d.ahead[count:]
	if err := d.numbers.read(d.lengths); err != nil {
		return err
	}
	if hasPrefixes {
		if err := d.prefixes.read(d.shared); err != nil {
			return err
		}
	}
	for i, length := range d.ahead {
		d.ahead[i] = int64(uint32(length))
	}
	if d.node.size == 0 {
		return nil
	}
	for i, length := range d.lengths {
		if hasPrefixes {
			length += d.shared[i]
		}
		if length != int64(d.node.size) {
			return errEncoding
		}
	}
	return nil
}

// readDeltaLengths reads the values of DELTA_LENGTH_BYTE_ARRAY that lie whole in the input's window.
func (d *valueDecoder) readDeltaLengths(v *values, most int) (n int, err error) {
	if err := d.decodeLengths(most); err != nil {
		return 0, err
	}
	if err := d.in.need(d.lengths[0]); err != nil {
		return 0, err
	}
	var end int64
	for _, length := range d.lengths[:min(most, len(d.lengths))] {
		if end+length > int64(len(d.in.data)) {
			break
		}
		end, n = end+length, n+1
		v.offsets[n] = uint32(end)
	}
	v.data, d.in.data, d.lengths = d.in.data, d.in.data[end:], d.lengths[n:]
	return n, nil
}

// readSharedPrefixes reads DELTA_BYTE_ARRAY, where each value starts with a part of the one before.
func (d *valueDecoder) readSharedPrefixes(v *values, most int) (n int, err error) {
	if err := d.decodeLengths(most); err != nil {
		return 0, err
	}
	previous := d.rebuilt[d.previous:]
	var size, own int64
	for last := int64(len(previous)); n < min(most, len(d.lengths)); n++ {
		if d.shared[n] > last {
			return 0, errEncoding
		}
		if last = d.shared[n] + d.lengths[n]; n > 0 && size+last > maxRebuilt {
			break
		}
		size, own = size+last, own+d.lengths[n]
	}
	if own > d.in.unread().len() {
		return 0, errShort
	}
	if err := resize(d.in.body.memory, &d.rebuilt, int(size)); err != nil {
		return 0, err
	}
	end := 0
	for i, length := range d.lengths[:n] {
		d.previous = end
		end += copy(d.rebuilt[end:], previous[:d.shared[i]])
		suffix := d.rebuilt[end:][:length]
		if len(suffix) <= len(d.in.data) {
			d.in.data = d.in.data[copy(suffix, d.in.data):]
		} else if err := d.in.read(suffix); err != nil {
			return 0, err
		}
		end += len(suffix)
		previous, v.offsets[i+1] = d.rebuilt[d.previous:end], uint32(end)
	}
	v.data, d.lengths, d.shared = d.rebuilt, d.lengths[n:], d.shared[n:]
	return n, nil
}
