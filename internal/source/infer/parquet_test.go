package infer_test

import (
	"math"
	"testing"

	"github.com/carbonload/carbonload/internal/parquetread/blocktest"
)

func parquetOf[T any](t *testing.T, record T) string {
	return string(blocktest.Foreign(t, []T{record}))
}

type holding[T any] struct {
	V T `parquet:"v"`
}

func TestParquet(t *testing.T) {
	type item struct {
		Price float32 `parquet:"Unit Price"`
	}
	type labelled struct {
		Price float32 `parquet:"Unit Price"`
		Label string  `parquet:"1st"`
	}
	type order struct {
		ID     int32            `parquet:"Order ID"`
		Serial uint64           `parquet:"serial"`
		Cents  int64            `parquet:"total,decimal(2:12)"`
		Day    int32            `parquet:"day,date"`
		Raw    []byte           `parquet:"raw"`
		Items  []item           `parquet:"items,list"`
		Bare   []bool           `parquet:"bare"`
		Notes  map[int32]string `parquet:"notes"`
	}
	type clock struct {
		At int32 `parquet:"at,time(millisecond)"`
	}
	narrow := parquetOf(t, holding[int32]{1})
	check(t, []example{
		{name: "its own types", files: []string{"a.parquet", parquetOf(t, order{1, math.MaxUint64, 250, 1, []byte{255}, []item{{1.5}}, []bool{true}, map[int32]string{7: "x"}})},
			schema: "order_id INT, serial DECIMAL(20,0), total DECIMAL(12,2), day DATE, raw BINARY, items ARRAY<STRUCT<unit_price:DOUBLE>>, bare ARRAY<BOOLEAN>, notes MAP<INT,STRING>",
			rows:   "1 18446744073709551615 2.50 1970-01-02 0xff [[1.5]] [true] [7 <x>]"},
		{name: "wider", files: []string{"a.parquet", narrow, "b.parquet", parquetOf(t, holding[int64]{2})}, schema: "v BIGINT", rows: "1|2"},
		{name: "beside CSV", files: []string{"a.parquet", narrow, "b.csv", "v\n2.5\n"}, schema: "v DOUBLE", rows: "1|2.5"},
		{name: "more members", files: []string{"a.parquet", parquetOf(t, holding[item]{item{1}}), "b.parquet", parquetOf(t, holding[labelled]{labelled{2, "x"}})},
			schema: "v STRUCT<unit_price:DOUBLE,_1st:STRING>", rows: "[1 NULL]|[2 <x>]"},
		{name: "a number and text", files: []string{"a.parquet", narrow, "b.parquet", parquetOf(t, holding[string]{"x"})}, fails: "no type takes both"},
		{name: "a number and a struct", files: []string{"a.parquet", narrow, "b.parquet", parquetOf(t, holding[item]{})}, fails: "no type takes both"},
		{name: "a time of day", files: []string{"a.parquet", parquetOf(t, clock{})}, fails: `column "at" is TIME`},
	})
}
