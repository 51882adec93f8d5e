package lex

import "encoding/binary"

// blockSize is the number of bytes that one mask describes.
const blockSize = 64

// alphabet lists the bytes to look for. The assembly relies on its layout, and on that of masks.
type alphabet struct {
	delimiter, quote byte
	first, second    byte // of a line end: CR and LF unless another is given
	escape, comment  byte
}

// masks has bit i set where byte i of a block is the byte of that name.
type masks struct {
	delimiter, quote uint64
	first, second    uint64
	rare             uint64 // escape or comment
}

// findMasksPortable fills out from the first len(out) blocks of text, eight bytes at a time.
func findMasksPortable(out []masks, text []byte, a *alphabet) {
	hasRare := a.escape != a.quote || a.comment != a.quote
	for i := range out {
		block := (*[blockSize]byte)(text[i*blockSize:])
		out[i] = masks{
			delimiter: findByte(block, a.delimiter), quote: findByte(block, a.quote),
			first: findByte(block, a.first), second: findByte(block, a.second),
		}
		if hasRare {
			out[i].rare = findByte(block, a.escape) | findByte(block, a.comment)
		} else {
			out[i].rare = out[i].quote
		}
	}
}

// findByte returns the mask of c in a block.
func findByte(block *[blockSize]byte, c byte) (mask uint64) {
	const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	const gather = 0x0002040810204081 // a product with this has each byte's top bit in its last byte
	pattern := ones * uint64(c)
	for at := 0; at < blockSize; at += 8 {
		diff := binary.LittleEndian.Uint64(block[at:]) ^ pattern
		equal := ^((diff&low7 + low7) | diff | low7)
		mask = mask>>8 | (equal*gather)&(0xff<<56)
	}
	return mask
}
