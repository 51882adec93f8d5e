// Package unchecked reaches into bytes with no bounds check. It is for the few loops that run for every
// value of a load, where one explicit check by the caller stands for several that the compiler would add.
package unchecked

import (
	"encoding/binary"
	"unsafe"
)

func pointer(data []byte, at int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(data)), at)
}

// Byte returns data[at].
func Byte(data []byte, at int) byte { return *(*byte)(pointer(data, at)) }

// Word returns data[at:at+8] as a little-endian number.
func Word(data []byte, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(pointer(data, at))[:])
}

// Block returns data[at:at+16], which one instruction can copy.
func Block(data []byte, at int) *[16]byte { return (*[16]byte)(pointer(data, at)) }
