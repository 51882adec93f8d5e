package row_test

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func Example() {
	packed := row.AppendNull(row.AppendBytes(row.AppendInt(nil, -300), []byte("bolt")))
	id, rest := row.Next(packed)
	item, rest := row.Next(rest)
	note, _ := row.Next(rest)
	fmt.Println(row.Int(id), string(item), note == nil)
	// Output: -300 bolt true
}

func TestValuesReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n, high, low := rapid.Int64().Draw(t, "n"), rapid.Int64().Draw(t, "high"), rapid.Uint64().Draw(t, "low")
		text := bytes.Repeat([]byte("x"), rapid.IntRange(0, 20000).Draw(t, "length"))
		packed := slices.Clip(row.AppendInt(row.AppendInt128(row.AppendBytes(nil, text), high, low), n))

		gotText, rest := row.Next(packed)
		decimal, _ := row.Next(rest)
		integer, end := row.Next(row.Skip(packed, 2))
		gotHigh, gotLow := row.Int128(decimal)
		if gotText == nil || !bytes.Equal(gotText, text) || gotHigh != high || gotLow != low || row.Int(integer) != n || len(end) > 0 {
			t.Fatalf("got %d bytes, %d:%d and %d", len(gotText), gotHigh, gotLow, row.Int(integer))
		}
	})
}

// checkOrder puts each value, or NULL, before a second column that would reverse the order if it leaked.
func checkOrder[T any](t *testing.T, kind schema.Kind, values *rapid.Generator[T], compare func(a, b T) int, pack func([]byte, T) []byte) {
	columns := []schema.Column{{Type: schema.Type{Kind: schema.Long}}, {Type: schema.Type{Kind: kind}}}
	encoder := row.NewKeyEncoder(columns, []int{1, 0})
	key := func(tie int64, value *T) []byte {
		if value == nil {
			return encoder.Append(nil, row.AppendNull(row.AppendInt(nil, tie)))
		}
		return encoder.Append(nil, pack(row.AppendInt(nil, tie), *value))
	}
	t.Run(kind.String(), rapid.MakeCheck(func(t *rapid.T) {
		a, b := values.Draw(t, "a"), values.Draw(t, "b")
		if got, want := bytes.Compare(key(math.MaxInt64, &a), key(math.MinInt64, &b)), cmp.Or(compare(a, b), 1); got != want {
			t.Fatalf("keys compare as %d, want %d", got, want)
		}
		if bytes.Compare(key(math.MaxInt64, nil), key(math.MinInt64, &a)) >= 0 {
			t.Fatal("NULL is not first")
		}
		for _, value := range []*T{&a, nil} {
			const tieSize = 9
			if whole := key(0, value); len(encoder.Leading(whole)) != len(whole)-tieSize {
				t.Fatalf("%x leads with %x", whole, encoder.Leading(whole))
			}
		}
	}))
}

// Spare capacity lets the encoder take shortcuts.
func TestKeysDoNotDependOnSpareRoom(t *testing.T) {
	columns := []schema.Column{{Type: schema.Type{Kind: schema.String}}, {Type: schema.Type{Kind: schema.Int}}, {Type: schema.Type{Kind: schema.Long}}}
	encoder := row.NewKeyEncoder(columns, []int{2, 0, 1})
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOfN(rapid.SampledFrom(append(bytes.Repeat([]byte{2, 'a', 0x80, 0x81}, 10), 0, 1)), 0, rapid.SampledFrom([]int{30, 300}).Draw(t, "most"))
		values := row.AppendBytes(nil, text.Draw(t, "text"))
		if rapid.Bool().Draw(t, "null") {
			values = row.AppendNull(nil)
		}
		values = row.AppendInt(row.AppendInt(values, int64(rapid.Int32().Draw(t, "int"))), rapid.Int64().Draw(t, "long"))
		roomy := append(slices.Clone(values), rapid.SliceOfN(rapid.Byte(), 40, 40).Draw(t, "after")...)[:len(values)]
		if got, want := encoder.Append(make([]byte, 0, 1000), roomy), encoder.Append(nil, slices.Clip(values)); !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func TestKeysSortLikeTheirValues(t *testing.T) {
	for kind, bits := range map[schema.Kind]int{schema.Byte: 8, schema.Short: 16, schema.Date: 32, schema.Timestamp: 64} {
		checkOrder(t, kind, rapid.Int64Range(-1<<(bits-1), 1<<(bits-1)-1), cmp.Compare, row.AppendInt)
	}
	checkOrder(t, schema.String, rapid.SliceOf(rapid.SampledFrom([]byte{0, 1, 2, 'a', 'a', 'a', 0x80, 0xff})), bytes.Compare, row.AppendBytes)
	checkOrder(t, schema.Double, rapid.Float64().Filter(func(v float64) bool { return v != 0 }), cmp.Compare, row.AppendFloat)
	checkOrder(t, schema.Decimal, rapid.SliceOfN(rapid.Int64(), 2, 2),
		func(a, b []int64) int {
			return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(uint64(a[1]), uint64(b[1])))
		},
		func(dst []byte, v []int64) []byte { return row.AppendInt128(dst, v[0], uint64(v[1])) })
}
