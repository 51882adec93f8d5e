package parquet_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
	"github.com/carbonload/carbonload/internal/source/sourcetest"
	"github.com/carbonload/carbonload/pkg/row"
)

var cast = sourcetest.Options{"cast": "true", "bad_records_action": "force"}

// castValues loads the column v of a file under CAST, and spells a bad value as NULL.
func castValues(t *testing.T, data []byte, typ string) []string {
	t.Helper()
	_, err := sourcetest.Inspect(t, sourcetest.Spec(t, "v "+typ, nil), "in.parquet", string(data))
	if err != nil {
		sourcetest.RequireMentions(t, err.Error(), "CAST='true'")
	}
	all, _, err := sourcetest.Load(t, sourcetest.Spec(t, "v "+typ, cast), "in.parquet", string(data))
	if err != nil || len(all.Bad) != strings.Count(strings.Join(all.Kept, " "), "NULL") {
		t.Fatalf("as %s: %q with faults %+v, %v", typ, all.Kept, all.Bad, err)
	}
	return all.Kept
}

type column[T any] struct {
	V T `parquet:"v"`
}

func fileOf[T any](t *testing.T, values ...T) []byte {
	t.Helper()
	records := make([]column[T], len(values))
	for i, v := range values {
		records[i].V = v
	}
	return blocktest.Foreign(t, records)
}

func TestCastGoesValueByValue(t *testing.T) {
	for _, c := range []struct {
		data      []byte
		typ, want string
	}{
		{fileOf[int64](t, -128, 127, 128, math.MinInt64), "TINYINT", "-128 127 NULL NULL"},
		{fileOf[uint64](t, 7, 1<<31, math.MaxUint64), "INT", "7 NULL NULL"},
		{fileOf[uint32](t, 7, math.MaxUint32), "INT", "7 NULL"},
		{fileOf[int32](t, 0, 1, 2, -1), "BOOLEAN", "false true NULL NULL"},
		{fileOf[int64](t, -5, 1<<53, 1<<53+1, math.MaxInt64), "DOUBLE", "-5 9.007199254740992e+15 NULL NULL"},
		{fileOf[int64](t, -999, 1000), "DECIMAL(5,2)", "-999.00 NULL"},
		{fileOf(t, 4, math.Copysign(0, -1), 4.5, 1<<60, 1<<63, -1<<63, math.NaN(), math.Inf(1), 1e-300), "BIGINT",
			"4 0 NULL 1152921504606846976 NULL -9223372036854775808 NULL NULL NULL"},
		{fileOf(t, 0.1, -19.99, 0.125, 0.30000000000000004, 1000), "DECIMAL(5,2)", "0.10 -19.99 NULL NULL NULL"},
		{fileOf[float32](t, 0.1, 16777216, 0.001), "DECIMAL(12,2)", "0.10 16777216.00 NULL"},
		{parquetBlock(t, "(v DECIMAL(38,2))", blocktest.Pack(-5), blocktest.Pack(1200), blocktest.Pack(900719925474099301)), "DOUBLE", "-0.05 12 NULL"},
		{parquetBlock(t, "(v DECIMAL(9,2))", blocktest.Pack(-500), blocktest.Pack(1250)), "INT", "-5 NULL"},
	} {
		if got := strings.Join(castValues(t, c.data, c.typ), " "); got != c.want {
			t.Errorf("as %s: got %s, want %s", c.typ, got, c.want)
		}
	}
}

func TestCastDecimalsAgreeWithBigNumbers(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	var rows [][]byte
	var want []string
	for range 3000 {
		unscaled := big.NewInt(int64(random.Uint64()) >> random.IntN(64))
		unscaled.Mul(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(random.Int64N(12)), nil))
		low := new(big.Int).And(unscaled, new(big.Int).SetUint64(math.MaxUint64)).Uint64()
		rows = append(rows, row.AppendInt128(nil, new(big.Int).Rsh(unscaled, 64).Int64(), low))
		exact := new(big.Rat).SetFrac(unscaled, big.NewInt(1e6))
		text := exact.FloatString(2)
		if decimals, _ := exact.FloatPrec(); decimals > 2 || len(strings.TrimPrefix(text, "-")) > 21 {
			text = "NULL"
		}
		want = append(want, text)
	}
	if got := castValues(t, parquetBlock(t, "(v DECIMAL(38,6))", rows...), "DECIMAL(20,2)"); !slices.Equal(got, want) {
		t.Errorf("got %.300q, want %.300q", strings.Join(got, " "), strings.Join(want, " "))
	}
}

func TestCastIsNamedOnlyForNumbers(t *testing.T) {
	for _, options := range []sourcetest.Options{nil, cast} {
		_, err := sourcetest.Inspect(t, sourcetest.Spec(t, "v INT", options), "in.parquet", string(fileOf(t, "5")))
		if err == nil || strings.Contains(err.Error(), "CAST") {
			t.Errorf("under %v: %v", options, err)
		}
	}
}

func TestColumnsAreMatchedAsInAnyFormat(t *testing.T) {
	type size struct {
		Width int32 `parquet:"width"`
		Depth int32 `parquet:"depth"`
	}
	type record struct {
		Weight int32 `parquet:"Weight (kg)"`
		Size   size  `parquet:"size"`
	}
	data := string(blocktest.Foreign(t, []record{{5, size{1, 2}}}))
	const whole = "weight_kg INT, size STRUCT<width:INT,depth:INT>"
	null, fail := sourcetest.Options{"missing_columns": "null"}, sourcetest.Options{"extra_columns": "fail"}
	for _, c := range []struct {
		path, columns string
		options       sourcetest.Options
		row, fault    string
	}{
		{"in.parquet", whole, fail, "5 [1 2]", ""},
		{"day=2024-01-31/weight_kg=9/in.parquet", "weight_kg INT, day DATE", nil, "5 2024-01-31", ""},
		{"in.parquet", "gone INT, weight_kg INT, size STRUCT<gone:INT,depth:INT>", null, "NULL 5 [NULL 2]", ""},
		{"in.parquet", "gone INT, weight_kg INT", nil, "", "MISSING_COLUMNS='NULL'"},
		{"in.parquet", "size STRUCT<gone:INT>", nil, "", "MISSING_COLUMNS='NULL'"},
		{"in.parquet", "gone INT", null, "", `no column "gone"`},
		{"in.parquet", "weight_kg INT", fail, "", `does not take: "size"`},
		{"in.parquet", "weight_kg INT, size STRUCT<width:INT>", fail, "", `does not take: "size.depth"`},
	} {
		all, _, err := sourcetest.Load(t, sourcetest.Spec(t, c.columns, c.options), c.path, data)
		if got := strings.Join(all.Kept, "\n"); got != c.row || (err != nil) != (c.fault != "") || err != nil && !strings.Contains(err.Error(), c.fault) {
			t.Errorf("%s under %v: %q, %v", c.columns, c.options, got, err)
		}
	}
}
