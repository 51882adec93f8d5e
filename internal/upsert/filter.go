package upsert

import (
	"bytes"
	"encoding/binary"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const (
	// MaxFilterSize bounds a Filter, which then lets more keys through the more it holds.
	MaxFilterSize = 8 << 20
	// MaxFilterKeys is the count past which one would let most keys through.
	MaxFilterKeys     = 4 * MaxFilterSize
	filterBytesPerKey = 4
	filterWord        = 8
)

// Filter is a Bloom filter of the input's keys. All the bits of a key lie in one word, so a test touches one cache line.
type Filter []byte

// NewFilter returns an empty Filter for about this many keys.
func NewFilter(keys int64) Filter {
	return make(Filter, min(keys*filterBytesPerKey/filterWord+1, MaxFilterSize/filterWord)*filterWord)
}

// Sealed returns the filter with a checksum, since a damaged one would let a key into the table twice.
func (f Filter) Sealed() []byte { return binary.LittleEndian.AppendUint64(f, Hash(f)) }

// OpenFilter undoes Sealed, and reports whether the filter is whole.
func OpenFilter(sealed []byte) (f Filter, whole bool) {
	end := len(sealed) - filterWord
	if end < filterWord {
		return nil, false
	}
	return sealed[:end], binary.LittleEndian.Uint64(sealed[end:]) == Hash(sealed[:end])
}

func (f Filter) locate(hash uint64) (word []byte, bits uint64) {
	at := (hash >> 32 * uint64(len(f)/filterWord)) >> 32 * filterWord
	return f[at:], 1<<(hash>>8&63) | 1<<(hash>>14&63) | 1<<(hash>>20&63) | 1<<(hash>>26&63)
}

// Add adds a key, by its Hash.
func (f Filter) Add(hash uint64) {
	word, bits := f.locate(hash)
	binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)|bits)
}

// MayHold reports false only for a key that was not added.
func (f Filter) MayHold(hash uint64) bool {
	word, bits := f.locate(hash)
	return binary.LittleEndian.Uint64(word)&bits == bits
}

// longestBound keeps a Span small. Cutting all values alike keeps their order, but for ties.
const longestBound = 128

// Span encloses the values of one key column. The zero Span has none.
type Span struct {
	Low  []byte `json:"low"`
	High []byte `json:"high"`
}

func (s *Span) add(bound []byte) {
	if s.Low == nil || bytes.Compare(bound, s.Low) < 0 {
		s.Low = append(s.Low[:0], bound...)
	}
	if bytes.Compare(bound, s.High) > 0 {
		s.High = append(s.High[:0], bound...)
	}
}

// Extent has a Span for each key column.
type Extent struct {
	Spans    []Span
	columns  []schema.Column
	encoders []*row.KeyEncoder
	bound    []byte
}

// NewExtent returns an Extent of these key columns that holds no key.
func NewExtent(keys []schema.Column) *Extent {
	e := &Extent{Spans: make([]Span, len(keys)), columns: keys}
	for i := range keys {
		e.encoders = append(e.encoders, row.NewKeyEncoder(keys[i:], []int{0}))
	}
	return e
}

// boundOf takes the first of some packed values.
func (e *Extent) boundOf(column int, values []byte) []byte {
	e.bound = e.encoders[column].Append(e.bound[:0], values)
	return e.bound[:min(len(e.bound), longestBound)]
}

// Add widens the extent to hold an Entry.Key.
func (e *Extent) Add(key []byte) {
	for i := range e.Spans {
		e.Spans[i].add(e.boundOf(i, key))
		_, key = row.Next(key)
	}
}

// Merge widens the extent to hold the Spans of another.
func (e *Extent) Merge(spans []Span) {
	for i, span := range spans {
		if span.Low != nil {
			e.Spans[i].add(span.Low)
			e.Spans[i].add(span.High)
		}
	}
}

// Meets reports false only if no key has a value from low to high in a column. Those are payloads, or nil for an open end.
func (e *Extent) Meets(column int, low, high []byte) bool {
	switch span := e.Spans[column]; {
	case span.Low == nil:
		return false
	case e.columns[column].Type.Kind == schema.Double: // whose bounds tell -0 from 0
		return true
	case low != nil && bytes.Compare(e.boundOf(column, row.AppendBytes(nil, low)), span.High) > 0:
		return false
	default:
		return high == nil || bytes.Compare(e.boundOf(column, row.AppendBytes(nil, high)), span.Low) >= 0
	}
}
