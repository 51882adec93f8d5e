package dict

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

var (
	seeds    = [4]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64(), rand.Uint64()}
	longSeed = maphash.MakeSeed()
)

// golden is 2^64 divided by the golden ratio.
const golden = 0x9E3779B97F4A7C15

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func spread(h uint64) uint32 { return uint32(h * golden >> 32) }

func hashNumber(n int64) uint32 { return spread(mix(uint64(n)^seeds[0], golden)) }

// hashWords hashes a value that is all in its key.
func hashWords(a, b uint64, length int) uint32 {
	return spread(mix(a^seeds[0], b^seeds[1]) + uint64(length))
}

// fold stirs a further word of a value into one of the two that hashWords takes. A word of zero changes nothing.
func fold(word, further, seed uint64) uint64 { return word ^ mix(further, seed) }

func hashLong(value []byte) uint32 { return uint32(maphash.Bytes(longSeed, value)) }
