package value

import (
	"bytes"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/value/valuetest"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

func TestDecimalsAgreeWithBigNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for range 30000 {
		precision := 1 + random.IntN(maxPrecision)
		typ, text := decimalType(precision, random.IntN(precision+1)), valuetest.RandomNumber(random)
		packed, err := Parse(nil, typ, text)
		exact, ok := new(big.Rat).SetString(text)
		var want big.Int
		if ok {
			want.SetString(strings.Replace(exact.FloatString(typ.Scale), ".", "", 1), 10) // rounds half away from zero
			ok = len(strings.TrimPrefix(want.String(), "-")) <= precision
		}
		if ok != (err == nil) {
			t.Fatalf("%s %q: got %v, want %v", typ, text, err, &want)
		}
		if ok {
			payload, _ := row.Next(packed)
			high, low := row.Int128(payload)
			got := new(big.Int).Lsh(big.NewInt(high), 64)
			if got.Add(got, new(big.Int).SetUint64(low)); got.Cmp(&want) != 0 {
				t.Fatalf("%s %q: got %v, want %v", typ, text, got, &want)
			}
		}
	}
}

func decimalType(precision, scale int) schema.Type {
	return schema.Type{Kind: schema.Decimal, Precision: precision, Scale: scale}
}

func TestParseStoredUndoesText(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 2000 {
		for _, c := range []struct {
			typ    schema.Type
			packed []byte
		}{
			{schema.Type{Kind: schema.Boolean}, row.AppendInt(nil, random.Int64N(2))},
			{schema.Type{Kind: schema.Long}, row.AppendInt(nil, int64(random.Uint64())>>random.IntN(64))},
			{schema.Type{Kind: schema.Double}, row.AppendFloat(nil, math.Ldexp(random.NormFloat64(), random.IntN(2400)-1200))},
			{decimalType(38, random.IntN(39)), row.AppendInt128(nil, int64(random.Uint64())>>(2+random.IntN(62)), random.Uint64())},
			{schema.Type{Kind: schema.Date}, row.AppendInt(nil, random.Int64N(3_600_000)-719162)},
			{schema.Type{Kind: schema.Timestamp}, row.AppendInt(nil, random.Int64N(3e17)-6e16)},
			{schema.Type{Kind: schema.String}, row.AppendBytes(nil, []byte(" "+valuetest.RandomNumber(random)))},
		} {
			payload, _ := row.Next(c.packed)
			if got, err := ParseStored(nil, c.typ, Text(c.typ, payload)); err != nil || !bytes.Equal(got, c.packed) {
				t.Fatalf("%s %q: got %x, %v, want %x", c.typ, Text(c.typ, payload), got, err, c.packed)
			}
		}
	}
}

func TestParseStoredTakesOtherEnginesSpellings(t *testing.T) {
	for _, c := range []struct {
		typ        schema.Type
		text, want string // want is empty for an error
	}{
		{schema.Type{Kind: schema.Timestamp}, "2024-01-31 10:20:30.5", "2024-01-31T10:20:30.500000Z"},
		{schema.Type{Kind: schema.Timestamp}, "2024-01-31T10:20:30+01:00", "2024-01-31T09:20:30.000000Z"},
		{schema.Type{Kind: schema.Timestamp}, "0000-12-31 10:20:30", "0000-12-31T10:20:30.000000Z"},
		{schema.Type{Kind: schema.Date}, "0000-12-31", "0000-12-31"},
		{schema.Type{Kind: schema.Double}, "1.0E10", "1e+10"},
		{schema.Type{Kind: schema.Double}, "-inf", "-Infinity"},
		{schema.Type{Kind: schema.Boolean}, "True", "true"},
		{decimalType(9, 8), "1E-8", "0.00000001"},
		{decimalType(5, 2), "1.500", "1.50"},
		{decimalType(5, 2), "1.005", ""},
		{decimalType(5, 2), "1000", ""},
		{schema.Type{Kind: schema.Byte}, "128", ""},
		{schema.Type{Kind: schema.Int}, "2024-01-31", ""},
	} {
		got := ""
		if packed, err := ParseStored(nil, c.typ, c.text); err == nil {
			payload, _ := row.Next(packed)
			got = Text(c.typ, payload)
		}
		if got != c.want {
			t.Errorf("%s %q is %q, want %q", c.typ, c.text, got, c.want)
		}
	}
}

func TestALiteralIsPlacedAndNotRounded(t *testing.T) {
	for _, c := range []struct {
		typ         schema.Type
		text, floor string
		above       bool
	}{
		{schema.Type{Kind: schema.Int}, "-1.5", "-2", true},
		{schema.Type{Kind: schema.Byte}, " 1e3 ", "1000", false},
		{decimalType(5, 2), "1.005", "1.00", true},
		{schema.Type{Kind: schema.Double}, "1e999", "1.7976931348623157e+308", true},
		{schema.Type{Kind: schema.Date}, "2024-01-31 00:00:01", "2024-01-31", true},
		{schema.Type{Kind: schema.Timestamp}, "2024-01-31 01:00:00.0000001+01:00", "2024-01-31T00:00:00.000000Z", true},
	} {
		if l, ok := ParseLiteral(c.typ, c.text); !ok || Text(c.typ, l.Payload) != c.floor || l.Above != c.above {
			t.Errorf("%s %q: got %+v, %v", c.typ, c.text, l, ok)
		}
	}
}
