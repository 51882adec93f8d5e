//go:build integration

package table_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/compact"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/tabletest"
	"github.com/carbonload/carbonload/pkg/schema"
)

// engines runs a command of testdata/engines.py on the table.
func engines(f tabletest.Fixture, command string, arguments ...string) {
	f.Helper()
	python := os.Getenv("CARBONLOAD_TEST_PYTHON")
	if python == "" {
		f.Fatal("set CARBONLOAD_TEST_PYTHON to a Python that has deltalake, pyarrow and polars")
	}
	arguments = slices.Concat([]string{"testdata/engines.py", command, f.Location}, arguments)
	if output, err := exec.CommandContext(f.Context(), python, arguments...).CombinedOutput(); err != nil {
		f.Fatalf("%s: %v\n%s", command, err, output)
	}
}

func wantIDs(f tabletest.Fixture, ids ...int) {
	f.Helper()
	text, err := json.Marshal(ids)
	tabletest.Must(f, err)
	engines(f, "filters", string(text))
}

// numberRows gives each record an id, and returns the ids.
func numberRows(blocks [][]record) (ids []int) {
	for i, r := range slices.Concat(blocks...) {
		r["id"], ids = fmt.Sprint(i), append(ids, i)
	}
	return ids
}

func TestEnginesPruneRightly(t *testing.T) {
	long := func(text, end string) string { return strings.Repeat(text, 70) + end }
	blocks := [][]record{
		valuesOf("bool", "true", "false"), valuesOf("i8", "-128", "127"), valuesOf("i16", "-32768"), valuesOf("i32", "2147483647"),
		valuesOf("i64", "9007199254740993", nil), valuesOf("i64", "-9223372036854775808", "9223372036854775807"),
		valuesOf("f64", "NaN", "1"), valuesOf("f64", "-Inf", "Inf"), valuesOf("f64", "-0"), valuesOf("f64", "5e-324", "0.1"),
		valuesOf("f64", "1.7976931348623157e308"),
		valuesOf("d9", "-0.01", "9999999.99"), valuesOf("d18", "999999999999999999"), valuesOf("d18", "9007199254740993"),
		valuesOf("d38", "-0.0000000001"), valuesOf("d38", "1234567890123456789012345678.0123456789"),
		valuesOf("text", "", "\"'\\\n<\u2028"), valuesOf("text", long("a", "1"), long("a", "2")), valuesOf("text", long("語", "")),
		valuesOf("text", long("\uD7FF", ""), "😀"), valuesOf("text", long("\U0010FFFF", "")),
		valuesOf("bytes", "\xff", ""), valuesOf("day", "0001-01-01", "1969-12-31"), valuesOf("day", "9999-12-31"),
		valuesOf("at", "1969-12-31 23:59:59.999999"), valuesOf("at", "2024-01-31 00:00:00.000001", "2024-01-31 00:00:00.000999"),
		valuesOf("at", "0001-01-01 00:00:00"), valuesOf("at", "9999-12-31 23:59:59.999999"),
		valuesOf("list", []string{"1"}, []string{}), valuesOf("pairs", []string{"k", "1"}),
		valuesOf("nested", record{"n": "1", "inner": record{"s": "x"}}), valuesOf("nested", record{"n": "2"}, record{}, nil),
	}
	ids := numberRows(blocks)
	f := tabletest.New(t, tabletest.Widened(tabletest.Plain, tabletest.EveryType...))
	loadParquet(f, table.Edit{}, blocks...)
	wantIDs(f, ids...)
	f.ExpireCommitsBefore(f.FillToCheckpoint())
	wantIDs(f, ids...)
}

func TestEnginesPruneWideAndAlteredTables(t *testing.T) {
	members := numbered(schema.Int, delta.IndexedColumnCount-1) // With id, they are the indexed ones.
	for name, columns := range map[string][]schema.Column{
		"many columns": members, "many members": {tabletest.Column("s", schema.Struct, members...)}, "few columns": nil,
	} {
		t.Run(name, func(t *testing.T) {
			f := tabletest.New(t, tabletest.Widened(tabletest.Plain, append(columns, tabletest.Column("last", schema.Int))...))
			loadParquet(f, table.Edit{}, []record{{"id": "0", "last": "5"}}, []record{{"id": "1", "c30": "1", "s": record{"c30": "1"}}})
			tabletest.Must(t, f.Open().Alter(t.Context(), tabletest.Widened(f.Open().Definition, tabletest.Column("added", schema.Int), tabletest.EveryType[len(tabletest.EveryType)-1])))
			loadParquet(f, table.Edit{}, []record{{"id": "2", "added": "5", "nested": record{"n": "1"}}})
			wantIDs(f, 0, 1, 2)
		})
	}
}

func TestEnginesReadPartitionValues(t *testing.T) {
	values := map[string][]string{
		"bool": {"true", "false"}, "i8": {"-128"}, "i16": {"7"}, "i32": {"-7"}, "i64": {"9223372036854775807"},
		"f64": {"-1.5", "1e300", "5e-324", "NaN", "-Inf"}, "d9": {"12.30", "-1.50", "-0.01"}, "d18": {"-999999999999999999"},
		"d38": {"1234567890123456789012345678.0123456789"}, "bytes": {"abc", "é/\x01"}, "day": {"0001-01-01", "9999-12-31"},
		"at": {"1969-12-31 23:59:59.999999", "2024-01-31 12:00:00"}, "text": append(awkwardTexts, nullFolderValue),
	}
	definition := schema.Table{Columns: scalarColumns()}
	var blocks [][]record
	for _, stored := range definition.Columns {
		twin := schema.Column{Name: "p_" + stored.Name, Type: stored.Type}
		definition.PartitionBy = append(definition.PartitionBy, twin)
		for _, value := range values[stored.Name] {
			value = value[:min(len(value), 255-len(twin.Name+"="))]
			blocks = append(blocks, []record{{stored.Name: value, twin.Name: value}})
		}
	}
	f := tabletest.New(t, definition)
	loadParquet(f, table.Edit{}, blocks...)
	engines(f, "twins", fmt.Sprint(len(blocks)))
	f.ExpireCommitsBefore(f.FillToCheckpoint())
	engines(f, "twins", fmt.Sprint(len(blocks)))
}

func TestEnginesSeeEachChange(t *testing.T) {
	rows := func(partition any, ids ...any) []record {
		records := valuesOf("id", ids...)
		records[0]["p"] = partition
		return records
	}
	f := tabletest.New(t, tabletest.Partitioned)
	loadParquet(f, table.Edit{Label: "first"}, rows("a/b c", "0"), rows(nil, "1"), rows("x", "2"))
	loadParquet(f, table.Edit{}, rows("y", "3"))
	loadParquet(f, table.Edit{}, rows("y", "4"))
	loadParquet(f, table.Edit{}, rows("z", "5"))
	loadParquet(f, table.Edit{Removes: table.Scope{Partitions: []string{"p=x"}}}, rows("x", "6"))
	compaction, err := compact.Custom(f.Open(), []string{"1", "2"})
	tabletest.Must(t, err)
	loadParquet(f, compaction.Edit(nil, time.Now()), rows("y", "3", "4"))
	f.Run(tabletest.Delete("3"))
	wantIDs(f, 0, 1, 3, 4, 6)

	before := f.Open()
	engines(f, "append", `{"id": 7, "p": "a/b c"}`)
	engines(f, "expire")
	_, err = os.Stat(filepath.Join(f.Location, delta.LogFolder, delta.CommitName(before.Version)))
	tabletest.WantError(t, err, fs.ErrNotExist)
	after := f.Open()
	tabletest.Equal(t, "definition", after.Definition, tabletest.Partitioned)
	tabletest.Equal(t, "blocks", after.Blocks[:len(before.Blocks)], before.Blocks)
	tabletest.Equal(t, "segments", after.Segments()[:len(before.Segments())], before.Segments())
	tabletest.Equal(t, "the label's segment", after.CheckLabel("first"), before.CheckLabel("first"))

	engines(f, "optimize")
	loadParquet(f, table.Edit{}, rows("y", "8"))
	f.Run(tabletest.Clean)
	f.WantSegments("0 Success", "1 Compacted", "1.1 Success", "2 Compacted", "3 Marked for Delete", "4 Success", "5 Success", "external Success")
	wantIDs(f, 0, 1, 3, 4, 6, 7, 8)

	loadParquet(f, table.Edit{Removes: table.Scope{Partitions: []string{"p=a%2Fb%20c"}}}, rows("a/b c", "9"))
	f.ExpireCommitsBefore(f.FillToCheckpoint())
	wantIDs(f, 1, 3, 4, 6, 8, 9)
}

func TestEnginesReadTheirOwnColumns(t *testing.T) {
	f := tabletest.New(t, tabletest.Partitioned)
	engines(f, "add_columns")
	loadParquet(f, table.Edit{}, []record{{"id": "0", "region": "EU", "xs": []string{"1"}, "place": record{"city": "Oslo"}}})
	loadParquet(f.Before(".json", func() { f.Run(tabletest.AddColumn("n")) }), table.Edit{}, []record{{"id": "1", "region": "US", "place": record{"city": "Reno"}}})
	engines(f, "column_values", "Region", `["EU", "US"]`)
	engines(f, "column_values", "Place", `[{"City": "Oslo"}, {"City": "Reno"}]`)
	wantIDs(f, 0, 1)
	tabletest.Equal(t, "their metadata is kept", strings.Contains(f.State().Metadata.SchemaString, `"owner":"sales"`), true)

	engines(f, "optimize")
	f.WantSegments("0 Compacted", "1 Compacted", "external Success")
	engines(f, "expire")
	f.WantSegments("0 Compacted", "1 Compacted", "external Success")
	f.Run(tabletest.AddColumn("m"), expiringLog)
	wantIDs(f, 0, 1)
}
