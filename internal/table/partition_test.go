package table_test

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/tabletest"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

const nullFolderValue = "__HIVE_DEFAULT_PARTITION__"

var awkwardTexts = []string{
	"a/b", "/", "..", ".", "../../x", "%", "%2F", "100%25", "a=b", "=", "12:30", " ", " a b ", "a+b", `C:\x`, "#?*[a]{b}", `"'`,
	"line\nbreak\t", "\x00", "é", "e\u0301", "日本語", "😀", "A", "a", "null", "_delta_log", ".snapshot", strings.Repeat("x", 253),
}

func TestAwkwardPartitions(t *testing.T) {
	testAwkwardPartitions(tabletest.New(t, tabletest.Partitioned))
}

func testAwkwardPartitions(f tabletest.Fixture) {
	texts := slices.Concat(awkwardTexts, []string{nullFolderValue, ""})
	var specs []string
	for _, text := range texts {
		specs = append(specs, text+":a")
	}
	f.Run(tabletest.Append(specs...))
	snapshot := f.Open()
	for i, block := range snapshot.Blocks {
		want := &texts[i]
		if texts[i] == "" {
			want = nil
		}
		tabletest.Equal(f, "value", block.PartitionValues["p"], want)
		tabletest.Equal(f, "the folder above the load's", storage.Dir(storage.Dir(storage.Dir(snapshot.Locate(block)))), f.Location)
	}
	tabletest.Equal(f, "partitions", len(slices.Compact(snapshot.PartitionNames(snapshot.Blocks))), len(texts))
	f.Run(tabletest.Overwrite("..:b", ":c"), tabletest.Clean)
	tabletest.Equal(f, "contents", f.Contents(), strings.Repeat("a", len(texts)-2)+"bc")
	f.WantNoStrays()
	f.Run(tabletest.Drop)
	tabletest.Equal(f, "files", f.Files(""), nil)
}

func TestPartitionOf(t *testing.T) {
	columns := []schema.Column{tabletest.Column("s", schema.String), tabletest.Column("at", schema.Timestamp), tabletest.Decimal("d", 5, 2), tabletest.Column("n", schema.Int)}
	folder, _, err := table.PartitionOf(columns, record{"s": "é/ 1.", "at": "2024-01-31 01:02:03.5", "d": "-0.5"}.pack(t, columns))
	tabletest.Must(t, err)
	tabletest.Equal(t, "folder", folder, "s=é%2F%201%2E/at=2024-01-31T01%3A02%3A03.500000Z/d=-0.50/n=__HIVE_DEFAULT_PARTITION__")
	tabletest.Equal(t, "the log's path", delta.EncodePath("s=é%2F/0.parquet"), "s=%C3%A9%252F/0.parquet")

	for message, values := range map[string]record{
		"256 bytes and the limit is 255": {"s": strings.Repeat("x", 254)},
		"the limit is 255":               {"s": strings.Repeat("/", 32000)},
		"is not UTF-8":                   {"s": "\xff"},
		"outside the years":              {"at": "0000-01-01 00:00:00"},
	} {
		_, _, err := table.PartitionOf(columns, values.pack(t, columns))
		tabletest.WantRefusal(t, err, failure.BadInput, message)
	}
}

func powerOfTen(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func packedValues(t schema.Type) *rapid.Generator[[]byte] {
	integers := func(low, high int64) *rapid.Generator[[]byte] {
		return rapid.Map(rapid.Int64Range(low, high), func(v int64) []byte { return row.AppendInt(nil, v) })
	}
	const firstDay, lastDay, microsPerDay = -719162, 2932896, 24 * 60 * 60 * 1e6
	switch t.Kind {
	case schema.Boolean:
		return integers(0, 1)
	case schema.Byte, schema.Short, schema.Int, schema.Long:
		high := int64(math.MaxInt64) >> (64 - 8<<(t.Kind-schema.Byte))
		return integers(-high-1, high)
	case schema.Double:
		doubles := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.Inf(1), math.Inf(-1), math.NaN()}))
		return rapid.Map(doubles, func(v float64) []byte { return row.AppendFloat(nil, cmp.Or(v, 0)) })
	case schema.Decimal:
		if t.Precision <= 18 {
			high := powerOfTen(t.Precision).Int64() - 1
			return integers(-high, high)
		}
		high := new(big.Int).Rsh(powerOfTen(t.Precision), 64).Int64() - 1
		return rapid.Custom(func(t *rapid.T) []byte {
			return row.AppendInt128(nil, rapid.Int64Range(-high, high).Draw(t, "high"), rapid.Uint64().Draw(t, "low"))
		})
	case schema.Date:
		return integers(firstDay, lastDay)
	case schema.Timestamp:
		return integers(firstDay*microsPerDay, (lastDay+1)*microsPerDay-1)
	default:
		return rapid.Map(rapid.StringN(1, 20, -1), func(s string) []byte { return row.AppendBytes(nil, []byte(s)) })
	}
}

func scalarColumns() []schema.Column {
	return slices.DeleteFunc(slices.Clone(tabletest.EveryType), func(c schema.Column) bool { return c.Type.Kind.Complex() })
}

func TestPartitionValuesSurviveTheLog(t *testing.T) {
	for _, c := range scalarColumns() {
		t.Run(c.Name, rapid.MakeCheck(func(r *rapid.T) {
			columns, packed := []schema.Column{c}, packedValues(c.Type).Draw(r, "value")
			folder, values, err := table.PartitionOf(columns, packed)
			if err != nil {
				r.Fatal(err)
			}
			restored, _ := table.PartitionRow(columns, values)
			decoded, _ := delta.DecodePath(delta.EncodePath(folder))
			unescaped, _ := url.PathUnescape(folder)
			if !slices.Equal(restored, packed) || decoded != folder || path.Base(folder) != folder ||
				table.PartitionName(columns, values) != folder || unescaped != fmt.Sprint(c.Name, "=", *values[c.Name]) {
				r.Fatalf("%q in the folder %q came back as %q in %q", packed, folder, restored, decoded)
			}
		}))
	}
}

func TestPartitionNameOfAnotherEnginesValues(t *testing.T) {
	for text, want := range map[string]string{"007": "n=7", "": "n=" + nullFolderValue, "1/2": "n=1%2F2"} {
		tabletest.Equal(t, text, table.PartitionName([]schema.Column{tabletest.Column("n", schema.Int)}, map[string]*string{"n": &text}), want)
	}
}

func TestBothZerosAreOnePartition(t *testing.T) {
	f := tabletest.New(t, schema.Table{Columns: tabletest.Plain.Columns, PartitionBy: []schema.Column{tabletest.Column("p", schema.Double)}})
	loadParquet(f, table.Edit{}, valuesOf("p", "-0"), valuesOf("p", "0"))
	for _, block := range f.Open().Blocks {
		tabletest.Equal(t, "folder and value", []string{path.Dir(path.Dir(block.Path)), *block.PartitionValues["p"]}, []string{"p=0", "0"})
	}
	// Earlier releases wrote -0.
	f.CommitAsOther(delta.Action{Add: &delta.Add{Path: "p=-0/old.parquet", PartitionValues: map[string]*string{"p": new("-0")}}})
	tabletest.Equal(t, "partitions", f.Open().PartitionNames(f.Open().Blocks), []string{"p=0"})
	f.Run(tabletest.Load(table.Edit{Removes: f.Open().OverwriteScope(nil, map[string]*string{"p": new("0")})}))
	tabletest.Equal(t, "blocks left", len(f.Open().Blocks), 0)
}
