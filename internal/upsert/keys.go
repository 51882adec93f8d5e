// Package upsert decides which rows of an upsert's input and of its table lose to another of the same key.
//
// It sees no whole rows. Each becomes an Entry, which says where it lies. Sorted by key, the entries
// pass through a Resolver, and the places of the losers are all that comes out. So the count of keys
// needs no memory. An Extent and a Filter keep most of the table's rows out of that sort.
package upsert

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/carbonload/carbonload/pkg/rangepart"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// Places says where the deciding columns are in a row.
type Places struct {
	Keys []int `json:"keys"`
	// Sequence has one place, or none.
	Sequence []int `json:"sequence,omitempty"`
}

// Origin says what a row is.
type Origin byte

// The origins.
const (
	// Stored is a row of the table.
	Stored Origin = iota
	// Given is a row of the input.
	Given
	// Deletion is a row of the input that meets DELETE_ON.
	Deletion
)

// Place is where a row lies.
type Place struct {
	rangepart.Position
	// Zone numbers the split that it was read in.
	Zone int
}

// Entry stands for one row.
type Entry struct {
	Place
	Origin Origin
	// Key is equal for equal keys, and no key is a prefix of another. Sequence compares as bytes.
	Key, Sequence []byte
}

// entryHeader is the size of an entry's origin, zone, position and length of key.
const entryHeader = 1 + 4 + PositionSize + 4

// Append appends the entry as Unpack takes it.
func (e *Entry) Append(dst []byte) []byte {
	dst = binary.BigEndian.AppendUint32(append(dst, byte(e.Origin)), uint32(e.Zone))
	dst = binary.BigEndian.AppendUint32(AppendPosition(dst, e.Position), uint32(len(e.Key)))
	return append(append(dst, e.Key...), e.Sequence...)
}

// Unpack returns an entry whose slices are parts of packed.
func Unpack(packed []byte) Entry {
	keyEnd := entryHeader + binary.BigEndian.Uint32(packed[entryHeader-4:])
	return Entry{
		Origin: Origin(packed[0]), Place: Place{Zone: int(binary.BigEndian.Uint32(packed[1:])), Position: PositionOf(packed[5:])},
		Key: packed[entryHeader:keyEnd], Sequence: packed[keyEnd:],
	}
}

// PositionSize is the length of what AppendPosition appends.
const PositionSize = 4 + 8

// AppendPosition appends bytes that compare as positions do.
func AppendPosition(dst []byte, p rangepart.Position) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(dst, uint32(p.File)), uint64(p.Offset))
}

// PositionOf undoes AppendPosition.
func PositionOf(packed []byte) rangepart.Position {
	return rangepart.Position{File: int(binary.BigEndian.Uint32(packed)), Offset: int64(binary.BigEndian.Uint64(packed[4:]))}
}

// Hash is the same in every process.
func Hash(key []byte) uint64 { return xxhash.Sum64(key) }

// Bucket spreads hashes over some buckets, by other bits than a Filter uses to choose a word.
func Bucket(hash uint64, buckets int) int { return int(uint32(hash) % uint32(buckets)) }

// Keyer reads the deciding columns of one row after another. What it returns is valid until the next row.
// Values are equal as in Spark: -0 equals 0, and NaN equals itself.
type Keyer struct {
	places  Places
	columns []schema.Column
	// values holds the present row's packed values, up to the last that is needed.
	values        [][]byte
	order         *row.KeyEncoder
	key, sequence []byte
}

// NewKeyer returns a Keyer for rows of these columns.
func NewKeyer(columns []schema.Column, places Places) *Keyer {
	k := &Keyer{places: places, columns: columns, values: make([][]byte, slices.Max(slices.Concat(places.Keys, places.Sequence))+1)}
	if len(places.Sequence) > 0 {
		k.order = row.NewKeyEncoder(columns[places.Sequence[0]:], []int{0})
	}
	return k
}

// Key moves on to a row, and returns its Entry.Key.
func (k *Keyer) Key(values []byte) []byte {
	for i := range k.values {
		_, rest := row.Next(values)
		k.values[i], values = values[:len(values)-len(rest)], rest
	}
	if len(k.places.Keys) == 1 {
		return k.value(k.places.Keys[0])
	}
	k.key = k.key[:0]
	for _, place := range k.places.Keys {
		k.key = append(k.key, k.value(place)...)
	}
	return k.key
}

// Sequence returns the Entry.Sequence of the present row.
func (k *Keyer) Sequence() []byte {
	if k.order != nil {
		k.sequence = k.order.Append(k.sequence[:0], k.value(k.places.Sequence[0]))
	}
	return k.sequence
}

var packedZero, packedNaN = row.AppendFloat(nil, 0), row.AppendFloat(nil, math.NaN())

func (k *Keyer) value(place int) []byte {
	packed := k.values[place]
	if k.columns[place].Type.Kind != schema.Double || len(packed) == 1 {
		return packed
	}
	switch number := row.Float(packed[1:]); {
	case number == 0:
		return packedZero
	case math.IsNaN(number):
		return packedNaN
	}
	return packed
}
