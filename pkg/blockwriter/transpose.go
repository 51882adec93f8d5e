package blockwriter

import (
	"bytes"

	"github.com/carbonload/carbonload/pkg/blockwriter/internal/encode"
	"github.com/carbonload/carbonload/pkg/internal/unchecked"
	"github.com/carbonload/carbonload/pkg/row"
)

// The functions here are the fast path for top-level scalars. Each takes one value from every
// row of a group and moves that row's cursor past it. The rows do not depend on one another,
// so the CPU works on several at once. The usual values go through loops that make no call,
// and so keep their state in registers.

var allPresent = bytes.Repeat([]byte{1}, groupRows)

// markPresent appends the definition levels of n values that are not NULL, and returns them for correction.
func (l *leafPage) markPresent(n int) []byte {
	defs := l.defs.Reserve(n)
	l.defs.Extend(copy(defs, allPresent))
	return defs
}

// takeNumbers takes integers or doubles: the 8 bytes of a double, read as an integer, are its bits.
func (l *leafPage) takeNumbers(data []byte, cursors []uint32) {
	defs, numbers := l.markPresent(len(cursors)), l.numbers.Reserve(len(cursors))
	n := takePresentNumbers(numbers, data, cursors)
	for i := n; i < len(cursors); i++ {
		at := int(cursors[i])
		size := int(data[at]) // with this byte
		switch {
		case size == 0:
			defs[i] = 0
			cursors[i]++
			continue
		case at+maxNumberSize <= len(data):
			numbers[n] = numberAt(data, at, size)
		default:
			numbers[n] = row.Int(data[at+1 : at+size])
		}
		cursors[i] += uint32(size)
		n++
	}
	l.numbers.Extend(n)
}

const maxNumberSize = 9

// numberAt decodes the value at an offset, where data must have maxNumberSize bytes.
func numberAt(data []byte, at, size int) int64 {
	unused := uint(8*(maxNumberSize-size)) & 63
	return int64(unchecked.Word(data, at+1)<<unused) >> unused
}

// takePresentNumbers stops at a NULL or near the end of data, and returns how many it took.
func takePresentNumbers(numbers []int64, data []byte, cursors []uint32) int {
	numbers = numbers[:len(cursors)]
	last := len(data) - maxNumberSize
	for i, cursor := range cursors {
		at := int(cursor)
		if at > last {
			return i
		}
		size := int(unchecked.Byte(data, at))
		if size == 0 {
			return i
		}
		numbers[i], cursors[i] = numberAt(data, at, size), uint32(at+size)
	}
	return len(cursors)
}

// A short value is copied as a fixed number of blocks, of which the next value overwrites the surplus.
// That needs no call, and no branch on its length.
const (
	copyBlock    = 16
	maxCopyWidth = 4 * copyBlock
)

// takeBytes takes strings or binaries, and returns the size of their payloads.
func (l *leafPage) takeBytes(data []byte, cursors []uint32) int {
	defs, lengths := l.markPresent(len(cursors)), l.lengths.Reserve(len(cursors))
	before, n := l.data.Len(), 0
	for i := 0; i < len(cursors); i++ {
		width := copyBlock << l.copyScale
		taken, size := takeShortBytes(l.data.Reserve(width*(len(cursors)-i)+encode.Padding), lengths[n:], data, cursors[i:], width)
		l.data.Extend(size)
		if n, i = n+taken, i+taken; i == len(cursors) {
			break
		}
		if taken = l.takeMiddling(lengths[n:], data, cursors[i:]); taken > 0 {
			n, i = n+taken, i+taken-1
			continue
		}
		// Long values and NULLs come in company, so this goes on until the next short one.
		for ; ; i++ {
			payload, rest := row.Next(data[cursors[i]:])
			cursors[i] = uint32(len(data) - len(rest))
			if payload == nil {
				defs[i] = 0
			} else {
				l.appendBytes(payload)
				lengths[n] = int32(len(payload))
				n++
			}
			if i+1 == len(cursors) || data[cursors[i+1]]-1 <= byte(width) {
				break
			}
		}
	}
	l.lengths.Extend(n)
	return l.data.Len() - before
}

// takeMiddling takes values that are too long for a fixed copy but have a size of one byte, as paths and URLs
// do. It stops at any other, and returns how many it took.
func (l *leafPage) takeMiddling(lengths []int32, data []byte, cursors []uint32) (taken int) {
	used := 0
	for ; taken < len(cursors); taken++ {
		size := int(int8(data[cursors[taken]])) - 1
		if size <= maxCopyWidth {
			break
		}
		lengths[taken], used = int32(size), used+size
	}
	out := l.data.Reserve(used + encode.Padding)
	for i, size := range lengths[:taken] {
		start := cursors[i] + 1
		cursors[i] = start + uint32(size)
		out = out[copy(out, data[start:cursors[i]]):]
	}
	l.data.Extend(used)
	return taken
}

// appendBytes adds to data, and widens the fixed copy if that would have taken the value.
func (l *leafPage) appendBytes(value []byte) {
	l.data.Extend(copy(l.data.Reserve(len(value)+encode.Padding), value))
	if len(value) > copyBlock<<l.copyScale && len(value) <= maxCopyWidth {
		l.copyScale++
	}
}

// takeShortBytes stops at a NULL, at a value longer than width, or near the end of data.
// It returns how many it took, and their size.
func takeShortBytes(out []byte, lengths []int32, data []byte, cursors []uint32, width int) (taken, used int) {
	out, lengths = out[:width*len(cursors)], lengths[:len(cursors)]
	last := len(data) - width
	for i, cursor := range cursors {
		at := int(cursor) + 1
		if at > last {
			return i, used
		}
		size := int(unchecked.Byte(data, at-1)) - 1
		if uint(size) > uint(width) {
			return i, used
		}
		*unchecked.Block(out, used) = *unchecked.Block(data, at)
		if width > copyBlock {
			*unchecked.Block(out, used+copyBlock) = *unchecked.Block(data, at+copyBlock)
			if width > 2*copyBlock {
				*unchecked.Block(out, used+2*copyBlock) = *unchecked.Block(data, at+2*copyBlock)
				*unchecked.Block(out, used+3*copyBlock) = *unchecked.Block(data, at+3*copyBlock)
			}
		}
		lengths[i], cursors[i] = int32(size), uint32(at+size)
		used += size
	}
	return len(cursors), used
}
