package table_test

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/carbonload/carbonload/internal/failure"
	"github.com/carbonload/carbonload/internal/storage"
	"github.com/carbonload/carbonload/internal/table"
	"github.com/carbonload/carbonload/internal/table/blockstats"
	"github.com/carbonload/carbonload/internal/table/delta"
	"github.com/carbonload/carbonload/internal/table/loaddir"
	"github.com/carbonload/carbonload/internal/table/tabletest"
	"github.com/carbonload/carbonload/internal/value"
	"github.com/carbonload/carbonload/pkg/blockwriter"
	"github.com/carbonload/carbonload/pkg/row"
	"github.com/carbonload/carbonload/pkg/schema"
)

// record is a row by column name. A value is the text of a scalar, a record for a STRUCT,
// or the elements of an ARRAY or MAP as a []string. What is left out is NULL.
type record map[string]any

func (r record) pack(t testing.TB, columns []schema.Column) (packed []byte) {
	t.Helper()
	for _, c := range columns {
		switch given := r[c.Name].(type) {
		case string:
			var err error
			packed, err = value.ParseStored(packed, c.Type, given)
			tabletest.Must(t, err)
		case record:
			packed = row.AppendBytes(packed, given.pack(t, c.Type.Fields))
		case []string:
			elements := []byte{}
			for i, text := range given {
				element := c.Type.Fields[i%len(c.Type.Fields)]
				elements = append(elements, record{element.Name: text}.pack(t, []schema.Column{element})...)
			}
			packed = row.AppendBytes(packed, elements)
		default:
			packed = row.AppendNull(packed)
		}
	}
	return packed
}

// loadParquet commits a real block for each list of records, whose first record gives its partition.
func loadParquet(f tabletest.Fixture, edit table.Edit, blocks ...[]record) {
	f.Helper()
	load, _ := f.Begin()
	snapshot := f.Open()
	definition, stored := snapshot.Definition, snapshot.BlockSchema()
	for i, records := range blocks {
		folder, values, err := table.PartitionOf(definition.PartitionBy, records[0].pack(f, definition.PartitionBy))
		tabletest.Must(f, err)
		block := table.Block{Path: loaddir.BlockPath(folder, load.ID(), 0, i, "a"), PartitionValues: values, Index: i}
		writer, err := blockwriter.New(blockwriter.Options{Columns: stored.Columns, Create: func(int64) (io.WriteCloser, error) {
			return f.Store.Create(f.Context(), snapshot.Locate(block), storage.CreateOptions{})
		}})
		tabletest.Must(f, err)
		var batch row.Batch
		for _, r := range records {
			batch.Append(r.pack(f, definition.Columns))
		}
		tabletest.Must(f, writer.Write(&batch))
		written, err := writer.Flush()
		tabletest.Must(f, err)
		tabletest.Must(f, writer.Close())
		block.Size, block.Rows, block.Pages, block.Stats = written[0].Size, written[0].Rows, written[0].Pages, blockstats.JSON(stored.Columns, written[0])
		edit.Adds = append(edit.Adds, block)
	}
	_, err := load.Commit(f.Context(), edit)
	tabletest.Must(f, err)
	tabletest.Must(f, load.Close(f.Context()))
}

// valuesOf returns a record for each value of one column.
func valuesOf(name string, values ...any) []record {
	records := make([]record, len(values))
	for i, value := range values {
		records[i] = record{name: value}
	}
	return records
}

func TestStats(t *testing.T) {
	const countOnly = `{"numRecords":2}`
	bounded := func(low, high string) string {
		return `{"numRecords":2,"minValues":{"c":` + low + `},"maxValues":{"c":` + high + `},"nullCount":{"c":0}}`
	}
	unbounded := func(nulls string) string {
		return `{"numRecords":2,"minValues":{},"maxValues":{},"nullCount":{"c":` + nulls + `}}`
	}
	pair := tabletest.Column("c", schema.Struct, tabletest.Column("n", schema.Double), tabletest.Column("b", schema.Boolean))
	for name, c := range map[string]struct {
		column schema.Column
		a, b   any
		want   string
	}{
		"long":     {tabletest.Column("c", schema.Long), "9223372036854775807", "-9007199254740993", bounded("-9007199254740993", "9223372036854775807")},
		"decimal":  {tabletest.Decimal("c", 38, 10), "-0.5", "9999999999999999999999999999.9999999999", bounded("-0.5000000000", "9999999999999999999999999999.9999999999")},
		"double":   {tabletest.Column("c", schema.Double), "0", "1e300", bounded("-0", "1e+300")},
		"infinity": {tabletest.Column("c", schema.Double), "-Inf", "Inf", bounded(`"-Infinity"`, `"Infinity"`)},
		"NaN":      {tabletest.Column("c", schema.Double), "1", "NaN", countOnly},
		"only NaN": {tabletest.Column("c", schema.Double), nil, "NaN", countOnly},
		"date":     {tabletest.Column("c", schema.Date), "0001-01-01", "9999-12-31", bounded(`"0001-01-01"`, `"9999-12-31"`)},
		"year 0":   {tabletest.Column("c", schema.Date), "0000-12-31", "2000-01-01", countOnly},
		"timestamp": {tabletest.Column("c", schema.Timestamp), "1969-12-31 23:59:59.999999", "2024-01-31 00:00:00.000001",
			bounded(`"1969-12-31T23:59:59.999Z"`, `"2024-01-31T00:00:00.001Z"`)},
		"whole milliseconds": {tabletest.Column("c", schema.Timestamp), "0001-01-01 00:00:00", "9999-12-31 23:59:59.999",
			bounded(`"0001-01-01T00:00:00.000Z"`, `"9999-12-31T23:59:59.999Z"`)},
		"the end of time": {tabletest.Column("c", schema.Timestamp), "2000-01-01 00:00:00", "9999-12-31 23:59:59.999001", countOnly},
		"string":          {tabletest.Column("c", schema.String), "", `"é"`, bounded(`""`, `"\"é\""`)},
		"long strings": {tabletest.Column("c", schema.String), strings.Repeat("a", 99), strings.Repeat("語", 99),
			bounded(`"`+strings.Repeat("a", 64)+`"`, `"`+strings.Repeat("語", 20)+`誟"`)},
		"no short maximum": {tabletest.Column("c", schema.String), "a", strings.Repeat("\U0010FFFF", 99), countOnly},
		"not UTF-8":        {tabletest.Column("c", schema.String), "a", "\xff", countOnly},
		"all NULL":         {tabletest.Column("c", schema.Int), nil, nil, unbounded("2")},
		"binary":           {tabletest.Column("c", schema.Binary), "\xff", nil, unbounded("1")},
		"array":            {schema.Column{Name: "c", Type: schema.ArrayOf(schema.Type{Kind: schema.Double})}, []string{"NaN"}, nil, unbounded("1")},
		"struct": {pair, record{"n": "1.5"}, nil,
			`{"numRecords":2,"minValues":{"c":{"n":1.5}},"maxValues":{"c":{"n":1.5}},"nullCount":{"c":{"b":2,"n":1}}}`},
		"NaN in a struct": {pair, record{"n": "NaN"}, nil, countOnly},
	} {
		t.Run(name, func(t *testing.T) {
			f := tabletest.New(t, schema.Table{Columns: []schema.Column{c.column}})
			loadParquet(f, table.Edit{}, valuesOf("c", c.a, c.b))
			tabletest.Equal(t, "statistics", f.Open().Blocks[0].Stats, c.want)
		})
	}
}

func numbered(kind schema.Kind, count int) []schema.Column {
	columns := make([]schema.Column, count)
	for i := range columns {
		columns[i] = tabletest.Column(fmt.Sprint("c", i), kind)
	}
	return columns
}

func TestBounds(t *testing.T) {
	definition := schema.Table{Columns: numbered(schema.Double, 33), PartitionBy: []schema.Column{tabletest.Column("p", schema.Int), tabletest.Column("q", schema.Int)}}
	f := tabletest.New(t, definition)
	loadParquet(f, table.Edit{}, []record{{"c31": "-Inf", "c32": "NaN", "p": "7"}, {"c31": "0.1"}, {}})
	block, double, seven := f.Open().Blocks[0], func(v float64) []byte { return row.AppendFloat(nil, v)[1:] }, []byte{7}
	tabletest.Equal(t, "bounds", block.Bounds(definition.AllColumns())[30:], []table.Bounds{
		{Nulls: 3}, {Nulls: 1, Min: double(math.Inf(-1)), Max: double(0.1)}, {Nulls: -1}, {Min: seven, Max: seven}, {Nulls: 3},
	})
	block.Segment = table.ExternalSegment
	tabletest.Equal(t, "bounds by another engine", block.Bounds(definition.Columns)[31], table.Bounds{Nulls: -1})
}

func TestOtherIndexedColumnsGetNoPartialStats(t *testing.T) {
	for key, value := range map[string]string{delta.StatsCountKey: "-1", delta.StatsColumnsKey: "c32"} {
		f := tabletest.New(t, schema.Table{Columns: numbered(schema.Int, 33)})
		f.ConfigureAsOther(key, value)
		loadParquet(f, table.Edit{}, valuesOf("c32", "1"))
		tabletest.Equal(t, "statistics", f.Open().Blocks[0].Stats, `{"numRecords":1}`)
	}
}

func TestAlter(t *testing.T) {
	f := tabletest.New(t, schema.Table{Columns: []schema.Column{tabletest.Column("c", schema.Double)}, Properties: map[string]string{"old": "1"}})
	loadParquet(f, table.Edit{}, valuesOf("c", "1"), valuesOf("c", "NaN"))
	before, id := f.Open(), f.State().Metadata.ID
	altered := tabletest.Widened(before.Definition, tabletest.Column("s", schema.Struct, tabletest.Column("n", schema.Int)))
	altered.Properties, altered.Comment = map[string]string{"new": "2"}, "wider"
	tabletest.Must(t, before.Alter(t.Context(), altered))

	after := f.Open()
	tabletest.Equal(t, "definition", after.Definition, altered)
	tabletest.Equal(t, "id", f.State().Metadata.ID, id)
	before.Blocks[0].Stats = `{"maxValues":{"c":1},"minValues":{"c":1},"nullCount":{"c":0,"s":{"n":1}},"numRecords":1}`
	tabletest.Equal(t, "blocks", after.Blocks, before.Blocks)

	tabletest.Must(t, after.Alter(t.Context(), altered))
	tabletest.WantRefusal(t, after.Alter(t.Context(), before.Definition), failure.Usage, "cannot be dropped")
	tabletest.Equal(t, "version", f.Open().Version, after.Version)
}

func TestColumnsAddedDuringALoadAreCountedAsNull(t *testing.T) {
	f := tabletest.New(t, schema.Table{Columns: []schema.Column{tabletest.Column("s", schema.Struct, tabletest.Column("a", schema.Boolean))}})
	loadParquet(f.Before(".json", func() {
		f.Run(tabletest.AddColumn("n"))
		f.ChangeSchemaAsOther(`{"name":"a"`, `{"name":"B","type":"long","nullable":true,"metadata":{}},{"name":"a"`)
	}), table.Edit{}, valuesOf("s", record{"a": "true"}))
	tabletest.Equal(t, "statistics", f.Open().Blocks[0].Stats, `{"maxValues":{},"minValues":{},"nullCount":{"n":1,"s":{"B":1,"a":0}},"numRecords":1}`)
}
