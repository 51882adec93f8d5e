package value

import (
	"bytes"

	"github.com/carbonload/carbonload/pkg/row"
)

// fewEntries is the most entries for which comparing all pairs of keys beats hashing them.
const fewEntries = 16

func nextEntry(entries []byte) (key, rest []byte) {
	key, rest = row.Next(entries)
	return key, row.Skip(rest, 1)
}

func repeatsKey(entries []byte) bool {
	for len(entries) > 0 {
		var key, other []byte
		key, entries = nextEntry(entries)
		for later := entries; len(later) > 0; {
			if other, later = nextEntry(later); bytes.Equal(key, other) {
				return true
			}
		}
	}
	return false
}

// LastOfEachKey drops, in place, each of a MAP's count packed entries whose key comes again.
func LastOfEachKey(entries []byte, count int) []byte {
	if count <= fewEntries && !repeatsKey(entries) {
		return entries
	}
	tailAfterLast := make(map[string]int, min(count, 1024))
	for rest := entries; len(rest) > 0; {
		var key []byte
		key, rest = nextEntry(rest)
		tailAfterLast[string(key)] = len(rest)
	}
	kept := entries[:0]
	for len(entries) > 0 {
		key, rest := nextEntry(entries)
		if tailAfterLast[string(key)] == len(rest) {
			kept = append(kept, entries[:len(entries)-len(rest)]...)
		}
		entries = rest
	}
	return kept
}
