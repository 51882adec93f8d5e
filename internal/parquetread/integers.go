package parquetread

import (
	"cmp"
	"encoding/binary"
	"math"
)

type integer interface{ byte | uint32 | int64 }

// unpack fills dst with the next numbers of width bits, lowest bit first.
func unpack[T integer](dst []T, in *input, width uint) error {
	end := in.bit + uint(len(dst))*width
	if err := in.need(int64(end+7) / 8); err != nil {
		return err
	}
	src, mask := in.data, uint64(1)<<width-1
	i, bit := 0, in.bit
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
	in.data, in.bit = src[end>>3:], end&7
	return nil
}

// runDecoder reads the RLE and bit-packed hybrid encoding.
type runDecoder[T integer] struct {
	in    input
	width uint
	// The run in hand has left more numbers. They are all value, unless it is packed.
	left   int
	packed bool
	value  [1]T
}

func (d *runDecoder[T]) open(b *body, part extent, width uint) {
	d.in.open(b, part)
	d.width, d.left = width, 0
}

func (d *runDecoder[T]) read(dst []T) error {
	for len(dst) > 0 {
		if d.left == 0 {
			if err := d.startRun(); err != nil {
				return err
			}
			continue
		}
		part := dst[:min(d.left, len(dst))]
		if d.packed {
			if err := unpack(part, &d.in, d.width); err != nil {
				return err
			}
		} else {
			part[0] = d.value[0]
			for done := 1; done < len(part); {
				done += copy(part[done:], part[:done])
			}
		}
		dst, d.left = dst[len(part):], d.left-len(part)
	}
	return nil
}

func (d *runDecoder[T]) startRun() error {
	header, err := d.in.uvarint()
	if err != nil || d.width > 32 {
		return cmp.Or(err, errEncoding)
	}
	d.left, d.packed = int(min(header>>1, math.MaxInt32)), header&1 == 1
	if d.packed { // the count is of groups of eight
		d.left *= 8
		return nil
	}
	err = unpack(d.value[:], &d.in, (d.width+7)&^7) // a repeated number takes whole bytes
	d.value[0] &= T(uint64(1)<<d.width - 1)
	return err
}

// deltaDecoder reads DELTA_BINARY_PACKED. For 32-bit integers, only the low half of each result counts.
type deltaDecoder struct {
	in                   input
	miniBlocks, miniSize int
	// left counts the numbers yet to be read, and miniLeft those of them in the miniblock in hand.
	left, miniLeft    int
	value, leastDelta int64
	// started says that the first number, which is in the header, has been read.
	started bool
	// widths are those of the block in hand, and mini is the place among them of the miniblock in hand.
	widths []byte
	mini   int
}

func (d *deltaDecoder) open(b *body, part extent) error {
	const maxBlockSize = 1 << 30
	d.in.open(b, part)
	blockSize, blockErr := d.in.uvarint()
	miniBlocks, miniErr := d.in.uvarint()
	count, countErr := d.in.uvarint()
	first, firstErr := d.in.varint()
	if err := cmp.Or(blockErr, miniErr, countErr, firstErr); err != nil {
		return err
	}
	if count > math.MaxInt32 || blockSize > maxBlockSize || miniBlocks == 0 || miniBlocks > blockSize || blockSize/miniBlocks%8 != 0 {
		return errEncoding
	}
	d.miniBlocks, d.miniSize, d.left, d.value = int(miniBlocks), int(blockSize/miniBlocks), int(count), first
	d.started, d.miniLeft, d.widths, d.mini = false, 0, d.widths[:0], 0
	return nil
}

// openBefore is open for numbers that other data follows. It returns the place of that data.
func (d *deltaDecoder) openBefore(b *body, part extent) (following extent, err error) {
	if err := d.open(b, part); err != nil {
		return following, err
	}
	for left := d.left - 1; left > 0; left -= d.miniSize {
		if err := d.startMiniBlock(); err != nil {
			return following, err
		}
		size := int64(d.miniSize / 8 * int(d.widths[d.mini]))
		if _, err := d.in.skip(min(size, d.in.unread().len())); err != nil { // some writers do not pad the last
			return following, err
		}
	}
	following = d.in.unread()
	return following, d.open(b, part)
}

func (d *deltaDecoder) read(dst []int64) error {
	if d.left -= len(dst); d.left < 0 {
		return errShort
	}
	if !d.started && len(dst) > 0 {
		d.started, dst[0], dst = true, d.value, dst[1:]
	}
	for len(dst) > 0 {
		if d.miniLeft == 0 {
			if err := d.startMiniBlock(); err != nil {
				return err
			}
		}
		part := dst[:min(d.miniLeft, len(dst))]
		if err := unpack(part, &d.in, uint(d.widths[d.mini])); err != nil {
			return err
		}
		value, least := d.value, d.leastDelta
		for i, delta := range part {
			value += least + delta
			part[i] = value
		}
		dst, d.miniLeft, d.value = dst[len(part):], d.miniLeft-len(part), value
	}
	return nil
}

func (d *deltaDecoder) startMiniBlock() (err error) {
	if d.mini++; d.mini >= len(d.widths) {
		if d.leastDelta, err = d.in.varint(); err != nil {
			return err
		}
		widths, err := d.in.next(int64(d.miniBlocks))
		if err != nil {
			return err
		}
		d.widths, d.mini = append(d.widths[:0], widths...), 0
	}
	if d.miniLeft = d.miniSize; d.widths[d.mini] > 64 {
		return errEncoding
	}
	return nil
}
